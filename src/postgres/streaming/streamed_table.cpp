// A template is bound to each chunk without its tableau: each `column = _` becomes `column IS NOT
// NULL`, and a row finds its pattern by the hash of those columns.
#include "postgres/streaming/streamed_table.h"

#include <algorithm>
#include <deque>
#include <format>

#include "postgres/checks/rule_counting.h"
#include "postgres/expressions/evaluator.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/streaming/chunked_scan.h"
#include "postgres/streaming/group_counter.h"
#include "postgres/streaming/parameters.h"
#include "postgres/streaming/row_hashes.h"
#include "postgres/types/sql_text.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

constexpr TableId kStreamedSource{0};

bool has_hashable_tableau(const Rule& rule, const Dataset& sample) {
  bool is_hashable = true;
  for_each_predicate(rule, [&](const Predicate& predicate) {
    if (!predicate.is_wildcard()) return;
    is_hashable &= predicate.op == Op::kEq &&
                   has_identifying_hash(sample.values(rule.column(predicate.left)).type());
  });
  return is_hashable;
}

bool is_streamable_template(const Rule& rule, const Dataset& sample) {
  return rule.variables[0] == kStreamedSource && !rule.on_key() &&
         has_hashable_tableau(rule, sample) &&
         (rule.variables.size() == 1 || Grouping::from_rule(rule, sample));
}

class TemplateCounter {
 public:
  // `tallies` has an element for each pattern, or one if there is no tableau.
  TemplateCounter(Rule rule, const Dataset& sample, std::span<Tally> tallies)
      : tallies_(tallies),
        has_consequence_slot_(rule.consequence.is_wildcard()),
        covered_counts_(tallies.size()),
        support_counts_(tallies.size()) {
    const std::vector<Pattern> tableau = std::exchange(rule.tableau, {});
    std::vector<std::pair<std::size_t, ColumnRef>> slots;
    for_each_predicate(rule, [&](Predicate& predicate) {
      if (!predicate.is_wildcard()) return;
      const ColumnRef column = rule.column(predicate.left);
      if (predicate.left.var == 0) {
        slots.emplace_back(predicate.slot, column);
        slot_columns_.push_back(make_column_expression(sample.db().column(column), Var(0)));
      }
      predicate = Predicate::null_test(predicate.left, Op::kIsNotNull);
    });
    skeleton_ = decompile_sample_rule(rule, sample).rule;
    const std::size_t condition_count = slots.size() - (has_consequence_slot_ ? 1 : 0);
    for (std::uint32_t pattern = 0; pattern < tallies.size(); ++pattern) {
      const auto add_slot = [&](std::uint64_t hash, std::pair<std::size_t, ColumnRef> slot) {
        return combine_hashes(
            hash, get_identifying_hash(sample, slot.second, tableau[pattern][slot.first]));
      };
      const std::uint64_t hash = std::ranges::fold_left(std::span(slots).first(condition_count),
                                                        std::uint64_t{0}, add_slot);
      first_patterns_.push_back(by_conditions_.try_emplace(hash, pattern).first->second);
      if (has_consequence_slot_) by_all_slots_[add_slot(hash, slots.back())] = pattern;
    }
  }

  [[nodiscard]] const RuleTree& get_skeleton() const { return skeleton_; }
  [[nodiscard]] GroupCounter& get_group_counter() { return groups_; }

  void bind_chunk(Dataset& chunk) {
    bound_rule_ = bind_rule(skeleton_, chunk, true);
    bound_slots_.clear();
    for (const Expression& column : slot_columns_) {
      bound_slots_.push_back(
          column.is<ast::Column>()
              ? chunk.column(kStreamedSource, column.get<ast::Column>().name)
              : derive_column(column, {chunk.plan(), {kStreamedSource}}, chunk).column);
    }
  }
  [[nodiscard]] const Rule& get_bound_rule() const { return bound_rule_; }

