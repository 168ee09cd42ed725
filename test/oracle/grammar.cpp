#include "oracle/grammar.h"

#include <algorithm>
#include <map>
#include <utility>

#include "oracle/variables.h"
#include "support/memory_database.h"

namespace ree::oracle {
namespace {

using Role = Item::Role;
using Shape = Frame::Shape;

// A predicate that the grammar has, before the kinds and the selectors are consulted.
struct PredicateCandidate {
  Atom atom;
  bool kinds_allow = false;
  Role role = Role::kCondition;
  bool allowed_in_precondition = true;
};

class FrameBuilder {
 public:
  FrameBuilder(const SearchInput& search, Shape shape, Variables variables)
      : search_(search), kinds_(search.options.kinds), variables_(std::move(variables)) {
    frame_.shape = shape;
    for (std::size_t var = 0; var < variables_.size(); ++var) {
      const Variable& variable = variables_[var];
      frame_.tables.push_back(variable.table);
      if (variable.from.empty()) continue;
      Item& join = frame_.joins.emplace_back(Item{Role::kJoin, {}, {}});
      for (std::size_t i = 0; i < variable.from.size(); ++i) {
        join.atoms.push_back(make_comparison({variable.parent, variable.from[i]}, Op::kEq,
                                             ColumnTerm{var, variable.to[i]}));
      }
    }
  }

  Frame build_row_frame() {
    for (const PredicateCandidate& candidate : list_conditions()) {
      add_precondition(candidate);
      if (candidate.atom.left.var == 0) add_consequence(candidate);
    }
    return frame_;
  }

  // Builds one side, with its lookups, and then spreads it over t0, t2 and t1, t3.
  Frame build_pair_frame() {
    const auto on_side = [](const Atom& atom, std::size_t side) {
      return rename_variables(atom, {side, side + 2});
    };
    const auto across = [](ColumnTerm term, Op op) {
      return make_comparison({2 * term.var, term.column}, op,
                             ColumnTerm{2 * term.var + 1, term.column});
    };
    const std::vector<PredicateCandidate> one_row = list_conditions();
    frame_.tables.clear();
    for (const Variable& variable : variables_) {
      frame_.tables.insert(frame_.tables.end(), 2, variable.table);
    }
    for (const Item& join : std::exchange(frame_.joins, {})) {
      for (const std::size_t side : {0, 1}) {
        for (Atom& atom : frame_.joins.emplace_back(join).atoms) atom = on_side(atom, side);
      }
    }
    for (const ColumnTerm term : get_usable_terms()) {
      for (const Op op : {Op::kEq, Op::kNe}) {
        const PredicateCandidate candidate{
            across(term, op), kinds_.equal && (op == Op::kEq || kinds_.unequal), Role::kLink};
        add_precondition(candidate);
        if (term.var == 0) add_consequence(candidate);
      }
    }
    for (std::size_t i = 0; i < search_.dataset.models.size(); ++i) {
      const Model& model = search_.dataset.models[i];
      Atom atom{Form::kModel, Op::kMatch, {0, model.left_column}, {1, model.right_column}, {}, i};
      add_consequence({atom, true});
      if (!add_precondition({atom, true, Role::kLink}) || !model.weaker) continue;
      atom.model = *model.weaker;
      frame_.items.back().weaker = atom;
    }
    for (const PredicateCandidate& candidate : one_row) {
      const Atom& atom = candidate.atom;
      const bool fixes_value = atom.form == Form::kConstant && atom.op == Op::kEq;
      if (!fixes_value && atom.right.var != 0) continue;
      PredicateCandidate first = candidate;
      first.atom = on_side(atom, 0);
      if (!add_precondition(first)) continue;
      frame_.items.back().atoms.push_back(on_side(atom, 1));
      if (!fixes_value) continue;
      frame_.items.back().weaker = across(atom.left, Op::kEq);
      if (!kinds_.one_sided || atom.left.var != 0) continue;
      frame_.items.push_back({Role::kOneSided, {on_side(atom, 0)}, {}});
      frame_.items.push_back({Role::kOneSided, {on_side(atom, 1)}, {}});
    }
    return frame_;
  }

