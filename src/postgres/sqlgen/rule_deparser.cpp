#include "postgres/sqlgen/rule_deparser.h"

#include <algorithm>
#include <ranges>

#include "postgres/catalog/exemptions.h"
#include "postgres/catalog/extension_schema.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/expression_parser.h"
#include "postgres/runtime/time_zone.h"
#include "ree/common/assert.h"
#include "ree/evaluation/dependency.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

std::string get_slot_column(std::size_t slot) { return "c" + std::to_string(slot + 1); }

Expression make_postfix(Expression operand, const char* symbol) {
  return {ast::Operator{symbol, ast::Operator::Syntax::kPostfix}, {std::move(operand)}};
}

Expression make_model_call(const Expression& predicate) {
  const auto& model = predicate.get<ast::Model>();
  Expression call{ast::Function{qualify_extension_object(get_operator(Op::kMatch).sql)},
                  {make_string_constant(model.name)}};
  call.operands.append_range(predicate.operands);
  if (model.threshold) call.operands.push_back({ast::Parameter{format_number(*model.threshold)}});
  return call;
}

// A floating-point sum depends on the order of its terms, and so would depend on the query plan.
void sort_float_sums(Expression& expression, const RuleScope& scope) {
  for_each_subexpression(expression, [&](Expression& part) {
    auto* aggregate = part.get_if<ast::Aggregate>();
    if (aggregate == nullptr || (aggregate->name != "sum" && aggregate->name != "avg")) return;
    const Oid type = check_expression(part, scope).type;
    aggregate->is_sorted = !aggregate->is_distinct && (type == FLOAT4OID || type == FLOAT8OID);
  });
}

}  // namespace

bool can_raise_error(const Expression& expression) {
  if (is_simple_predicate(expression)) return false;
  bool can_raise = false;
  for_each_subexpression(expression, [&](const Expression& part) {
    const auto* op = part.get_if<ast::Operator>();
    const bool is_logical = op != nullptr && (op->symbol == "AND" || op->symbol == "OR" ||
                                              op->symbol == "NOT" || op->symbol.starts_with("IS "));
    can_raise |= (op != nullptr && !is_logical) || part.is<ast::Function>() ||
                 part.is<ast::Cast>() || part.is<ast::Subscript>() ||
                 part.is<ast::ArrayConstructor>();
  });
  return can_raise;
}

RuleDeparser::RuleDeparser(StoredRule stored) : stored_(std::move(stored)) {
  plan_saved_rule(stored_, plan_);
  stored_.rule = inline_single_pattern(std::move(stored_.rule));
  tables_ = RuleScope::create(stored_.rule, plan_).tables;
  subject_ = stored_.rule.get_subject_variable();
  lower_rule();
}

void RuleDeparser::lower_rule() {
  const RuleTree& source = stored_.rule;
  lowered_ = {source.variables, {}, {}, source.tableau};
  for (const Expression& predicate : source.precondition) {
    lowered_.precondition.push_back(lower_at(predicate, lowered_.precondition.size(), true));
  }
  lowered_.consequence =
      lower_at(source.consequence, source.precondition.size(), can_lower_consequence());
}

// A derived column is guarded only by conditions on its own row. So if a join, a model or a pattern
// may be what keeps the consequence from an error, it is evaluated after them instead. Keys, and
// pairs of rows of one table, are counted by grouping and need the derived columns.
bool RuleDeparser::can_lower_consequence() const {
  const RuleTree& source = stored_.rule;
  const std::set<Var> variables = get_variables(source.consequence);
  const bool is_pair_in_one_table =
      variables.size() == 2 && tables_[*variables.begin()] == tables_[*variables.rbegin()];
  return source.is_key() || is_pair_in_one_table || !can_raise_error(source.consequence) ||
         std::ranges::all_of(source.precondition, is_row_expression);
}

