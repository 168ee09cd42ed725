// Compiles a RuleTree for the engine, in two steps: plan_rule resolves its names and types and adds
// its columns to a ReadPlan, and bind_rule converts it to a Rule over the Dataset that was read.
#pragma once

#include "postgres/scan/dataset.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

// Throws if a table or column is missing or may not be read, or if a predicate has a type error or
// is not allowed. The error is a Failure unless it comes from PostgreSQL or has a position.
void plan_rule(const RuleTree& rule, ReadPlan& plan);

// Adds the columns of `expression` to the plan. `tables` is indexed by Var.
void plan_expression(const Expression& expression, const std::vector<TableId>& tables,
                     std::string_view source_text, ReadPlan& plan);

// Evaluates the rule's expressions, and throws their errors. Bind all rules before measuring any.
// Throws Failure if requires_sql(rule). With `for_search`, the result uses the matchers and derived
// columns that a discovery would.
Rule bind_rule(const RuleTree& rule, Dataset& dataset, bool for_search = false);

// Compiles `term op right`, where `right` is a constant or wildcard. If the column's type cannot
// hold the constant, as in `integer < 1.5`, the result is an equivalent predicate.
Predicate bind_constant(Term term, ColumnValues& values, Op op, const Expression& right);

// A rule in the form that the catalog stores, which no session setting affects.
struct NormalizedRule {
  RuleTree generalized;  // each constant of a simple predicate is in the tableau
  std::string text;      // with qualified tables, and the constants of a single pattern in place
  std::vector<TableId> tables;  // by Var
  std::vector<Oid> slot_types;
};

NormalizedRule normalize_rule(const Rule& rule, const Dataset& dataset);
// The rule must have been planned. The dataset needs no rows.
NormalizedRule normalize_rule(const RuleTree& rule, Dataset& dataset);

}  // namespace ree::pg