  // May run on a worker thread.
  void count_chunk(const Dataset& chunk) {
    bound_rule_.variables.size() == 1 ? count_single_rows(chunk) : count_grouped_rows(chunk);
  }

  void finish_tallies(const Job& job) {
    groups_.for_each_group(job, [&](const GroupSummary& group) {
      Tally& tally = tallies_[group.majority.tag];
      tally.add(group.row_count, group.row_count - 1, group.agreeing_pairs);
      tally.supporting_rows += group.agreeing_rows;
      tally.counts.exceptions += group.row_count - group.majority.row_count;
    });
    for (std::size_t i = 0; skeleton_.variables.size() == 1 && i < tallies_.size(); ++i) {
      tallies_[i].add(covered_counts_[first_patterns_[i]], 1, support_counts_[i]);
      tallies_[i].supporting_rows = support_counts_[i];
      tallies_[i].counts.exceptions = tallies_[i].counts.violations;
    }
  }

 private:
  void count_grouped_rows(const Dataset& chunk) {
    GroupedRows rows(Grouping::from_rule(bound_rule_, chunk).value(), chunk);
    if (bound_slots_.empty()) {
      for (std::size_t row = 0; row < rows.selected.size(); ++row) {
        if (rows.selected[row] != 0) groups_.add_row(rows.groups[row], rows.values[row], true);
      }
      return;
    }
    const std::vector<std::uint64_t> conditions = hash_columns(chunk, bound_slots_, rows.selected);
    for (std::size_t row = 0; row < conditions.size(); ++row) {
      const auto pattern = by_conditions_.find(conditions[row]);
      if (rows.selected[row] == 0 || pattern == by_conditions_.end()) continue;
      groups_.add_row(combine_hashes(rows.groups[row] + 1, conditions[row]), rows.values[row], true,
                      pattern->second);
    }
  }

  void count_single_rows(const Dataset& chunk) {
    const RowCounts counts = measure_rows(chunk.db(), bound_rule_, chunk.job());
    std::vector<std::uint8_t> selected(counts.support.size(), 1);
    const std::span slots(bound_slots_);
    const std::size_t condition_count = slots.size() - (has_consequence_slot_ ? 1 : 0);
    const auto conditions = hash_columns(chunk, slots.first(condition_count), selected);
    const auto values = hash_columns(chunk, slots.subspan(condition_count), selected);
    for (std::size_t row = 0; row < selected.size(); ++row) {
      if (selected[row] == 0 || counts.support[row] + counts.violations[row] == 0) continue;
      const auto first = by_conditions_.find(conditions[row]);
      if (first == by_conditions_.end()) continue;
      ++covered_counts_[first->second];
      if (!has_consequence_slot_) {
        support_counts_[first->second] += counts.support[row];
      } else if (const auto found =
                     by_all_slots_.find(combine_hashes(conditions[row], values[row]));
                 found != by_all_slots_.end()) {
        ++support_counts_[found->second];
      }
    }
  }

  std::span<Tally> tallies_;
  bool has_consequence_slot_;
  RuleTree skeleton_;
  std::vector<Expression> slot_columns_;                 // that of the consequence is the last
  HashMap<std::uint64_t, std::uint32_t> by_conditions_;  // the first pattern with these constants
  HashMap<std::uint64_t, std::uint32_t> by_all_slots_;
  std::vector<std::uint32_t> first_patterns_;  // by pattern: its entry in by_conditions_
  std::vector<std::uint64_t> covered_counts_;  // by first pattern
  std::vector<std::uint64_t> support_counts_;  // by pattern
  GroupCounter groups_;
  Rule bound_rule_;
  std::vector<ColumnRef> bound_slots_;
};