// `index` is the number of predicates of the precondition that come before `predicate`.
Expression RuleDeparser::lower_at(const Expression& predicate, std::size_t index,
                                  bool tries_lowering) {
  const RuleScope scope = get_scope();
  if (tries_lowering) {
    const auto derive = [&](const Expression& operand) {
      return add_derived_column(operand, index);
    };
    if (std::optional<Expression> lowered = lower_predicate(predicate, scope, derive))
      return *std::move(lowered);
  }
  // The predicate will be evaluated on groups of rows, so each input must be groupable and exact.
  Expression result = predicate;
  sort_float_sums(result, scope);
  const auto prepare_inputs = [&](this const auto& self, Expression& part) -> void {
    std::ranges::for_each(part.operands, self);
    if (!part.is<ast::Column>()) return;
    const ast::Column column = part.get<ast::Column>();
    const Attribute& attribute = scope.get_attribute(column);
    if (!scope.has_equality(column)) {
      part = {ast::Cast{format_portable_type(attribute.type->oid)},
              {add_derived_column({ast::Cast{"text"}, {part}}, 0)}};
    } else if (!has_exact_image(attribute)) {
      const Expression image = add_derived_column({ast::Function{"concat"}, {part}}, 0);
      image_columns_[column.var].insert(image.get<ast::Column>().name);
    }
  };
  prepare_inputs(result);
  return result;
}

// The guard is the conditions on the same row among the first `guard_count` of the precondition.
Expression RuleDeparser::add_derived_column(const Expression& expression, std::size_t guard_count) {
  const Var var = *get_variables(expression).begin();
  const std::string sql = deparse_expression(move_to_variable(expression, Var(0)));
  auto column = std::ranges::find_if(derived_columns_, [&](const DerivedSqlColumn& other) {
    return other.table == tables_[var] && deparse_expression(other.definition) == sql;
  });
  if (column == derived_columns_.end()) {
    const std::string name =
        make_new_column_name("e" + std::to_string(derived_columns_.size() + 1));
    column = derived_columns_.insert(column, {tables_[var],
                                              name,
                                              move_to_variable(expression, Var(0)),
                                              require_value_type(expression, get_scope()),
                                              {}});
  }
  std::vector<Expression>& guard = column->guards.emplace_back();
  for (const Expression& condition : stored_.rule.precondition | std::views::take(guard_count)) {
    if (can_raise_error(expression) && is_row_expression(condition) &&
        get_variables(condition).contains(var)) {
      guard.push_back(condition);
    }
  }
  return {make_column(var, column->name)};
}

bool RuleDeparser::can_read_groups() const {
  const ReadPlan::Entry& entry = get_subject_entry();
  const std::optional<Rule> skeleton = make_skeleton();
  if (skeleton && get_monotone_form(*skeleton)) return false;  // its steps number single rows
  return !stored_.rule.is_aggregate() && entry.opaque_columns.empty() &&
         entry.get_inexact_inputs().empty();
}

void RuleDeparser::read_from_groups(std::string step, std::string weight) {
  REE_ASSERT(can_read_groups());
  groups_step_ = std::move(step);
  weight_column_ = std::move(weight);
}

std::optional<std::string> RuleDeparser::get_required_time_zone() const {
  return stored_.rule.has_expression() ? std::optional(stored_.time_zone) : std::nullopt;
}

void RuleDeparser::with_rule_settings(const std::function<void()>& body) const {
  const std::optional<std::string> time_zone = get_required_time_zone();
  if (!time_zone) return body();
  with_time_zone(*time_zone, [&] { with_expression_settings(body); });
}

