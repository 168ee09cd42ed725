// The expression is deparsed with $1, $2, ... for its columns, and that SQL is parsed again. So
// what is checked is what generated queries contain, under the search_path that they are planned
// with.
#include "postgres/expressions/type_checker.h"

#include <algorithm>

#include "postgres/expressions/allow_list.h"
#include "postgres/expressions/node_walker.h"
#include "postgres/parser/expression_parser.h"
#include "postgres/runtime/query.h"
#include "postgres/types/sql_text.h"
#include "ree/common/assert.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <catalog/pg_type.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <parser/parse_collate.h>
#include <parser/parse_expr.h>
#include <parser/parser.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

Node* resolve_column_parameter(ParseState* state, ParamRef* reference) {
  auto* column = static_cast<::Var*>(
      copyObjectImpl(list_nth(static_cast<List*>(state->p_ref_hook_state), reference->number - 1)));
  column->location = reference->location;
  return reinterpret_cast<Node*>(column);
}

class TypeChecker {
 public:
  TypeChecker(const Expression& expression, const RuleScope& scope)
      : scope_(scope), parameterized_(expression) {
    parameterize(expression, parameterized_);
    sql_ = deparse_expression(parameterized_, &source_map_);
  }

  TypedExpression check() && {
    try {
      with_settings({{"search_path", "pg_catalog, pg_temp"}}, [&] { guarded([&] { analyze(); }); });
    } catch (const ServerError& error) {
      if (error.data()->sqlerrcode != ERRCODE_QUERY_CANCELED) amend_error(error);
      throw;
    }
    for (const Node* node : collect_nodes(result_.tree)) {
      const auto* constant = REE_NODE_AS(Const, node);
      if (constant != nullptr && constant->location >= 0) {
        result_.constants[&find_source(constant->location)] = constant;
      }
      if (const std::optional<Failure> error = check_allow_list(node)) {
        const Expression& source = find_source(guarded([&] { return exprLocation(node); }));
        throw_at_location({scope_.source_text, source.offset}, *error);
      }
    }
    return std::move(result_);
  }

 private:
  // Turns the columns of `copy` into parameters, and its wildcards into untyped NULLs.
  void parameterize(const Expression& original, Expression& copy) {
    originals_[&copy] = &original;
    if (const auto* column = original.get_if<ast::Column>()) {
      copy.node = ast::Parameter{"$" + std::to_string(add_input(*column))};
    } else if (original.is<ast::Wildcard>()) {
      copy.node = ast::Parameter{"NULL"};
    }
    for (std::size_t i = 0; i < copy.operands.size(); ++i) {
      parameterize(original.operands[i], copy.operands[i]);
    }
  }

  // Returns the attribute number of the input.
  std::size_t add_input(const ast::Column& column) {
    const auto [entry, is_new] =
        input_numbers_.try_emplace({column.var, column.name}, input_numbers_.size() + 1);
    if (!is_new) return entry->second;
    const Attribute& attribute = scope_.get_attribute(column);
    guarded([&] {
      input_nodes_ =
          lappend(input_nodes_, makeVar(1, static_cast<AttrNumber>(list_length(input_nodes_) + 1),
                                        attribute.declared_type, attribute.type_modifier,
                                        attribute.type->collation, 0));
    });
    result_.inputs.push_back(column);
    return entry->second;
  }

  void analyze() {
    const List* statements = raw_parser(sql_.c_str(), RAW_PARSE_PLPGSQL_EXPR);
    const auto* select = reinterpret_cast<SelectStmt*>(linitial_node(RawStmt, statements)->stmt);
    ParseState* state = make_parsestate(nullptr);
    state->p_sourcetext = sql_.c_str();
    state->p_paramref_hook = resolve_column_parameter;
    state->p_ref_hook_state = input_nodes_;
    // HAVING admits aggregates, and refuses window functions and set-returning functions.
    result_.tree =
        transformExpr(state, linitial_node(ResTarget, select->targetList)->val, EXPR_KIND_HAVING);
    assign_expr_collations(state, result_.tree);
    result_.type = getBaseType(exprType(result_.tree));
    result_.collation = exprCollation(result_.tree);
  }

  // The original node whose token is at or before `offset` in sql_.
  [[nodiscard]] const Expression& find_source(int offset) const {
    auto entry = source_map_.upper_bound(std::max(offset, 0));
    if (entry != source_map_.begin()) --entry;
    return *originals_.at(entry->second);
  }

  // Moves the position of `error` to the rule's text, and replaces hints that do not apply to
  // rules.
  void amend_error(const ServerError& error) const {
    ErrorData& data = *error.data();
    const Expression& source = find_source(get_error_offset(sql_, error));
    data.cursorpos = 0;
    set_error_location({scope_.source_text, source.offset}, error);
    const std::string hint = data.sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ? make_hint(source) : "";
    if (!hint.empty()) data.hint = guarded([&] { return pstrdup(hint.c_str()); });
  }

