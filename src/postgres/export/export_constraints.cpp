// The export format `constraints`. A constraint rejects exactly the rows that would violate its
// rule:
//
//   a rule on one row       CHECK ... NOT VALID
//   REFERENCES              FOREIGN KEY ... NOT VALID
//   UNIQUE                  a unique index
//   two rows of one table   EXCLUDE, on the precondition and the negated consequence
//
// The last two cannot be NOT VALID, so they require a rule without violations. A rule that no
// constraint would enforce exactly is omitted, with the reason.
#include <algorithm>
#include <array>
#include <format>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/export/export_scripts.h"
#include "postgres/expressions/lowering.h"
#include "postgres/runtime/query.h"
#include "postgres/sqlgen/rule_deparser.h"
#include "postgres/types/sql_text.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <catalog/pg_class.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

using Clauses = std::vector<std::string>;

// A WITHOUT OVERLAPS key is both unique and an exclusion index, and only a PERIOD key can reference
// it.
constexpr const char* kSelectUniqueIndex = R"(
  SELECT FROM pg_index i
  WHERE indrelid = $1 AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL
    AND NOT indisexclusion AND indexprs IS NULL AND indnkeyatts = cardinality($2)
    AND $2 <@ ARRAY(SELECT attname::text FROM pg_attribute
                    WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])))";

constexpr const char* kSelectReferencingKey =
    "SELECT FROM pg_constraint JOIN pg_class i ON i.oid = conindid WHERE confrelid = $1 AND "
    "i.relname = $2";

// The server's limits on the size of an index entry are about a third of a page for a B-tree, and a
// quarter for GiST, whose inner entries hold two keys.
constexpr std::uint64_t kMaxBtreeKeyBytes = BLCKSZ / 3 - 32;
constexpr std::uint64_t kMaxGistKeyBytes = BLCKSZ / 4 - 32;

constexpr std::array<Oid, 24> kBtreeGistTypes = {
    INT2OID,   INT4OID,   INT8OID,      FLOAT4OID,      FLOAT8OID, NUMERICOID,
    TIMEOID,   TIMETZOID, TIMESTAMPOID, TIMESTAMPTZOID, DATEOID,   INTERVALOID,
    OIDOID,    MONEYOID,  BPCHAROID,    VARCHAROID,     TEXTOID,   BYTEAOID,
    VARBITOID, BITOID,    MACADDROID,   MACADDR8OID,    UUIDOID,   BOOLOID};

[[noreturn]] void omit_rule(const std::string& reason) {
  throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED, reason);
}

// A constraint names its columns without a variable.
Expression remove_variables(Expression expression) {
  for_each_subexpression(expression, [](Expression& part) {
    if (part.is<ast::Column>()) part.node = ast::Parameter{part.get<ast::Column>().sql_name};
  });
  return expression;
}

// Returns `text` as a dollar-quoted literal, with a tag that `text` does not contain.
std::string quote_with_dollars(const std::string& text) {
  std::string delimiter = "$ree$";
  while (text.contains(delimiter)) delimiter.insert(1, "_");
  return delimiter + text + delimiter;
}

class ConstraintWriter {
 public:
  ConstraintWriter(const StoredRule& stored, const CheckResult& result)
      : stored_(stored), result_(result), sql_(stored), rule_(sql_.get_source_rule()) {}

  [[nodiscard]] bool is_exclusion() const { return rule_.variables.size() == 2 && !rule_.is_key(); }

  [[nodiscard]] std::string write_statements() const {
    if (rule_.has_model()) omit_rule("a constraint cannot call a model");
    if (rule_.is_aggregate()) omit_rule("a constraint cannot have an aggregate");
    for_each_predicate(rule_, [&](const Expression& predicate) { require_immutable(predicate); });
    if (get_predicate_operator(rule_.consequence) == Op::kUnique) return write_unique_index();
    if (rule_.is_key()) return write_add_constraint(write_foreign_key());
    if (rule_.variables.size() == 1) return write_add_constraint(write_check());
    if (!is_exclusion() || sql_.get_table_info(Var(0)).oid != sql_.get_table_info(Var(1)).oid) {
      omit_rule("a constraint cannot look into another table, or at three rows");
    }
    return write_add_constraint(write_exclusion());
  }