std::optional<Rule> RuleDeparser::make_skeleton() const {
  if (lowered_.has_expression()) return std::nullopt;
  std::map<std::string, std::size_t> numbers;
  const auto get_number = [&](const Expression& expression) {
    return numbers.try_emplace(deparse_expression(expression), numbers.size() + 1).first->second;
  };
  const auto get_term = [&](const ast::Column& column) {
    const std::vector<Attribute>& attributes = get_table_info(column.var).attributes;
    auto index = std::ranges::find(attributes, column.name, &Attribute::name) - attributes.begin();
    if (std::cmp_equal(index, attributes.size())) {
      index += std::ranges::find(derived_columns_, column.name, &DerivedSqlColumn::name) -
               derived_columns_.begin();
    }
    return Term{column.var, ColumnId(index)};
  };
  const auto make_predicate = [&](const Expression& predicate) {
    const Op op = get_predicate_operator(predicate).value();
    const Term left = get_term(get_operand_columns(predicate, 0).at(0));
    const Expression& last = predicate.operands.back();
    if (predicate.is<ast::NullTest>()) return Predicate::null_test(left, op);
    if (last.is<ast::Wildcard>())
      return Predicate::with_wildcard(left, op, last.get<ast::Wildcard>().slot);
    if (last.is<ast::Constant>()) {
      return Predicate::with_constant(left, op,
                                      Value(get_number(make_portable_operand(predicate))));
    }
    const Term right = get_term(get_columns(last).at(0));
    if (predicate.is<ast::Model>()) {
      return Predicate::model(MatcherId(get_number(move_to_variable(predicate, Var(0)))), left.var,
                              right.var);
    }
    Predicate result = Predicate::terms(left, op, right);
    if (predicate.is<ast::Key>()) result.form = Predicate::Form::kKey;
    return result;
  };
  return Rule{tables_,
              lowered_.precondition | std::views::transform(make_predicate) |
                  std::ranges::to<std::vector>(),
              make_predicate(lowered_.consequence),
              {}};
}

std::string RuleDeparser::get_column_name(Term term) const {
  const std::vector<Attribute>& attributes = get_table_info(term.var).attributes;
  return term.column < attributes.size()
             ? attributes[term.column].name
             : derived_columns_.at(term.column - attributes.size()).name;
}

OperandType RuleDeparser::get_type(const ast::Column& column) const {
  const auto derived = std::ranges::find(derived_columns_, column.name, &DerivedSqlColumn::name);
  if (derived != derived_columns_.end()) return {derived->type, derived->type.oid};
  const Attribute& attribute = get_table_info(column.var).require_column(column.name);
  return {*attribute.type, attribute.declared_type};
}

std::set<std::string> RuleDeparser::get_grouping_columns(Var var) const {
  std::set<std::string> names = lowered_.get_column_names(var);
  if (image_columns_.contains(var)) names.insert_range(image_columns_.at(var));
  return names;
}

std::string RuleDeparser::make_unique_name(std::string name) const {
  const auto has_column = [&](const ReadPlan::Entry& entry) {
    return entry.columns.contains(name);
  };
  while (std::ranges::any_of(plan_.entries(), has_column)) name += '_';
  return name;
}

std::string RuleDeparser::make_new_column_name(std::string name) const {
  const auto has_column = [&](const ReadPlan::Entry& entry) {
    return entry.info.find(name) != nullptr;
  };
  while (std::ranges::any_of(plan_.entries(), has_column)) name += '_';
  return name;
}

std::string RuleDeparser::format_column(const ast::Column& column) {
  return deparse_expression({column});
}

// Unlike a WHERE clause, this evaluates its operands in order and stops at one that is not true.
Expression RuleDeparser::make_guard(const std::vector<Expression>& conditions) const {
  std::vector<Expression> tests;
  tests.reserve(conditions.size());
  for (const Expression& condition : conditions) {
    tests.push_back(conditions.size() == 1 ? make_portable(condition)
                                           : make_postfix(make_portable(condition), "IS TRUE"));
  }
  return make_junction("AND", std::move(tests));
}

