#include "postgres/export/dbt_project.h"

#include <algorithm>
#include <format>
#include <set>
#include <sstream>

#include "postgres/checks/check_status.h"
#include "postgres/export/dbt_text.h"
#include "postgres/export/export_scripts.h"
#include "postgres/export/rule_description.h"
#include "postgres/runtime/arguments.h"
#include "postgres/sqlgen/rule_sql.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <access/transam.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

// In standard deviations. An ordinary load then exceeds the limit of an approximate rule about as
// rarely as it fails that rule in ree_check, among a hundred others.
constexpr double kDbtLimitZScore = 4;

// Encloses a Jinja expression in generated SQL until that is escaped. No text value contains it.
constexpr char kTemplateMark = '\0';

struct GenericTest {
  std::string column;
  std::string type;
  std::vector<std::string> arguments{};  // lines of YAML
};

// The generic tests use whichever operators the session finds, in its time zone.
bool has_standard_equality(const OperandType& operand) {
  const Oid type = operand.type.oid;
  return type < FirstNormalObjectId ||
         (operand.declared_type == type && guarded([&] { return type_is_enum(type); }));
}

bool is_plain_column_name(const std::string& name) {
  return is_plain_dbt_text(name) && !name.contains('"');
}

// The arguments of accepted_values for a consequence `column = constant` or `column IN (...)`.
std::optional<std::vector<std::string>> format_accepted_values(const Expression& consequence,
                                                               const OperandType& type) {
  const auto* list = consequence.get_if<ast::In>();
  if (list != nullptr ? list->is_negated : get_predicate_operator(consequence) != Op::kEq)
    return std::nullopt;
  if (type.type.oid == TIMESTAMPTZOID) return std::nullopt;
  std::vector<std::string> values;
  std::size_t string_count = 0;
  for (const Expression& operand : std::span(consequence.operands).subspan(1)) {
    const auto* constant = operand.get_if<ast::Constant>();
    if (constant == nullptr || constant->sql == "NULL" || !is_plain_dbt_text(constant->sql))
      return std::nullopt;
    // dbt adds the quotes, but does not double those inside.
    const bool is_string = constant->sql == format_string_literal(constant->text);
    if (!is_string && constant->sql != constant->text) return std::nullopt;
    string_count += is_string ? 1 : 0;
    values.push_back(quote_yaml_string(is_string ? constant->sql.substr(1, constant->sql.size() - 2)
                                                 : constant->sql));
  }
  if (string_count != 0 && string_count != values.size()) return std::nullopt;
  std::vector<std::string> arguments = {"values: [" + join_strings(values, ", ") + "]"};
  if (string_count == 0) arguments.emplace_back("quote: false");
  return arguments;
}

// Returns the SQL for the most offending rows that pass, over the columns of build_totals_sql, or
// nullopt if any offending row fails.
std::optional<std::string> format_row_limit(const StoredRule& rule, const CheckResult& current,
                                            const CheckHistory& history) {
  const std::uint64_t known_rows = current.counts.exceptions;
  if (rule.tolerance > 0) {
    return std::format("{} + {}{}", known_rows, rule.tolerance,
                       rule.tolerance < 1 ? " * covered_rows" : "");
  }
  if (known_rows == 0) return std::nullopt;
  if (history.has_tolerance) return std::to_string(known_rows);
  // The square root of a count has a variance of about 1/4, times its overdispersion.
  const monitoring::ViolationModel model =
      history.model.value_or(estimate_violation_model(current.get_violation_count()));
  return std::format("{0} + floor(power(sqrt({2:.3g} * {1}) + {4} * sqrt(1 + {3:.3g} * {1}), 2))",
                     known_rows,
                     std::format("greatest(covered_rows - {}, 0)", current.nonexempt_covered_rows),
                     model.rate, model.dispersion, kDbtLimitZScore / 2);
}

class DbtProjectWriter {
 public:
  explicit DbtProjectWriter(const std::vector<std::string>& models) : models_(models) {}

  void add_rule(const StoredRule& rule, const CheckResult& current, const CheckHistory& history) {
    const std::size_t previous_omitted_count = omitted_count_;
    std::string name;
    bool is_singular = false;
    const auto write_test = [&]() -> std::string {
      if (current.error) throw Failure(*current.error);
      RuleDeparser deparser(rule);
      const std::optional<std::string> limit = format_row_limit(rule, current, history);
      const std::optional<GenericTest> test = limit ? std::nullopt : make_generic_test(deparser);
      name = choose_test_name(deparser);
      is_singular = !test;
      if (!test) return build_test_query(deparser, limit);
      add_table(deparser.get_subject_entry().info).tests[test->column].emplace(name, *test);
      return "";
    };
    const std::string script = write_script_entry(rule, write_test, omitted_count_);
    if (omitted_count_ > previous_omitted_count) {
      // Each line is an SQL comment. Quoting escapes the characters that YAML forbids.
      std::istringstream lines(script);
      for (std::string line; std::getline(lines, line);)
        omitted_comments_ += line.empty() ? "\n#" : "\n# " + quote_yaml_string(line.substr(3));
    } else if (is_singular) {
      files_["tests/ree/" + name + ".sql"] = "{{ config(tags=['ree']) }}" + make_template(script);
    }
  }

