#include "postgres/sqlgen/sql_counting.h"

#include <algorithm>
#include <ranges>

#include "postgres/catalog/exemptions.h"
#include "postgres/expressions/lowering.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/sqlgen/count_query_builder.h"
#include "postgres/sqlgen/query_batch.h"
#include "postgres/sqlgen/rule_sql.h"
#include "postgres/sqlgen/sql_violation_reader.h"
#include "ree/evaluation/measure.h"

namespace ree::pg {
namespace {

RuleQuery make_tally_query(RuleDeparser rule, bool is_grouped, std::span<Tally> patterns) {
  return {std::move(rule),
          [is_grouped](const RuleDeparser& own) { return build_tallies_sql(own, is_grouped); },
          [patterns](const QueriedRow& row) {
            Tally& tally = patterns[row.count(0)];
            tally.add(row.count(2), row.count(1), row.count(3));
            tally.supporting_rows += row.count(4);
            tally.counts.exceptions += row.count(5);
          }};
}

std::vector<Totals> count_by_sql(const std::vector<StoredRule>& rules, const Job& job) {
  std::vector<Totals> totals(rules.size());
  std::vector<RuleQuery> queries;
  for (auto&& [rule, result] : std::views::zip(rules, totals)) {
    queries.push_back({RuleDeparser(rule), build_fast_totals_sql, [&result](const QueriedRow& row) {
                         result = {{row.count(0), row.count(1), row.count(2)}, row.count(3)};
                       }});
  }
  run_batched(queries, job);
  for (auto&& [rule, result] : std::views::zip(rules, totals)) {
    if (result.counts.violations == 0) continue;
    const RuleDeparser deparser(rule);
    if (!CountQueryBuilder(deparser).is_monotone()) continue;
    result.counts.exceptions = SqlViolationReader(deparser).count_blamed_rows();
  }
  return totals;
}

}  // namespace

void with_counting_snapshot(const ReadPlan& plan, const std::function<void()>& body) {
  with_snapshot(plan, [&] { with_counting_plans(body); });
}

void validate_saved_rule(const StoredRule& rule, Dataset& empty_dataset) {
  if (!requires_sql(rule.rule, empty_dataset.plan())) bind_saved_rule(rule, empty_dataset);
}

std::vector<std::expected<Totals, Failure>> try_count_by_sql(const std::vector<StoredRule>& rules,
                                                             const Job& job) {
  std::vector<std::expected<Totals, Failure>> results;
  const std::optional<Failure> error =
      run_in_subtransaction([&] { results.append_range(count_by_sql(rules, job)); });
  if (!error) return results;
  if (rules.size() == 1) return {std::unexpected(*error)};
  const auto middle = rules.begin() + std::ssize(rules) / 2;
  results.append_range(try_count_by_sql({rules.begin(), middle}, job));
  results.append_range(try_count_by_sql({middle, rules.end()}, job));
  return results;
}

StoredRule decompile_sample_rule(const Rule& rule, const Dataset& sample) {
  const ScratchMemory scratch;
  sample.job().check_interrupts();
  StoredRule stored;
  stored.rule = decompile_rule(sample.db(), rule);
  return stored;
}

std::vector<std::vector<Tally>> count_patterns_by_sql(const std::vector<Rule>& rules,
                                                      const Dataset& sample) {
  std::vector<std::vector<Tally>> tallies(rules.size());
  std::vector<RuleQuery> queries;
  std::vector<std::size_t> rule_indexes;  // by query
  for (std::size_t i = 0; i < rules.size(); ++i) {
    tallies[i].resize(std::max<std::size_t>(rules[i].tableau.size(), 1));
    const auto try_add_query = [&](const Rule& rule, std::span<Tally> patterns) {
      RuleDeparser deparser(decompile_sample_rule(rule, sample));
      const bool is_grouped = is_dependency(deparser);
      if (!has_disjoint_patterns(deparser, is_grouped)) return false;
      queries.push_back(make_tally_query(std::move(deparser), is_grouped, patterns));
      rule_indexes.push_back(i);
      return true;
    };
    if (try_add_query(rules[i], tallies[i])) continue;
    for (std::size_t pattern = 0; pattern < tallies[i].size(); ++pattern) {
      try_add_query(instantiate(rules[i], rules[i].tableau[pattern]), {&tallies[i][pattern], 1});
    }
  }
  try {
    with_counting_plans([&] { run_batched(queries, sample.job()); });
  } catch (const DeadlineExceeded&) {
    for (const auto& [query, index] : std::views::zip(queries, rule_indexes)) {
      if (!query.is_done) tallies[index].clear();
    }
  }
  return tallies;
}

}  // namespace ree::pg