  [[nodiscard]] std::string make_hint(const Expression& call) const {
    if (call.is<ast::Function>()) {
      return "Check the types of its arguments. A rule can call only the functions that are built "
             "into PostgreSQL; call others through a model of the kind 'function'.";
    }
    const auto* op = call.get_if<ast::Operator>();
    const bool is_pattern_match =
        op != nullptr && (op->symbol.contains('~') || op->symbol.ends_with("LIKE"));
    for (const Expression& operand : call.operands) {
      const auto* column = operand.get_if<ast::Column>();
      if (column == nullptr) continue;
      const bool is_text = scope_.get_attribute(*column).type->type_class == TypeClass::kText;
      if (is_pattern_match && !is_text)
        return "Cast column " + quote_for_message(column->name) + " to text.";
      if (!is_pattern_match && is_text) return make_numeric_cast_hint(*column);
    }
    return {};
  }

  const RuleScope& scope_;
  Expression parameterized_;
  std::map<const Expression*, const Expression*> originals_;  // by node of parameterized_
  std::map<std::pair<Var, std::string>, std::size_t> input_numbers_;
  List* input_nodes_ = NIL;
  std::string sql_;
  SourceMap source_map_;
  TypedExpression result_;
};

bool has_time_literals(Oid type) {
  return guarded([&] {
    Oid scalar = type;
    for (Oid part : {get_element_type(type), get_range_subtype(type)}) {
      if (part != InvalidOid) scalar = part;
    }
    char category = 0;
    bool is_preferred = false;
    get_type_category_preferred(scalar, &category, &is_preferred);
    return category == TYPCATEGORY_DATETIME || category == TYPCATEGORY_TIMESPAN;
  });
}

}  // namespace

RuleScope RuleScope::create(const RuleTree& rule, const ReadPlan& plan) {
  RuleScope scope{plan, {}, rule.source_text};
  for (const RuleVariable& variable : rule.variables)
    scope.tables.push_back(plan.get_table_id(variable));
  return scope;
}

const Attribute& RuleScope::get_attribute(const ast::Column& column) const {
  return plan.info(tables.at(column.var)).require_column(column.name);
}

bool RuleScope::has_equality(const ast::Column& column) const {
  return !plan.entries()[tables.at(column.var)].opaque_columns.contains(column.name);
}

std::optional<ValueType> TypedExpression::get_value_type() const {
  if (guarded([&] { return get_typtype(type); }) == TYPTYPE_PSEUDO) return std::nullopt;
  return ValueType::lookup(type, collation);
}

bool TypedExpression::is_immutable() const {
  return !guarded([&] { return contain_mutable_functions(tree); });
}

TypedExpression check_expression(const Expression& expression, const RuleScope& scope) {
  REE_ASSERT(!contains_node<ast::Model>(expression) && !contains_node<ast::Key>(expression));
  return TypeChecker(expression, scope).check();
}

std::map<std::size_t, Oid> get_wildcard_types(const Expression& expression,
                                              const RuleScope& scope) {
  const TypedExpression typed = check_expression(expression, scope);
  std::map<std::size_t, Oid> types;
  for_each_subexpression(expression, [&](const Expression& part) {
    if (!part.is<ast::Wildcard>()) return;
    const auto found = typed.constants.find(&part);
    const bool is_typed = found != typed.constants.end() && found->second->consttype != UNKNOWNOID;
    types.emplace(part.get<ast::Wildcard>().slot, is_typed ? found->second->consttype : TEXTOID);
  });
  return types;
}

void normalize_time_literals(Expression& expression, const RuleScope& scope) {
  const TypedExpression typed = check_expression(expression, scope);
  for_each_subexpression(expression, [&](Expression& part) {
    const auto found = typed.constants.find(&part);
    const auto* constant = part.get_if<ast::Constant>();
    if (constant == nullptr || found == typed.constants.end()) return;
    const Const& value = *found->second;
    if (value.constisnull || !has_time_literals(value.consttype) ||
        is_relative_time(constant->text))
      return;
    part.node = make_string_constant(format_datum(value.consttype, value.constvalue)).node;
  });
}

std::string make_numeric_cast_hint(const ast::Column& column) {
  const std::string name = column.qualifier.empty()
                               ? column.sql_name
                               : quote_qualified_name(column.qualifier.back(), column.name);
  return "If the column holds numbers, write " + name +
         "::numeric. To skip its other values, add " + name +
         " ~ '^-?[0-9]+([.][0-9]+)?$' to the precondition.";
}

void with_expression_settings(const std::function<void()>& body) {
  with_settings({{"DateStyle", "ISO, MDY"},
                 {"IntervalStyle", "postgres"},
                 {"extra_float_digits", "1"},
                 {"bytea_output", "hex"}},
                body);
}

}  // namespace ree::pg