  std::map<std::string, std::string> finish(std::size_t rule_count) {
    for (const std::string& model : models_) {
      if (!used_models_.contains(model))
        reject_argument("models", quote_for_message(model),
                        "Give tables that the rules use, or their schemas, without quotes.");
    }
    report_omitted_rules(WARNING, omitted_count_, rule_count);
    std::string sources;
    std::string models;
    const std::string* schema = nullptr;
    for (const auto& [key, table] : tables_) {
      if (table.is_model) {
        if (!table.tests.empty())
          models += "  - name: " + quote_yaml_string(key.second) + "\n" + format_columns(table, 4);
        continue;
      }
      if (schema == nullptr || *schema != key.first) {
        schema = &key.first;
        sources += std::format(
            "  - name: ree_{}\n    schema: {}\n    quoting: {{schema: true, identifier: true}}\n"
            "    tables:\n",
            make_dbt_name(*schema), format_identifier(*schema));
      }
      const std::string name = make_dbt_name(key.second);
      sources += "      - name: " + quote_yaml_string(name) + "\n";
      if (name != key.second)
        sources += "        identifier: " + format_identifier(key.second) + "\n";
      sources += format_columns(table, 8);
    }
    files_["models/ree/schema.yml"] =
        "# Written by ree_export_dbt. The other rules are in tests/ree." + omitted_comments_ +
        "\nversion: 2\n" + (sources.empty() ? "" : "\nsources:\n" + sources) +
        (models.empty() ? "" : "\nmodels:\n" + models);
    return std::move(files_);
  }

 private:
  struct DbtTable {
    bool is_model = false;
    std::string reference;                                            // a call of ref or source
    std::map<std::string, std::map<std::string, GenericTest>> tests;  // by column and by name
  };

  static std::string make_dbt_name(const std::string& name) {
    const std::string slug = make_slug(name);
    return slug == name ? name : make_hashed_name(slug, name);
  }

  static std::string format_identifier(const std::string& name) {
    return quote_yaml_string(escape_jinja(name));
  }

  static std::string make_template(const std::string& sql) {
    std::string text;
    bool is_expression = false;
    for (std::size_t start = 0; start < sql.size(); is_expression = !is_expression) {
      const std::size_t end = std::min(sql.find(kTemplateMark, start), sql.size());
      const std::string part = sql.substr(start, end - start);
      text += is_expression ? "{{ " + part + " }}" : escape_jinja(part);
      start = end + 1;
    }
    return text;
  }

  static std::string format_columns(const DbtTable& table, std::size_t indent) {
    std::string text;
    const auto add_line = [&](const std::string& line) { text.append(indent, ' ') += line + "\n"; };
    if (!table.tests.empty()) add_line("columns:");
    for (const auto& [column, tests] : table.tests) {
      add_line("  - name: " + quote_yaml_string(column));
      if (quote_sql_identifier(column) != column) add_line("    quote: true");
      add_line("    data_tests:");
      for (const auto& [name, test] : tests) {
        add_line("      - " + test.type + ":");
        add_line("          name: " + name);
        if (!test.arguments.empty()) add_line("          arguments:");
        for (const std::string& argument : test.arguments) add_line("            " + argument);
        add_line("          config: {tags: [ree]}");
      }
    }
    return text;
  }

  DbtTable& add_table(const TableInfo& info) {
    DbtTable& table = tables_[{info.schema, info.name}];
    for (const std::string& name : {info.schema, info.name, info.schema + "." + info.name}) {
      if (!std::ranges::contains(models_, name)) continue;
      table.is_model = true;
      used_models_.insert(name);
    }
    if (!table.is_model) {
      table.reference = std::format("source('ree_{}', '{}')", make_dbt_name(info.schema),
                                    make_dbt_name(info.name));
      return table;
    }
    const Oid other = model_tables_.try_emplace(info.name, info.oid).first->second;
    if (other != info.oid || !is_plain_column_name(info.name) || info.name.contains('\'')) {
      throw Failure(ERRCODE_INVALID_NAME,
                    "table " + info.sql_name + " has no name that identifies a dbt model");
    }
    table.reference = "ref('" + info.name + "')";
    return table;
  }

  // It depends on no id and on no other rule, unless two sets have the same rule.
  std::string choose_test_name(const RuleDeparser& deparser) {
    const StoredRule& rule = deparser.get_stored_rule();
    const std::string summary = summarize_saved_rule(rule);
    const std::string slug =
        make_slug("ree " + deparser.get_subject_entry().info.name + " " + summary);
    std::string identity = summary;
    for (const RuleVariable& variable : rule.rule.variables)
      identity += " " + quote_qualified_name(variable.schema, variable.table);
    while (!test_names_.insert(make_hashed_name(slug, identity)).second) identity += "+";
    return make_hashed_name(slug, identity);
  }

