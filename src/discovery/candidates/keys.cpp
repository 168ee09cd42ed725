// The generators of UNIQUE rules, by levelwise search over column sets, and of REFERENCES rules,
// by testing each join.
#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "discovery/candidates/pair_statistics.h"
#include "discovery/parameters.h"
#include "discovery/pipeline.h"
#include "ree/common/error.h"
#include "ree/evaluation/keys.h"

namespace ree {
namespace {

using KeyColumns = std::vector<ColumnRef>;

// For Op::kUnique, `referenced` must equal `columns`.
Rule make_key_rule(Op op, const KeyColumns& columns, const KeyColumns& referenced) {
  Rule rule;
  rule.variables = {columns[0].table};
  if (op == Op::kReferences) rule.variables.push_back(referenced[0].table);
  std::vector<std::pair<Term, Term>> key;
  for (const auto& [left, right] : std::views::zip(columns, referenced))
    key.push_back({{Var(0), left.column}, {Var(rule.variables.size() - 1), right.column}});
  rule.set_key(op, std::move(key));
  return rule;
}

bool is_valid_key(const Problem& problem, const Counts& counts) {
  return counts.support >= problem.criteria.min_rows &&
         counts.confidence() >= problem.criteria.min_confidence;
}

// Scores the rule and adds it to the result, if `consequences` allows one of its columns.
void add_key_rule(Pipeline& pipeline, Op op, const KeyColumns& columns,
                  const KeyColumns& referenced, const Counts& counts) {
  const Problem& problem = pipeline.problem;
  if (std::ranges::none_of(columns, [&](ColumnRef column) {
        return problem.consequences.allows_pair(true, column, Op::kEq);
      }))
    return;
  const double coverage = static_cast<double>(counts.support + counts.violations) /
                          static_cast<double>(problem.row_count);
  const double score = std::pow(counts.confidence().value_or(0), 2) * std::pow(coverage, 0.25) *
                       std::pow(kDiscovery.extra_predicate_factor, columns.size() - 1);
  pipeline.discovery.rules.push_back({make_key_rule(op, columns, referenced), {counts, score}, {}});
}

class UniqueKeySearch {
 public:
  explicit UniqueKeySearch(Pipeline& pipeline) : pipeline_(pipeline) {
    for (const Column& column : db_.tables[0].columns) attributes_.emplace_back(column);
  }

  void search_levels() {
    std::vector<KeyColumns> level;
    for (const ColumnRef column : problem_.get_usable_columns(TableId{})) level.push_back({column});
    for (std::size_t size = 1; !level.empty(); ++size) {
      extract_keys(level);
      if (size == problem_.options.max_predicates) break;
      if (size == 1 && reduce_) drop_aliases(level);
      level = generate_next_level(level);
    }
  }

 private:
  // Returns the unordered pairs of rows that would agree on all `columns` if those were
  // independent.
  [[nodiscard]] double estimate_collisions(const KeyColumns& columns) const {
    const auto rows = static_cast<double>(problem_.row_count);
    double collisions = rows * (rows - 1) / 2;
    for (const ColumnRef ref : columns)
      collisions *=
          static_cast<double>(attributes_[ref.column].agreeing_pairs) / (rows * (rows - 1));
    return collisions;
  }

  [[nodiscard]] bool is_significant(const KeyColumns& columns, const Counts& counts) const {
    if (counts.confidence() < kDiscovery.min_key_confidence) return false;
    if (columns.size() > 1) {
      return static_cast<double>(counts.violations) <=
             kDiscovery.max_collision_ratio * estimate_collisions(columns);
    }
    // Measurements and times seldom repeat, but a repetition is not an error.
    const TypeClass type = db_.column(columns[0]).type;
    return counts.violations == 0 || (type != TypeClass::kNumber && type != TypeClass::kTime);
  }

  // Whether the columns have enough combinations of values to reach the thresholds.
  [[nodiscard]] bool can_be_unique(const KeyColumns& columns) const {
    double combinations = 1;
    auto min_complete_rows = static_cast<double>(problem_.row_count);
    for (const ColumnRef ref : columns) {
      combinations *= static_cast<double>(db_.column(ref).value_limit() - 1);
      min_complete_rows -= db_.column(ref).counts[kNull];
    }
    return combinations >= std::floor(problem_.criteria.min_confidence * min_complete_rows) &&
           combinations >= static_cast<double>(problem_.criteria.min_rows);
  }