 private:
  [[nodiscard]] ValueType get_type(const Expression& operand) const {
    return require_value_type(operand, sql_.get_scope());
  }

  void require_immutable(const Expression& expression) const {
    if (is_simple_predicate(expression)) return;
    if (expression.is<ast::Key>()) {
      for (const Expression& side : expression.operands) require_immutable(side);
    } else if (!check_expression(expression, sql_.get_scope()).is_immutable()) {
      omit_rule("a constraint cannot depend on the current time or on a setting");
    }
  }

  void require_kind(Var var, std::initializer_list<char> kinds) const {
    if (std::ranges::count(kinds, sql_.get_table_info(var).kind) > 0) return;
    omit_rule(quote_for_message(sql_.get_table_info(var).name) +
              " is not a table that can have this constraint");
  }

  // Indexes and foreign keys see the rows of one table, whereas a rule also counts those of its
  // inheritance children, and only those that row security shows.
  void require_same_rows(Var var) const {
    const TableInfo& table = sql_.get_table_info(var);
    if (has_inheritance_children(table.oid, table.kind)) {
      omit_rule("this constraint would ignore the tables that inherit from " +
                quote_for_message(table.name));
    }
    if (table.row_security) {
      omit_rule("this constraint would include the rows that row security hides in " +
                quote_for_message(table.name));
    }
  }

  // Omits the rule if the index on `terms` could not be built on the current rows.
  void require_indexable(const std::vector<Expression>& terms, std::uint64_t max_key_bytes) const {
    require_same_rows(Var(0));
    require_no_violation();
    if (terms.size() > INDEX_MAX_KEYS) {
      omit_rule(std::format("an index cannot have more than {} columns", INDEX_MAX_KEYS));
    }
    if (std::ranges::all_of(terms,
                            [&](const Expression& term) { return get_type(term).length > 0; }))
      return;
    const std::string query =
        std::format("SELECT coalesce(max(pg_column_size(ROW{})), 0)::bigint FROM {}{}",
                    format_column_list(terms), sql_.get_table_info(Var(0)).qualified_name(),
                    format_index_filter());
    std::uint64_t key_bytes = 0;
    with_new_snapshot([&] {
      for_each_row(query, [&](const QueriedRow& row) {
        key_bytes = row.count(0);
        return true;
      });
    });
    if (key_bytes > max_key_bytes) {
      omit_rule(std::format("its index allows {} bytes for a key, and a row needs {}",
                            max_key_bytes, key_bytes));
    }
  }

  void require_no_violation() const {
    if (result_.error) throw Failure(*result_.error);
    if (result_.counts.violations == 0) return;
    omit_rule("its constraint cannot be NOT VALID, and " +
              std::to_string(result_.counts.exceptions) +
              (result_.counts.exceptions == 1 ? " row breaks it" : " rows break it"));
  }

  [[nodiscard]] static std::string format_index_element(const Expression& term) {
    const std::string sql = deparse_expression(remove_variables(term));
    return term.is<ast::Column>() ? sql : "(" + sql + ")";
  }

  [[nodiscard]] static std::string format_column_list(const std::vector<Expression>& terms) {
    return "(" +
           join_strings(
               terms | std::views::transform(format_index_element) | std::ranges::to<Clauses>(),
               ", ") +
           ")";
  }

  [[nodiscard]] std::string format_predicate(Expression predicate, std::size_t pattern) const {
    if (!rule_.tableau.empty())
      predicate = substitute_wildcards(std::move(predicate), rule_.tableau[pattern]);
    return deparse_conjunct(remove_variables(sql_.make_portable(predicate)));
  }

