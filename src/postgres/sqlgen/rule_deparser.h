// Produces the SQL fragments of a rule for CountQueryBuilder: its tables, predicates and tableau.
//
// The SQL is deparsed from the checked tree, never copied from rule text. Variables are t0, t1, ...
// and the tableau is p. Expressions are lowered (expressions/lowering.h): each derived column is a
// further column of its table's FROM item.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/scan/read_plan.h"
#include "postgres/sqlgen/portable_sql.h"
#include "postgres/sqlgen/sql_select.h"

namespace ree::pg {

class RuleDeparser {
 public:
  // Throws as plan_saved_rule does. Reads no rows.
  explicit RuleDeparser(StoredRule stored);

  // Whether read_from_groups leaves the result unchanged.
  [[nodiscard]] bool can_read_groups() const;
  // Reads the subject table from the WITH step `step`, which has each combination of values once,
  // and its number of rows in the column `weight`.
  void read_from_groups(std::string step, std::string weight);
  // Treats the rows that pass all of `conditions` as exempt too.
  void exclude_rows(std::vector<Expression> conditions) { excluded_ = std::move(conditions); }
  // Makes format_table provide every readable column, not only those of the rule.
  void expose_all_columns() { exposes_all_columns_ = true; }
  // Makes format_table name each table by `formatter`, and not by its qualified name.
  using TableFormatter = std::function<std::string(const TableInfo&)>;
  void set_table_formatter(TableFormatter formatter) { table_formatter_ = std::move(formatter); }

  // The saved time zone if the rule's queries depend on the TimeZone setting, or else nullopt.
  [[nodiscard]] std::optional<std::string> get_required_time_zone() const;
  // Runs `body` with the settings that the rule's expressions are evaluated under.
  void with_rule_settings(const std::function<void()>& body) const;

  [[nodiscard]] const StoredRule& get_stored_rule() const { return stored_; }
  // These two have wildcards only if the tableau has several patterns.
  [[nodiscard]] const RuleTree& get_source_rule() const { return stored_.rule; }
  [[nodiscard]] const RuleTree& get_lowered_rule() const { return lowered_; }
  // The lowered rule with a number for each column, constant and model, for classifying it. Returns
  // nullopt if a predicate could not be lowered.
  [[nodiscard]] std::optional<Rule> make_skeleton() const;

  [[nodiscard]] RuleScope get_scope() const { return {plan_, tables_, stored_.rule.source_text}; }
  [[nodiscard]] Var get_subject_variable() const { return subject_; }
  [[nodiscard]] const ReadPlan::Entry& get_subject_entry() const {
    return plan_.entries()[tables_[subject_]];
  }
  [[nodiscard]] TableId get_table_id(Var var) const { return tables_[var]; }
  [[nodiscard]] const TableInfo& get_table_info(Var var) const { return plan_.info(tables_[var]); }
  // Converts a column number of the skeleton.
  [[nodiscard]] std::string get_column_name(Term term) const;
  [[nodiscard]] OperandType get_type(const ast::Column& column) const;
  // The columns of `var` such that rows which are equal in all of them have the same results.
  [[nodiscard]] std::set<std::string> get_grouping_columns(Var var) const;
  // Returns `name`, with underscores appended until it differs from the columns of the rule.
  [[nodiscard]] std::string make_unique_name(std::string name) const;
  // The same for all the columns of its tables.
  [[nodiscard]] std::string make_new_column_name(std::string name) const;

  [[nodiscard]] static std::string format_column(const ast::Column& column);
  // The columns of its table that format_table provides.
  [[nodiscard]] SqlList format_exposed_columns(Var var) const;
  // FROM items. With `is_numbered`, the tableau has the column p.number, from 0.
  [[nodiscard]] std::string format_table(Var var) const;
  [[nodiscard]] std::string format_tableau(bool is_numbered = false) const;
  // The number of table rows that one row of format_table stands for, and the sum over a group.
  [[nodiscard]] std::string format_weight(Var var) const;
  [[nodiscard]] std::string format_count(Var var) const;

  // `predicate` may be from the source rule or the lowered one.
  [[nodiscard]] Expression make_portable(const Expression& predicate) const;
  [[nodiscard]] std::string format_predicate(const Expression& predicate) const;
  // Predicate `index` of the lowered precondition, guarded by earlier ones if it can raise an
  // error.
  [[nodiscard]] std::string format_condition(std::size_t index) const;
  // `other` is SQL of the column's type. In format_null_safe_equality, NULL equals NULL.
  [[nodiscard]] std::string format_equality(const ast::Column& column,
                                            const std::string& other) const;
  [[nodiscard]] static std::string format_null_safe_equality(const ast::Column& column,
                                                             const std::string& other);
  // The conjunction of `conditions`, each moved to `var`.
  [[nodiscard]] std::string format_conjunction(const std::vector<Expression>& conditions,
                                               Var var) const;
  // True for the rows of the subject table that are not exempt. Absent if none can be.
  [[nodiscard]] std::optional<Expression> make_exemption_filter() const;
  [[nodiscard]] SqlList format_exemption_filter() const;

 private:
  struct DerivedSqlColumn {
    TableId table;
    std::string name;
    Expression definition;
    ValueType type;
    // It is evaluated on the rows that pass any one of these conjunctions.
    std::vector<std::vector<Expression>> guards;
  };

  void lower_rule();
  [[nodiscard]] bool can_lower_consequence() const;
  Expression lower_at(const Expression& predicate, std::size_t index, bool tries_lowering);
  Expression add_derived_column(const Expression& expression, std::size_t guard_count);
  [[nodiscard]] Expression make_conjunction(const std::vector<Expression>& conditions,
                                            Var var) const;
  [[nodiscard]] Expression make_guard(const std::vector<Expression>& conditions) const;
  [[nodiscard]] std::string format_derived_column(const DerivedSqlColumn& column, Var var) const;
  [[nodiscard]] Expression make_portable_operand(const Expression& predicate) const;

  StoredRule stored_;
  RuleTree lowered_;
  ReadPlan plan_;
  std::vector<TableId> tables_;
  Var subject_;
  std::vector<DerivedSqlColumn> derived_columns_;
  // Derived columns that tell equal values with different images apart, such as 1.0 and 1.00.
  std::map<Var, std::set<std::string>> image_columns_;
  std::string groups_step_;
  std::string weight_column_;
  std::vector<Expression> excluded_;
  bool exposes_all_columns_ = false;
  TableFormatter table_formatter_ = &TableInfo::qualified_name;
};

// False only if evaluating `expression` cannot raise an error, whatever its inputs are.
bool can_raise_error(const Expression& expression);

}  // namespace ree::pg
