#include "ree/rule/pattern_format.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <span>
#include <string_view>

#include "ree/common/error.h"
#include "ree/rule/deparse.h"

namespace ree {
namespace {

constexpr std::string_view kModelCall = "ree_match(";

[[noreturn]] void reject_pattern(const std::string& detail) {
  throw Error(Error::Kind::kInvalidArgument, "invalid pattern format", detail,
              "ree_to_pattern shows the format of any rule.");
}

bool is_operator_name(std::string_view name) {
  return name.size() > 2 && name.starts_with("op") &&
         name.find_first_not_of("0123456789", 2) == std::string_view::npos;
}

std::string join_parts(const std::vector<std::string>& parts, std::string_view separator) {
  return parts | std::views::join_with(separator) | std::ranges::to<std::string>();
}

// Returns the cell for a predicate that tests its first operand alone, or nullopt.
std::optional<std::string> get_test_cell(const Expression& predicate, Op op) {
  if (predicate.is<ast::NullTest>()) return get_operator(op).sql;
  const Expression& value = predicate.operands.back();
  if (!value.is<ast::Constant>() && !value.is<ast::Wildcard>()) return std::nullopt;
  return (op == Op::kEq ? "" : get_operator(op).sql + std::string(" ")) + deparse_operand(value);
}

std::string get_operator_cell(const Expression& predicate, Op op) {
  return predicate.is<ast::Model>() ? deparse_expression({predicate.node}) : get_operator(op).sql;
}

PatternSide make_pattern_side(std::span<const Expression> predicates, std::size_t& operator_count) {
  PatternSide side;
  PatternSide operators;
  const auto add_attribute = [&](const Expression& attribute, const std::string& cell) {
    side.attributes.push_back(deparse_operand(attribute));
    side.cells.push_back(cell);
  };
  for (const Expression& predicate : predicates) {
    const std::optional<Op> op = get_predicate_operator(predicate);
    if (!op) {
      add_attribute(predicate, "true");
    } else if (const std::optional<std::string> cell = get_test_cell(predicate, *op)) {
      add_attribute(predicate.operands[0], *cell);
    } else {
      const std::string name = std::format("op{}", ++operator_count);
      for (const Expression& operand : predicate.operands) {
        const bool is_list = predicate.is<ast::Model>() && operand.is<ast::RowConstructor>();
        for (const Expression& part : is_list ? operand.operands : std::span(&operand, 1)) {
          add_attribute(part, name + (&operand == predicate.operands.data() ? ".left" : ".right"));
        }
      }
      operators.attributes.push_back(name);
      operators.cells.push_back(get_operator_cell(predicate, *op));
    }
  }
  side.attributes.append_range(operators.attributes);
  side.cells.append_range(operators.cells);
  return side;
}

// The attributes and the cell that the format has for one predicate.
struct PatternEntry {
  std::vector<std::string> left;
  std::vector<std::string> right;
  std::string cell;

  [[nodiscard]] std::string format() const {
    const auto format_operand = [](const std::vector<std::string>& parts) {
      return parts.size() == 1 ? parts[0] : "ROW(" + join_parts(parts, ", ") + ")";
    };
    if (!cell.starts_with(kModelCall)) {
      return format_operand(left) + " " + cell + (right.empty() ? "" : " " + format_operand(right));
    }
    const std::string arguments =
        ", " + format_operand(left) + (right.empty() ? "" : ", " + format_operand(right));
    return std::string(cell).insert(cell.rfind('\'') + 1, arguments);
  }
};

bool starts_with_operator(std::string_view cell) {
  return cell.find_first_of("=<>!") == 0 || cell.starts_with("IS ") || cell.starts_with("is ");
}

// Returns the text of each predicate, in the order of their first attributes.
std::vector<std::string> format_predicates(const PatternSide& side) {
  if (side.attributes.size() != side.cells.size()) {
    reject_pattern("A list of attributes and its pattern differ in length.");
  }
  std::vector<PatternEntry> entries;
  std::map<std::string, std::size_t> entry_indexes;  // by the name of the operator
  const auto get_entry = [&](const std::string& name) -> PatternEntry& {
    const auto [found, is_new] = entry_indexes.try_emplace(name, entries.size());
    return is_new ? entries.emplace_back() : entries[found->second];
  };
  for (const auto& [attribute, cell] : std::views::zip(side.attributes, side.cells)) {
    const std::string name = cell.substr(0, cell.find('.'));
    if (is_operator_name(attribute)) {
      PatternEntry& entry = get_entry(attribute);
      if (!entry.cell.empty()) reject_pattern("Operator " + attribute + " is listed twice.");
      entry.cell = cell;
    } else if (is_operator_name(name) && cell == name + ".left") {
      get_entry(name).left.push_back(attribute);
    } else if (is_operator_name(name) && cell == name + ".right") {
      get_entry(name).right.push_back(attribute);
    } else {
      entries.push_back({{attribute}, {}, starts_with_operator(cell) ? cell : "= " + cell});
    }
  }
  for (const auto& [name, index] : entry_indexes) {
    const PatternEntry& entry = entries[index];
    if (entry.cell.empty()) reject_pattern("Operator " + name + " is not listed.");
    if (entry.left.empty() || (entry.right.empty() && !entry.cell.starts_with(kModelCall))) {
      reject_pattern("Operator " + name + " lacks an operand.");
    }
  }
  return entries | std::views::transform(&PatternEntry::format) | std::ranges::to<std::vector>();
}

}  // namespace

PatternFormat to_pattern_format(const RuleTree& rule) {
  if (rule.is_key())
    throw Error(Error::Kind::kUnsupported, "pattern format has no UNIQUE or REFERENCES");
  std::vector<std::string> relations;
  for (Var var; var < rule.variables.size(); ++var) {
    relations.push_back(rule.variables[var].sql_name + " " + format_variable(var));
  }
  std::size_t operator_count = 0;
  return {std::move(relations), make_pattern_side(rule.precondition, operator_count),
          make_pattern_side({&rule.consequence, 1}, operator_count)};
}

std::string from_pattern_format(const PatternFormat& format) {
  const std::vector<std::string> precondition = format_predicates(format.p);
  const std::vector<std::string> consequence = format_predicates(format.q);
  if (consequence.size() != 1) reject_pattern("Q must hold exactly one predicate.");
  return join_parts(format.relations, ", ") + ": " +
         (precondition.empty() ? "true" : join_parts(precondition, " AND ")) + " -> " +
         consequence[0];
}

}  // namespace ree
