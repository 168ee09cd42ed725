// A candidate rule that one column is computed from others by a function of text or time.
#pragma once

#include <functional>
#include <optional>

#include "discovery/scoring/selection.h"

namespace ree::generators {

struct Derivation {
  // Whether the consequence holds for the target of one row and the sources of another. It is
  // nullopt where that is NULL.
  using RowTest =
      std::function<std::optional<bool>(std::size_t target_row, std::size_t source_row)>;

  const Feature* target;
  FeatureSet sources;
  Expression consequence;
  bool determines_target = true;  // false if the consequence only constrains it
  Evidence evidence{};

  // Sets `evidence` from the first `row_count` rows of the sample, or leaves it empty if the first
  // few refute the rule. The expected violations are those with the sources of another row.
  void test(RuleSelection& selection, std::size_t row_count, const RowTest& holds);
};

// Replaces `best` if `derivation` is credible, and more so than `best`.
void keep_better_derivation(const RuleSelection& selection, std::optional<Derivation>& best,
                            Derivation derivation);
// Does nothing if the selected rules relate its columns, or give its target from its sources.
void offer_derivation(RuleSelection& selection, Derivation derivation);

}  // namespace ree::generators