  [[nodiscard]] std::size_t get_pattern_count() const {
    return std::max<std::size_t>(rule_.tableau.size(), 1);
  }

  // Returns the predicates of the precondition that mention only `var`.
  [[nodiscard]] Clauses format_conditions(Var var, std::size_t pattern) const {
    Clauses clauses;
    for (const Expression& predicate : rule_.precondition) {
      if (get_variables(predicate) == std::set{var})
        clauses.push_back(format_predicate(predicate, pattern));
    }
    // A condition that can raise an error must stay behind those that guard it.
    if (std::ranges::none_of(rule_.precondition, can_raise_error)) std::ranges::sort(clauses);
    return clauses;
  }

  // Returns a test that is true only where all `clauses` are, and that evaluates them in order.
  [[nodiscard]] std::string format_guard(Clauses clauses) const {
    if (std::ranges::any_of(rule_.precondition, can_raise_error)) {
      for (std::string& clause : clauses) clause = "(" + clause + ") IS TRUE";
    }
    return join_strings(clauses, " AND ");
  }

  [[nodiscard]] std::optional<std::string> format_exemption_filter() const {
    return sql_.make_exemption_filter().transform(remove_variables).transform(deparse_conjunct);
  }

  // Returns the WHERE clause of a partial index on the covered rows, or an empty string.
  [[nodiscard]] std::string format_index_filter() const {
    for (const Expression& own : rule_.precondition) {
      if (stored_.time_zone.empty() && compares_column_with<ast::Column>(own) &&
          (get_type(own.operands[0]).oid == TIMESTAMPTZOID) !=
              (get_type(own.operands[1]).oid == TIMESTAMPTZOID)) {
        omit_rule("an index cannot have a condition that depends on the time zone");
      }
    }
    Clauses cases;
    for (std::size_t pattern = 0; pattern < get_pattern_count(); ++pattern) {
      const Clauses clauses = format_conditions(Var(0), pattern);
      if (!clauses.empty()) cases.push_back(format_guard(clauses));
    }
    Clauses filter;
    if (!cases.empty()) filter.push_back("(" + join_strings(cases, "\n        OR ") + ")");
    if (const auto not_exempt = format_exemption_filter()) filter.push_back(*not_exempt);
    return filter.empty() ? "" : "\n    WHERE (" + join_strings(filter, " AND ") + ")";
  }

  [[nodiscard]] std::string write_check() const {
    const TableInfo& table = sql_.get_table_info(Var(0));
    if (table.kind == RELKIND_FOREIGN_TABLE || table.has_foreign_descendant) {
      omit_rule("PostgreSQL does not enforce a CHECK constraint on a foreign table");
    }
    require_kind(Var(0), {RELKIND_RELATION, RELKIND_PARTITIONED_TABLE});
    Clauses implications;
    for (std::size_t pattern = 0; pattern < get_pattern_count(); ++pattern) {
      const Clauses clauses = format_conditions(Var(0), pattern);
      const std::string consequence = format_predicate(rule_.consequence, pattern);
      if (clauses.empty()) {
        implications.push_back(consequence);
      } else if (can_raise_error(rule_.consequence)) {
        implications.push_back(
            std::format("CASE WHEN {} THEN {} END", format_guard(clauses), consequence));
      } else {
        implications.push_back(std::format("NOT ({}) OR {}", format_guard(clauses), consequence));
      }
    }
    std::string expression = join_strings(implications, ")\n        AND (");
    if (implications.size() > 1) expression = "(" + expression + ")";
    if (const auto not_exempt = format_exemption_filter()) {
      expression += "\n        OR NOT (" + *not_exempt + ")";
    }
    return "CHECK (" + expression + ") NOT VALID";
  }

