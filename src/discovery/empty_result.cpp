// The pass that tells why a discovery returns no rule, and which argument to change.
#include <format>
#include <tuple>

#include "discovery/pipeline.h"

namespace ree {
namespace {

// Returns the DETAIL and the HINT.
std::pair<std::string, std::string> get_diagnosis(const Problem& problem,
                                                  const SearchResult& search, bool has_generators) {
  const PredicateKinds& kinds = problem.options.kinds;
  const bool has_key_kind = kinds.unique || kinds.references;
  if (search.timed_out)
    return {"The time limit came before the first rule.", R"(Raise "time_limit".)"};
  if (problem.row_count < 2) {
    return {problem.row_count == 0 ? "The table has no rows." : "The table has one row.",
            R"(Rules need rows to hold on: load more, or lower "min_rows".)"};
  }
  if (has_generators && !kinds.equal && !kinds.constant && !kinds.join && !has_key_kind) {
    return {"No rule of these kinds is more likely a law than a tendency.",
            R"(Lower "min_confidence", or add kinds to "predicates".)"};
  }
  if (has_key_kind && !kinds.equal && !kinds.constant && !kinds.join) {
    return {"No columns are unique, or refer to a key, in enough of the rows.",
            R"(Lower "min_confidence", name tables in "related", or use reduce => false.)"};
  }
  if (problem.get_usable_columns(TableId{}).size() < 2 && problem.db.tables.size() == 1)
    return {"A rule needs two columns.", R"(Widen "columns", or narrow "exclude_columns".)"};
  if (!has_key_kind && !kinds.constant && !kinds.join && !kinds.order && !kinds.null &&
      (!kinds.equal || problem.max_variables < 2) && problem.options.consequences.empty() &&
      problem.db.matchers.empty()) {
    return {"The kinds of predicate make no rule by themselves.",
            R"(Add "constant" to "predicates", or "equal" with "max_variables" of 2 or more.)"};
  }
  const std::string thresholds =
      std::format("min_support = {} and min_rows = {}", problem.criteria.min_support,
                  problem.criteria.min_rows);
  if (search.frequent_templates == 0) {
    return {"No precondition is frequent enough for " + thresholds + ".",
            R"(Lower "min_support" and "min_rows".)"};
  }
  if (problem.options.reduce) {
    return {"With " + thresholds + ", no rule is both confident and clearly better than chance.",
            R"(Lower "min_confidence", or use reduce => false to see the rules that could be )"
            "accidents."};
  }
  return {"With " + thresholds + ", no rule is confident enough.",
          R"(Lower "min_confidence", or raise "max_predicates".)"};
}

}  // namespace

void diagnose_empty_result(Pipeline& pipeline) {
  Discovery& result = pipeline.discovery;
  if (!result.rules.empty()) return;
  std::tie(result.empty_detail, result.empty_hint) =
      get_diagnosis(pipeline.problem, pipeline.search,
                    pipeline.problem.options.generated_kinds != GeneratedKinds{});
}

}  // namespace ree
