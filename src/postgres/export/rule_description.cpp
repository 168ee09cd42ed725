// A sentence is about a key, about two rows of one table ("If two rows of t have the same a, they
// have the same b"), or about one row. Equalities that reach another table are listed last, as
// joins, and that table's columns are qualified by its name. Expressions stay in SQL.
#include "postgres/export/rule_description.h"
#include "postgres/monitoring/metrics.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/subtransaction.h"
#include "ree/rule/classification.h"

#include <algorithm>

#include "postgres/types/sql_text.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

using Phrases = std::vector<std::string>;

// "a, b and c"
std::string join_phrases(Phrases phrases) {
  if (phrases.size() < 2) return join_strings(phrases, "");
  const std::string last = std::move(phrases.back());
  phrases.pop_back();
  return join_strings(phrases, ", ") + " and " + last;
}

void add_unique_phrase(Phrases& phrases, std::string phrase) {
  if (!std::ranges::contains(phrases, phrase)) phrases.push_back(std::move(phrase));
}

std::string describe_threshold(const ast::Model& model) {
  return model.threshold ? " at " + format_number(*model.threshold) : "";
}

// The variables of the predicate's first and last columns.
std::pair<Var, Var> get_end_variables(const Expression& predicate) {
  const std::vector<ast::Column> columns = get_columns(predicate);
  if (columns.empty()) return {};
  return {columns.front().var, columns.back().var};
}

// Whether the predicate has operands that each use at most one variable, which words can express.
bool has_row_operands(const Expression& predicate) {
  return get_predicate_operator(predicate) &&
         std::ranges::all_of(predicate.operands, [](const Expression& operand) {
           return get_variables(operand).size() <= 1;
         });
}

class RuleDescriber {
 public:
  explicit RuleDescriber(const RuleTree& rule) : rule_(rule), first_(rule.get_subject_variable()) {
    if (!rule.is_key() && !rule.is_aggregate() && is_on_pair(rule.consequence)) {
      second_ = get_end_variables(rule.consequence).second;
    }
    for (Var var; var < rule.variables.size() && !rule.is_key(); ++var) {
      names_variables_ |=
          var != first_ && var != second_ && get_table_name(var) == get_table_name(first_);
    }
    for (const Expression& predicate : rule.precondition) {
      names_variables_ |=
          second_ && get_variables(predicate).size() > 1 && !has_row_operands(predicate);
    }
    for (const Expression& predicate : rule.precondition) {
      if (!names_variables_ && is_join(predicate)) {
        add_unique_phrase(joins_, describe_operand(predicate.operands[0], true) + " = " +
                                      describe_operand(predicate.operands[1], true));
      } else {
        conditions_.push_back(&predicate);
      }
    }
  }

  [[nodiscard]] std::string describe() const {
    Phrases remarks;
    if (!joins_.empty()) remarks.push_back("joined on " + join_phrases(joins_));
    if (rule_.tableau.size() > 1)
      remarks.push_back(std::to_string(rule_.tableau.size()) + " patterns");
    const std::string body = rule_.is_key()                 ? describe_key_rule()
                             : second_ && !names_variables_ ? describe_pair_rule()
                                                            : describe_row_rule();
    return body + (remarks.empty() ? "" : " (" + join_strings(remarks, "; ") + ")") + ".";
  }

 private:
  [[nodiscard]] std::string get_table_name(Var var) const {
    const RuleVariable& variable = rule_.variables[var];
    const bool is_ambiguous = std::ranges::any_of(rule_.variables, [&](const RuleVariable& other) {
      return other.table == variable.table && other.schema != variable.schema;
    });
    return (is_ambiguous && !variable.schema.empty() ? variable.schema + "." : "") + variable.table;
  }

  // Whether the predicate compares two rows of one table.
  [[nodiscard]] bool is_on_pair(const Expression& predicate) const {
    const auto [left, right] = get_end_variables(predicate);
    return has_row_operands(predicate) && left != right &&
           get_table_name(left) == get_table_name(right);
  }

  [[nodiscard]] bool is_join(const Expression& predicate) const {
    const auto [left, right] = get_end_variables(predicate);
    return has_row_operands(predicate) && get_predicate_operator(predicate) == Op::kEq &&
           get_table_name(left) != get_table_name(right);
  }