  [[nodiscard]] std::string write_foreign_key() const {
    if (!is_simple_predicate(rule_.consequence))
      omit_rule("a foreign key cannot have an expression");
    const std::vector<Expression>& own_key = rule_.consequence.operands[0].operands;
    const std::vector<Expression>& target_key = rule_.consequence.operands[1].operands;
    const Var own_var = rule_.get_subject_variable();
    const Var target_var = target_key[0].get<ast::Column>().var;
    const TableInfo& target = sql_.get_table_info(target_var);
    require_kind(own_var, {RELKIND_RELATION});
    require_kind(target_var, {RELKIND_RELATION, RELKIND_PARTITIONED_TABLE});
    require_same_rows(own_var);
    require_same_rows(target_var);
    const char persistence =
        guarded([&] { return get_rel_persistence(sql_.get_table_info(own_var).oid); });
    const char target_persistence = guarded([&] { return get_rel_persistence(target.oid); });
    if (persistence != target_persistence && (persistence != RELPERSISTENCE_UNLOGGED ||
                                              target_persistence != RELPERSISTENCE_PERMANENT)) {
      omit_rule("a foreign key needs tables of the same persistence");
    }
    if (!rule_.precondition.empty() || !stored_.exemptions.empty()) {
      omit_rule("a foreign key can have no condition or exception");
    }
    Clauses columns;
    for (std::size_t i = 0; i < own_key.size(); ++i) {
      columns.push_back(target_key[i].get<ast::Column>().name);
      const ValueType own = get_type(own_key[i]);
      const ValueType other = get_type(target_key[i]);
      // A foreign key compares as the target's type, which matters for the padding of char(n).
      const bool is_compatible =
          own.type_class == other.type_class && own.oid != BPCHAROID && other.oid != BPCHAROID &&
          (own.type_class == TypeClass::kInteger || own.type_class == TypeClass::kText);
      if (own.oid != other.oid && !is_compatible)
        omit_rule("a foreign key needs columns of the same type");
    }
    if (run_catalog_query(kSelectUniqueIndex, {{OIDOID, ObjectIdGetDatum(target.oid)}, columns})
            .empty()) {
      omit_rule("a foreign key needs a unique constraint on " + target.name + " " +
                format_column_list(target_key));
    }
    return "FOREIGN KEY " + format_column_list(own_key) + " REFERENCES " + target.qualified_name() +
           " " + format_column_list(target_key) + " NOT VALID";
  }

  [[nodiscard]] std::string write_unique_index() const {
    require_kind(Var(0), {RELKIND_RELATION, RELKIND_MATVIEW});
    const std::vector<Expression>& key = rule_.consequence.operands[0].operands;
    require_indexable(key, kMaxBtreeKeyBytes);
    const TableInfo& table = sql_.get_table_info(Var(0));
    const std::string index = quote_qualified_name(table.schema, name_);
    const std::string filter = format_index_filter();
    std::string drop = "DROP INDEX IF EXISTS " + index + ";";
    if (filter.empty()) {
      // A foreign key may reference the index from an earlier run, which then has to stay.
      drop = std::format(
          "DO {};",
          quote_with_dollars(std::format(
              "BEGIN\n    IF NOT EXISTS (SELECT FROM pg_catalog.pg_constraint\n"
              "                   WHERE conindid = pg_catalog.to_regclass({}) AND confrelid = "
              "pg_catalog.to_regclass({}))\n"
              "    THEN {} END IF;\nEND",
              quote_sql_literal(index), quote_sql_literal(table.qualified_name()), drop)));
    } else if (!run_catalog_query(kSelectReferencingKey,
                                  {{OIDOID, ObjectIdGetDatum(table.oid)}, name_})
                    .empty()) {
      omit_rule("a foreign key references the index " + name_ +
                ", which a partial one would replace");
    }
    return std::format(
        "{}\nCREATE UNIQUE INDEX IF NOT EXISTS {} ON {} {}{};\nCOMMENT ON INDEX {} IS {};\n", drop,
        name_, table.qualified_name(),
        format_column_list(key) +
            (rule_.consequence.get<ast::Key>().are_nulls_equal ? " NULLS NOT DISTINCT" : ""),
        filter, index, quote_sql_literal(stored_.text));
  }

