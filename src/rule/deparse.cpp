#include "ree/rule/deparse.h"

#include <format>
#include <span>
#include <utility>

namespace ree {
namespace {

// PostgreSQL's operator precedence, from the loosest binding to the tightest.
enum class Precedence : std::uint8_t {
  kJsonArrow,  // always in parentheses, to tell it from the arrow of the rule
  kOr,
  kAnd,
  kNot,
  kIs,
  kComparison,
  kMembership,  // BETWEEN, IN, LIKE
  kOther,
  kAddition,
  kMultiplication,
  kExponentiation,
  kCollate,
  kSign,
  kCast,
  kPrimary
};

Precedence get_next_precedence(Precedence precedence) {
  return static_cast<Precedence>(std::to_underlying(precedence) + 1);
}

Precedence get_operator_precedence(const ast::Operator& op) {
  using enum Precedence;
  const std::string& symbol = op.symbol;
  if (symbol == "->") return kJsonArrow;
  if (symbol == "OR") return kOr;
  if (symbol == "AND") return kAnd;
  if (symbol == "NOT") return kNot;
  if (symbol.starts_with("IS ")) return kIs;
  if (find_operator(symbol)) return kComparison;
  if (symbol.ends_with("LIKE")) return kMembership;
  if (symbol == "+" || symbol == "-") {
    return op.syntax == ast::Operator::Syntax::kPrefix ? kSign : kAddition;
  }
  if (symbol == "*" || symbol == "/" || symbol == "%") return kMultiplication;
  return symbol == "^" ? kExponentiation : kOther;
}

Precedence get_precedence(const Expression& expression) {
  using enum Precedence;
  if (const auto* op = expression.get_if<ast::Operator>()) return get_operator_precedence(*op);
  if (const auto* constant = expression.get_if<ast::Constant>()) {
    return constant->sql.starts_with('-') ? kSign : kCast;
  }
  if (expression.is<ast::Comparison>()) return kComparison;
  if (expression.is<ast::NullTest>()) return kIs;
  if (expression.is<ast::In>() || expression.is<ast::Between>()) return kMembership;
  if (expression.is<ast::Collate>()) return kCollate;
  return expression.is<ast::Cast>() ? kCast : kPrimary;
}

// Has one overload of write_node for each type of node, so a missing one does not compile.
class ExpressionWriter {
 public:
  explicit ExpressionWriter(SourceMap* source_map) : source_map_(source_map) {}

  std::string deparse(const Expression& expression, Precedence min_precedence) && {
    write(expression, min_precedence);
    return std::move(text_);
  }

 private:
  using Operands = std::span<const Expression>;
  using enum Precedence;

  // Adds parentheses if `expression` binds more loosely than `min_precedence`.
  void write(const Expression& expression, Precedence min_precedence = kOr) {
    const bool needs_parentheses = get_precedence(expression) < min_precedence;
    if (needs_parentheses) text_ += '(';
    const Expression* parent = std::exchange(current_, &expression);
    std::visit([&](const auto& node) { write_node(node, expression.operands); }, expression.node);
    current_ = parent;
    if (needs_parentheses) text_ += ')';
  }

  // Writes the token that PostgreSQL's errors about the current node point at.
  void write_token(std::string_view token) {
    if (source_map_ != nullptr) (*source_map_)[text_.size()] = current_;
    text_ += token;
  }

  void write_infix_token(std::string_view token) {
    text_ += ' ';
    write_token(token);
    text_ += ' ';
  }

  void write_list(Operands operands, char open = '(', char close = ')') {
    text_ += open;
    for (const Expression& operand : operands) {
      if (&operand != operands.data()) text_ += ", ";
      write(operand);
    }
    text_ += close;
  }

