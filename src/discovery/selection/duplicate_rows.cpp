#include "discovery/selection/duplicate_rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "discovery/parameters.h"
#include "discovery/pipeline.h"
#include "ree/common/loops.h"
#include "ree/storage/pli.h"

namespace ree {
namespace {

// Shifts the codes by one, so that two NULLs compare as equal.
EncodedColumnView encode_null_as_value(const Column& column) {
  if (!column.has_nulls()) return EncodedColumnView::from_column(column);
  std::vector<Value> codes(column.value_limit());
  std::iota(codes.begin(), codes.end(), Value{1});
  return EncodedColumnView::from_column(column).recode(codes, codes.size() + 1);
}

}  // namespace

DuplicateRows::DuplicateRows(const Problem& problem, const PredicateSpace& space, Job& job)
    : problem_(problem), space_(space), job_(job) {
  const auto row_count = static_cast<double>(problem.db.tables[0].rows);
  std::vector<std::pair<std::uint64_t, ColumnRef>> columns;  // with their agreeing pairs
  for (const ColumnRef ref : problem.get_usable_columns(TableId{})) {
    std::uint64_t pairs = 0;
    for (const std::uint64_t rows : problem.db.column(ref).counts) pairs += rows * (rows - 1);
    if (pairs > 0) columns.emplace_back(pairs, ref);
  }
  std::ranges::sort(columns);
  non_unique_column_count_ = columns.size();
  if (columns.empty()) return;

  PliRefiner refiner(job);
  Pli partition = Pli::make_single_group(problem.db.tables[0].rows);
  Pli refined;
  double expected_per_row = row_count - 1;
  double observed_per_row = row_count - 1;
  for (const auto& [column_pairs, ref] : columns) {
    refiner.refine(partition, encode_null_as_value(problem.db.column(ref)), 2, refined);
    std::swap(partition, refined);
    pair_count_ = 0;
    for (const Group group : partition.groups()) pair_count_ += group.pair_count();
    if (pair_count_ == 0) return;
    const double per_row = static_cast<double>(pair_count_) / row_count;
    if (per_row < kDiscovery.determined_column_pair_ratio * observed_per_row)
      expected_per_row *= static_cast<double>(column_pairs) / (row_count * (row_count - 1));
    observed_per_row = per_row;
  }
  for (const Group group : partition.groups())
    groups_.push_back({partition.rows(group)[0], group.pair_count()});
  duplicates_per_row_ = observed_per_row;
  rows_per_observation_ = std::max(1.0, (1 + observed_per_row) / (1 + expected_per_row));
}

std::uint64_t DuplicateRows::count_supporting_duplicates(const RuleInstance& instance) const {
  const Template& t = instance.precondition;
  if (const RuleInstance pattern{t, instance.values, {}, kNull}; cached_pattern_ != pattern) {
    cached_pattern_.reset();
    cached_groups_.clear();
    for_each_checked(groups_.size(), job_, [&](std::size_t group) {
      const Row row = groups_[group].first_row;
      for (std::size_t i = 0; i < t.atoms.size(); ++i) {
        const Value value = space_.attributes[*space_.get_atom(t, i).attribute].codes[row];
        if (value == kNull || (instance.values[i] != kNull && value != instance.values[i])) return;
      }
      cached_groups_.push_back(groups_[group]);
    });
    cached_pattern_ = pattern;
  }
  const std::optional<AttributeId> target = space_.get_consequence(instance).attribute;
  std::uint64_t pairs = 0;
  for (const DuplicateGroup& group : cached_groups_) {
    if (!target || space_.attributes[*target].codes[group.first_row] != kNull)
      pairs += group.pair_count;
  }
  return pairs;
}

bool DuplicateRows::is_supported_by_duplicates(const CountedRule& counted) const {
  const RuleInstance& instance = counted.instance;
  const Counts& counts = counted.tally.counts;
  if (!is_testable(instance.values.size()) ||
      !may_be_duplicates(space_, instance.precondition, instance.values,
                         counts.support + counts.violations,
                         static_cast<double>(problem_.row_count)))
    return false;
  const double limit = kDiscovery.max_duplicate_support * static_cast<double>(counts.support);
  return is_dominated_by_duplicates(duplicates_per_row_, counted.tally.covered_rows,
                                    counts.support) ||
         (space_.get_consequence(instance).kind != Consequence::Kind::kDiffer &&
          static_cast<double>(pair_count_) >= limit &&
          static_cast<double>(count_supporting_duplicates(instance)) >= limit);
}

void find_duplicate_rows(Pipeline& pipeline) {
  pipeline.duplicate_rows.emplace(pipeline.problem, pipeline.space, pipeline.job);
  pipeline.problem.criteria.repeats_per_row = pipeline.duplicate_rows->get_duplicates_per_row();
}

}  // namespace ree
