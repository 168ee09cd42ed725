#include "postgres/parser/expression_parser.h"

#include <algorithm>
#include <array>

#include "postgres/parser/rule_limits.h"
#include "postgres/runtime/arguments.h"
#include "postgres/runtime/scoped_override.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/transam.h>
#include <catalog/namespace.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_type.h>
#include <common/keywords.h>
#include <nodes/nodeFuncs.h>
#include <parser/parse_type.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

using Syntax = ast::Operator::Syntax;

const Node* as_node(const void* pointer) { return static_cast<const Node*>(pointer); }

bool is_in_system_schema(const List* names) {
  return list_length(names) == 1 ||
         (list_length(names) == 2 && std::string_view(strVal(linitial(names))) == "pg_catalog");
}

ast::Constant parse_constant(const A_Const& literal) {
  const auto make_unquoted = [](const std::string& text, Oid type) {
    return ast::Constant{text, text, type};
  };
  if (literal.isnull) return make_unquoted("NULL", InvalidOid);
  switch (nodeTag(&literal.val)) {
    case T_Integer:
      return make_unquoted(std::to_string(literal.val.ival.ival), INT4OID);
    case T_Float:
      return make_unquoted(literal.val.fval.fval, NUMERICOID);
    case T_Boolean:
      return make_unquoted(literal.val.boolval.boolval ? "true" : "false", BOOLOID);
    case T_BitString: {
      const std::string text = literal.val.bsval.bsval;  // b or x, then the digits
      return {text, text[0] + quote_sql_literal(text.substr(1)), BITOID};
    }
    default:
      return make_string_constant(literal.val.sval.sval).get<ast::Constant>();
  }
}

// Quotes a keyword only if the grammar does not accept it as the name in an ordinary call.
std::string quote_function_name(const std::string& name) {
  const int keyword = ScanKeywordLookup(name.c_str(), &ScanKeywords);
  const bool is_callable_keyword = keyword >= 0 && name == GetScanKeyword(keyword, &ScanKeywords) &&
                                   (ScanKeywordCategories[keyword] == TYPE_FUNC_NAME_KEYWORD ||
                                    name == "substring" || name == "overlay");
  return is_callable_keyword ? name : quote_sql_identifier(name);
}

bool is_builtin_aggregate(const std::string& name) {
  return guarded([&] {
    List* qualified_name =
        list_make2(makeString(pstrdup("pg_catalog")), makeString(pstrdup(name.c_str())));
    FuncCandidateList candidate =
        FuncnameGetCandidates(qualified_name, -1, NIL, false, false, false, true);
    while (candidate != nullptr && get_func_prokind(candidate->oid) != PROKIND_AGGREGATE)
      candidate = candidate->next;
    return candidate != nullptr;
  });
}

const char* get_boolean_test_sql(BoolTestType test) {
  static constexpr std::array kTests = {"IS TRUE",      "IS NOT TRUE", "IS FALSE",
                                        "IS NOT FALSE", "IS UNKNOWN",  "IS NOT UNKNOWN"};
  static_assert(IS_TRUE == 0 && IS_NOT_UNKNOWN + 1 == kTests.size());
  return kTests.at(test);
}

// Returns null for the keywords that depend on the session, such as current_user.
const char* get_time_keyword(SQLValueFunctionOp op) {
  switch (op) {
    case SVFOP_CURRENT_DATE:
      return "current_date";
    case SVFOP_CURRENT_TIME:
      return "current_time";
    case SVFOP_CURRENT_TIMESTAMP:
      return "current_timestamp";
    case SVFOP_LOCALTIME:
      return "localtime";
    case SVFOP_LOCALTIMESTAMP:
      return "localtimestamp";
    default:
      return nullptr;
  }
}

}  // namespace

ast::Column make_column(Var var, const std::string& name) {
  return {var, name, quote_sql_identifier(name)};
}

bool is_relative_time(const std::string& text) {
  const std::string lower_case = normalize_keyword(text);
  return std::ranges::any_of(std::array{"now", "today", "tomorrow", "yesterday"},
                             [&](const char* word) { return lower_case.contains(word); });
}

