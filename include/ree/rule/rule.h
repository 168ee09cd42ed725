// Entity enhancing rules (REEs) in the compact form that the engine searches and counts: columns
// and constants are indexes into a Database. A RuleTree (rule_tree.h) is compiled to this form.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ree/rule/operator.h"
#include "ree/storage/table.h"

namespace ree {

inline constexpr std::size_t kMaxVariables = 4;

// Stands for the constant `_`, which a tableau fills in.
inline constexpr Value kWildcard{UINT32_MAX};

struct Term {
  Var var;
  ColumnId column;

  friend auto operator<=>(const Term&, const Term&) = default;
};

struct Predicate {
  enum class Form : std::uint8_t {
    kTerms,     // left op right
    kConstant,  // left op constant
    kNullTest,  // left op
    kModel,     // Database::matchers[matcher] on left.var and right.var (equal if it takes one row)
    kKey,       // a consequence on Rule::key, whose first columns are `left` and `right`
  };

  Form form = Form::kTerms;
  Op op = Op::kEq;
  Term left;
  Term right;      // a copy of `left` in kConstant and kNullTest
  Value constant;  // a value of left's column, or kWildcard
  // Which entry of a pattern a wildcard takes. A condition on both rows uses one slot twice.
  std::uint8_t slot = 0;
  MatcherId matcher;

  static Predicate terms(Term left, Op op, Term right);
  static Predicate with_constant(Term left, Op op, Value constant);
  static Predicate with_wildcard(Term left, Op op, std::size_t slot);
  static Predicate null_test(Term left, Op op);
  static Predicate model(MatcherId matcher, Var left, Var right);

  [[nodiscard]] bool is_wildcard() const { return constant == kWildcard; }
  [[nodiscard]] bool on_one_row() const { return left.var == right.var; }

  friend auto operator<=>(const Predicate&, const Predicate&) = default;
};

// The constants of one pattern, by slot.
using Pattern = std::vector<Value>;

// A rule with wildcards is a template. It means the union of the patterns in its tableau.
struct Rule {
  std::vector<TableId> variables;  // the table of t0, t1, ...
  std::vector<Predicate> precondition;
  Predicate consequence;
  std::vector<Pattern> tableau;  // empty if there is no wildcard
  // Of UNIQUE and REFERENCES: each column with itself, or with the one that it refers to.
  std::vector<std::pair<Term, Term>> key{};

  [[nodiscard]] bool on_key() const { return consequence.form == Predicate::Form::kKey; }
  // Makes the consequence Op::kUnique or Op::kReferences.
  void set_key(Op op, std::vector<std::pair<Term, Term>> columns);

  [[nodiscard]] ColumnRef column(Term term) const { return {variables[term.var], term.column}; }
  // The column that each slot takes its values from.
  [[nodiscard]] std::vector<ColumnRef> slots() const;

  friend auto operator<=>(const Rule&, const Rule&) = default;
};

// Calls visit(predicate) for the precondition and then for the consequence.
template <class AnyRule, class Visit>
void for_each_predicate(AnyRule& rule, Visit&& visit) {
  for (auto& predicate : rule.precondition) visit(predicate);
  visit(rule.consequence);
}

// The rule with the constants of `pattern` in place of its wildcards, and no tableau.
Rule instantiate(const Rule& rule, const Pattern& pattern);

// The reverse: a template with a tableau of one pattern. Slots are numbered in order of appearance,
// and a condition that two variables share has one. A rule with no constant comes back unchanged.
Rule generalize(const Rule& rule);

// One spelling for all the rules that differ only in the names of variables, the order of
// predicates and operands, and the way that equalities are chained. Variable t0 keeps its table.
// The rule must have no wildcard. Constants compare by Value, so the spelling is for comparing
// rules of one Database and not for showing them.
Rule canonical(const Rule& rule);

}  // namespace ree