  // Reports the keys in `level`, and leaves in it the sets that another column may make a key.
  void extract_keys(std::vector<KeyColumns>& level) {
    std::erase_if(level, [&](const KeyColumns& columns) {
      return reduce_ && columns.size() > 1 &&
             estimate_collisions(columns) < kDiscovery.min_expected_collisions;
    });
    std::vector<KeyColumns> candidates = level;
    std::erase_if(candidates, [&](const KeyColumns& columns) { return !can_be_unique(columns); });
    const auto all_counts =
        count_unique(db_, candidates, problem_.criteria.min_confidence, pipeline_.job);
    std::vector<KeyColumns> keys;
    for (const auto& [columns, counts] : std::views::zip(candidates, all_counts)) {
      if (!counts || !is_valid_key(problem_, *counts)) continue;
      keys.push_back(columns);
      if (!reduce_ || is_significant(columns, *counts))
        add_key_rule(pipeline_, Op::kUnique, columns, columns, *counts);
    }
    std::erase_if(level,
                  [&](const KeyColumns& set) { return std::ranges::binary_search(keys, set); });
  }

  // Keeps the first of the columns that partition the rows alike, such as a code and its name.
  void drop_aliases(std::vector<KeyColumns>& first_level) const {
    for (const KeyColumns& single : std::exchange(first_level, {})) {
      const auto is_alias = [&](const KeyColumns& earlier) {
        return have_same_partition(attributes_[earlier[0].column], attributes_[single[0].column],
                                   pipeline_.job);
      };
      if (std::ranges::none_of(first_level, is_alias)) first_level.push_back(single);
    }
  }

  // Apriori: returns the sets with one more column whose subsets are all in the sorted `level`.
  [[nodiscard]] std::vector<KeyColumns> generate_next_level(
      const std::vector<KeyColumns>& level) const {
    std::vector<KeyColumns> next;
    for (auto first = level.begin(); first != level.end(); ++first) {
      pipeline_.job.check_interrupts();
      for (auto second = first + 1;
           second != level.end() && std::equal(first->begin(), first->end() - 1, second->begin());
           ++second) {
        KeyColumns merged = *first;
        merged.push_back(second->back());
        const auto has_subset_without = [&](ColumnRef column) {
          KeyColumns subset = merged;
          std::erase(subset, column);
          return std::ranges::binary_search(level, subset);
        };
        if (std::ranges::all_of(merged, has_subset_without)) next.push_back(std::move(merged));
      }
      if (next.size() > kDiscovery.max_key_candidates) {
        throw Error(Error::Kind::kLimitExceeded, "too many sets of columns could be unique",
                    std::format("The limit is {} sets of one size.", kDiscovery.max_key_candidates),
                    R"(Lower "max_predicates", or name fewer "columns".)");
      }
    }
    return next;
  }

  Pipeline& pipeline_;
  const Problem& problem_ = pipeline_.problem;
  const Database& db_ = problem_.db;
  bool reduce_ = problem_.options.reduce;
  std::vector<Attribute> attributes_;  // by source column
};

}  // namespace

void find_unique_keys(Pipeline& pipeline) {
  if (pipeline.problem.row_count >= 2) UniqueKeySearch(pipeline).search_levels();
}

void find_references(Pipeline& pipeline) {
  if (pipeline.problem.row_count < 2) return;
  const auto count_key_rule = [&](Op op, const KeyColumns& columns, const KeyColumns& referenced) {
    return measure_rule(pipeline.problem.db, make_key_rule(op, columns, referenced), pipeline.job);
  };
  for (const Join& join : pipeline.joins) {
    for (const auto& [columns, key] : {join, join.reversed()}) {
      if (columns[0].table != 0 || count_key_rule(Op::kUnique, key, key).violations > 0) continue;
      const Counts counts = count_key_rule(Op::kReferences, columns, key);
      if (is_valid_key(pipeline.problem, counts))
        add_key_rule(pipeline, Op::kReferences, columns, key, counts);
    }
  }
}

}  // namespace ree