  // With `is_qualified`, the columns of the subject's table get its name too.
  [[nodiscard]] std::string describe_operand(Expression operand, bool is_qualified = false) const {
    if (operand.is<ast::RowConstructor>()) {
      Phrases parts;
      for (const Expression& part : operand.operands)
        parts.push_back(describe_operand(part, is_qualified));
      return parts.size() == 1 ? parts[0] : "(" + join_strings(parts, ", ") + ")";
    }
    return deparse_operand(rename_columns(std::move(operand), is_qualified));
  }

  [[nodiscard]] Expression rename_columns(Expression operand, bool is_qualified) const {
    if (rule_.tableau.size() == 1)
      operand = substitute_wildcards(std::move(operand), rule_.tableau[0]);
    for_each_subexpression(operand, [&](Expression& part) {
      if (!part.is<ast::Column>()) return;
      const ast::Column column = part.get<ast::Column>();
      const bool needs_table = is_qualified || get_table_name(column.var) != get_table_name(first_);
      const std::string qualifier = names_variables_ ? format_variable(column.var) + "."
                                    : needs_table    ? get_table_name(column.var) + "."
                                                     : "";
      part.node = ast::Parameter{qualifier + column.name};
    });
    return operand;
  }

  [[nodiscard]] std::string describe_value(const Expression& predicate) const {
    const Expression& value = predicate.operands[1];
    if (value.is<ast::Constant>() && !is_simple_predicate(predicate)) return deparse_operand(value);
    if (value.is<ast::Constant>()) return "'" + value.get<ast::Constant>().text + "'";
    if (rule_.tableau.size() == 1)
      return "'" + rule_.tableau[0].at(value.get<ast::Wildcard>().slot) + "'";
    return &predicate == &rule_.consequence ? "the value listed with it" : "a listed value";
  }

  // `left_owner` and `right_owner` go before the operands, as in "the first's ".
  [[nodiscard]] std::string describe_predicate(const Expression& predicate,
                                               const std::string& left_owner = "",
                                               const std::string& right_owner = "") const {
    const std::vector<Expression>& operands = predicate.operands;
    const std::optional<Op> op = get_predicate_operator(predicate);
    if (!op && !predicate.is<ast::In>() && !predicate.is<ast::Between>()) {
      return left_owner + deparse_conjunct(rename_columns(predicate, false));
    }
    const std::string subject = left_owner + describe_operand(operands[0]) + " ";
    if (const auto* in = predicate.get_if<ast::In>()) {
      const Expression list{ast::RowConstructor{}, {operands.begin() + 1, operands.end()}};
      return subject + (in->is_negated ? "is none of " : "is one of ") + describe_operand(list);
    }
    if (const auto* between = predicate.get_if<ast::Between>()) {
      return subject + (between->is_negated ? "is not between " : "is between ") +
             describe_operand(operands[1]) + " and " + describe_operand(operands[2]);
    }
    if (const auto* model = predicate.get_if<ast::Model>()) {
      const std::string verb =
          operands.size() == 1 ? "passes"
                               : "matches " + right_owner + describe_operand(operands[1]) + " by";
      return subject + verb + " model " + model->name + describe_threshold(*model);
    }
    const std::string verb = get_operator(*op).description;
    if (operands.size() == 1) return subject + verb;
    if (operands[1].is<ast::Constant>() || operands[1].is<ast::Wildcard>()) {
      return subject + verb + " " + describe_value(predicate);
    }
    return subject + (op == Op::kEq ? "equals" : verb) + " " +
           (contains_node<ast::Column>(operands[1]) ? right_owner : "") +
           describe_operand(operands[1]);
  }

  [[nodiscard]] std::string describe_conditions() const {
    Phrases clauses;
    for (const Expression* predicate : conditions_)
      clauses.push_back(describe_predicate(*predicate));
    return join_phrases(clauses);
  }

  [[nodiscard]] std::string describe_key_rule() const {
    const std::vector<Expression>& sides = rule_.consequence.operands;
    const auto& key = rule_.consequence.get<ast::Key>();
    const std::string rows =
        get_table_name(first_) + (conditions_.empty() ? "" : " where " + describe_conditions());
    if (key.op == Op::kUnique) {
      return "No two rows of " + rows + " have the same " + describe_operand(sides[0]) +
             (key.are_nulls_equal ? ", with missing values taken as equal" : "");
    }
    return "Every " + describe_operand(sides[0]) + " of " + rows + " occurs in " +
           describe_operand(sides[1], true);
  }

