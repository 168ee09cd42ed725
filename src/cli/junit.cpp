#include "junit.h"

#include <format>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "text.h"

namespace ree::cli {
namespace {

// pugixml escapes markup, but XML 1.0 cannot represent control characters at all.
void set_attribute(pugi::xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name).set_value(escape_control_characters(value).c_str());
}

pugi::xml_node append_test_case(pugi::xml_node suite, const std::string& name) {
  pugi::xml_node test_case = suite.append_child("testcase");
  test_case.append_attribute("classname").set_value(suite.attribute("name").value());
  set_attribute(test_case, "name", name);
  return test_case;
}

void append_outcome(pugi::xml_node test_case, const char* element, const std::string& type,
                    const std::string& message, const std::string& text) {
  const pugi::xml_node outcome = test_case.append_child(element);
  set_attribute(outcome, "type", type);
  set_attribute(outcome, "message", message);
  outcome.text().set(escape_control_characters(text, "\n").c_str());
}

void append_rule(pugi::xml_node test_case, const CheckedRule& rule) {
  if (rule.status == "skipped") {
    set_attribute(test_case.append_child("skipped"), "message", rule.detail);
  } else if (rule.has_failed) {
    const bool was_evaluated = rule.status != "error" && rule.status != "missing";
    append_outcome(test_case, was_evaluated ? "failure" : "error", rule.status, rule.detail,
                   rule.detail + "\nRule " + rule.rule_id + ": " + rule.rule);
  }
}

void set_counts(pugi::xml_node node) {
  for (const auto& [attribute, path] : {std::pair{"tests", ".//testcase"},
                                        {"failures", ".//failure"},
                                        {"errors", ".//error"},
                                        {"skipped", ".//skipped"}}) {
    set_attribute(node, attribute, std::to_string(node.select_nodes(path).size()));
  }
}

}  // namespace

std::string format_junit(const std::vector<CheckedRule>& rules,
                         const std::vector<RowSet::Statement>& statements) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  set_attribute(root, "name", "ree check");
  std::map<std::string, pugi::xml_node> suites;
  const auto get_suite = [&](const std::string& ruleset) {
    pugi::xml_node& suite = suites[ruleset];
    if (!suite) {
      suite = root.append_child("testsuite");
      set_attribute(suite, "name", ruleset.empty() ? "ree" : ruleset);
    }
    return suite;
  };
  // CI systems track a test by its name, so it has the rule's id only if it would be ambiguous.
  std::multiset<std::pair<std::string, std::string>> names;
  for (const CheckedRule& rule : rules) names.emplace(rule.ruleset, rule.summary);
  for (const CheckedRule& rule : rules) {
    const bool is_ambiguous = names.count({rule.ruleset, rule.summary}) > 1;
    const std::string name = rule.summary.empty() ? "rule " + rule.rule_id
                             : is_ambiguous       ? rule.summary + " (rule " + rule.rule_id + ")"
                                                  : rule.summary;
    append_rule(append_test_case(get_suite(rule.ruleset), name), rule);
  }
  double seconds = 0;
  for (const RowSet::Statement& statement : statements) {
    seconds += statement.duration.count();
    if (statement.error.empty()) continue;
    append_outcome(append_test_case(get_suite(statement.target), "ree_check"), "error", "error",
                   statement.error.substr(0, statement.error.find('\n')), statement.error);
  }
  for (const auto& [ruleset, suite] : suites) set_counts(suite);
  set_counts(root);
  set_attribute(root, "time", std::format("{:.3f}", seconds));
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace ree::cli