  void write_node(const ast::Column& column, Operands /*operands*/) {
    write_token(format_variable(column.var) + "." + column.sql_name);
  }
  void write_node(const ast::Constant& constant, Operands /*operands*/) {
    write_token(constant.sql);
  }
  void write_node(const ast::Wildcard& /*wildcard*/, Operands /*operands*/) { write_token("_"); }
  void write_node(const ast::Parameter& parameter, Operands /*operands*/) {
    write_token(parameter.sql);
  }

  void write_node(const ast::Comparison& comparison, Operands operands) {
    write(operands[0], kOther);
    write_infix_token(get_operator(comparison.op).sql);
    write(operands[1], kOther);
  }

  void write_node(const ast::NullTest& test, Operands operands) {
    write(operands[0], kOther);
    text_ += ' ';
    write_token(get_operator(test.op).sql);
  }

  void write_node(const ast::Operator& op, Operands operands) {
    using enum ast::Operator::Syntax;
    const Precedence own = get_operator_precedence(op);
    // Between AND and the generic operators, the grammar has no associativity.
    const bool is_nonassociative = own >= kIs && own < kOther;
    const Precedence left = is_nonassociative || own == kJsonArrow ? kOther : own;
    const Precedence right = is_nonassociative ? kOther : get_next_precedence(left);
    switch (op.syntax) {
      case kPrefix:
        write_token(op.symbol);
        if (own != kSign) text_ += ' ';
        write(operands[0], kCast);
        return;
      case kPostfix:
        write(operands[0], left);
        text_ += ' ';
        write_token(op.symbol);
        return;
      case kInfix:
        write(operands[0], left);
        for (const Expression& operand : operands.subspan(1)) {
          write_infix_token(op.symbol);
          write(operand, right);
        }
        return;
      case kAny:
      case kAll:
        write(operands[0], left);
        write_infix_token(op.symbol);
        text_ += op.syntax == kAny ? "ANY " : "ALL ";
        write_list(operands.subspan(1));
    }
  }

  void write_node(const ast::In& in, Operands operands) {
    write(operands[0], kOther);
    write_infix_token(in.is_negated ? "NOT IN" : "IN");
    write_list(operands.subspan(1));
  }

  void write_node(const ast::Between& between, Operands operands) {
    write(operands[0], kOther);
    write_infix_token(between.is_negated ? "NOT BETWEEN" : "BETWEEN");
    if (between.is_symmetric) text_ += "SYMMETRIC ";
    write(operands[1], contains_node<ast::Collate>(operands[1]) ? kPrimary : kOther);
    text_ += " AND ";
    write(operands[2], kOther);
  }

  void write_node(const ast::Function& function, Operands operands) {
    const auto* field = operands.size() == 2 ? operands[0].get_if<ast::Constant>() : nullptr;
    const bool has_extract_syntax =
        function.sql_name == R"("extract")" && field != nullptr && field->sql.starts_with('\'');
    if (!has_extract_syntax) {
      write_token(function.sql_name);
      if (!function.is_keyword) write_list(operands);
      return;
    }
    static const std::set<std::string> unquoted_fields = {"year",   "quarter", "month", "week",
                                                          "day",    "dow",     "doy",   "hour",
                                                          "minute", "second",  "epoch"};
    write_token("extract(");
    text_ += (unquoted_fields.contains(field->text) ? field->text : field->sql) + " FROM ";
    write(operands[1]);
    text_ += ')';
  }

  void write_node(const ast::Aggregate& aggregate, Operands operands) {
    write_token(aggregate.name);
    text_ += aggregate.is_distinct ? "(DISTINCT " : "(";
    if (operands.size() == (aggregate.has_filter ? 1 : 0)) {
      text_ += '*';
    } else {
      write(operands[0]);
    }
    if (aggregate.is_sorted) {
      text_ += " ORDER BY ";
      write(operands[0]);
    }
    if (aggregate.has_filter) {
      text_ += ") FILTER (WHERE ";
      write(operands.back());
    }
    text_ += ')';
  }