std::string RuleDeparser::format_derived_column(const DerivedSqlColumn& column, Var var) const {
  Expression value = column.definition;
  if (std::ranges::none_of(column.guards, &std::vector<Expression>::empty)) {
    std::vector<Expression> guards;
    guards.reserve(column.guards.size());
    for (const std::vector<Expression>& conditions : column.guards)
      guards.push_back(make_guard(conditions));
    value = {ast::Case{}, {make_junction("OR", std::move(guards)), std::move(value)}};
  }
  return deparse_expression(move_to_variable(std::move(value), var)) + " AS " + column.name;
}

SqlList RuleDeparser::format_exposed_columns(Var var) const {
  const ReadPlan::Entry& entry = plan_.entries()[tables_[var]];
  SqlList columns;
  for (const Attribute& attribute : entry.info.attributes) {
    if (entry.columns.contains(attribute.name) || (exposes_all_columns_ && attribute.readable)) {
      columns.push_back(format_column(make_column(var, attribute.name)));
    }
  }
  return columns;
}

std::string RuleDeparser::format_table(Var var) const {
  const ReadPlan::Entry& entry = plan_.entries()[tables_[var]];
  const bool reads_groups = format_weight(var) != "1";
  const std::string alias = format_variable(var);
  Select table{{}, {(reads_groups ? groups_step_ : table_formatter_(entry.info)) + " " + alias}};
  for (const DerivedSqlColumn& column : derived_columns_) {
    if (column.table == tables_[var]) table.columns.push_back(format_derived_column(column, var));
  }
  if (table.columns.empty()) return table.from[0];
  table.columns.append_range(format_exposed_columns(var));
  if (reads_groups) table.columns.push_back(format_weight(var));
  return "(" + table.format() + ") " + alias;
}

std::string RuleDeparser::format_weight(Var var) const {
  if (groups_step_.empty() || tables_[var] != tables_[subject_]) return "1";
  return format_variable(var) + "." + weight_column_;
}

std::string RuleDeparser::format_count(Var var) const {
  return format_weight(var) == "1" ? "count(*)" : "sum(" + format_weight(var) + ")::bigint";
}

std::string RuleDeparser::format_tableau(bool is_numbered) const {
  const std::map<std::size_t, Oid> slot_types = get_slot_types(stored_.rule, get_scope());
  SqlList rows;
  for (const std::vector<std::string>& pattern : lowered_.tableau) {
    SqlList constants;
    for (const auto& [slot, type] : slot_types) {
      constants.push_back(deparse_expression(make_portable_constant(type, pattern.at(slot), true)));
    }
    if (is_numbered) constants.push_back(std::to_string(rows.size()));
    rows.push_back("(" + join_strings(constants, ", ") + ")");
  }
  SqlList names = slot_types | std::views::keys | std::views::transform(get_slot_column) |
                  std::ranges::to<SqlList>();
  if (is_numbered) names.emplace_back("number");
  return "(VALUES " + join_strings(rows, ", ") + ") AS p (" + join_strings(names, ", ") + ")";
}

// Returns the constant of `column op constant`.
Expression RuleDeparser::make_portable_operand(const Expression& predicate) const {
  const Expression& operand = predicate.operands[1];
  const auto& constant = operand.get<ast::Constant>();
  const Oid type = get_type(predicate.operands[0].get<ast::Column>()).type.oid;
  if (constant.type_id == type) return make_portable_constant(type, constant.text, false);
  if (constant.type_id != InvalidOid) return operand;
  return with_error_location({stored_.rule.source_text, operand.offset}, [&] {
    return make_portable_constant(type, format_datum(type, parse_datum(type, constant.text)),
                                  false);
  });
}

