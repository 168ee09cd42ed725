// Evaluates saved rules on a table that exceeds ree.max_memory, chunk by chunk.
//
// If a rule has one variable on the table, the results of the chunks add up. A dependency or a key
// has its rows counted by group, and if some are to blame, a second scan finds them.
#include <algorithm>
#include <deque>
#include <map>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/checks/parameters.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/streaming/chunked_scan.h"
#include "postgres/streaming/group_counter.h"
#include "postgres/streaming/row_hashes.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

void add_chunk_result(const CheckResult& chunk, bool keeps_blame, CheckResult& sum) {
  sum.counts.support += chunk.counts.support;
  sum.counts.violations += chunk.counts.violations;
  sum.counts.exceptions += chunk.counts.exceptions;
  sum.coverage.covered_rows += chunk.coverage.covered_rows;
  sum.total_bindings += chunk.total_bindings;
  sum.total_covered_rows += chunk.total_covered_rows;
  sum.nonexempt_covered_rows += chunk.nonexempt_covered_rows;
  if (keeps_blame) sum.blamed.append_range(chunk.blamed);
  for (std::size_t i = 0; i < chunk.loads.size(); ++i) {
    sum.loads[i].covered_rows += chunk.loads[i].covered_rows;
    sum.loads[i].violating_rows += chunk.loads[i].violating_rows;
  }
}

// Evaluates the streamable rules on one table.
class StreamedEvaluator {
 public:
  StreamedEvaluator(const EvaluationPlan& plan, TableId table, bool finds_blame, Job& job)
      : plan_(plan), table_(table), finds_blame_(finds_blame), job_(job) {}

  void add_rule(std::size_t index, bool is_grouped) {
    if (!is_grouped) return row_rules_.push_back(index);
    const StoredRule& rule = plan_.rules[index];
    const bool is_unique = rule.rule.is_key();
    variants_.push_back({index, false, {is_unique, finds_blame_}});
    if (!rule.exemptions.empty()) variants_.push_back({index, true, {is_unique, false}});
  }

  // Returns the results by rule index.
  std::map<std::size_t, CheckResult> run() && {
    for (const std::size_t index : row_rules_) results_[index];
    for (const Variant& variant : variants_) results_[variant.index];
    if (plan_.counts_loads) prepare_loads();
    SpillFile::with_file([&](SpillFile& file) {
      count_chunks(file);
      for (Variant& variant : variants_) sum_groups(variant);
    });
    std::erase_if(variants_, [&](const Variant& variant) {
      return variant.totals.violated_groups.empty() || results_[variant.index].error;
    });
    if (!variants_.empty()) find_blamed_rows();
    for (auto& [index, result] : results_) {
      result.only_recent = plan_.recent_filters.contains(table_);
      result.coverage.row_count = counted_rows_;
      std::ranges::sort(result.blamed);
      if (result.error) result.error = std::exchange(result, {}).error;
    }
    return std::move(results_);
  }

 private:
  // A dependency or a key. One with exceptions has a second variant, for its coverage.
  struct Variant {
    std::size_t index;
    bool includes_exempt_rows;
    GroupTotals totals;
    GroupCounter counter{};
    std::optional<Grouping> grouping{};  // on the current chunk; absent after an error
  };

  void prepare_loads() {
    for_each_row("SELECT count(*) FROM " + plan_.reads.info(table_).qualified_name(),
                 [&](const QueriedRow& row) {
                   position_.table_rows = row.count(0);
                   return true;
                 });
    for (auto& entry : results_) entry.second.loads.resize(kChecks.backtest_load_count);
    if (!plan_.arrival || plan_.arrival->first != table_ ||
        plan_.reads.info(table_).find(plan_.arrival->second)->type->type_class == TypeClass::kOther)
      return;
    order_by_ = " ORDER BY t0." + quote_sql_identifier(plan_.arrival->second) + " NULLS FIRST";
  }

