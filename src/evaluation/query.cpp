// A variable outside the consequence is existential: it only has to have a matching row. Most are
// eliminated before counting:
// - one that is linked to a single variable becomes a filter on that variable (a semi-join);
// - one that is reached through a unique key becomes additional columns of the referencing
// variable.
//
// The remaining query goes to the fastest PairBindings implementation that supports its links.
#include "evaluation/query.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

namespace ree {
namespace {

template <class Filter>
void filter_rows(RowMask& mask, const EncodedColumnView& column, Filter filter) {
  column.visit([&](const auto* codes) {
    std::ranges::transform(
        mask, std::span(codes, mask.size()), mask.begin(),
        [&](std::uint8_t selected, auto code) { return filter(code) ? selected : 0; });
  });
}

std::set<std::size_t> get_linked_variables(const ConjunctiveQuery& query, std::size_t var) {
  std::set<std::size_t> linked;
  for (const Link& link : query.links) {
    if (link.has_variable(var)) linked.insert(link.get_other_variable(var));
  }
  return linked;
}

std::vector<Link> extract_links(ConjunctiveQuery& query, std::size_t var) {
  const auto first =
      std::stable_partition(query.links.begin(), query.links.end(),
                            [&](const Link& link) { return !link.has_variable(var); });
  std::vector<Link> links(first, query.links.end());
  query.links.erase(first, query.links.end());
  return links;
}

// Maps the codes of a wildcard link to intervals between the tableau's constants, so that rows
// which no pattern distinguishes fall into one equivalence class.
Link coarsen_wildcard_codes(Link link) {
  std::vector<bool> is_constant(link.codes.limit());
  for (const Value code : link.codes.right.unpack()) is_constant[code] = true;
  std::vector<Value> intervals(is_constant.size());
  std::size_t interval = 1;
  for (std::size_t code = 1; code < intervals.size(); ++code) {
    intervals[code] = Value(is_constant[code] ? interval + 1 : interval);
    if (is_constant[code]) interval += 2;
  }
  link.codes = {link.codes.left.recode(intervals, interval + 1),
                link.codes.right.recode(intervals, interval + 1)};
  return link;
}

std::unique_ptr<PairBindings> make_bindings(ConjunctiveQuery query, PairVariables pair,
                                            Op consequence_op, const Job& job) {
  const auto is_direct = [&](const Link& link) {
    return link.has_variable(pair.left) && link.has_variable(pair.right);
  };
  std::vector<Link> order_links;
  std::erase_if(query.links, [&](const Link& link) {
    if (!is_direct(link) || !is_order_operator(link.op)) return false;
    const Op op = link.left_var == pair.left ? link.op : commute_operator(link.op);
    order_links.push_back({pair.left, pair.right, op, link.get_codes_from(pair.left), nullptr});
    return true;
  });
  // Inclusion-exclusion doubles the work with each `<>`.
  constexpr std::size_t kMaxGroupLinks = 9;
  const bool can_group = query.links.size() <= kMaxGroupLinks &&
                         std::ranges::all_of(query.links, [&](const Link& link) {
                           return is_direct(link) && link.op != Op::kMatch;
                         });
  if (!order_links.empty() || (can_group && is_order_operator(consequence_op))) {
    const PairVariables all_pairs{pair.left, pair.right, false};
    return make_order_bindings(can_group ? make_group_bindings(query, all_pairs, job)
                                         : make_join_bindings(std::move(query), all_pairs, job),
                               std::move(order_links), pair.distinct, job);
  }
  if (can_group && consequence_op != Op::kMatch) return make_group_bindings(query, pair, job);
  return make_join_bindings(std::move(query), pair, job);
}

RowMask find_paired_rows(ConjunctiveQuery query, PairVariables pair, const Job& job) {
  const Degrees degrees =
      make_bindings(std::move(query), pair, Op::kEq, job)->count_degrees(nullptr);
  RowMask mask(degrees.support.size());
  for (std::size_t row = 0; row < mask.size(); ++row) mask[row] = degrees.support[row] > 0 ? 1 : 0;
  return mask;
}

bool try_semi_join(ConjunctiveQuery& query, std::size_t existential, const Job& job) {
  const std::set<std::size_t> linked = get_linked_variables(query, existential);
  if (linked.size() != 1) return false;
  const std::size_t var = *linked.begin();
  std::vector<Link> links = extract_links(query, existential);
  ConjunctiveQuery semi_join = query;
  semi_join.links = std::move(links);
  query.rows[var] = find_paired_rows(std::move(semi_join), {var, existential}, job);
  return true;
}

bool try_inline_lookup(ConjunctiveQuery& query, std::size_t existential, const Job& job) {
  for (const Link& key : query.links) {
    if (key.op != Op::kEq || !key.has_variable(existential)) continue;
    const std::size_t var = key.get_other_variable(existential);
    const auto matches = find_matching_rows(key.get_codes_from(var), query.rows[existential], job);
    if (!matches) continue;
    for (Link& link : extract_links(query, existential)) {
      link.side(existential) = link.side(existential).gather_rows(*matches);
      (link.left_var == existential ? link.left_var : link.right_var) = var;
      query.add_link(std::move(link), job);
    }
    return true;
  }
  return false;
}

void eliminate_existential_variables(ConjunctiveQuery& query, std::size_t left, std::size_t right,
                                     const Job& job) {
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t var = query.rows.size(); var-- > 0;) {
      if (var == left || var == right) continue;
      if (try_semi_join(query, var, job) || try_inline_lookup(query, var, job)) changed = true;
    }
  }
  const auto is_empty = [](const RowMask& mask) { return std::ranges::count(mask, 1) == 0; };
  if (std::ranges::any_of(query.rows, is_empty)) std::ranges::fill(query.rows[left], 0);
}

}  // namespace

