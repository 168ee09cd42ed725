// Compiles the model predicates of a rule to Matchers in a Dataset.
#pragma once

#include "postgres/models/named_model.h"
#include "postgres/scan/dataset.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

// Compiles a model predicate whose variables range over `variables`. If `precondition` is given,
// the model may be evaluated only on the pairs that satisfy it, and the Matcher is marked partial.
Predicate bind_model(const Expression& predicate, const std::vector<TableId>& variables,
                     Dataset& dataset, const std::vector<Expression>& precondition = {});

// Returns one Matcher per threshold; nullopt selects the model's default. Throws if a function
// model would exceed its call limit.
std::vector<Matcher> build_matchers(const NamedModel& model, const match::Arguments& arguments,
                                    const std::vector<std::optional<double>>& thresholds,
                                    match::MatcherBuilder& builder, Dataset& dataset);

// Returns the complete Matcher of `dataset` with this model, arguments and threshold.
std::optional<MatcherId> find_matcher(const Dataset& dataset, const std::string& model,
                                      const match::Arguments& arguments,
                                      std::optional<double> threshold);

// Returns false for a nondeterministic collation, where different model inputs share one code.
bool is_model_input_supported(const Dataset& dataset, ColumnRef column);

}  // namespace ree::pg
