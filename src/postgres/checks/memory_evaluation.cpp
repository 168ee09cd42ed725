// Evaluates saved rules on encoded tables. Each rule is measured in up to three variants, all in
// one parallel loop:
//   - unchanged, for its coverage;
//   - without its exempt rows, for its counts;
//   - without the recent rows too. A blamed row is attributed to the recent rows if this variant
//     does not blame it, which detects a bad load that becomes the majority of a group.
#include <algorithm>
#include <map>
#include <numeric>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/evaluation_observer.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/checks/parameters.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/arguments.h"
#include "postgres/runtime/settings.h"
#include "ree/evaluation/measure.h"

namespace ree::pg {
namespace {

struct VariantSummary {
  Counts counts;
  Coverage coverage;
  std::vector<Row> blamed{};
  std::uint64_t total_bindings = 0;
  std::uint64_t total_covered_rows = 0;
  std::vector<monitoring::ViolationCount> loads{};
};

// The index of each row's load. Without `arrival`, the loads are in physical order.
std::vector<std::uint8_t> assign_loads(const Database& db, TableId table,
                                       std::optional<ColumnRef> arrival,
                                       std::optional<ChunkPosition> chunk) {
  const std::size_t row_count = db.tables[table].rows;
  const ChunkPosition position = chunk.value_or(ChunkPosition{0, row_count});
  std::vector<std::uint8_t> loads(row_count);
  if (!arrival || db.column(*arrival).type == TypeClass::kOther) {
    for (std::size_t row = 0; row < row_count; ++row) loads[row] = position.get_load_index(row);
    return loads;
  }
  // A counting sort by the ranks of the values.
  const Column& column = db.column(*arrival);
  const std::vector<Value>& ranks = db.get_alignment(*arrival, *arrival, true).left;
  std::vector<std::size_t> positions(std::ranges::max(ranks) + 2);
  for (Value value; value < column.value_limit(); ++value)
    positions[ranks[value] + 1] += column.counts[value];
  std::partial_sum(positions.begin(), positions.end(), positions.begin());
  for (std::size_t row = 0; row < row_count; ++row)
    loads[row] = position.get_load_index(positions[ranks[column.codes[row]]]++);
  return loads;
}

std::vector<monitoring::ViolationCount> count_by_load(const RowCounts& rows,
                                                      const std::vector<std::uint8_t>& loads) {
  std::vector<std::uint32_t> covered_rows(kChecks.backtest_load_count);
  for (std::size_t row = 0; row < loads.size(); ++row)
    covered_rows[loads[row]] += (rows.support[row] | rows.violations[row]) != 0 ? 1 : 0;
  std::vector<monitoring::ViolationCount> counts(covered_rows.size());
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i].covered_rows = covered_rows[i];
  for (const Row row : get_marked_rows(rows.blamed)) ++counts[loads[row]].violating_rows;
  return counts;
}

// The counts and the coverage include only `counted_rows`, or all rows if that is null.
VariantSummary summarize_rows(const RowCounts& rows, const std::vector<bool>* counted_rows,
                              const Job& job) {
  VariantSummary summary{};
  for (std::size_t row = 0; row < rows.support.size(); ++row) {
    const std::uint64_t bindings = rows.support[row] + rows.violations[row];
    summary.total_bindings += bindings;
    summary.total_covered_rows += bindings != 0 ? 1 : 0;
    if (counted_rows != nullptr && !(*counted_rows)[row]) continue;
    summary.counts.support += rows.support[row];
    summary.counts.violations += rows.violations[row];
    summary.coverage.covered_rows += bindings != 0 ? 1 : 0;
    ++summary.coverage.row_count;
  }
  job.check_interrupts();
  summary.blamed = get_marked_rows(rows.blamed);
  return summary;
}

class MemoryEvaluator {
 public:
  MemoryEvaluator(const EvaluationPlan& plan, std::vector<CheckResult> results)
      : rules_(plan.rules),
        plan_(plan),
        results_(std::move(results)),
        bound_rules_(plan.rules.size()) {}

  std::vector<CheckResult> run(Dataset& dataset, std::optional<ChunkPosition> position) {
    Job& job = dataset.job();
    // All constants must be interned before any columns are aligned.
    for_each_valid_rule(results_, [&](std::size_t i) {
      bound_rules_[i].rule = bind_rule(rules_[i].rule, dataset);
      if (!rules_[i].exemptions.empty())
        bound_rules_[i].exempt = find_exempt_rows(rules_[i], dataset);
    });
    recent_rows_ = find_recent_rows(plan_.recent_filters, dataset);
    for_each_valid_rule(results_, [&](std::size_t i) {
      prepare_alignments(dataset.db(), bound_rules_[i].rule);
      bound_rules_[i].hasher.emplace(rules_[i], dataset);
      add_variants(i, dataset);
      if (plan_.counts_loads) prepare_loads(plan_.tables[i], dataset, position);
    });
    variants_.resize(variant_rules_.size());
    measure_rules(
        dataset.db(), variant_rules_, job, [&](std::size_t variant, const RowCounts& rows) {
          variants_[variant] = summarize_rows(rows, counted_rows_[variant], job);
          if (plan_.counts_loads)
            variants_[variant].loads = count_by_load(rows, loads_.at(variant_tables_[variant]));
        });
    job.parallel_for(rules_.size(), [&](std::size_t i) {
      if (!results_[i].error) complete_result(i);
    });
    for (std::size_t i = 0; plan_.observer != nullptr && i < rules_.size(); ++i) {
      if (results_[i].blamed.empty()) continue;
      const std::size_t variant = bound_rules_[i].nonexempt_variant;
      plan_.observer->visit_rule(rules_[i], results_[i], variant_rules_[variant],
                                 variants_[variant].blamed, dataset);
    }
    return std::move(results_);
  }