void count_templates(std::deque<TemplateCounter>& templates, Job& job) {
  ReadPlan plan;
  std::vector<GroupCounter*> counters;
  for (TemplateCounter& counter : templates) {
    plan_rule(counter.get_skeleton(), plan);
    counters.push_back(&counter.get_group_counter());
  }
  const std::size_t max_counter_bytes = get_max_counter_bytes();
  SpillFile::with_file([&](SpillFile& file) {
    for_each_chunk(plan, kStreamedSource, "", job, [&](Dataset& chunk) {
      for (TemplateCounter& counter : templates) counter.bind_chunk(chunk);
      for (const TemplateCounter& counter : templates)
        prepare_alignments(chunk.db(), counter.get_bound_rule());
      run_counters(counters, max_counter_bytes, file, job,
                   [&](std::size_t i) { templates[i].count_chunk(chunk); });
    });
    for (TemplateCounter& counter : templates) counter.finish_tallies(job);
  });
}

}  // namespace

std::vector<Counts> StreamedTable::count_rules(const std::vector<Rule>& rules) {
  std::vector<StoredRule> trees;
  trees.reserve(rules.size());
  for (const Rule& rule : rules) trees.push_back(decompile_sample_rule(rule, sample_));
  return count_beyond_memory(trees, sample_.job());
}

std::vector<std::vector<Tally>> StreamedTable::count_patterns(const std::vector<Rule>& rules) {
  std::vector<std::vector<Tally>> tallies(rules.size());
  std::deque<TemplateCounter> templates;
  std::vector<Rule> sql_rules;
  std::vector<std::size_t> sql_indexes;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Rule& rule = rules[i];
    const std::size_t pattern_count = rule.tableau.size();
    if (is_streamable_template(rule, sample_)) {
      tallies[i].resize(std::max<std::size_t>(pattern_count, 1));
      templates.emplace_back(rule, sample_, tallies[i]);
    } else if (pattern_count > 0 && pattern_count <= kStreaming.max_separate_patterns &&
               std::ranges::all_of(rule.tableau, [&](const Pattern& pattern) {
                 return is_streamable_template(instantiate(rule, pattern), sample_);
               })) {
      tallies[i].resize(pattern_count);
      for (std::size_t j = 0; j < pattern_count; ++j)
        templates.emplace_back(instantiate(rule, rule.tableau[j]), sample_,
                               std::span(&tallies[i][j], 1));
    } else {
      sql_rules.push_back(rule);
      sql_indexes.push_back(i);
    }
  }
  if (!templates.empty()) count_templates(templates, sample_.job());
  templates.clear();
  std::vector<std::vector<Tally>> sql_tallies = count_patterns_by_sql(sql_rules, sample_);
  for (std::size_t i = 0; i < sql_indexes.size(); ++i)
    tallies[sql_indexes[i]] = std::move(sql_tallies[i]);
  return tallies;
}

std::vector<Pattern> StreamedTable::find_frequent_patterns(const Rule& rule,
                                                           std::uint64_t min_rows) {
  const std::vector<ColumnRef> slots = rule.slots();
  std::vector<std::string> columns;
  for (const ColumnRef slot : slots) {
    const Column& column = sample_.db().column(slot);
    if (slot.table != kStreamedSource || column.definition) return {};
    columns.push_back(column.sql_name);
  }
  const std::string list = join_strings(columns, ", ");
  sample_.clear_alignments();
  std::vector<Pattern> patterns;
  for_each_row(std::format("SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) >= {2}", list,
                           sample_.info(kStreamedSource).qualified_name(), min_rows),
               [&](const QueriedRow& row) {
                 if (std::ranges::contains(std::span(row.nulls, slots.size()), true)) return true;
                 Pattern& pattern = patterns.emplace_back();
                 for (std::size_t i = 0; i < slots.size(); ++i)
                   pattern.push_back(sample_.values(slots[i]).intern(row.datums[i]));
                 return true;
               });
  return patterns;
}

std::size_t StreamedTable::get_unused_bytes() const { return MemoryBudget::get_unused_bytes(); }

}  // namespace ree::pg