  // A join or a semi-join.
  Frame build_join_frame() {
    const bool semi = frame_.shape == Shape::kSemiJoin;
    for (const ColumnTerm term : get_usable_terms()) {
      for (const auto& [cell, rows] : count_cells(get_cells(term))) {
        const bool is_rare_in_joined_table = term.var == 1 && 100 * rows < table(term).rows.size();
        if (is_rare_in_joined_table) continue;
        const PredicateCandidate candidate{make_comparison(term, Op::kEq, cell), kinds_.constant,
                                           term.var == 1 ? Role::kExclusive : Role::kCondition};
        add_precondition(candidate);
        if (semi && term.var == 0) add_consequence(candidate);
      }
      for (const ColumnTerm other : get_usable_terms()) {
        if (semi || term.var != 0 || other.var != 1 || is_text(term) != is_text(other)) continue;
        const PredicateCandidate candidate{make_comparison(term, Op::kEq, other), kinds_.join,
                                           Role::kLink};
        add_precondition(candidate);
        add_consequence(candidate);
      }
    }
    return frame_;
  }

  // The links lead from t0 through t2 (and t3) to t1.
  Frame build_chain_frame() {
    for (const ColumnTerm term : get_usable_terms()) {
      const ColumnTerm next{term.var == 0 ? 2 : term.var + 1, term.column};
      if (term.var == 0)
        add_consequence({make_comparison(term, Op::kEq, ColumnTerm{1, term.column}), kinds_.equal});
      if (term.var == 1 || is_key(table(term), {term.column})) continue;
      const ColumnTerm end = next.var == variables_.size() ? ColumnTerm{1, term.column} : next;
      add_precondition({make_comparison(term, Op::kEq, end), kinds_.equal, Role::kLink});
    }
    return frame_;
  }

 private:
  [[nodiscard]] const test::RawTable& table(ColumnTerm term) const {
    return search_.dataset.tables[variables_[term.var].table];
  }
  [[nodiscard]] bool is_text(ColumnTerm term) const {
    return table(term).is_text_column(term.column);
  }

  [[nodiscard]] std::vector<Cell> get_cells(ColumnTerm term) const {
    std::vector<Cell> cells;
    for (const auto& row : table(term).rows) cells.push_back(row[term.column]);
    return cells;
  }

  static std::map<Cell, std::uint64_t> count_cells(const std::vector<Cell>& cells) {
    std::map<Cell, std::uint64_t> rows;
    for (const Cell& cell : cells) ++rows[cell];
    rows.erase(test::kNullCell);
    return rows;
  }

  // The columns that a predicate other than a join may mention.
  [[nodiscard]] std::vector<ColumnTerm> get_usable_terms() const {
    std::vector<ColumnTerm> usable;
    for (std::size_t var = 0; var < variables_.size(); ++var) {
      const Variable& variable = variables_[var];
      for (std::size_t column = 0; column < table({var, 0}).columns.size(); ++column) {
        const ColumnRef ref{TableId{variable.table}, ColumnId{column}};
        if (std::ranges::count(variable.to, column) == 0 &&
            std::ranges::count(search_.options.excluded, ref) == 0) {
          usable.push_back({var, column});
        }
      }
    }
    return usable;
  }

  // The table "Conditions" of the manual.
  [[nodiscard]] std::vector<PredicateCandidate> list_conditions() const {
    std::vector<PredicateCandidate> candidates;
    for (const ColumnTerm term : get_usable_terms()) {
      const std::vector<Cell> cells = get_cells(term);
      for (const auto& [cell, rows] : count_cells(cells)) {
        candidates.push_back({make_comparison(term, Op::kEq, cell), kinds_.constant});
        if (term.var != 0 || rows < search_.min_rows) continue;
        candidates.push_back({make_comparison(term, Op::kNe, cell),
                              kinds_.constant && kinds_.unequal, Role::kExclusive});
      }
      if (term.var != 0) continue;
      if (std::ranges::any_of(cells, test::is_null) && !std::ranges::all_of(cells, test::is_null)) {
        candidates.push_back({make_null_test(term, Op::kIsNull), kinds_.null});
        candidates.push_back({make_null_test(term, Op::kIsNotNull), kinds_.null});
      }
      for (const ColumnTerm other : get_usable_terms()) {
        if (other != term && is_text(other) == is_text(term))
          add_comparisons(term, other, candidates);
      }
    }
    return candidates;
  }