 private:
  struct BoundRule {
    Rule rule;
    std::vector<bool> exempt;
    std::optional<RowHasher> hasher;
    // Indexes into variants_.
    std::size_t unchanged_variant = 0;
    std::size_t nonexempt_variant = 0;
    std::optional<std::size_t> nonrecent_variant;
  };

  void prepare_loads(TableId table, const Dataset& dataset, std::optional<ChunkPosition> position) {
    if (loads_.contains(table)) return;
    std::optional<ColumnRef> arrival;
    if (plan_.arrival && plan_.arrival->first == table)
      arrival = dataset.column(table, plan_.arrival->second);
    loads_[table] = assign_loads(dataset.db(), table, arrival, position);
  }

  void add_variants(std::size_t i, Dataset& dataset) {
    BoundRule& bound = bound_rules_[i];
    const auto recent = recent_rows_.find(plan_.tables[i]);
    results_[i].only_recent = recent != recent_rows_.end();
    const auto add_variant = [&](const Rule& rule) {
      variant_rules_.push_back(rule);
      variant_tables_.push_back(plan_.tables[i]);
      counted_rows_.push_back(results_[i].only_recent ? &recent->second : nullptr);
      return variant_rules_.size() - 1;
    };
    Rule rule = bound.rule;
    bound.unchanged_variant = bound.nonexempt_variant = add_variant(rule);
    if (!bound.exempt.empty()) {
      rule = apply_row_filter(rule, add_row_filter(bound.exempt, dataset));
      bound.nonexempt_variant = add_variant(rule);
    }
    if (!results_[i].only_recent) return;
    if (!nonrecent_filters_.contains(plan_.tables[i])) {
      nonrecent_filters_[plan_.tables[i]] = add_row_filter(recent->second, dataset);
    }
    bound.nonrecent_variant =
        add_variant(apply_row_filter(rule, nonrecent_filters_[plan_.tables[i]]));
  }

  void complete_result(std::size_t i) {
    const BoundRule& bound = bound_rules_[i];
    const std::vector<Row> no_rows;
    std::vector<Row> blamed;
    std::ranges::set_difference(
        variants_[bound.nonexempt_variant].blamed,
        bound.nonrecent_variant ? variants_[*bound.nonrecent_variant].blamed : no_rows,
        std::back_inserter(blamed));
    CheckResult& result = results_[i];
    result.blamed = bound.hasher->hash_rows(blamed);
    result.coverage = variants_[bound.unchanged_variant].coverage;
    result.counts = variants_[bound.nonexempt_variant].counts;
    result.counts.exceptions = result.blamed.size();
    result.loads = variants_[bound.nonexempt_variant].loads;
    result.total_bindings = variants_[bound.nonexempt_variant].total_bindings;
    result.total_covered_rows = variants_[bound.unchanged_variant].total_covered_rows;
    result.nonexempt_covered_rows = variants_[bound.nonexempt_variant].total_covered_rows;
  }

  const std::vector<StoredRule>& rules_;
  const EvaluationPlan& plan_;
  std::vector<CheckResult> results_;
  std::vector<BoundRule> bound_rules_;
  std::map<TableId, std::vector<bool>> recent_rows_;
  std::map<TableId, MatcherId> nonrecent_filters_;
  std::map<TableId, std::vector<std::uint8_t>> loads_;
  std::vector<Rule> variant_rules_;
  std::vector<TableId> variant_tables_;
  std::vector<const std::vector<bool>*> counted_rows_;
  std::vector<VariantSummary> variants_;
};

}  // namespace

std::vector<CheckResult> evaluate_in_memory(const EvaluationPlan& plan,
                                            std::vector<CheckResult> results,
                                            const TableReader& read_tables) {
  Job job(make_job_settings());
  Dataset dataset(plan.reads, read_tables ? read_tables(job) : scan_tables(plan.reads, job), job);
  return evaluate_on_dataset(plan, std::move(results), dataset);
}

std::vector<CheckResult> evaluate_on_dataset(const EvaluationPlan& plan,
                                             std::vector<CheckResult> results, Dataset& dataset,
                                             std::optional<ChunkPosition> position) {
  return MemoryEvaluator(plan, std::move(results)).run(dataset, position);
}

std::map<TableId, std::vector<bool>> find_recent_rows(const std::map<TableId, RuleTree>& filters,
                                                      Dataset& dataset) {
  std::map<TableId, std::vector<bool>> recent_rows;
  with_argument_context("recent", [&] {
    std::vector<Rule> bound;
    bound.reserve(filters.size());
    for (const auto& entry : filters) bound.push_back(bind_rule(entry.second, dataset));
    for (const Rule& filter : bound) {
      const RowCounts rows = measure_rows(dataset.db(), filter, dataset.job());
      recent_rows[filter.variables[0]].assign(rows.support.begin(), rows.support.end());
    }
  });
  return recent_rows;
}

}  // namespace ree::pg