  void write_node(const ast::Case& choice, Operands operands) {
    write_token("CASE");
    for (std::size_t index = 0; index < operands.size(); ++index) {
      if (choice.has_subject && index == 0) {
        text_ += ' ';
      } else if (choice.has_else && index + 1 == operands.size()) {
        text_ += " ELSE ";
      } else {
        text_ += (index % 2 == 1) == choice.has_subject ? " WHEN " : " THEN ";
      }
      write(operands[index]);
    }
    text_ += " END";
  }

  void write_node(const ast::Cast& cast, Operands operands) {
    write(operands[0], kCast);
    write_token("::" + cast.sql_type);
  }

  void write_node(const ast::Collate& collate, Operands operands) {
    write(operands[0], kCast);
    write_infix_token("COLLATE");
    text_ += collate.sql_name;
  }

  void write_node(const ast::RowConstructor& /*row*/, Operands operands) {
    write_token("ROW");
    write_list(operands);
  }

  void write_node(const ast::ArrayConstructor& /*array*/, Operands operands) {
    write_token("ARRAY");
    write_list(operands, '[', ']');
  }

  void write_node(const ast::Subscript& /*subscript*/, Operands operands) {
    write_list(operands.first(1));
    for (const Expression& index : operands.subspan(1)) write_list({&index, 1}, '[', ']');
  }

  void write_node(const ast::Field& field, Operands operands) {
    write_list(operands);
    write_token("." + field.sql_name);
  }

  void write_node(const ast::Model& model, Operands operands) {
    write_token(get_operator(Op::kMatch).sql);
    text_ += "(" + format_string_literal(model.name);
    for (const Expression& operand : operands) {
      text_ += ", ";
      write(operand);
    }
    if (model.threshold) text_ += std::format(", {}", *model.threshold);
    text_ += ')';
  }

  void write_node(const ast::Key& key, Operands operands) {
    if (key.op == Op::kUnique) {
      write_token(key.are_nulls_equal ? "UNIQUE NULLS NOT DISTINCT " : "UNIQUE ");
      write_list(operands[0].operands);
      return;
    }
    const auto write_key = [&](Operands parts) {
      parts.size() == 1 && parts[0].is<ast::Column>() ? write(parts[0]) : write_list(parts);
    };
    write_key(operands[0].operands);
    write_infix_token(get_operator(key.op).sql);
    write_key(operands[1].operands);
  }

  std::string text_;
  SourceMap* source_map_;
  const Expression* current_ = nullptr;
};

}  // namespace

std::string deparse_expression(const Expression& expression, SourceMap* source_map) {
  return ExpressionWriter(source_map).deparse(expression, Precedence::kOr);
}

std::string deparse_conjunct(const Expression& expression) {
  return ExpressionWriter(nullptr).deparse(expression, Precedence::kAnd);
}

std::string deparse_operand(const Expression& expression) {
  return ExpressionWriter(nullptr).deparse(expression, Precedence::kOther);
}

std::string deparse_rule(const RuleTree& rule) {
  std::string text;
  for (Var var; var < rule.variables.size(); ++var) {
    text += (var == 0 ? "" : ", ") + rule.variables[var].sql_name + " " + format_variable(var);
  }
  const std::string precondition =
      rule.precondition.empty() ? "true"
                                : deparse_expression(make_junction("AND", rule.precondition));
  return text + ": " + precondition + " -> " + deparse_expression(rule.consequence);
}

std::string deparse_rule(const Database& db, const Rule& rule) {
  if (rule.tableau.size() == 1) return deparse_rule(db, instantiate(rule, rule.tableau[0]));
  return deparse_rule(
      decompile_rule(db, {rule.variables, rule.precondition, rule.consequence, {}, rule.key}));
}

std::string format_variable(Var var) { return "t" + std::to_string(var); }

std::string format_string_literal(std::string_view text) {
  std::string literal = text.contains('\\') ? "E'" : "'";
  for (const char character : text) {
    literal.append(character == '\'' || character == '\\' ? 2 : 1, character);
  }
  return literal + "'";
}

}  // namespace ree
