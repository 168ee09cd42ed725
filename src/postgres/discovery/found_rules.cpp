#include "postgres/discovery/found_rules.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "ree/rule/classification.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

struct ResultRow {
  std::size_t index;  // of the entry, and of its id
  Discovery::Entry entry;
  const Pattern* pattern;  // null for the whole rule
  const ScoredCounts* scored;
};

std::vector<ResultRow> make_result_rows(const Discovery& discovery, bool expand) {
  std::vector<ResultRow> rows;
  std::size_t index = 0;
  for (const Discovery::Entry& entry : discovery.rank_entries()) {
    const FoundRule* found = entry.found;
    if (found == nullptr || !expand || found->patterns.empty()) {
      rows.push_back(
          {index, entry, nullptr, found != nullptr ? &found->total : &entry.proposal->total});
    } else {
      for (const auto& [pattern, scored] : std::views::zip(found->rule.tableau, found->patterns)) {
        rows.push_back({index, entry, &pattern, &scored});
      }
    }
    ++index;
  }
  if (expand) {
    std::ranges::stable_sort(rows, std::greater(),
                             [](const ResultRow& row) { return row.scored->score; });
  }
  return rows;
}

// With the constants of a single pattern in place.
RuleTree get_row_rule(const Database& db, const ResultRow& row) {
  if (row.entry.found == nullptr) return row.entry.proposal->rule;
  const Rule& rule = row.entry.found->rule;
  if (row.pattern != nullptr) return decompile_rule(db, instantiate(rule, *row.pattern));
  if (rule.tableau.size() == 1) return decompile_rule(db, instantiate(rule, rule.tableau[0]));
  return decompile_rule(db, {rule.variables, rule.precondition, rule.consequence, {}, rule.key});
}

// As in the catalog, where the constants of simple predicates are a pattern.
int count_patterns(const ResultRow& row, const RuleTree& rule) {
  if (row.entry.found != nullptr)
    return row.pattern != nullptr ? 1 : static_cast<int>(row.entry.found->rule.tableau.size());
  return std::ranges::any_of(rule.precondition, compares_column_with<ast::Constant>) ||
                 compares_column_with<ast::Constant>(rule.consequence)
             ? 1
             : 0;
}

// Returns those of `ids` whose status is rejected, in ascending order.
std::vector<std::int64_t> find_rejected_ids(const std::vector<std::int64_t>& ids) {
  if (ids.empty()) return {};
  return get_first_column_ids(run_catalog_query(
      "SELECT rule_id FROM ree_store.rules WHERE rule_id = ANY ($1) AND status = 'rejected' "
      "ORDER BY rule_id",
      {ids}));
}

}  // namespace

void return_rules(ResultSet& result, const Dataset& dataset, const Discovery& discovery,
                  const std::vector<std::int64_t>& ids, bool expand) {
  if (discovery.timed_out) {
    report_message(
        WARNING, "time_limit reached before the search was complete",
        "The rules so far are exact, but others may be missing.",
        "Raise time_limit, or narrow the search with columns, consequences or max_predicates.");
  } else if (discovery.rules.empty() && discovery.proposals.empty()) {
    report_message(NOTICE,
                   "no rules found in table " + quote_for_message(dataset.info(TableId(0)).name),
                   discovery.empty_detail, discovery.empty_hint);
  }
  const std::vector<std::int64_t> rejected = find_rejected_ids(ids);
  if (!rejected.empty()) {
    report_message(NOTICE, std::format("leaving out {} rejected rule{}", rejected.size(),
                                       rejected.size() == 1 ? "" : "s"));
  }
  ScratchMemory scratch;
  for (const ResultRow& row : make_result_rows(discovery, expand)) {
    if (!ids.empty() && std::ranges::binary_search(rejected, ids[row.index])) continue;
    const RuleTree rule = get_row_rule(dataset.db(), row);
    const Counts& counts = row.scored->counts;
    result.add({ids.empty() ? std::nullopt : std::optional(ids[row.index]), deparse_rule(rule),
                counts.support, counts.violations, counts.confidence(), counts.exceptions,
                row.scored->score, count_patterns(row, rule), get_rule_kind(rule),
                summarize_rule(rule)});
    scratch.reset();
  }
}

}  // namespace ree::pg