ConjunctiveQuery::ConjunctiveQuery(const Database& db, const Rule& rule, const Job& job) {
  for (const TableId table : rule.variables) rows.emplace_back(db.tables[table].rows, 1);
  if (!rule.slots().empty()) rows.emplace_back(rule.tableau.size(), 1);
  for (const Predicate& predicate : rule.precondition) {
    job.check_interrupts();
    if (predicate.is_wildcard() && predicate.op != Op::kEq) {
      add_link(coarsen_wildcard_codes(compile_link(db, rule, predicate)), job);
    } else if (is_link(predicate)) {
      add_link(compile_link(db, rule, predicate), job);
    } else {
      add_filter(predicate.left.var, evaluate_rows(db, rule, predicate));
    }
  }
}

void ConjunctiveQuery::add_filter(std::size_t var, const EncodedColumnView& truth) {
  filter_rows(rows[var], truth, [](std::uint32_t code) { return code == kTrue; });
}

void ConjunctiveQuery::add_link(Link link, const Job& job) {
  if (link.left_var == link.right_var) {
    add_filter(link.left_var, evaluate_rows(link));
    return;
  }
  for (const std::size_t var : {link.left_var, link.right_var}) {
    filter_rows(rows[var], link.side(var), [](std::uint32_t code) { return code != kNull; });
  }
  const auto equality = std::ranges::find_if(links, [&](const Link& other) {
    return link.op == Op::kEq && other.op == Op::kEq && other.has_variable(link.left_var) &&
           other.has_variable(link.right_var);
  });
  if (equality == links.end()) {
    links.push_back(std::move(link));
  } else {
    equality->codes = combine_codes(equality->codes, link.get_codes_from(equality->left_var), job);
  }
}

std::unique_ptr<PairBindings> bind_pairs(ConjunctiveQuery query, PairVariables pair,
                                         Op consequence_op, const Job& job) {
  eliminate_existential_variables(query, pair.left, pair.right, job);
  return make_bindings(std::move(query), pair, consequence_op, job);
}

RowMask find_bound_rows(ConjunctiveQuery query, std::size_t var, const Job& job) {
  eliminate_existential_variables(query, var, var, job);
  if (query.links.empty()) return std::move(query.rows[var]);
  const Link& link = query.links.front();
  const std::size_t other = link.left_var == var ? link.right_var : link.left_var;
  return find_paired_rows(std::move(query), {var, other}, job);
}

}  // namespace ree