void ExpressionParser::reject(int location, const std::string& construct,
                              const std::string& hint) const {
  throw_at_location(
      fragment_.locate(location),
      Failure(ERRCODE_FEATURE_NOT_SUPPORTED, "a rule cannot use " + construct, "", hint));
}

Expression ExpressionParser::parse(const Node* node) {
  const ScopedOverride depth(depth_, depth_ + 1);
  if (depth_ > kRuleLimits.max_expression_depth) {
    throw make_limit_error("expression is nested too deeply", kRuleLimits.max_expression_depth,
                           " levels");
  }
  if (++node_count_ > kRuleLimits.max_expression_nodes) {
    throw make_limit_error("expression is too large", kRuleLimits.max_expression_nodes,
                           " columns, constants, operators and calls");
  }
  return parse_node(node);
}

Expression ExpressionParser::make_expression(ast::Node node, int location,
                                             const std::vector<const Node*>& operands) {
  Expression expression{std::move(node), {}, fragment_.locate(location).offset};
  for (const Node* operand : operands) expression.operands.push_back(parse(operand));
  return expression;
}

Expression ExpressionParser::parse_node(const Node* node) {
  if (const auto* reference = REE_NODE_AS(ColumnRef, node)) return parse_column(*reference);
  if (const auto* reference = REE_NODE_AS(ParamRef, node)) return parse_parameter(*reference);
  if (const auto* operation = REE_NODE_AS(A_Expr, node)) return parse_operation(*operation);
  if (const auto* call = REE_NODE_AS(FuncCall, node)) return parse_function(*call);
  if (const auto* cast = REE_NODE_AS(TypeCast, node)) return parse_cast(*cast);
  if (const auto* choice = REE_NODE_AS(CaseExpr, node)) return parse_case(*choice);
  if (const auto* path = REE_NODE_AS(A_Indirection, node)) return parse_indirection(*path);
  if (const auto* literal = REE_NODE_AS(A_Const, node)) {
    return make_expression(parse_constant(*literal), literal->location, {});
  }
  if (const auto* logic = REE_NODE_AS(BoolExpr, node)) {
    const ast::Operator op = logic->boolop == NOT_EXPR
                                 ? ast::Operator{"NOT", Syntax::kPrefix}
                                 : ast::Operator{logic->boolop == AND_EXPR ? "AND" : "OR"};
    return make_expression(op, logic->location, get_list_nodes(logic->args));
  }
  if (const auto* test = REE_NODE_AS(NullTest, node)) {
    const Op op = test->nulltesttype == IS_NULL ? Op::kIsNull : Op::kIsNotNull;
    return make_expression(ast::NullTest{op}, test->location, {as_node(test->arg)});
  }
  if (const auto* test = REE_NODE_AS(BooleanTest, node)) {
    return make_expression(
        ast::Operator{get_boolean_test_sql(test->booltesttype), Syntax::kPostfix}, test->location,
        {as_node(test->arg)});
  }
  if (const auto* call = REE_NODE_AS(CoalesceExpr, node)) {
    return make_expression(ast::Function{"coalesce"}, call->location, get_list_nodes(call->args));
  }
  if (const auto* call = REE_NODE_AS(MinMaxExpr, node)) {
    return make_expression(ast::Function{call->op == IS_GREATEST ? "greatest" : "least"},
                           call->location, get_list_nodes(call->args));
  }
  if (const auto* argument = REE_NODE_AS(NamedArgExpr, node)) {
    return make_expression(
        ast::Operator{quote_sql_identifier(argument->name) + " =>", Syntax::kPrefix},
        argument->location, {as_node(argument->arg)});
  }
  if (const auto* row = REE_NODE_AS(RowExpr, node)) {
    return make_expression(ast::RowConstructor{}, row->location, get_list_nodes(row->args));
  }
  if (const auto* array = REE_NODE_AS(A_ArrayExpr, node)) {
    return make_expression(ast::ArrayConstructor{}, array->location,
                           get_list_nodes(array->elements));
  }
  if (const auto* collate = REE_NODE_AS(CollateClause, node)) {
    std::vector<std::string> names;
    for (const Node* name : get_list_nodes(collate->collname)) {
      names.push_back(quote_sql_identifier(REE_NODE_AS(String, name)->sval));
    }
    return make_expression(ast::Collate{join_strings(names, ".")}, collate->location,
                           {collate->arg});
  }
  if (const auto* value = REE_NODE_AS(SQLValueFunction, node)) {
    const char* keyword = get_time_keyword(value->op);
    if (keyword == nullptr) reject(value->location, "a value that depends on the session");
    return make_expression(ast::Function{keyword, true}, value->location, {});
  }
  const int location = guarded([&] { return exprLocation(node); });
  if (IsA(node, SubLink)) {
    reject(location, "a subquery",
           "Declare the table as a variable before the colon, or use REFERENCES or an aggregate.");
  }
  reject(location, "this kind of expression", "Make it a column of a view.");
}

