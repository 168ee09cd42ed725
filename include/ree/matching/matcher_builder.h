// Precomputes the results of a model on columns as a Matcher, which is what rule evaluation reads.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ree/matching/model.h"

namespace ree::match {

// The columns that a model is applied to. `right` is empty for a unary model.
struct Arguments {
  std::vector<ColumnRef> left;
  std::vector<ColumnRef> right;

  friend auto operator<=>(const Arguments&, const Arguments&) = default;
};

// Caches the distinct inputs of each column list. Calls the ValueSource. The caller sets
// Matcher::model_name and Matcher::threshold.
class MatcherBuilder {
 public:
  MatcherBuilder(const Database& db, Job& job) : db_(db), job_(job) {}

  const DistinctInputs& inputs(const std::vector<ColumnRef>& columns);

  // Returns one Matcher per threshold, computed by a single join.
  std::vector<Matcher> build(const Model& model, const Arguments& arguments,
                             const std::vector<double>& thresholds);
  // Returns a Matcher that is complete only for row pairs that are equal in the `equal` columns, or
  // nullopt if that is no cheaper than the full join.
  std::optional<Matcher> build_blocked(const Model& model, const Arguments& arguments,
                                       double threshold, const Arguments& equal);
  // Returns the Matcher with the edges `links`. For a unary model, Link::right is 0.
  Matcher build(Links links, const Arguments& arguments);

 private:
  const Database& db_;
  Job& job_;
  std::map<std::vector<ColumnRef>, DistinctInputs> inputs_;
};

// Returns a Matcher that is true where columns.left[i] equals columns.right[i] for all i.
Matcher make_equality_matcher(const Database& db, const Arguments& columns, const Job& job);

// Returns the input pairs of the row pairs that satisfy `blocker`, or nullopt if there are more
// than `max_pairs`. `left` and `right` are the input codes per row.
std::optional<Links> find_blocked_pairs(const Codes& left, const Codes& right,
                                        const Matcher& blocker, std::size_t max_pairs, Job& job);

}  // namespace ree::match
