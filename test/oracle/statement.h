// The oracle's rule representation, on raw cells and independent of the engine's logic.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ree/rule/rule.h"
#include "ree/storage/database.h"
#include "support/raw_table.h"

namespace ree::oracle {

using test::Cell;
using test::RawTables;
using Form = Predicate::Form;

// A column of a variable.
struct ColumnTerm {
  std::size_t var = 0;
  std::size_t column = 0;

  friend auto operator<=>(const ColumnTerm&, const ColumnTerm&) = default;
};

struct Atom {
  Form form = Form::kTerms;
  Op op = Op::kEq;
  ColumnTerm left;
  ColumnTerm right;  // equal to `left` in a constant or a NULL test
  Cell constant;
  std::size_t model = 0;

  friend bool operator==(const Atom&, const Atom&) = default;
};

Atom make_comparison(ColumnTerm left, Op op, ColumnTerm right);
Atom make_comparison(ColumnTerm left, Op op, const Cell& constant);
Atom make_null_test(ColumnTerm left, Op op);

// A rule with its constants written out.
struct Statement {
  std::vector<std::size_t> tables;  // of t0, t1, ...
  std::vector<Atom> precondition;
  Atom consequence;
};

// One statement for each pattern of the rule, or a single one if it has no tableau.
std::vector<Statement> convert_to_statements(const Database& db, const Rule& rule);

// The atom with variable v renamed to names[v], and its operands in a fixed order.
Atom rename_variables(Atom atom, const std::vector<std::size_t>& names);

// A readable text that is the same for statements which differ only in the names of variables, the
// order of atoms and operands, the chaining of equalities, or a variable that nothing mentions.
std::string get_normal_form(const RawTables& tables, Statement statement);

}  // namespace ree::oracle