Expression RuleDeparser::make_portable(const Expression& predicate) const {
  if (predicate.is<ast::Model>()) return make_model_call(predicate);
  Expression result = predicate;
  for_each_subexpression(result, [](Expression& part) {
    if (part.is<ast::Wildcard>())
      part.node = ast::Parameter{"p." + get_slot_column(part.get<ast::Wildcard>().slot)};
  });
  if (!is_simple_predicate(predicate)) return result;
  const Op op = get_predicate_operator(predicate).value();
  const OperandType left_type = get_type(predicate.operands[0].get<ast::Column>());
  if (predicate.is<ast::NullTest>())
    return make_portable_null_test(result.operands[0], left_type.type.oid, op);
  Expression& right = result.operands[1];
  OperandType right_type{left_type.type, left_type.type.oid};
  if (const auto* column = right.get_if<ast::Column>()) {
    right_type = get_type(*column);
  } else if (const auto* constant = right.get_if<ast::Constant>()) {
    if (constant->type_id != InvalidOid)
      right_type.type.oid = right_type.declared_type = constant->type_id;
    right = make_portable_operand(predicate);
  }
  return make_portable_comparison(result.operands[0], left_type, op, right, right_type,
                                  stored_.time_zone);
}

std::string RuleDeparser::format_predicate(const Expression& predicate) const {
  return deparse_conjunct(make_portable(predicate));
}

std::string RuleDeparser::format_condition(std::size_t index) const {
  const Expression& predicate = lowered_.precondition[index];
  std::vector<Expression> guard;
  for (const Expression& earlier :
       lowered_.precondition | std::views::take(can_raise_error(predicate) ? index : 0)) {
    const bool has_same_inputs =
        std::ranges::includes(get_variables(predicate), get_variables(earlier)) &&
        (contains_node<ast::Wildcard>(predicate) || !contains_node<ast::Wildcard>(earlier));
    if (has_same_inputs) guard.push_back(earlier);
  }
  if (guard.empty()) return format_predicate(predicate);
  return deparse_expression({ast::Case{}, {make_guard(guard), make_portable(predicate)}});
}

std::string RuleDeparser::format_equality(const ast::Column& column,
                                          const std::string& other) const {
  const OperandType type = get_type(column);
  return deparse_conjunct(
      make_portable_comparison({column}, type, Op::kEq, {ast::Parameter{other}}, type, {}));
}

// A join cannot hash IS NOT DISTINCT FROM. It can hash arrays, but ARRAY[] of a NULL array equals
// that of an empty one, which num_nulls tells apart.
std::string RuleDeparser::format_null_safe_equality(const ast::Column& column,
                                                    const std::string& other) {
  return std::format("ARRAY[{0}] = ARRAY[{1}] AND num_nulls({0}) = num_nulls({1})",
                     format_column(column), other);
}

Expression RuleDeparser::make_conjunction(const std::vector<Expression>& conditions,
                                          Var var) const {
  std::vector<Expression> parts;
  parts.reserve(conditions.size());
  for (const Expression& condition : conditions)
    parts.push_back(make_portable(move_to_variable(condition, var)));
  return make_junction("AND", std::move(parts));
}

std::string RuleDeparser::format_conjunction(const std::vector<Expression>& conditions,
                                             Var var) const {
  return deparse_conjunct(make_conjunction(conditions, var));
}

std::optional<Expression> RuleDeparser::make_exemption_filter() const {
  std::vector<Expression> cases;
  for (const Exemption& exemption : stored_.exemptions) {
    std::vector<Expression> tests;
    for (const auto& [name, text] : exemption) {
      const Expression column{make_column(subject_, name)};
      tests.push_back(text ? make_comparison(column, Op::kEq, make_string_constant(*text))
                           : Expression{ast::NullTest{Op::kIsNull}, {column}});
    }
    cases.push_back(make_conjunction(tests, subject_));
  }
  if (!excluded_.empty()) cases.push_back(make_conjunction(excluded_, subject_));
  if (cases.empty()) return std::nullopt;
  return make_postfix(make_junction("OR", std::move(cases)), "IS NOT TRUE");
}

SqlList RuleDeparser::format_exemption_filter() const {
  const std::optional<Expression> filter = make_exemption_filter();
  return filter ? SqlList{deparse_conjunct(*filter)} : SqlList{};
}

}  // namespace ree::pg