Expression ExpressionParser::parse_column(const ::ColumnRef& reference) {
  std::vector<std::string> names;
  for (const Node* field : get_list_nodes(reference.fields)) {
    if (!IsA(field, String)) reject(reference.location, "\"*\" in place of a column");
    names.emplace_back(REE_NODE_AS(String, field)->sval);
  }
  if (names == std::vector<std::string>{"_"}) {
    return make_expression(ast::Wildcard{}, reference.location, {});
  }
  if (stored_columns_) reject(reference.location, "a column that ree_predicates does not list");
  ast::Column column = make_column(Var(0), names.back());
  column.qualifier.assign(names.begin(), names.end() - 1);
  return make_expression(std::move(column), reference.location, {});
}

Expression ExpressionParser::parse_parameter(const ParamRef& reference) {
  if (!stored_columns_ || reference.number < 1 ||
      std::cmp_greater(reference.number, stored_columns_->size())) {
    reject(reference.location, "a parameter");
  }
  return make_expression((*stored_columns_)[reference.number - 1], reference.location, {});
}

Expression ExpressionParser::parse_operation(const A_Expr& operation) {
  const std::string symbol = get_unqualified_name(operation.name);
  const auto make = [&](ast::Node node) {
    std::vector<const Node*> operands = {operation.rexpr};
    if (const auto* list = REE_NODE_AS(List, operation.rexpr)) operands = get_list_nodes(list);
    if (operation.lexpr != nullptr) operands.insert(operands.begin(), operation.lexpr);
    return make_expression(std::move(node), operation.location, operands);
  };
  const std::optional<Op> comparison = find_operator(symbol);
  if (operation.kind == AEXPR_OP && comparison && operation.lexpr != nullptr) {
    return make(ast::Comparison{*comparison});
  }
  if (!is_in_system_schema(operation.name)) {
    reject(operation.location, "an operator from outside pg_catalog", kFunctionModelHint);
  }
  const std::string negation = symbol.starts_with('!') ? "NOT " : "";
  switch (operation.kind) {
    case AEXPR_OP:
    case AEXPR_SIMILAR:  // the grammar has turned the pattern into a regular expression
      return make(
          ast::Operator{symbol, operation.lexpr == nullptr ? Syntax::kPrefix : Syntax::kInfix});
    case AEXPR_OP_ANY:
      return make(ast::Operator{symbol, Syntax::kAny});
    case AEXPR_OP_ALL:
      return make(ast::Operator{symbol, Syntax::kAll});
    case AEXPR_DISTINCT:
      return make(ast::Operator{"IS DISTINCT FROM"});
    case AEXPR_NOT_DISTINCT:
      return make(ast::Operator{"IS NOT DISTINCT FROM"});
    case AEXPR_NULLIF:
      return make(ast::Function{"nullif"});
    case AEXPR_IN:
      return make(ast::In{symbol == "<>"});
    case AEXPR_LIKE:
      return make(ast::Operator{negation + "LIKE"});
    case AEXPR_ILIKE:
      return make(ast::Operator{negation + "ILIKE"});
    case AEXPR_BETWEEN:
    case AEXPR_NOT_BETWEEN:
    case AEXPR_BETWEEN_SYM:
    case AEXPR_NOT_BETWEEN_SYM:
      return make(ast::Between{symbol.starts_with("NOT"), symbol.ends_with("SYMMETRIC")});
  }
  std::unreachable();
}

