// Reads a watched table: it hashes every row, and holds in memory only the load and a sample of the
// other rows.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "postgres/checks/rule_evaluation.h"
#include "postgres/monitoring/row_tracker.h"
#include "postgres/monitoring/watch_store.h"
#include "postgres/scan/dataset.h"

namespace ree::pg {

class LoadScan {
 public:
  // `table` must have the columns of `watch`. Both `watch` and `job` must outlive the scan.
  LoadScan(const StoredWatch& watch, Oid table, Job& job);

  // Each of the three functions below is called at most once, and then the getters are valid.
  // The load is the rows that `known_rows` lacks; see RowTracker.
  void read_new_rows(const std::string& known_rows);
  // The load is the rows that pass the SQL `condition` on t0. Without `with_reference_rows`, no
  // other row is read.
  void read_recent_rows(const std::string& condition, bool with_reference_rows);
  // Calls visit(hash, row) for each row. `row` has the attributes of get_entry().
  void for_each_hashed_row(const std::function<bool(std::uint64_t, const QueriedRow&)>& visit,
                           const std::string& clauses = {});

  [[nodiscard]] const ReadPlan::Entry& get_entry() const { return plan_.entries()[0]; }
  [[nodiscard]] monitoring::Sample& get_sample() { return sample_; }
  [[nodiscard]] Dataset& get_dataset() { return *dataset_; }
  [[nodiscard]] const monitoring::TableChange& get_change() const { return change_; }
  // After read_recent_rows, if the table has pages that the caller may address.
  [[nodiscard]] const std::optional<LoadLocation>& get_load_location() const {
    return load_location_;
  }
  // After read_new_rows: the value of `known_rows` for the next check.
  [[nodiscard]] std::string serialize_rows() { return tracker_->serialize_rows(); }
  // Sorted, for rows of the sample.
  [[nodiscard]] std::vector<std::uint64_t> get_hashes(const monitoring::Rows& rows) const;
  // For each of watch.state.open_findings, its rows that the table still has. Counted by any scan
  // of the whole table.
  [[nodiscard]] const std::vector<double>& get_remaining_counts() const {
    return remaining_counts_;
  }

 private:
  struct HashedColumn {
    ValueType type;
    std::size_t index;  // in the rows of the query
    bool is_surrogate_key;
    bool is_hashed_as_text;
    monitoring::ColumnTotals totals{};  // of the rows that hash_row has seen
  };
  enum class RowUse : std::uint8_t { kNone, kLoad, kReference };
  using RowClassifier = std::function<RowUse(std::uint64_t hash, const QueriedRow& row)>;

  [[nodiscard]] std::uint64_t hash_row(const QueriedRow& row);
  void read_sample(const std::vector<std::pair<std::string, RowClassifier>>& queries);
  [[nodiscard]] monitoring::SampleColumn decode_column(const std::string& name);

  const StoredWatch& watch_;
  Job& job_;
  ReadPlan plan_;
  std::vector<HashedColumn> hashed_columns_;  // in the order of watch.columns
  std::uint64_t content_hash_ = 0;            // of the row that hash_row saw last
  std::optional<RowTracker> tracker_;
  std::optional<Dataset> dataset_;
  std::deque<std::string> texts_;  // of values that are not stored as text
  std::vector<std::uint64_t> row_hashes_;
  std::vector<double> remaining_counts_;
  monitoring::Sample sample_;
  monitoring::TableChange change_;
  std::optional<LoadLocation> load_location_;  // if set, the rows end with their ctid
};

}  // namespace ree::pg
