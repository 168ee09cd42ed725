// The SQL function ree_violations, which lists the rows that violate a rule: blamed rows first, and
// among those the new ones.
#include <algorithm>
#include <limits>

#include "postgres/catalog/baselines.h"
#include "postgres/catalog/exemptions.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/checks/parameters.h"
#include "postgres/expressions/lowering.h"
#include "postgres/monitoring/metric_check.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/sqlgen/sql_counting.h"
#include "postgres/sqlgen/sql_violation_reader.h"
#include "ree/evaluation/measure.h"

namespace ree::pg {
namespace {

// Orders rows by `columns`: in SQL order, or by hash for types that may have no ordering.
class RowOrder {
 public:
  RowOrder(const Database& db, const std::vector<ColumnRef>& columns) {
    for (const ColumnRef ref : columns) {
      const Column& column = db.column(ref);
      const bool has_order = column.type != TypeClass::kOther;
      sort_keys_.push_back({&column, has_order ? &db.get_alignment(ref, ref, true).left : nullptr});
    }
  }

  [[nodiscard]] bool is_before(Row left, Row right) const {
    for (const SortKey& sort_key : sort_keys_) {
      if (sort_key.get_rank(left) != sort_key.get_rank(right))
        return sort_key.get_rank(left) < sort_key.get_rank(right);
    }
    return false;
  }

 private:
  struct SortKey {
    const Column* column;
    const std::vector<Value>* ranks;

    [[nodiscard]] std::uint64_t get_rank(Row row) const {
      const Value value = column->codes[row];
      return ranks != nullptr ? std::uint64_t{(*ranks)[value]} : column->hashes[value];
    }
  };
  std::vector<SortKey> sort_keys_;
};

class ViolationWriter {
 public:
  ViolationWriter(StoredRule rule, double max_rows, ResultSet& result)
      : rule_(std::move(rule)), max_rows_(max_rows), result_(result) {
    plan_saved_rule(rule_, plan_);
    table_ = get_subject_table(rule_.rule, plan_);
    plan_.add_primary_key(table_);
    std::map<std::int64_t, Baseline> baselines = load_baselines({&rule_, 1});
    if (!baselines.empty()) known_ = std::move(baselines.at(rule_.id).blamed);
  }

  void write_rows() {
    try {
      if (!requires_sql(rule_.rule, plan_)) return write_from_memory();
    } catch (const MemoryBudgetExceeded&) {
      if (row_count_ > 0 || rule_.rule.has_model()) throw;
    }
    Dataset empty_dataset(plan_, make_empty_tables(plan_), job_);
    validate_saved_rule(rule_, empty_dataset);
    with_counting_snapshot(plan_, [&] { write_by_sql(); });
  }

 private:
  // Returns false once max_rows is reached.
  bool add_row(const SqlValue& key, const SqlValue& values, bool blamed, bool is_new,
               std::uint64_t conflicts) {
    if (get_remaining_rows() > 0) {
      result_.add({key, values, blamed, known_ ? std::optional(is_new) : std::nullopt, conflicts});
      ++row_count_;
    }
    return get_remaining_rows() > 0;
  }
  [[nodiscard]] double get_remaining_rows() const {
    return max_rows_ - static_cast<double>(row_count_);
  }

  // Returns the fingerprints that the baseline lacks. Discards a baseline that is not comparable.
  Fingerprints subtract_baseline(const Fingerprints& blamed) {
    if (!are_comparable(blamed, *known_)) known_.reset();
    return known_ ? subtract_fingerprints(blamed, *known_) : Fingerprints();
  }

  std::vector<bool> mark_new_rows(const RowCounts& counts, const Dataset& dataset) {
    std::vector<bool> is_new(counts.blamed.size());
    if (!known_) return is_new;
    const RowHasher hasher(rule_, dataset);
    const std::vector<Row> blamed = get_marked_rows(counts.blamed);
    const Fingerprints new_fingerprints = subtract_baseline(hasher.hash_rows(blamed));
    for (const Row row : blamed) {
      job_.check_interrupts();
      is_new[row] = std::ranges::binary_search(new_fingerprints, hasher.hash_row(row));
    }
    return is_new;
  }

  void write_from_memory() {
    Dataset dataset(plan_, job_);
    const RowCounts counts = measure_rows(dataset.db(), bind_saved_rule(rule_, dataset), job_);
    const std::vector<bool> is_new = mark_new_rows(counts, dataset);
    std::vector<Row> rows;
    for (Row row; row < counts.violations.size(); ++row) {
      if (counts.violations[row] > 0 || counts.blamed[row]) rows.push_back(row);
    }
    if (rows.empty()) return;
    const std::vector<ColumnRef> columns = get_checked_columns(rule_.rule, dataset);
    std::vector<ColumnRef> key;
    for (const ColumnId id : dataset.db().tables[table_].primary_key) key.push_back({table_, id});
    const RowOrder order(dataset.db(), key.empty() ? columns : key);
    const auto get_priority = [&](Row row) {
      return std::tuple(counts.blamed[row], is_new[row], counts.violations[row]);
    };
    std::size_t step = 0;
    std::ranges::sort(rows, [&](Row left, Row right) {
      job_.check_interrupts(step++);
      return get_priority(left) != get_priority(right) ? get_priority(left) > get_priority(right)
                                                       : order.is_before(left, right);
    });

    for (const Row row : rows) {
      const ScratchMemory scratch;
      if (!add_row(dataset.row_key(table_, row), dataset.row_values(columns, row),
                   counts.blamed[row], is_new[row], counts.violations[row])) {
        break;
      }
    }
  }

  void write_by_sql() {
    using ViolatingRow = SqlViolationReader::ViolatingRow;
    SqlViolationReader rows{RuleDeparser(rule_)};
    rows.with_blamed_rows(true, [&](const SqlViolationReader::RowScan& scan) {
      const Fingerprints new_fingerprints =
          known_ ? subtract_baseline(SqlViolationReader::collect_fingerprints(scan))
                 : Fingerprints();
      for (const bool is_new : {true, false}) {
        if (is_new && new_fingerprints.empty()) continue;
        scan([&](const ViolatingRow& row) {
          return (!new_fingerprints.empty() &&
                  std::ranges::binary_search(new_fingerprints, row.get_fingerprint()) != is_new) ||
                 add_row(row.get_key(), row.get_values(), true, is_new, row.get_conflict_count());
        });
      }
    });
    if (get_remaining_rows() <= 0) return;
    rows.for_each_unblamed_row(get_remaining_rows(), [&](const ViolatingRow& row) {
      return add_row(row.get_key(), row.get_values(), false, false, row.get_conflict_count());
    });
  }

  StoredRule rule_;
  double max_rows_;
  ResultSet& result_;
  ReadPlan plan_;
  TableId table_;
  std::optional<Fingerprints> known_;
  Job job_{make_job_settings()};
  std::size_t row_count_ = 0;
};

Datum violations_function(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  constexpr double kNoLimit = std::numeric_limits<double>::infinity();
  const double max_rows =
      arguments.get_number("max_rows", 0, kNoLimit, "Give a count of rows.").value_or(kNoLimit);
  const StoredRule rule = get_rule_argument(arguments);
  if (rule.origin == kMetricOrigin) {
    MetricCheck({rule}, std::nullopt, kChecks.default_max_drop)
        .write_violations(rule, max_rows, result);
    return 0;
  }
  with_time_zone(rule.time_zone, [&] { ViolationWriter(rule, max_rows, result).write_rows(); });
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_violations, ree::pg::violations_function)
