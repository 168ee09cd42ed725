#include "oracle/tally.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <map>

namespace ree::oracle {
namespace {

using Valuation = std::array<std::size_t, kMaxVariables>;

std::optional<bool> evaluate_atom(const Dataset& dataset, const Statement& statement,
                                  const Atom& atom, const Valuation& rows) {
  const auto cell = [&](std::size_t var, std::size_t column) -> const Cell& {
    return dataset.tables[statement.tables[var]].rows[rows[var]][column];
  };
  if (atom.form == Form::kModel) {
    const Model& model = dataset.models[atom.model];
    const Cell& left = cell(atom.left.var, model.left_column);
    const Cell& right = cell(atom.right.var, model.right_column);
    if (test::is_null(left) || test::is_null(right)) return std::nullopt;
    return model.accepted.contains({left, right});
  }
  const Cell& left = cell(atom.left.var, atom.left.column);
  if (atom.form == Form::kNullTest) return test::is_null(left) == (atom.op == Op::kIsNull);
  if (atom.form == Form::kConstant) return compare_as_sql(left, atom.op, atom.constant);
  return compare_as_sql(left, atom.op, cell(atom.right.var, atom.right.column));
}

std::size_t get_row_count(const Dataset& dataset, const Statement& statement, std::size_t var) {
  return dataset.tables[statement.tables[var]].rows.size();
}

// Binds `var` and the later variables in every way that makes the precondition true, and calls
// visit(rows, consequence) wherever the consequence is not NULL.
template <class Visit>
void bind_from(std::size_t var, Valuation rows, const Dataset& dataset, const Statement& statement,
               const Visit& visit) {
  if (var == statement.tables.size()) {
    const std::size_t left = statement.consequence.left.var;
    const std::size_t right = statement.consequence.right.var;
    const bool same_table = statement.tables[left] == statement.tables[right];
    if (left != right && same_table && rows[left] == rows[right]) return;
    if (const auto truth = evaluate_atom(dataset, statement, statement.consequence, rows)) {
      visit(rows, *truth);
    }
    return;
  }
  const auto holds_so_far = [&](const Atom& atom) {
    return std::max(atom.left.var, atom.right.var) != var ||
           evaluate_atom(dataset, statement, atom, rows).value_or(false);
  };
  for (rows[var] = 0; rows[var] < get_row_count(dataset, statement, var); ++rows[var]) {
    if (std::ranges::all_of(statement.precondition, holds_so_far)) {
      bind_from(var + 1, rows, dataset, statement, visit);
    }
  }
}

// Whether exchanging each variable with its mirror leaves the precondition as it is, and only
// equalities of a column with itself cross between the two sides.
bool is_mirrored(const Statement& statement, const std::vector<std::size_t>& mirror,
                 const std::set<std::size_t>& one_side) {
  const std::vector<std::size_t> unchanged{0, 1, 2, 3};
  return std::ranges::all_of(statement.precondition, [&](const Atom& atom) {
    if (one_side.contains(atom.left.var) != one_side.contains(atom.right.var)) {
      return atom == make_comparison(atom.left, Op::kEq,
                                     ColumnTerm{mirror[atom.left.var], atom.left.column});
    }
    return std::ranges::any_of(statement.precondition, [&](const Atom& other) {
      return rename_variables(other, unchanged) == rename_variables(atom, mirror);
    });
  });
}

bool is_lookup(const Dataset& dataset, const Statement& statement, std::size_t from,
               std::size_t to) {
  std::vector<std::size_t> columns;
  for (const Atom& atom : statement.precondition) {
    if (atom.form != Form::kTerms || atom.op != Op::kEq) continue;
    if (atom.left.var == from && atom.right.var == to) columns.push_back(atom.right.column);
    if (atom.left.var == to && atom.right.var == from) columns.push_back(atom.left.column);
  }
  return !columns.empty() && is_key(dataset.tables[statement.tables[to]], columns);
}

bool equates_one_column(const Statement& statement) {
  const ColumnTerm left = statement.consequence.left;
  const ColumnTerm right = statement.consequence.right;
  return statement.consequence == make_comparison(left, Op::kEq, right) && left.var != right.var &&
         left.column == right.column && statement.tables[left.var] == statement.tables[right.var];
}

bool is_dependency(const Dataset& dataset, const Statement& statement) {
  const std::vector<std::size_t>& tables = statement.tables;
  if (statement.consequence.left.var + statement.consequence.right.var != 1) return false;
  if (tables.size() == 2) return is_mirrored(statement, {1, 0}, {0});
  const auto looks_up = [&](std::size_t lookup) {
    return is_lookup(dataset, statement, 0, lookup) &&
           is_mirrored(statement, {1, 0, 3, 2}, {0, lookup});
  };
  return tables.size() == 4 && tables[2] == tables[3] && (looks_up(2) || looks_up(3));
}

bool may_overlap(const std::vector<Statement>& patterns) {
  return patterns.size() > 1 && std::ranges::any_of(patterns[0].precondition, [](const Atom& atom) {
           return atom.form == Form::kConstant && atom.op != Op::kEq;
         });
}

// The rows whose value is not the most common one among the rows that they pair with. No value
// unless the pairs make groups, in which each row pairs with every other.
std::optional<std::vector<bool>> find_minority_rows(const Dataset& dataset,
                                                    const std::vector<Statement>& patterns) {
  const Statement& statement = patterns[0];
  const Atom& consequence = statement.consequence;
  const auto& rows = dataset.tables[statement.tables[consequence.left.var]].rows;
  const std::size_t column = consequence.left.column;
  std::map<std::size_t, std::set<std::size_t>> groups;
  const auto add_pair = [&](const Valuation& pair, bool /*truth*/) {
    const std::size_t left = pair[consequence.left.var];
    const std::size_t right = pair[consequence.right.var];
    groups[left].insert({left, right});
    groups[right].insert(right);
  };
  for (const Statement& pattern : patterns) bind_from(0, {}, dataset, pattern, add_pair);
  std::vector<bool> in_minority(rows.size());
  for (const auto& [row, group] : groups) {
    std::map<Cell, int> frequencies;
    for (const std::size_t member : group) {
      if (groups.at(member) != group) return std::nullopt;
      ++frequencies[rows[member][column]];
    }
    const auto mode = std::ranges::min_element(frequencies, {}, [](const auto& frequency) {
      return std::pair{-frequency.second, test::hash_cell(frequency.first)};
    });
    in_minority[row] = mode->first != rows[row][column];
  }
  return in_minority;
}

bool orders_one_column(const Atom& atom) {
  return atom.form == Form::kTerms && is_order_operator(atom.op) &&
         atom.left.var != atom.right.var && atom.left.column == atom.right.column;
}

using RowSet = std::bitset<128>;

// The size of a maximum independent set of the subgraph on `rows`. Such a set contains a row of
// minimum degree or one of its neighbors.
// NOLINTNEXTLINE(misc-no-recursion)
std::size_t count_independent_rows(const std::vector<RowSet>& neighbors, RowSet rows) {
  std::optional<RowSet> branches;
  for (std::size_t row = 0; row < neighbors.size(); ++row) {
    const RowSet closed = (neighbors[row] & rows).set(row);
    if (rows[row] && (!branches || closed.count() < branches->count())) branches = closed;
  }
  std::size_t best = 0;
  for (std::size_t row = 0; branches && row < neighbors.size(); ++row) {
    if (!(*branches)[row]) continue;
    rows.reset(row);
    best = std::max(best, 1 + count_independent_rows(neighbors, rows & ~neighbors[row]));
  }
  return best;
}

}  // namespace

bool is_monotone(const std::vector<Statement>& patterns) {
  return std::ranges::all_of(patterns, [](Statement statement) {
    const auto found = std::ranges::find_if(statement.precondition, orders_one_column);
    if (found == statement.precondition.end() || !orders_one_column(statement.consequence) ||
        statement.tables.size() != 2 || statement.tables[0] != statement.tables[1]) {
      return false;
    }
    const Atom order = *found;  // NOLINT(performance-unnecessary-copy-initialization): it is erased
    std::erase_if(statement.precondition, [&](const Atom& atom) {
      return rename_variables(atom, {0, 1}) == rename_variables(order, {0, 1});
    });
    return is_mirrored(statement, {1, 0}, {0});
  });
}

bool is_minimum_removal(const Dataset& dataset, const std::vector<Statement>& patterns,
                        const std::vector<bool>& removed) {
  std::vector<RowSet> conflicts(removed.size());
  bool is_satisfied = true;
  for (const Statement& pattern : patterns) {
    bind_from(0, {}, dataset, pattern, [&](const Valuation& rows, bool truth) {
      if (truth) return;
      conflicts[rows[0]].set(rows[1]);
      conflicts[rows[1]].set(rows[0]);
      is_satisfied = is_satisfied && (removed[rows[0]] || removed[rows[1]]);
    });
  }
  return is_satisfied && std::cmp_equal(std::ranges::count(removed, false),
                                        count_independent_rows(conflicts, RowSet().set()));
}

std::optional<bool> compare_as_sql(const Cell& left, Op op, const Cell& right) {
  if (test::is_null(left) || test::is_null(right)) return std::nullopt;
  if (op == Op::kEq) return left == right;
  if (op == Op::kNe) return left != right;
  if (op == Op::kLt) return left < right;
  if (op == Op::kLe) return left <= right;
  return op == Op::kGt ? left > right : left >= right;
}

bool is_key(const test::RawTable& table, const std::vector<std::size_t>& columns) {
  std::set<std::vector<Cell>> seen;
  for (const auto& row : table.rows) {
    std::vector<Cell> cells(columns.size());
    std::ranges::transform(columns, cells.begin(), [&](std::size_t column) { return row[column]; });
    if (std::ranges::none_of(cells, test::is_null) && !seen.insert(cells).second) return false;
  }
  return true;
}

Tally count_valuations(const Dataset& dataset, const std::vector<Statement>& patterns) {
  enum Verdict : std::uint8_t { kNeither, kSupports, kViolates };
  const Statement& first = patterns.front();
  const std::size_t left = first.consequence.left.var;
  const std::size_t right = first.consequence.right.var;
  const std::size_t width = get_row_count(dataset, first, right);

  Tally result;
  for (std::size_t var = 0; var < first.tables.size(); ++var) {
    result.supporting_rows.emplace_back(get_row_count(dataset, first, var));
  }
  std::vector<Verdict> verdicts(get_row_count(dataset, first, left) * width);
  for (const Statement& pattern : patterns) {
    bind_from(0, {}, dataset, pattern, [&](const Valuation& rows, bool truth) {
      Verdict& verdict = verdicts[rows[left] * width + rows[right]];
      verdict = std::max(verdict, truth ? kSupports : kViolates);
      for (std::size_t var = 0; truth && var < first.tables.size(); ++var) {
        result.supporting_rows[var][rows[var]] = true;
      }
    });
  }
  for (std::size_t row = 0; row < get_row_count(dataset, first, left); ++row) {
    const Verdict* begin = verdicts.data() + row * width;
    result.support += result.row_support.emplace_back(std::count(begin, begin + width, kSupports));
    result.violations +=
        result.row_violations.emplace_back(std::count(begin, begin + width, kViolates));
  }
  return result;
}

std::set<std::vector<bool>> find_exception_rows(const Dataset& dataset,
                                                const std::vector<Statement>& patterns) {
  const std::vector<std::uint32_t> violations = count_valuations(dataset, patterns).row_violations;
  const std::vector<bool> violating(violations.begin(), violations.end());
  if (!equates_one_column(patterns[0])) return {violating};

  const auto in_minority = find_minority_rows(dataset, patterns);
  if (!in_minority) return {violating};
  const bool dependencies =
      std::ranges::all_of(patterns, [&](const auto& one) { return is_dependency(dataset, one); });
  if (dependencies && !may_overlap(patterns)) return {*in_minority};
  if (!dependencies && patterns[0].tables.size() == 2) return {violating};
  return {*in_minority, violating};
}

}  // namespace ree::oracle
