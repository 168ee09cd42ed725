// ZART (Szathmary et al., 2007) derives rules from each generator to the closed itemsets above it.
// Split into single consequences, those are the rules found here, level by level: each frequent
// group of a PLI is an itemset, and a set of columns is extended while it has a generator.
#include "cleaning/inference/associations.h"

#include <algorithm>
#include <map>

#include "ree/storage/pli.h"

namespace ree::clean {
namespace {

using ColumnSet = std::vector<ColumnId>;
using Generators = std::map<std::vector<Item>, std::size_t>;  // with their row counts

class GeneratorSearch {
 public:
  GeneratorSearch(const std::vector<EncodedColumnView>& columns, const AssociationLimits& limits,
                  Job& job)
      : columns_(columns),
        limits_(limits),
        job_(job),
        refiner_(job),
        value_counts_(job.thread_count()) {
    std::size_t limit = 0;
    for (const EncodedColumnView& column : columns) limit = std::max(limit, column.limit());
    for (auto& counts : value_counts_) counts.resize(limit);
    previous_generators_[{}] = columns[0].size();
  }

  std::vector<Association> run() {
    std::vector<Association> rules;
    std::vector<ColumnSet> level(1);
    for (std::size_t size = 1; size <= limits_.max_items && !level.empty(); ++size) {
      std::vector<Extensions> found(level.size());
      job_.parallel_for(level.size(),
                        [&](std::size_t i) { found[i] = extend_column_set(level[i]); });
      level.clear();
      previous_generators_.clear();
      for (Extensions& extensions : found) {
        std::ranges::move(extensions.sets, std::back_inserter(level));
        std::ranges::move(extensions.rules, std::back_inserter(rules));
        previous_generators_.merge(extensions.generators);
      }
    }
    return rules;
  }

 private:
  struct Extensions {
    std::vector<ColumnSet> sets;
    Generators generators;
    std::vector<Association> rules;
  };

  Extensions extend_column_set(const ColumnSet& set) {
    Pli parent = Pli::make_single_group(columns_[0].size());
    Pli pli;
    for (const ColumnId column : set) {
      refiner_.refine(parent, columns_[column], 1, pli);
      std::swap(parent, pli);
    }
    Extensions found;
    for (ColumnId last(set.empty() ? 0 : set.back() + 1); last < columns_.size(); ++last) {
      ColumnSet extended_set = set;
      extended_set.push_back(last);
      refiner_.refine(parent, columns_[last], limits_.min_rows > 1 ? 2 : 1, pli);
      const std::size_t before = found.generators.size();
      for (const Group group : pli.groups()) {
        if (group.size < limits_.min_rows) continue;
        job_.check_interrupts();
        std::vector<Item> items;
        for (const ColumnId id : extended_set)
          items.push_back({id, columns_[id][pli.rows(group)[0]]});
        if (!is_generator(items, group.size)) continue;
        add_rules(items, pli.rows(group), found.rules);
        found.generators.emplace(std::move(items), group.size);
      }
      if (found.generators.size() > before) found.sets.push_back(std::move(extended_set));
    }
    return found;
  }

  [[nodiscard]] bool is_generator(const std::vector<Item>& items, std::size_t rows) const {
    for (std::size_t omitted_index = 0; omitted_index < items.size(); ++omitted_index) {
      std::vector<Item> subset = items;
      subset.erase(subset.begin() + omitted_index);
      const auto found = previous_generators_.find(subset);
      if (found == previous_generators_.end() || found->second == rows) return false;
    }
    return true;
  }

  // Of two rows with different values, one at least violates any rule on `column`. Most columns
  // are refuted that way after a fraction of the rows.
  [[nodiscard]] bool has_too_many_conflicts(const CodeView column,
                                            std::span<const Row> rows) const {
    const auto max_violations =
        static_cast<std::size_t>((1 - limits_.min_confidence) * double(rows.size())) + 1;
    std::size_t conflict_count = 0;
    for (std::size_t i = 1; i < rows.size() && conflict_count <= max_violations; i += 2) {
      const Value a = column[rows[i - 1]];
      const Value b = column[rows[i]];
      conflict_count += std::size_t{a != b} & std::size_t{a != kNull} & std::size_t{b != kNull};
    }
    return conflict_count > max_violations;
  }

  void add_rules(const std::vector<Item>& items, std::span<const Row> rows,
                 std::vector<Association>& rules) {
    std::vector<std::uint32_t>& counts = value_counts_[Job::worker_index()];
    for (ColumnId target; target < columns_.size(); ++target) {
      if (std::ranges::find(items, target, &Item::column) != items.end()) continue;
      const EncodedColumnView& column = columns_[target];
      if (has_too_many_conflicts(column.view(), rows)) continue;
      for (const Row row : rows) ++counts[column[row]];
      const auto present = static_cast<double>(rows.size() - std::exchange(counts[kNull], 0));
      const auto try_value = [&](Value value) {
        const std::size_t support = std::exchange(counts[value], 0);
        if (support >= limits_.min_rows && double(support) / present >= limits_.min_confidence) {
          rules.push_back({items, {target, value}});
        }
      };
      if (column.limit() < rows.size()) {
        for (Value value{1}; value < column.limit(); ++value) try_value(value);
      } else {
        for (const Row row : rows) try_value(column[row]);
      }
    }
  }

  const std::vector<EncodedColumnView>& columns_;
  AssociationLimits limits_;
  Job& job_;
  PliRefiner refiner_;
  std::vector<std::vector<std::uint32_t>>
      value_counts_;                // by worker, then by Value; 0 between groups
  Generators previous_generators_;  // the generators of the previous level
};

}  // namespace

std::vector<Association> mine_associations(const std::vector<EncodedColumnView>& columns,
                                           const AssociationLimits& limits, Job& job) {
  if (columns.empty()) return {};
  return GeneratorSearch(columns, limits, job).run();
}

}  // namespace ree::clean
