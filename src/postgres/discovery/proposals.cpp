#include "postgres/discovery/proposals.h"

#include <ranges>

#include "postgres/checks/rule_counting.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/subtransaction.h"

namespace ree::pg {
namespace {

void count_proposals_on_server(const std::vector<ProposedRule*>& proposals,
                               const Dataset& dataset) {
  if (proposals.empty()) return;
  std::vector<StoredRule> rules(proposals.size());
  for (auto [rule, proposal] : std::views::zip(rules, proposals)) rule.rule = proposal->rule;
  with_snapshot(dataset.plan(), [&] {
    const auto results = try_count_beyond_memory(rules, dataset.job());
    for (const auto& [proposal, counts] : std::views::zip(proposals, results)) {
      if (counts) proposal->total.counts = *counts;
    }
  });
}

// Returns the proposals that were not counted, because they need SQL or do not fit in memory.
std::vector<ProposedRule*> count_proposals_in_memory(std::vector<ProposedRule>& proposals,
                                                     Dataset& dataset) {
  std::vector<ProposedRule*> remaining;
  std::vector<ProposedRule*> bound;
  std::vector<Rule> rules;
  dataset.clear_alignments();
  try {
    for (ProposedRule& proposal : proposals) {
      run_in_subtransaction([&] {
        if (requires_sql(proposal.rule, dataset.plan())) return remaining.push_back(&proposal);
        rules.push_back(bind_rule(proposal.rule, dataset));
        bound.push_back(&proposal);
      });
    }
    for (const Rule& rule : rules) prepare_alignments(dataset.db(), rule);
    dataset.job().parallel_for(rules.size(), [&](std::size_t i) {
      bound[i]->total.counts = measure_rule(dataset.db(), rules[i], dataset.job());
    });
  } catch (const MemoryBudgetExceeded&) {
    remaining.clear();
    for (ProposedRule& proposal : proposals) remaining.push_back(&proposal);
  }
  return remaining;
}

}  // namespace

void confirm_proposals(Discovery& discovery, Dataset& dataset, double min_confidence) {
  std::vector<ProposedRule>& proposals = discovery.proposals;
  if (proposals.empty()) return;
  const Clock::time_point start = Clock::now();
  dataset.job().report_progress("confirm", 0);
  const std::size_t row_count = discovery.source_rows.value();
  std::vector<ProposedRule*> remaining;
  if (row_count == dataset.db().tables[0].rows) {
    remaining = count_proposals_in_memory(proposals, dataset);
  } else {
    for (ProposedRule& proposal : proposals) remaining.push_back(&proposal);
  }
  count_proposals_on_server(remaining, dataset);
  std::erase_if(proposals, [&](const ProposedRule& proposal) {
    const Counts& counts = proposal.total.counts;
    const std::uint64_t tested_rows =
        std::min<std::uint64_t>(counts.support + counts.violations, row_count);
    // The evidence for a reference is in the names too, so a small table can have one.
    const auto* key = proposal.rule.consequence.get_if<ast::Key>();
    const bool is_reference = key != nullptr && key->op == Op::kReferences;
    return counts.support < (is_reference ? 1 : discovery.min_rows) ||
           counts.confidence() < min_confidence ||
           static_cast<double>(counts.exceptions) >
               proposal.max_exception_rate * static_cast<double>(tested_rows);
  });
  discovery.phases.push_back(
      {"confirm", std::chrono::duration<double>(Clock::now() - start).count()});
}

}  // namespace ree::pg