  void add_element(const Expression& term, bool equal, Clauses& elements,
                   std::vector<Expression>& indexed_terms) const {
    const Oid type = get_type(term).oid;
    const bool is_plain_enum = term.is<ast::Column>() &&
                               sql_.get_type(term.get<ast::Column>()).declared_type == type &&
                               guarded([&] { return type_is_enum(type); });
    if (std::ranges::count(kBtreeGistTypes, type) == 0 && !is_plain_enum) {
      omit_rule("btree_gist cannot index type " + get_type_name(type));
    }
    std::string element = format_index_element(term) + (equal ? " WITH =" : " WITH <>");
    if (std::ranges::contains(elements, element)) return;
    elements.push_back(std::move(element));
    indexed_terms.push_back(term);
  }

  [[nodiscard]] std::string write_exclusion() const {
    require_kind(Var(0), {RELKIND_RELATION});
    const auto require_symmetric = [](bool is_symmetric) {
      if (!is_symmetric)
        omit_rule("an exclusion constraint must treat both rows alike, with = and <>");
    };
    for (std::size_t pattern = 0; pattern < get_pattern_count(); ++pattern) {
      require_symmetric(format_conditions(Var(0), pattern) == format_conditions(Var(1), pattern));
    }
    Clauses elements;
    std::vector<Expression> indexed_terms;
    for_each_predicate(rule_, [&](const Expression& predicate) {
      const bool is_consequence = &predicate == &rule_.consequence;
      const bool is_on_pair = get_variables(predicate).size() == 2;
      if (!is_consequence && !is_on_pair && !contains_node<ast::Wildcard>(predicate)) return;
      const std::optional<Op> op = get_predicate_operator(predicate);
      const Expression& left = predicate.operands.front();
      const Expression& right = predicate.operands.back();
      require_symmetric((op == Op::kEq || op == Op::kNe) && is_row_expression(left));
      if (is_consequence || is_on_pair) {
        require_symmetric(is_on_pair && is_row_expression(right) &&
                          format_index_element(left) == format_index_element(right));
      } else {
        // Both rows must match the same pattern.
        require_symmetric(op == Op::kEq && right.is<ast::Wildcard>());
      }
      add_element(left, (op == Op::kEq) != is_consequence, elements, indexed_terms);
    });
    require_indexable(indexed_terms, kMaxGistKeyBytes);
    return "EXCLUDE USING gist (" + join_strings(elements, ", ") + ")" + format_index_filter();
  }

  [[nodiscard]] std::string write_add_constraint(const std::string& constraint) const {
    const std::string table = sql_.get_table_info(rule_.get_subject_variable()).qualified_name();
    return "ALTER TABLE " + table + " DROP CONSTRAINT IF EXISTS " + name_ +
           ",\n    ADD CONSTRAINT " + name_ + " " + constraint + ";\nCOMMENT ON CONSTRAINT " +
           name_ + " ON " + table + " IS " + quote_sql_literal(stored_.text) + ";\n";
  }

  const StoredRule& stored_;
  const CheckResult& result_;
  RuleDeparser sql_;
  const RuleTree& rule_;
  std::string name_ = "ree_" + stored_.meaning.substr(24);
};

}  // namespace

std::string write_constraints_script(const std::vector<StoredRule>& rules) {
  const std::vector<CheckResult> results = evaluate_saved_rules(rules);
  std::string script;
  std::size_t omitted_count = 0;
  bool needs_btree_gist = false;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const auto write_statements = [&] {
      const ConstraintWriter writer(rules[i], results[i]);
      std::string text = writer.write_statements();
      needs_btree_gist |= writer.is_exclusion();
      return text;
    };
    script += write_script_entry(rules[i], write_statements, omitted_count);
  }
  report_omitted_rules(NOTICE, omitted_count, rules.size());
  return (needs_btree_gist ? "CREATE EXTENSION IF NOT EXISTS btree_gist;\n" : "") + script;
}

}  // namespace ree::pg
