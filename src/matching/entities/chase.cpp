#include "ree/matching/entities/chase.h"

#include "matching/entities/chase_step.h"
#include "matching/resolution/entity_listing.h"
#include "ree/common/assert.h"

namespace ree::match {
namespace {

class Chase {
 public:
  Chase(const Database& db, const ChaseTask& task, Job& job)
      : db_(db), task_(task), job_(job), state_(db, task, job) {
    // The fixpoint is reached when every rule has been applied since the last merge.
    for (std::size_t index = 0, idle_count = 0; idle_count < task.rules.size();
         index = (index + 1) % task.rules.size()) {
      rule_by_step_.push_back(index);
      idle_count = apply_patterns(task.rules[index]) ? 0 : idle_count + 1;
    }
  }

  [[nodiscard]] BucketedLists<std::uint32_t> get_rows_by_root(
      TableId table, const std::vector<std::uint32_t>& order) const {
    return {state_.get_entities().size(), job_, [&](auto add) {
              for (const std::uint32_t row : order) add(find_root(table, row), row);
            }};
  }

  [[nodiscard]] std::vector<std::uint32_t> sort_rows(TableId table) const {
    return sort_rows_by_key(db_, task_.keys[table], Codes(db_.tables[table].rows), job_);
  }

  // Returns one row for each key, in the order of the keys.
  [[nodiscard]] std::vector<std::uint32_t> sort_distinct_rows(TableId table) const {
    std::vector<std::uint32_t> rows = sort_rows(table);
    const auto have_equal_keys = [&](std::uint32_t a, std::uint32_t b) {
      return find_root(table, a) == find_root(table, b) && get_step(table, table, {a, b}) == 0;
    };
    rows.erase(std::unique(rows.begin(), rows.end(), have_equal_keys), rows.end());
    return rows;
  }

  [[nodiscard]] std::uint32_t find_root(TableId table, std::uint32_t row) const {
    return state_.get_entities().find_root(state_.get_first_node(table) + row);
  }

  [[nodiscard]] std::uint32_t get_connecting_rule(Link rows) const {
    return rule_by_step_[get_step(task_.source, task_.other, rows)];
  }

 private:
  [[nodiscard]] std::uint32_t get_step(TableId left, TableId right, Link rows) const {
    return state_.get_entities().get_connecting_step(state_.get_first_node(left) + rows.left,
                                                     state_.get_first_node(right) + rows.right);
  }

  bool apply_patterns(const ChaseRule& rule) {
    REE_ASSERT(rule.left != rule.right);
    const std::uint32_t step = rule_by_step_.size() - 1;
    if (rule.rule.tableau.empty()) return apply_chase_rule(db_, rule, step, state_, job_);
    bool has_merged = false;
    ChaseRule instance = rule;
    for (const Pattern& pattern : rule.rule.tableau) {
      instance.rule = instantiate(rule.rule, pattern);
      has_merged |= apply_chase_rule(db_, instance, step, state_, job_);
    }
    return has_merged;
  }

  const Database& db_;
  const ChaseTask& task_;
  Job& job_;
  ChaseState state_;
  std::vector<std::uint32_t> rule_by_step_{0};  // step 0 applies no rule
};

}  // namespace

Resolution chase_pairs(const Database& db, const ChaseTask& task, Job& job) {
  const Chase chase(db, task, job);
  const bool same_table = task.source == task.other;
  const std::vector<std::uint32_t> order = chase.sort_distinct_rows(task.source);
  const auto source_rows = chase.get_rows_by_root(task.source, order);
  const auto other_rows =
      same_table ? BucketedLists<std::uint32_t>()
                 : chase.get_rows_by_root(task.other, chase.sort_distinct_rows(task.other));
  Resolution result;
  std::uint32_t entity_id = 0;
  for (const std::uint32_t row : order) {
    job.check_interrupts(row);
    const std::uint32_t root = chase.find_root(task.source, row);
    const RowList lefts = source_rows[root];
    const RowList rights = same_table ? lefts : other_rows[root];
    if (lefts[0] != row || rights.size() < (same_table ? 2 : 1)) continue;
    ++entity_id;
    const auto add = [&](Link rows) {
      job.check_interrupts(result.pairs.size());
      result.pairs.push_back({rows, 1, entity_id, 1 + chase.get_connecting_rule(rows)});
    };
    if (!list_pairs(lefts, rights, add)) ++result.truncated_entity_count;
  }
  return result;
}

EntityRows chase_entities(const Database& db, const ChaseTask& task, Job& job) {
  const Chase chase(db, task, job);
  return group_entity_rows(chase.sort_rows(task.source), job,
                           [&](std::uint32_t row) { return chase.find_root(task.source, row); });
}

}  // namespace ree::match
