#include "postgres/discovery/generated_verdict.h"

#include <algorithm>
#include <format>
#include <set>

#include "postgres/discovery/discovery_request.h"
#include "postgres/discovery/proposals.h"
#include "postgres/parser/binding.h"
#include "ree/rule/classification.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// As pairs of table and column.
std::set<std::pair<std::string, std::string>> get_rule_column_names(const RuleTree& rule) {
  std::set<std::pair<std::string, std::string>> columns;
  for_each_rule_node<ast::Column>(rule, [&](const ast::Column& column) {
    columns.emplace(rule.variables[column.var].table, column.name);
  });
  return columns;
}

}  // namespace

std::optional<GeneratedVerdict> explain_generated_rule(const RuleTree& rule, const Counts& counts,
                                                       Dataset& dataset,
                                                       const DiscoverOptions& options) {
  Discovery discovery = discover(dataset.db(), options, dataset.job());
  confirm_proposals(discovery, dataset, options.min_confidence);
  if (counts.support < discovery.min_rows) {
    return {{"infrequent", std::format("Its support is {}, and min_rows is {}.", counts.support,
                                       discovery.min_rows)}};
  }
  if (counts.confidence() < options.min_confidence) {
    return {{"unconfident", std::format("Its confidence is {:g}, and min_confidence is {:g}.",
                                        counts.confidence().value_or(0), options.min_confidence)}};
  }
  dataset.clear_alignments();
  const std::string text = normalize_rule(rule, dataset).text;
  const auto columns = get_rule_column_names(rule);
  std::vector<std::string> related_rules;
  for (const auto [found, proposal] : discovery.rank_entries()) {
    const RuleTree returned =
        found != nullptr ? decompile_rule(dataset.db(), found->rule) : proposal->rule;
    const NormalizedRule normalized =
        found != nullptr ? normalize_rule(found->rule, dataset) : normalize_rule(returned, dataset);
    if (normalized.text == text) return {{"found", "It is in the result."}};
    if (columns.size() > 1 && !returned.is_key() &&
        std::ranges::includes(get_rule_column_names(returned), columns)) {
      related_rules.push_back(found != nullptr ? deparse_rule(dataset.db(), found->rule)
                                               : deparse_rule(returned));
    }
  }
  if (!related_rules.empty())
    return {{"implied", "A rule in the result already relates all its columns.", related_rules}};
  const auto kind = find_generated_kind(get_rule_kind(rule));
  if (!kind || !options.generates(*kind)) return std::nullopt;
  return {
      {"chance",
       std::format(
           "It is valid, but no {} rule on these columns was more likely a law than a tendency, "
           "given the rules in the result.",
           get_rule_kind(rule))}};
}

}  // namespace ree::pg
