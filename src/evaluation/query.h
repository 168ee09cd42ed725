// A precondition compiled to a conjunctive query, and the algorithms that count its distinct
// bindings of one or two variables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ree/common/job.h"
#include "ree/evaluation/link.h"

namespace ree {

struct ConjunctiveQuery {
  // Per variable, the rows that satisfy its single-row predicates and are not NULL in its links.
  std::vector<RowMask> rows;
  // Equalities between the same two variables are merged into one link on a composite key.
  std::vector<Link> links;

  // Compiles the precondition of `rule`. The tableau, if there is one, is the last variable.
  ConjunctiveQuery(const Database& db, const Rule& rule, const Job& job);

  void add_link(Link link, const Job& job);
  // Restricts `var` to the rows where `truth` is kTrue.
  void add_filter(std::size_t var, const EncodedColumnView& truth);
};

// Per left row, the number of right rows that it is bound to.
struct Degrees {
  std::vector<std::uint32_t> support;  // bindings where the consequence is true
  std::vector<std::uint32_t> decided;  // bindings where it is not NULL
};

// The projection of a query's valuations on two variables, without duplicates.
class PairBindings {
 public:
  virtual ~PairBindings() = default;

  // `consequence` must be oriented from the left variable to the right one. nullptr means true.
  [[nodiscard]] virtual Degrees count_degrees(const Link* consequence) const = 0;

  // If the bindings are exactly the pairs within disjoint groups of rows, returns the group of each
  // row, or kNull for a row in no group.
  [[nodiscard]] virtual std::optional<EncodedColumnView> get_groups() const { return std::nullopt; }
};

// The cross product of two lists of rows.
struct PairBlock {
  std::span<const Row> left;  // sorted
  std::span<const Row> right;
  std::uint32_t sign = 1;  // 1 or -1 modulo 2^32, for inclusion-exclusion
};

// Bindings that can be enumerated as a signed sum of blocks.
class BlockBindings : public PairBindings {
 public:
  // Includes the pairs of a row with itself, and requires that PairVariables::distinct was false.
  // `visit` may be called concurrently for blocks whose left rows are disjoint.
  virtual void for_each_block(const std::function<void(const PairBlock&)>& visit) const = 0;
};

// Returns how many of `row_count` right rows satisfy `consequence` with the left code `code`.
// count_less(c) is the number of rows with a code below c, and is called only for an order
// comparison. counts[c] is the number with code c, and is read only for other operators.
template <class CountLess>
std::uint32_t count_satisfying_rows(const Link& consequence, Value code, std::uint32_t row_count,
                                    std::span<const std::uint32_t> counts, CountLess count_less) {
  if (consequence.op == Op::kMatch) {
    std::uint32_t sum = 0;
    for (const Value match : get_matches(*consequence.matcher, code)) {
      if (match < counts.size()) sum += counts[match];
    }
    return sum;
  }
  if (!is_order_operator(consequence.op)) {
    return consequence.op == Op::kEq ? counts[code] : row_count - counts[code];
  }
  const bool is_equal_below = consequence.op == Op::kGe || consequence.op == Op::kLt;
  const std::uint32_t below = count_less(code + (is_equal_below ? 1 : 0));
  return operator_implies(consequence.op, Op::kGe) ? below : row_count - below;
}

// The two variables to project on.
struct PairVariables {
  std::size_t left = 0;
  std::size_t right = 0;
  bool distinct = false;  // both range over one table, and a row is not paired with itself
};

// The result accepts every consequence whose operator has the class of `consequence_op`: `=` and
// `<>`, order comparisons, or models. For Op::kEq it also accepts nullptr.
std::unique_ptr<PairBindings> bind_pairs(ConjunctiveQuery query, PairVariables pair,
                                         Op consequence_op, const Job& job);

// Returns the rows that `var` has in at least one valuation of `query`.
RowMask find_bound_rows(ConjunctiveQuery query, std::size_t var, const Job& job);

// The implementations behind bind_pairs(). The first requires that all links are `=` or `<>`
// between the two variables of `pair`; the second accepts any query.
std::unique_ptr<BlockBindings> make_group_bindings(const ConjunctiveQuery& query,
                                                   PairVariables pair, const Job& job);
std::unique_ptr<BlockBindings> make_join_bindings(ConjunctiveQuery query, PairVariables pair,
                                                  const Job& job);
// Restricts `blocks` by `order_links`, which are oriented from the left variable to the right one.
std::unique_ptr<PairBindings> make_order_bindings(std::unique_ptr<BlockBindings> blocks,
                                                  std::vector<Link> order_links, bool distinct,
                                                  const Job& job);

}  // namespace ree