  // Reads the columns of `row_rules` and of the variants. The result has only `row_rules`.
  [[nodiscard]] EvaluationPlan plan_scan(const std::vector<std::size_t>& row_rules,
                                         bool reads_key) const {
    EvaluationPlan scan;
    const TableId table = scan.reads.add_table(plan_.reads.info(table_).oid);
    for (const Variant& variant : variants_)
      plan_saved_rule(plan_.rules[variant.index], scan.reads);
    for (const std::size_t index : row_rules)
      plan_saved_rule(scan.rules.emplace_back(plan_.rules[index]), scan.reads);
    scan.tables.assign(row_rules.size(), table);
    scan.counts_loads = plan_.counts_loads;
    if (reads_key) scan.reads.add_primary_key(table);
    if (plan_.recent_filters.contains(table_))
      plan_rule(scan.recent_filters[table] = plan_.recent_filters.at(table_), scan.reads);
    return scan;
  }

  // Calls visit(chunk, recent rows) with the variants bound.
  void scan_chunks(const EvaluationPlan& scan,
                   const std::function<void(Dataset&, const std::vector<bool>&)>& visit) {
    position_.first_row = 0;
    for_each_chunk(scan.reads, TableId(0), order_by_, job_, [&](Dataset& chunk) {
      for (Variant& variant : variants_) bind_variant(variant, chunk);
      const std::size_t row_count = chunk.db().tables[0].rows;
      const std::vector<bool> is_recent =
          scan.recent_filters.empty() ? std::vector<bool>(row_count, true)
                                      : find_recent_rows(scan.recent_filters, chunk).at(TableId(0));
      for (const Variant& variant : variants_) {
        if (variant.grouping) prepare_alignments(chunk.db(), variant.grouping->conditions);
      }
      visit(chunk, is_recent);
      position_.first_row += row_count;
    });
  }

  void bind_variant(Variant& variant, Dataset& chunk) {
    variant.grouping.reset();
    std::optional<Failure>& error = results_[variant.index].error;
    if (error) return;
    const StoredRule& rule = plan_.rules[variant.index];
    error = run_in_subtransaction([&] {
      variant.grouping =
          Grouping::from_rule(variant.includes_exempt_rows ? bind_rule(rule.rule, chunk)
                                                           : bind_saved_rule(rule, chunk),
                              chunk)
              .value();
    });
  }

  void count_variant(Variant& variant, const Dataset& chunk, const std::vector<bool>& is_recent) {
    if (!variant.grouping) return;
    const GroupedRows rows(*variant.grouping, chunk);
    const bool counts_loads = plan_.counts_loads && !variant.includes_exempt_rows;
    std::vector<monitoring::ViolationCount>& loads = results_.at(variant.index).loads;
    for (std::size_t row = 0; row < rows.selected.size(); ++row) {
      if (rows.selected[row] == 0) continue;
      const std::size_t load = counts_loads ? position_.get_load_index(row) : 0;
      if (counts_loads) ++loads[load].covered_rows;
      variant.counter.add_row(rows.groups[row], rows.values[row], is_recent[row], load);
    }
  }

  void count_chunks(SpillFile& file) {
    std::vector<GroupCounter*> counters;
    counters.reserve(variants_.size());
    for (Variant& variant : variants_) counters.push_back(&variant.counter);
    const std::size_t max_counter_bytes = get_max_counter_bytes();
    const EvaluationPlan scan = plan_scan(row_rules_, finds_blame_ && !row_rules_.empty());
    scan_chunks(scan, [&](Dataset& chunk, const std::vector<bool>& is_recent) {
      counted_rows_ += std::count(is_recent.begin(), is_recent.end(), true);
      run_counters(counters, max_counter_bytes, file, job_,
                   [&](std::size_t i) { count_variant(variants_[i], chunk, is_recent); });
      if (row_rules_.empty()) return;
      std::vector<CheckResult> parts;
      for (const std::size_t index : row_rules_) parts.emplace_back().error = results_[index].error;
      chunk.clear_alignments();
      parts = evaluate_on_dataset(scan, std::move(parts), chunk, position_);
      for (std::size_t i = 0; i < parts.size(); ++i) {
        results_[row_rules_[i]].error = parts[i].error;
        add_chunk_result(parts[i], finds_blame_, results_[row_rules_[i]]);
      }
    });
  }