Expression ExpressionParser::parse_function(const FuncCall& call) {
  const std::string name = get_unqualified_name(call.funcname);
  std::vector<const Node*> arguments = get_list_nodes(call.args);
  if (find_operator(name) == Op::kMatch) {
    reject(call.location, "ree_match inside an expression", "Make it a predicate of its own.");
  }
  if (!is_in_system_schema(call.funcname)) {
    reject(call.location, "a function from outside pg_catalog", kFunctionModelHint);
  }
  if (call.over != nullptr) {
    reject(call.location, "a window function",
           "Compare two variables, as in: t a, t b: a.day + 1 = b.day -> a.total <= b.total");
  }
  if (call.func_variadic || call.agg_order != NIL) reject(call.location, "VARIADIC or ORDER BY");
  const bool is_aggregate =
      std::ranges::contains(std::array{"sum", "count", "min", "max", "avg"}, name) &&
      arguments.size() == (call.agg_star ? 0 : 1);
  if (is_aggregate) {
    if (call.agg_filter != nullptr) arguments.push_back(call.agg_filter);
    return make_expression(ast::Aggregate{name, call.agg_distinct, call.agg_filter != nullptr},
                           call.location, arguments);
  }
  if (call.agg_star || call.agg_distinct || call.agg_filter != nullptr ||
      is_builtin_aggregate(name)) {
    reject(call.location, "this aggregate", "Use sum, count, min, max or avg.");
  }
  return make_expression(ast::Function{quote_function_name(name)}, call.location, arguments);
}

// The type is checked here because parse analysis would run its input function on a literal, and
// with it the constraints of any domain inside it.
Expression ExpressionParser::parse_cast(const TypeCast& cast) {
  Oid type = InvalidOid;
  int32 modifier = -1;
  with_error_location(fragment_.locate(cast.typeName->location), [&] {
    guarded([&] { typenameTypeIdAndMod(nullptr, cast.typeName, &type, &modifier); });
  });
  if (type >= FirstGenbkiObjectId) {
    reject(cast.typeName->location, "a cast to the user-defined type " + get_type_name(type),
           "Write a constant in single quotes, without a cast.");
  }
  return make_expression(
      ast::Cast{guarded([&] { return format_type_with_typemod(type, modifier); })},
      cast.location >= 0 ? cast.location : cast.typeName->location, {cast.arg});
}

Expression ExpressionParser::parse_case(const CaseExpr& choice) {
  std::vector<const Node*> operands;
  if (choice.arg != nullptr) operands.push_back(as_node(choice.arg));
  for (const Node* node : get_list_nodes(choice.args)) {
    const auto* branch = REE_NODE_AS(CaseWhen, node);
    operands.insert(operands.end(), {as_node(branch->expr), as_node(branch->result)});
  }
  if (choice.defresult != nullptr) operands.push_back(as_node(choice.defresult));
  return make_expression(ast::Case{choice.arg != nullptr, choice.defresult != nullptr},
                         choice.location, operands);
}

Expression ExpressionParser::parse_indirection(const A_Indirection& indirection) {
  const int location = guarded([&] { return exprLocation(indirection.arg); });
  // Each step can add a level to the tree.
  const ScopedOverride depth(depth_, depth_ + list_length(indirection.indirection));
  Expression result = parse(indirection.arg);
  const auto wrap = [&](ast::Node node) {
    Expression parent = make_expression(std::move(node), location, {});
    parent.operands.push_back(std::move(result));
    result = std::move(parent);
  };
  bool follows_subscript = false;
  for (const Node* step : get_list_nodes(indirection.indirection)) {
    const auto* index = REE_NODE_AS(A_Indices, step);
    if (const auto* field = REE_NODE_AS(String, step)) {
      wrap(ast::Field{quote_sql_identifier(field->sval)});
    } else if (index == nullptr || index->is_slice) {
      reject(location, "an array slice or \"*\"");
    } else {
      if (!follows_subscript) wrap(ast::Subscript{});
      result.operands.push_back(parse(index->uidx));
    }
    follows_subscript = index != nullptr;
  }
  return result;
}

}  // namespace ree::pg
