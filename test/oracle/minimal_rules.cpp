#include "oracle/minimal_rules.h"

#include <algorithm>
#include <set>

namespace ree::oracle {
namespace {

// The joins of a frame, some of its items, and one of its consequences.
struct Candidate {
  const Frame* frame = nullptr;
  std::vector<const Item*> items;
  const Atom* consequence = nullptr;

  [[nodiscard]] std::size_t count(Item::Role role) const {
    return std::ranges::count(items, role, &Item::role);
  }

  // Whether an atom outside the joins passes `test`.
  template <class Test>
  [[nodiscard]] bool any_atom(const Test& test) const {
    return std::ranges::any_of(items, [&](const Item* item) {
      return item->role != Item::Role::kJoin && std::ranges::any_of(item->atoms, test);
    });
  }

  [[nodiscard]] Statement to_statement() const {
    Statement result{frame->tables, {}, *consequence};
    for (const Item* item : items) {
      result.precondition.insert(result.precondition.end(), item->atoms.begin(), item->atoms.end());
    }
    return result;
  }
};

bool share_term(const Atom& a, const Atom& b) {
  return a.left == b.left || a.left == b.right || a.right == b.left || a.right == b.right;
}

// Whether `item` violates a restriction that also holds for all supersets.
bool conflicts_with(const Candidate& candidate, const Item& item) {
  if (candidate.frame->shape == Frame::Shape::kChain) return false;
  if (item.role == Item::Role::kExclusive && candidate.count(Item::Role::kExclusive) > 0)
    return true;
  return std::ranges::any_of(item.atoms, [&](const Atom& atom) {
    return share_term(atom, *candidate.consequence) || candidate.any_atom([&](const Atom& other) {
      const bool same_one_sided = item.role == Item::Role::kOneSided && other.left.var <= 1 &&
                                  other.left.column == atom.left.column &&
                                  other.constant == atom.constant;
      return same_one_sided || share_term(atom, other);
    });
  });
}

bool uses_every_lookup(const Candidate& candidate) {
  const std::vector<Item>& joins = candidate.frame->joins;
  return std::ranges::all_of(joins, [&](const Item& join) {
    const std::size_t var = join.atoms[0].right.var;
    const auto mentions = [&](const Atom& atom) {
      return atom.left.var == var || atom.right.var == var;
    };
    return mentions(*candidate.consequence) || candidate.any_atom(mentions) ||
           std::ranges::any_of(joins,
                               [&](const Item& next) { return next.atoms[0].left.var == var; });
  });
}

bool is_admissible_chain(const Candidate& candidate) {
  std::vector<std::set<std::size_t>> links(candidate.frame->tables.size() - 1);
  for (const Item* item : candidate.items) {
    const ColumnTerm start = item->atoms[0].left;
    links[start.var == 0 ? 0 : start.var - 1].insert(start.column);
  }
  for (std::size_t i = 1; i < links.size(); ++i) {
    if (std::ranges::includes(links[i - 1], links[i]) ||
        std::ranges::includes(links[i], links[i - 1])) {
      return false;
    }
  }
  return !std::ranges::all_of(
      links, [&](const auto& link) { return link.contains(candidate.consequence->left.column); });
}

bool is_admissible_pair(const Candidate& candidate) {
  const std::size_t one_sided = candidate.count(Item::Role::kOneSided);
  const bool on_t0 = std::ranges::any_of(candidate.items, [](const Item* item) {
    return item->role == Item::Role::kOneSided && item->atoms[0].left.var == 0;
  });
  return one_sided < candidate.items.size() && (one_sided == 0 || on_t0) &&
         uses_every_lookup(candidate);
}

bool is_admissible(const Candidate& candidate) {
  switch (candidate.frame->shape) {
    case Frame::Shape::kRow:
      if (candidate.items.empty()) return candidate.consequence->form == Form::kTerms;
      return uses_every_lookup(candidate);
    case Frame::Shape::kPair:
      return is_admissible_pair(candidate);
    case Frame::Shape::kSemiJoin:
      return candidate.any_atom([](const Atom& atom) { return atom.left.var == 1; });
    case Frame::Shape::kChain:
      return is_admissible_chain(candidate);
    default:
      return true;
  }
}

bool is_valid(const SearchInput& search, const Candidate& candidate, const Tally& counts) {
  const bool two_rows = candidate.consequence->left.var != candidate.consequence->right.var;
  if (counts.support < (two_rows ? search.min_support : search.min_rows)) return false;
  const double confidence =
      static_cast<double>(counts.support) / static_cast<double>(counts.support + counts.violations);
  if (confidence < search.options.min_confidence) return false;

  const bool has_condition =
      candidate.count(Item::Role::kJoin) + candidate.count(Item::Role::kLink) <
      candidate.items.size();
  for (std::size_t var = 0; has_condition && var < counts.supporting_rows.size(); ++var) {
    const bool has_constant = candidate.any_atom(
        [&](const Atom& atom) { return atom.form == Form::kConstant && atom.left.var == var; });
    const std::uint64_t rows = std::ranges::count(counts.supporting_rows[var], true);
    const bool needs_rows = var == 0 || (has_constant && candidate.frame->tables[var] == 0);
    if (needs_rows && rows < search.min_rows) return false;
  }
  return true;
}

// Adds the frame's items from `next` on in every way, and keeps the valid rules.
void enumerate_items(const SearchInput& search, Candidate& candidate, std::size_t next,
                     std::vector<Candidate>& valid) {
  if (candidate.items.size() > search.options.max_predicates) return;
  if (is_admissible(candidate)) {
    const Tally counts = count_valuations(search.dataset, {candidate.to_statement()});
    if (counts.support == 0) return;  // and no further item adds a valuation
    if (is_valid(search, candidate, counts)) valid.push_back(candidate);
  }
  if (candidate.items.size() == search.options.max_predicates) return;
  for (std::size_t i = next; i < candidate.frame->items.size(); ++i) {
    if (conflicts_with(candidate, candidate.frame->items[i])) continue;
    candidate.items.push_back(&candidate.frame->items[i]);
    enumerate_items(search, candidate, i + 1, valid);
    candidate.items.pop_back();
  }
}

// Drops, weakens or keeps each item from `next` on, and asks `test` of each outcome.
template <class Test>
bool any_weakening(const Candidate& candidate, std::size_t next, Statement statement,
                   const Test& test) {
  if (next == candidate.items.size()) return test(statement);
  if (any_weakening(candidate, next + 1, statement, test)) return true;
  const Item& item = *candidate.items[next];
  std::vector<Atom>& atoms = statement.precondition;
  if (item.weaker) {
    atoms.push_back(*item.weaker);
    if (any_weakening(candidate, next + 1, statement, test)) return true;
    atoms.pop_back();
  }
  atoms.insert(atoms.end(), item.atoms.begin(), item.atoms.end());
  return any_weakening(candidate, next + 1, statement, test);
}

}  // namespace

std::map<std::string, Frame::Shape> find_minimal_rules(const Dataset& dataset, const Database& db,
                                                       const DiscoverOptions& options) {
  const SearchInput search{dataset, db, options,
                           static_cast<std::uint64_t>(options.min_support.value()),
                           static_cast<std::uint64_t>(options.min_rows.value())};
  const std::vector<Frame> frames = build_frames(search);
  std::vector<Candidate> candidates;
  for (const Frame& frame : frames) {
    for (const Atom& consequence : frame.consequences) {
      Candidate candidate{&frame, {}, &consequence};
      for (const Item& join : frame.joins) candidate.items.push_back(&join);
      enumerate_items(search, candidate, 0, candidates);
    }
  }

  std::vector<std::string> forms;
  std::map<std::string, Frame::Shape> valid;
  for (const Candidate& candidate : candidates) {
    forms.push_back(get_normal_form(dataset.tables, candidate.to_statement()));
    valid.emplace(forms.back(), candidate.frame->shape);
  }
  std::map<std::string, Frame::Shape> minimal = valid;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto is_another_valid_rule = [&](const Statement& weaker) {
      const std::string form = get_normal_form(dataset.tables, weaker);
      return form != forms[i] && valid.contains(form);
    };
    const Statement empty_precondition{candidates[i].frame->tables, {}, *candidates[i].consequence};
    if (any_weakening(candidates[i], 0, empty_precondition, is_another_valid_rule))
      minimal.erase(forms[i]);
  }
  return minimal;
}

}  // namespace ree::oracle