  void add_comparisons(ColumnTerm term, ColumnTerm other,
                       std::vector<PredicateCandidate>& candidates) const {
    if (other.var == 0 && !is_text(term)) {
      candidates.push_back({make_comparison(term, Op::kLe, other), kinds_.order, Role::kExclusive});
    }
    if (other < term) return;
    const std::vector<Cell> left = get_cells(term);
    const std::vector<Cell> right = get_lookup_cells(search_.dataset, variables_, other);
    // Independent columns are equal as often as those of two rows that are drawn at random.
    struct EqualityCounts {
      std::uint64_t equal = 0;
      std::uint64_t non_null = 0;
    };
    EqualityCounts same_row;
    EqualityCounts any_rows;
    for (std::size_t i = 0; i < left.size(); ++i) {
      for (std::size_t j = 0; j < right.size(); ++j) {
        const std::optional<bool> equal = compare_as_sql(left[i], Op::kEq, right[j]);
        if (!equal) continue;
        any_rows = {any_rows.equal + (*equal ? 1 : 0), any_rows.non_null + 1};
        if (i == j) same_row = {same_row.equal + (*equal ? 1 : 0), same_row.non_null + 1};
      }
    }
    const bool allow =
        kinds_.join && same_row.equal >= std::min(search_.min_rows, search_.min_support);
    const bool related =
        same_row.equal * any_rows.non_null >= 2 * any_rows.equal * same_row.non_null;
    candidates.push_back({make_comparison(term, Op::kEq, other), allow, Role::kExclusive, related});
    candidates.push_back({make_comparison(term, Op::kNe, other), allow && kinds_.unequal,
                          Role::kExclusive, related});
  }

  [[nodiscard]] bool matches_selector(const Selector& selector,
                                      const PredicateCandidate& candidate) const {
    const Atom& atom = candidate.atom;
    const auto column = [&](ColumnTerm term) {
      return ColumnRef{TableId{frame_.tables[term.var]}, ColumnId{term.column}};
    };
    const auto columns_are = [&](ColumnRef first, ColumnRef second) {
      return column(atom.left) == first && column(atom.right) == second;
    };
    if (const auto* selected = std::get_if<ColumnRef>(&selector)) {
      return candidate.kinds_allow &&
             (*selected == column(atom.left) || *selected == column(atom.right));
    }
    const auto& [predicate, left_table, right_table] = std::get<PredicateSelector>(selector);
    const ColumnRef left{left_table, predicate.left.column};
    const ColumnRef right{right_table, predicate.right.column};
    if (predicate.op != atom.op) return false;
    if (left != right)
      return columns_are(left, right) || (atom.op != Op::kLe && columns_are(right, left));
    if (!columns_are(left, left) || atom.form != predicate.form) return false;
    return atom.form != Form::kConstant || predicate.is_wildcard() ||
           test::get_cell(search_.db, left, predicate.constant) == atom.constant;
  }

  [[nodiscard]] bool is_allowed(const std::vector<Selector>& selectors,
                                const PredicateCandidate& candidate) const {
    if (selectors.empty()) return candidate.kinds_allow;
    return std::ranges::any_of(
        selectors, [&](const Selector& one) { return matches_selector(one, candidate); });
  }

  bool add_precondition(PredicateCandidate candidate) {
    candidate.kinds_allow = candidate.kinds_allow && candidate.allowed_in_precondition;
    if (!is_allowed(search_.options.preconditions, candidate)) return false;
    frame_.items.push_back({candidate.role, {candidate.atom}, {}});
    return true;
  }

  void add_consequence(const PredicateCandidate& candidate) {
    if (is_allowed(search_.options.consequences, candidate))
      frame_.consequences.push_back(candidate.atom);
  }

  const SearchInput& search_;
  const PredicateKinds& kinds_;
  Variables variables_;
  Frame frame_;
};

}  // namespace

std::vector<Frame> build_frames(const SearchInput& search) {
  const std::size_t given = search.options.max_variables.value_or(0);
  const std::size_t limit =
      search.options.max_variables.value_or(search.dataset.tables.size() > 1 ? 4 : 2);
  std::vector<Frame> frames;
  for (const Variables& tree : list_lookup_trees(search, limit - 1)) {
    frames.push_back(FrameBuilder(search, Shape::kRow, tree).build_row_frame());
    if (2 * tree.size() <= limit)
      frames.push_back(FrameBuilder(search, Shape::kPair, tree).build_pair_frame());
  }
  for (const Variables& two : list_to_many_joins(search)) {
    if (limit >= 2 && two[1].table != 0)
      frames.push_back(FrameBuilder(search, Shape::kJoin, two).build_join_frame());
    if (given >= 3)
      frames.push_back(FrameBuilder(search, Shape::kSemiJoin, two).build_join_frame());
  }
  for (std::size_t length = 3; length <= given; ++length) {
    frames.push_back(FrameBuilder(search, Shape::kChain, Variables(length)).build_chain_frame());
  }
  return frames;
}

}  // namespace ree::oracle