  [[nodiscard]] std::string describe_row_rule() const {
    Phrases rows;
    for (Var var; var < rule_.variables.size(); ++var)
      rows.push_back(format_variable(var) + " of " + get_table_name(var));
    const std::string scope =
        names_variables_ ? "For rows " + join_phrases(rows) : "In " + get_table_name(first_);
    const std::string consequence = describe_predicate(rule_.consequence);
    if (conditions_.empty()) return scope + ", " + consequence;
    if (rule_.is_aggregate())
      return scope + ", " + consequence + " over the rows where " + describe_conditions();
    return scope + ", if " + describe_conditions() + " then " + consequence;
  }

  // Returns "the same a" or the like if the predicate compares one value of two rows in that way.
  [[nodiscard]] std::optional<std::string> describe_agreement(const Expression& predicate) const {
    if (!is_on_pair(predicate)) return {};
    const std::string value = describe_operand(predicate.operands[0]);
    if (value != describe_operand(predicate.operands[1])) return {};
    if (get_predicate_operator(predicate) == Op::kEq) return "the same " + value;
    if (get_predicate_operator(predicate) == Op::kNe) return "a different " + value;
    const auto* model = predicate.get_if<ast::Model>();
    if (model == nullptr) return {};
    return "a matching " + value + " (by " + model->name + describe_threshold(*model) + ")";
  }

  // Names the row of the pair that `var` is, or is joined to.
  [[nodiscard]] std::string describe_owner(Var var) const {
    const bool is_second =
        var == second_ || std::ranges::any_of(rule_.precondition, [&](const Expression& predicate) {
          return var != first_ && is_join(predicate) &&
                 get_variables(predicate) == std::set{var, second_.value()};
        });
    return is_second ? "the second's " : "the first's ";
  }

  [[nodiscard]] std::string describe_pair_predicate(const Expression& predicate) const {
    const auto [left, right] = get_end_variables(predicate);
    const auto get_slot = [](const Expression& own) {
      const auto* wildcard = own.operands.back().get_if<ast::Wildcard>();
      return wildcard != nullptr ? wildcard->slot : 0;
    };
    const bool is_on_both_rows =
        left == right && std::ranges::any_of(conditions_, [&](const Expression* other) {
          return get_end_variables(*other).first != left &&
                 describe_predicate(*other) == describe_predicate(predicate) &&
                 get_slot(*other) == get_slot(predicate);
        });
    if (!is_on_both_rows)
      return describe_predicate(predicate, describe_owner(left), describe_owner(right));
    const bool shares_value = predicate.operands.back().is<ast::Wildcard>() &&
                              rule_.tableau.size() != 1 &&
                              get_predicate_operator(predicate) == Op::kEq;
    return shares_value
               ? describe_operand(predicate.operands[0]) + " is the same listed value in both"
               : describe_predicate(predicate) + " in both";
  }

  [[nodiscard]] std::string describe_pair_rule() const {
    Phrases agreements;
    Phrases others;
    for (const Expression* predicate : conditions_) {
      const std::optional<std::string> agreement = describe_agreement(*predicate);
      add_unique_phrase(agreement ? agreements : others,
                        agreement ? *agreement : describe_pair_predicate(*predicate));
    }
    const std::string rows = "two rows of " + get_table_name(first_);
    const std::optional<std::string> agreement = describe_agreement(rule_.consequence);
    const std::string consequence =
        agreement ? "they have " + *agreement : describe_pair_predicate(rule_.consequence);
    if (agreements.empty()) {
      return "For any " + rows + (others.empty() ? "" : " where " + join_phrases(others)) + ", " +
             consequence;
    }
    return "If " + rows + " have " + join_phrases(agreements) +
           (others.empty() ? "" : ", and " + join_phrases(others)) + ", " + consequence;
  }

  const RuleTree& rule_;
  Var first_;
  std::optional<Var> second_;
  // Set if "the first" and "the second" cannot tell the rows apart, so the sentence uses t0, t1,
  // ...
  bool names_variables_ = false;
  Phrases joins_;
  std::vector<const Expression*> conditions_;
};

}  // namespace

std::string summarize_saved_rule(const StoredRule& stored) {
  // Only the text has the constants of a tableau in their own syntax.
  if (stored.rule.tableau.empty() && !stored.load_error) return summarize_rule(stored.rule);
  std::string summary = stored.text;
  run_in_subtransaction([&] { summary = summarize_rule(parse_rule(stored.text)); });
  return summary;
}

std::string describe_rule(const RuleTree& rule) {
  if (const std::optional<MetricCall> call = get_metric_call(rule))
    return describe_metric(*call) + " would fail the check of " + rule.variables.at(0).table + ".";
  return RuleDescriber(rule).describe();
}

}  // namespace ree::pg
