#include "postgres/expressions/lowering.h"

#include <algorithm>

#include "postgres/types/comparison.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

bool is_array_type(Oid type) {
  return guarded([&] { return type_is_array(type); });
}

// Arrays compare NULL elements as equal, and an array of a scalar is never NULL itself.
Expression wrap_in_array(const Expression& expression) {
  return {ast::ArrayConstructor{}, {expression}, expression.offset};
}

class PredicateLowering {
 public:
  PredicateLowering(const RuleScope& scope, const ColumnDeriver& derive, LoweringMode mode)
      : scope_(scope), derive_(derive), mode_(mode) {}

  [[nodiscard]] std::optional<Expression> lower(const Expression& predicate) const {
    const bool tests_opaque_column = predicate.is<ast::NullTest>() &&
                                     is_simple_predicate(predicate) &&
                                     !scope_.has_equality(predicate.operands[0].get<ast::Column>());
    if (is_simple_predicate(predicate) && !tests_opaque_column) return predicate;
    if (contains_node<ast::Aggregate>(predicate)) return std::nullopt;
    if (predicate.is<ast::Key>()) return lower_key(predicate);
    const bool is_on_one_row = is_row_expression(predicate);
    if (!is_on_one_row || mode_ == LoweringMode::kOperands) {
      if (std::optional<Expression> lowered = lower_operands(predicate)) return lowered;
    }
    if (!is_on_one_row) return std::nullopt;
    return make_comparison(derive_(predicate), Op::kEq, make_unquoted_constant("true"));
  }

 private:
  [[nodiscard]] Expression derive_operand(const Expression& operand) const {
    return operand.is<ast::Column>() ? operand : derive_(operand);
  }

  // Returns nullopt unless `operand` can be a column with an equality.
  [[nodiscard]] std::optional<ValueType> get_operand_type(const Expression& operand) const {
    if (!is_row_expression(operand)) return std::nullopt;
    return check_expression(operand, scope_).get_value_type();
  }

  [[nodiscard]] std::optional<Expression> lower_operands(const Expression& predicate) const {
    const auto* op = predicate.get_if<ast::Operator>();
    const bool is_distinct_test = op != nullptr && op->symbol.ends_with("DISTINCT FROM");
    if (!is_distinct_test && !get_predicate_operator(predicate)) return std::nullopt;
    const Expression& left = predicate.operands.front();
    const Expression& right = predicate.operands.back();
    const std::optional<ValueType> left_type = get_operand_type(left);
    if (!left_type) return std::nullopt;
    if (predicate.is<ast::NullTest>()) return Expression{predicate.node, {derive_operand(left)}};
    if (!is_distinct_test && (right.is<ast::Wildcard>() || right.is<ast::Constant>())) {
      return Expression{predicate.node, {derive_operand(left), right}};
    }
    const std::optional<ValueType> right_type = get_operand_type(right);
    if (!right_type || !Comparison::is_possible(*left_type, *right_type)) return std::nullopt;
    if (!is_distinct_test)
      return Expression{predicate.node, {derive_operand(left), derive_operand(right)}};
    if (is_array_type(left_type->oid) || get_array_type_of(left) != get_array_type_of(right)) {
      return std::nullopt;
    }
    return make_comparison(derive_(wrap_in_array(left)),
                           op->symbol.contains("NOT") ? Op::kEq : Op::kNe,
                           derive_(wrap_in_array(right)));
  }

  [[nodiscard]] Oid get_array_type_of(const Expression& element) const {
    return check_expression(wrap_in_array(element), scope_).type;
  }

  [[nodiscard]] Expression lower_key(const Expression& key) const {
    const auto& [op, are_nulls_equal] = key.get<ast::Key>();
    Expression lowered{ast::Key{op}, {}, key.offset};
    for (const Expression& side : key.operands) {
      std::vector<Expression>& parts = lowered.operands.emplace_back(side.node).operands;
      for (const Expression& part : side.operands) {
        parts.push_back(derive_operand(are_nulls_equal ? wrap_in_array(part) : part));
        // ARRAY[NULL array] equals ARRAY[empty array].
        if (are_nulls_equal && is_array_type(require_value_type(part, scope_).oid)) {
          parts.push_back(derive_({ast::NullTest{Op::kIsNull}, {part}}));
        }
      }
    }
    return lowered;
  }

  const RuleScope& scope_;
  const ColumnDeriver& derive_;
  LoweringMode mode_;
};

}  // namespace

bool is_row_expression(const Expression& expression) {
  return get_variables(expression).size() == 1 && !contains_node<ast::Wildcard>(expression) &&
         !expression.is<ast::Model>();
}

std::map<std::size_t, Oid> get_slot_types(const RuleTree& rule, const RuleScope& scope) {
  std::map<std::size_t, Oid> types;
  for_each_predicate(rule, [&](const Expression& predicate) {
    if (predicate.is<ast::Comparison>() && predicate.operands[1].is<ast::Wildcard>() &&
        is_row_expression(predicate.operands[0])) {
      types.emplace(predicate.operands[1].get<ast::Wildcard>().slot,
                    require_value_type(predicate.operands[0], scope).oid);
    } else if (contains_node<ast::Wildcard>(predicate)) {
      types.merge(get_wildcard_types(predicate, scope));
    }
  });
  return types;
}

std::optional<Expression> lower_predicate(const Expression& predicate, const RuleScope& scope,
                                          const ColumnDeriver& derive, LoweringMode mode) {
  return PredicateLowering(scope, derive, mode).lower(predicate);
}

RuleTree inline_single_pattern(RuleTree rule) {
  if (rule.tableau.size() != 1) return rule;
  for_each_predicate(rule, [&](Expression& predicate) {
    predicate = substitute_wildcards(std::move(predicate), rule.tableau[0]);
  });
  rule.tableau.clear();
  return rule;
}

bool requires_sql(const RuleTree& rule, const ReadPlan& plan) {
  if (!rule.has_expression()) return false;
  const RuleScope scope = RuleScope::create(rule, plan);
  const RuleTree inlined = inline_single_pattern(rule);
  bool is_required = false;
  for_each_predicate(inlined, [&](const Expression& predicate) {
    is_required = is_required || !lower_predicate(predicate, scope, std::identity());
  });
  return is_required;
}

ValueType require_value_type(const Expression& operand, const RuleScope& scope) {
  const auto* column = operand.get_if<ast::Column>();
  if (column != nullptr && scope.has_equality(*column)) return *scope.get_attribute(*column).type;
  const TypedExpression typed = check_expression(operand, scope);
  if (const std::optional<ValueType> type = typed.get_value_type()) return *type;
  throw_at_location(
      {scope.source_text, get_start_offset(operand)},
      Failure(ERRCODE_UNDEFINED_FUNCTION, "type " + get_type_name(typed.type) + " has no equality",
              "", "Cast the expression, for example to jsonb or text."));
}

}  // namespace ree::pg
