// Counts candidate keys. Column sets with a common prefix refine the same PLI. The rows that remain
// in groups are the violations, so the last column is refined in chunks until there are too many.
#include <algorithm>
#include <boost/dynamic_bitset.hpp>

#include "ree/common/loops.h"
#include "ree/evaluation/keys.h"
#include "ree/storage/pli.h"

namespace ree {
namespace {

class UniqueKeyCounter {
 public:
  using Sets = std::span<const std::vector<ColumnRef>>;

  UniqueKeyCounter(const Database& db, const Table& table, double min_confidence, Job& job)
      : db_(db),
        rows_(table.rows),
        min_confidence_(min_confidence),
        job_(job),
        refiner_(job),
        nulls_(table.columns.size()),
        leaves_(static_cast<std::size_t>(job.thread_count())) {
    job.parallel_for(nulls_.size(), [&](std::size_t id) {
      const Column& column = table.columns[id];
      if (!column.has_nulls()) return;
      nulls_[id].resize(rows_);
      for_each_checked(rows_, job, [&](std::size_t row) {
        if (column.codes[row] == kNull) nulls_[id].set(row);
      });
    });
  }

  // `sets` share their first `depth` columns, and `pli` is the partition by those.
  void count(const Pli& pli, Sets sets, std::size_t depth, std::optional<Counts>* counts) {
    std::vector<std::size_t> starts;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (i == 0 || sets[i][depth] != sets[i - 1][depth]) starts.push_back(i);
    }
    starts.push_back(sets.size());
    job_.parallel_for(starts.size() - 1, [&](std::size_t run) {
      const Sets subsets = sets.subspan(starts[run], starts[run + 1] - starts[run]);
      if (depth + 1 == subsets[0].size()) {
        counts[starts[run]] = count_last_column(pli, subsets[0]);
        return;
      }
      Pli refined;
      refiner_.refine(pli, EncodedColumnView::from_column(db_.column(subsets[0][depth])), 2,
                      refined);
      count(refined, subsets, depth + 1, counts + starts[run]);
    });
  }

 private:
  [[nodiscard]] std::uint64_t count_non_null_rows(const std::vector<ColumnRef>& set) const {
    boost::dynamic_bitset<> has_null(rows_);
    for (const ColumnRef ref : set) {
      if (!nulls_[ref.column].empty()) has_null |= nulls_[ref.column];
    }
    return rows_ - has_null.count();
  }

  std::optional<Counts> count_last_column(const Pli& pli, const std::vector<ColumnRef>& set) {
    constexpr std::size_t kChunkCount = 32;
    const EncodedColumnView column = EncodedColumnView::from_column(db_.column(set.back()));
    const std::uint64_t non_null_rows = count_non_null_rows(set);
    const std::span<const Group> groups = pli.groups();
    const std::size_t step = groups.size() / kChunkCount + 1;
    Pli& leaf = leaves_[static_cast<std::size_t>(Job::worker_index())];
    Counts counts{non_null_rows, 0, 0};
    for (std::size_t first = 0; first < groups.size(); first += step) {
      leaf.clear();
      refiner_.extend(pli, groups.subspan(first, std::min(step, groups.size() - first)), column, 2,
                      leaf);
      for (const Group group : leaf.groups()) counts.violations += group.size;
      counts = {non_null_rows - counts.violations, counts.violations, counts.violations};
      if (counts.confidence() < min_confidence_) return std::nullopt;
    }
    return counts;
  }

  const Database& db_;
  std::size_t rows_;
  double min_confidence_;
  Job& job_;
  PliRefiner refiner_;
  std::vector<boost::dynamic_bitset<>> nulls_;  // by column; empty if it has none
  std::vector<Pli> leaves_;                     // by worker
};

}  // namespace

std::vector<std::optional<Counts>> count_unique(const Database& db,
                                                std::span<const std::vector<ColumnRef>> sets,
                                                double min_confidence, Job& job) {
  std::vector<std::optional<Counts>> counts(sets.size());
  if (sets.empty()) return counts;
  const Table& table = db.tables[sets[0][0].table];
  UniqueKeyCounter(db, table, min_confidence, job)
      .count(Pli::make_single_group(table.rows), sets, 0, counts.data());
  return counts;
}

}  // namespace ree