  // The variant with the exempt rows comes second, and replaces the coverage.
  void sum_groups(Variant& variant) {
    CheckResult& result = results_[variant.index];
    GroupTotals& totals = variant.totals;
    const bool counts_loads = plan_.counts_loads && !variant.includes_exempt_rows;
    variant.counter.for_each_group(job_, [&](const GroupSummary& group) {
      totals.add_group(group);
      if (counts_loads && !totals.is_unique && group.row_count == 1)
        --result.loads[group.majority.tag].covered_rows;
    });
    result.coverage.covered_rows = totals.covered_rows;
    result.total_covered_rows = totals.total_covered_rows;
    if (variant.includes_exempt_rows) return;
    result.counts = totals.counts;
    result.total_bindings = totals.total_bindings;
    result.nonexempt_covered_rows = totals.total_covered_rows;
  }

  void find_blamed_rows() {
    scan_chunks(plan_scan({}, true), [&](Dataset& chunk, const std::vector<bool>& is_recent) {
      std::vector<RowHasher> hashers;
      hashers.reserve(variants_.size());
      for (const Variant& variant : variants_)
        hashers.emplace_back(plan_.rules[variant.index], chunk);
      job_.parallel_for(variants_.size(), [&](std::size_t i) {
        if (!variants_[i].grouping) return;
        CheckResult& result = results_.at(variants_[i].index);
        result.blamed.reserve(result.counts.exceptions);
        const GroupedRows rows(*variants_[i].grouping, chunk);
        for (std::size_t row = 0; row < rows.selected.size(); ++row) {
          if (rows.selected[row] == 0 ||
              !variants_[i].totals.is_blamed(rows.groups[row], rows.values[row], is_recent[row]))
            continue;
          result.blamed.push_back(hashers[i].hash_row(row));
          if (plan_.counts_loads) ++result.loads[position_.get_load_index(row)].violating_rows;
        }
      });
    });
  }

  const EvaluationPlan& plan_;
  TableId table_;
  bool finds_blame_;
  Job& job_;
  std::vector<std::size_t> row_rules_;
  std::deque<Variant> variants_;
  std::map<std::size_t, CheckResult> results_;
  std::uint64_t counted_rows_ = 0;
  ChunkPosition position_;
  std::string order_by_;
};

// Whether `table` has one variable of the rule, and each other table is small enough to be read
// again for each chunk.
bool is_row_by_row(const Rule& rule, TableId table, const ReadPlan& plan, const Job& job) {
  if (std::ranges::count(rule.variables, table) != 1 || rule.consequence.op == Op::kUnique ||
      rule.variables[rule.consequence.left.var] != table)
    return false;
  return std::ranges::all_of(rule.variables, [&](TableId other) {
    const ReadPlan::Entry& entry = plan.entries()[other];
    return other == table || estimate_query(build_select_sql(entry)).rows <=
                                 static_cast<double>(get_max_chunk_rows(entry.columns.size(), job));
  });
}

}  // namespace

std::vector<bool> evaluate_by_streaming(const EvaluationPlan& plan, bool finds_blame,
                                        std::vector<CheckResult>& results, Job& job) {
  std::map<TableId, StreamedEvaluator> evaluators;
  Dataset empty_dataset(plan.reads, make_empty_tables(plan.reads), job);
  for_each_valid_rule(results, [&](std::size_t i) {
    if (plan.rules[i].rule.has_model() || requires_sql(plan.rules[i].rule, plan.reads)) return;
    const Rule rule = bind_saved_rule(plan.rules[i], empty_dataset);
    const bool is_grouped = Grouping::from_rule(rule, empty_dataset).has_value();
    const TableId table = plan.tables[i];
    if (is_grouped || is_row_by_row(rule, table, plan.reads, job))
      evaluators.try_emplace(table, plan, table, finds_blame, job)
          .first->second.add_rule(i, is_grouped);
  });
  std::vector<bool> is_done(results.size());
  for (; !evaluators.empty(); evaluators.erase(evaluators.begin())) {
    try {
      for (auto& [index, result] : std::move(evaluators.begin()->second).run()) {
        results[index] = std::move(result);
        is_done[index] = true;
      }
    } catch (const MemoryBudgetExceeded&) {
      continue;  // with values too long for a chunk, for example; SQL counts these rules
    }
  }
  return is_done;
}

}  // namespace ree::pg
