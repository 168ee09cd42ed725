#include "oracle/statement.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "support/memory_database.h"

namespace ree::oracle {
namespace {

Atom convert_to_atom(const Database& db, const Rule& rule, const Predicate& predicate,
                     const Pattern& pattern) {
  Atom atom = make_comparison({predicate.left.var, predicate.left.column}, predicate.op,
                              ColumnTerm{predicate.right.var, predicate.right.column});
  atom.form = predicate.form;
  atom.model = predicate.matcher;
  if (predicate.form == Form::kModel) {
    const Matcher& matcher = db.matchers[predicate.matcher];
    atom.left.column = matcher.left_columns[0].column;
    atom.right.column =
        (matcher.right_columns.empty() ? matcher.left_columns : matcher.right_columns)[0].column;
  }
  if (atom.form == Form::kConstant) {
    const Value value = predicate.is_wildcard() ? pattern.at(predicate.slot) : predicate.constant;
    atom.constant = test::get_cell(db, rule.column(predicate.left), value);
  }
  return atom;
}

// `t0.a IS NOT NULL -> t0.a <= t0.b` is how a rule with no precondition is written.
bool has_placeholder_precondition(const Statement& statement) {
  const Atom& consequence = statement.consequence;
  if (statement.tables.size() != 1 || consequence.form != Form::kTerms) return false;
  return statement.precondition == std::vector{make_null_test(consequence.left, Op::kIsNotNull)} ||
         statement.precondition == std::vector{make_null_test(consequence.right, Op::kIsNotNull)};
}

// Replaces the equalities by those of their transitive closure.
void close_equalities(std::vector<Atom>& atoms) {
  std::map<ColumnTerm, std::set<ColumnTerm>> equal;
  std::erase_if(atoms, [&](const Atom& atom) {
    if (atom.form != Form::kTerms || atom.op != Op::kEq) return false;
    std::set<ColumnTerm> merged{atom.left, atom.right};
    merged.merge(equal[atom.left]);
    merged.merge(equal[atom.right]);
    for (const ColumnTerm term : merged) equal[term] = merged;
    return true;
  });
  for (const auto& [term, others] : equal) {
    for (const ColumnTerm other : others) {
      if (term < other) atoms.push_back(make_comparison(term, Op::kEq, other));
    }
  }
}

// Writes the statement with variable order[i] called ti.
std::string format_statement(const RawTables& tables, const Statement& statement,
                             const std::vector<std::size_t>& order) {
  std::vector<std::size_t> names(statement.tables.size());
  std::string text;
  for (std::size_t name = 0; name < order.size(); ++name) {
    names[order[name]] = name;
    text += tables[statement.tables[order[name]]].name + " ";
  }
  const auto format_term = [&](ColumnTerm term) {
    return "t" + std::to_string(term.var) + "." +
           tables[statement.tables[order[term.var]]].columns[term.column];
  };
  const auto format_atom = [&](const Atom& original) {
    static constexpr std::array kOps{"=", "<>", "<", "<=", ">", ">=", " null", " not null", "~"};
    const Atom atom = rename_variables(original, names);
    const std::string start = format_term(atom.left) + kOps.at(static_cast<std::size_t>(atom.op));
    if (atom.form == Form::kConstant) return start + test::literal(atom.constant);
    if (atom.form == Form::kModel) {
      return start + std::to_string(atom.model) + "~" + format_term(atom.right);
    }
    return atom.form == Form::kTerms ? start + format_term(atom.right) : start;
  };
  std::set<std::string> atoms;
  for (const Atom& atom : statement.precondition) atoms.insert(format_atom(atom));
  for (const std::string& atom : atoms) text += "[" + atom + "] ";
  return text + "-> " + format_atom(statement.consequence);
}

}  // namespace

Atom make_comparison(ColumnTerm left, Op op, ColumnTerm right) {
  return {Form::kTerms, op, left, right, {}, 0};
}

Atom make_comparison(ColumnTerm left, Op op, const Cell& constant) {
  return {Form::kConstant, op, left, left, constant, 0};
}

Atom make_null_test(ColumnTerm left, Op op) { return {Form::kNullTest, op, left, left, {}, 0}; }

std::vector<Statement> convert_to_statements(const Database& db, const Rule& rule) {
  std::vector<Statement> statements;
  for (const Pattern& pattern : rule.tableau.empty() ? std::vector<Pattern>(1) : rule.tableau) {
    Statement& statement = statements.emplace_back();
    statement.tables.assign(rule.variables.begin(), rule.variables.end());
    for (const Predicate& predicate : rule.precondition) {
      statement.precondition.push_back(convert_to_atom(db, rule, predicate, pattern));
    }
    statement.consequence = convert_to_atom(db, rule, rule.consequence, pattern);
  }
  return statements;
}

Atom rename_variables(Atom atom, const std::vector<std::size_t>& names) {
  atom.left.var = names[atom.left.var];
  atom.right.var = names[atom.right.var];
  if (atom.form != Form::kTerms) return atom;
  if (atom.op == Op::kGt) return make_comparison(atom.right, Op::kLt, atom.left);
  if (atom.op == Op::kGe) return make_comparison(atom.right, Op::kLe, atom.left);
  if ((atom.op == Op::kEq || atom.op == Op::kNe) && atom.right < atom.left) {
    std::swap(atom.left, atom.right);
  }
  return atom;
}

std::string get_normal_form(const RawTables& tables, Statement statement) {
  if (has_placeholder_precondition(statement)) statement.precondition.clear();
  close_equalities(statement.precondition);

  std::set<std::size_t> mentioned{statement.consequence.left.var, statement.consequence.right.var};
  for (const Atom& atom : statement.precondition) mentioned.insert({atom.left.var, atom.right.var});

  // Of the renamings that list the tables in rising order, take the least text.
  std::vector<std::size_t> order(mentioned.begin(), mentioned.end());
  std::set<std::string> texts;
  do {
    if (std::ranges::is_sorted(order, {}, [&](std::size_t var) { return statement.tables[var]; })) {
      texts.insert(format_statement(tables, statement, order));
    }
  } while (std::next_permutation(order.begin(), order.end()));
  return *texts.begin();
}

}  // namespace ree::oracle
