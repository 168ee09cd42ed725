// Builds the WITH steps of a query that counts a rule.
//
// Most queries have a step `verdicts`. It has, for rows of the subject variable, their values in
// get_cell_columns(), the number of such rows, and the supporting and violating bindings of each.
// Rows with the same values in the rule's columns are one cell, so no step lists pairs of rows.
//
//   one variable in the consequence   a scan; the other variables become an EXISTS
//   UNIQUE, REFERENCES                GROUP BY, and a left join
//   an aggregate                      a grouped relation, and a left join
//   an expression through lookups     a join by primary keys
//   a dependency                      GROUP BY twice, which gives the totals without verdicts
//   a monotone rule                   windows over the rows, which count inversions
//   comparisons of the same columns,  windows over the cells, with inclusion-exclusion for <>
//   at most one of them an order
//   anything else                     a join of cells
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "postgres/sqlgen/rule_deparser.h"
#include "postgres/sqlgen/sql_select.h"
#include "ree/evaluation/dependency.h"

namespace ree::pg {

class CountQueryBuilder {
 public:
  explicit CountQueryBuilder(const RuleDeparser& deparser);

  void add_step(const std::string& name, const std::string& query, bool is_materialized = false);
  void add_step(const std::string& name, const Select& query);
  [[nodiscard]] std::string finish(const Select& last) const;

  void add_verdicts();
  // Adds the verdicts, and returns the FROM and WHERE clauses that join each row of the subject
  // variable to its own verdict `v`, for the verdicts that pass `filter`. The columns of `v` are
  // supporting, violating and `extra_columns`.
  Select join_rows_to_verdicts(const std::string& filter, const SqlList& extra_columns = {});
  // The columns of `verdicts` after those of get_cell_columns().
  [[nodiscard]] const std::string& get_weight_column() const { return weight_; }
  [[nodiscard]] const std::string& get_supporting_column() const { return supporting_; }
  [[nodiscard]] const std::string& get_violating_column() const { return violating_; }

  [[nodiscard]] bool is_monotone() const { return monotone_.has_value(); }
  // After add_verdicts() for a monotone rule: adds the step `removals`, whose one row has the
  // column `exceptions`. Its time grows with the product of the rows and the exceptions at worst.
  void add_monotone_removals();
  // Adds the verdicts of a monotone rule, and returns the FROM and WHERE clauses for a superset of
  // the rows on either side of a violation. The subject variable has `columns`, and `v` has the
  // columns violating, position and rank. The columns `key` order duplicate rows.
  Select select_inverted_rows(const std::set<std::string>& columns,
                              const std::vector<std::string>& key);

  // Whether the rule is a dependency, provided that the key of its lookup is unique.
  [[nodiscard]] bool has_dependency_form() const { return dependency_.has_value(); }
  // A query for the duplicates of that key. Absent without a lookup, or if a primary key rules them
  // out.
  [[nodiscard]] std::optional<std::string> make_duplicate_key_query() const;
  // The columns that the rows of a group agree on, and then the column of the consequence.
  [[nodiscard]] std::vector<ast::Column> get_dependency_columns() const;
  // The rows that are in a group, with those columns.
  [[nodiscard]] Select make_dependency_rows() const;
  // Adds the step `value_counts`, with those columns as k1, k2, ... and the row count `n`. Returns
  // the names of all but the last. With `by_pattern`, k1 is the number of the pattern.
  SqlList add_value_counts(bool by_pattern = false);

  // The conditions with a wildcard on the subject variable and on `lookup`.
  [[nodiscard]] SqlList format_pattern_conditions(std::optional<Var> lookup = {}) const;
  // The columns that the rule uses on `var`.
  [[nodiscard]] SqlList format_own_columns(Var var) const;

 private:
  // How the two rows of a pair are compared, as columns of the subject variable and its lookup.
  struct PairComparison {
    std::vector<ast::Column> equal;
    std::vector<ast::Column> unequal;
    std::optional<ast::Column> ordered;  // the other row comes no later in this order
    bool is_descending = false;
    SqlList where;  // drops the rows that can be in no pair

    // Adds `column op (the other row's value)`.
    void add(const ast::Column& column, Op op);
  };

  [[nodiscard]] std::set<std::string> get_cell_columns() const;
  [[nodiscard]] SqlList format_cell_columns() const;
  [[nodiscard]] SqlList format_tableau_filter(std::optional<Var> lookup) const;
  [[nodiscard]] SqlList format_not_null(const std::vector<ast::Column>& columns) const;
  [[nodiscard]] SqlList format_conditions(
      const std::function<bool(const Expression&)>& filter) const;
  // The conditions without a wildcard that use no variable but `var` and `other`.
  [[nodiscard]] SqlList format_conditions_on(Var var, std::optional<Var> other = {}) const;
  [[nodiscard]] SqlList format_existential_tables(bool is_distinct) const;
  [[nodiscard]] Select make_cells(Var var, const SqlList& columns, const SqlList& where) const;
  void add_numbered_cells(const std::string& name, Var var, const SqlList& columns,
                          const SqlList& where);
  [[nodiscard]] SqlList make_verdict(const std::string& weight, const std::string& supporting,
                                     const std::string& violating) const;
  void add_boolean_verdicts(const std::string& weight, const std::string& result, Select source);
  [[nodiscard]] bool can_use_windows() const;
  [[nodiscard]] PairComparison get_pair_comparison(std::optional<Var> lookup) const;
  [[nodiscard]] std::string format_partner_count(const PairComparison& comparison,
                                                 const std::string& factor) const;
  [[nodiscard]] bool is_joined_by_equalities() const;
  [[nodiscard]] bool has_only_key_lookups() const;
  Select select_row_results(const std::string& filter, const SqlList& extra_columns);
  void add_key_verdicts();
  void add_lookup_verdicts();
  void add_row_verdicts();
  void add_aggregate_verdicts();
  void add_monotone_verdicts(const std::set<std::string>& extra_columns,
                             const std::vector<std::string>& key);
  void add_window_verdicts();
  void add_join_verdicts();

  const RuleDeparser& deparser_;
  const RuleTree& rule_;
  std::optional<Rule> skeleton_;
  Var subject_;
  std::vector<Var> bound_variables_;  // those of the consequence, the subject first
  std::optional<SymmetricPrecondition> dependency_;
  std::optional<MonotoneForm> monotone_;
  std::string weight_ = deparser_.make_unique_name("weight");
  std::string supporting_ = deparser_.make_unique_name("supporting");
  std::string violating_ = deparser_.make_unique_name("violating");
  std::string cell_id_ = deparser_.make_unique_name("cell");
  SqlList steps_;
  // Set by add_verdicts if it evaluates the consequence once for each row of the subject: the query
  // whose one column is that result, and the number of steps that it depends on.
  std::optional<std::pair<Select, std::size_t>> row_results_;
};

}  // namespace ree::pg