  std::optional<GenericTest> make_relationships_test(const RuleDeparser& deparser,
                                                     const ast::Column& column) {
    const Expression& target = deparser.get_source_rule().consequence.operands[1].operands.at(0);
    const auto* key = target.get_if<ast::Column>();
    if (key == nullptr || !is_plain_column_name(key->name)) return std::nullopt;
    const ValueType left = deparser.get_type(column).type;
    const ValueType right = deparser.get_type(*key).type;
    const auto is_varying_text = [](Oid type) { return type == TEXTOID || type == VARCHAROID; };
    const bool is_comparable =
        left.oid == right.oid || (is_varying_text(left.oid) && is_varying_text(right.oid)) ||
        (left.type_class == TypeClass::kInteger && right.type_class == TypeClass::kInteger);
    if (!is_comparable || left.collation != right.collation ||
        !has_standard_equality(deparser.get_type(*key))) {
      return std::nullopt;
    }
    return GenericTest{
        column.name,
        "relationships",
        {"to: " + quote_yaml_string(add_table(deparser.get_table_info(key->var)).reference),
         "field: " + quote_yaml_string(quote_sql_identifier(key->name))}};
  }

  // Returns nullopt unless a generic test fails on exactly the rows that break the rule.
  std::optional<GenericTest> make_generic_test(const RuleDeparser& deparser) {
    const RuleTree& rule = deparser.get_source_rule();
    const Expression& consequence = rule.consequence;
    const std::optional<Op> op = get_predicate_operator(consequence);
    if (!deparser.get_stored_rule().exemptions.empty() || !rule.tableau.empty() ||
        consequence.operands.empty() || rule.variables.size() != (op == Op::kReferences ? 2 : 1)) {
      return std::nullopt;
    }
    const Expression* operand = consequence.operands.data();
    if (rule.is_key() && operand->operands.size() == 1) operand = operand->operands.data();
    const auto* column = operand->get_if<ast::Column>();
    if (column == nullptr || !is_plain_column_name(column->name) ||
        !deparser.get_scope().has_equality(*column)) {
      return std::nullopt;
    }
    const OperandType type = deparser.get_type(*column);
    // All the tests but not_null skip NULL, so such a precondition changes nothing.
    for (const Expression& condition : rule.precondition) {
      if (op == Op::kIsNotNull || get_predicate_operator(condition) != Op::kIsNotNull ||
          deparse_expression(condition.operands[0]) != deparse_expression(*operand)) {
        return std::nullopt;
      }
    }
    // IS NULL tests the fields of a composite value.
    if (op == Op::kIsNotNull && !guarded([&] { return type_is_rowtype(type.type.oid); }))
      return GenericTest{column->name, "not_null"};
    if (!has_standard_equality(type)) return std::nullopt;
    if (rule.is_key()) {
      if (consequence.get<ast::Key>().are_nulls_equal) return std::nullopt;
      if (op == Op::kReferences) return make_relationships_test(deparser, *column);
      return GenericTest{column->name, "unique"};
    }
    const auto arguments = format_accepted_values(consequence, type);
    if (!arguments) return std::nullopt;
    return GenericTest{column->name, "accepted_values", *arguments};
  }

  std::string build_test_query(RuleDeparser& deparser, const std::optional<std::string>& limit) {
    deparser.set_table_formatter([this](const TableInfo& table) {
      return kTemplateMark + add_table(table).reference + kTemplateMark;
    });
    if (!limit) return build_violations_sql(deparser) + "\n";
    return std::format(
        "SELECT * FROM (\nSELECT exceptions, covered_rows,\n       {} AS max_exceptions\n"
        "FROM (\n{}\n) AS counts\n) AS limited_counts\nWHERE exceptions > max_exceptions\n",
        *limit, build_totals_sql(deparser));
  }

  const std::vector<std::string>& models_;
  std::set<std::string> used_models_;
  std::map<std::string, Oid> model_tables_;                         // by name
  std::map<std::pair<std::string, std::string>, DbtTable> tables_;  // by schema and name
  std::set<std::string> test_names_;
  std::map<std::string, std::string> files_;
  std::size_t omitted_count_ = 0;
  std::string omitted_comments_;
};

}  // namespace

std::map<std::string, std::string> write_dbt_project(std::vector<StoredRule> rules,
                                                     const std::vector<std::string>& models) {
  // Where names collide, the order decides, so it must not depend on ids or scores.
  std::ranges::stable_sort(rules, {}, &StoredRule::meaning);
  const std::vector<CheckResult> results = evaluate_saved_rules(rules);
  const std::map<std::int64_t, CheckHistory> histories = load_check_histories(rules);
  DbtProjectWriter writer(models);
  for (std::size_t i = 0; i < rules.size(); ++i)
    writer.add_rule(rules[i], results[i], histories.at(rules[i].id));
  return writer.finish(rules.size());
}

}  // namespace ree::pg
