// Weighs the evidence on each row against the constraints, which both confirm cells and accuse
// them.
//
// A finding whose correction would violate a constraint loses probability. A violation is an error
// by the rate model, and its cells share that probability: each by how plausible a value is that
// resolves the row's violations without causing others, and by what else speaks against the cell.
#pragma once

#include <vector>

#include "cleaning/columns/independence_test.h"
#include "ree/cleaning/detection/errors.h"

namespace ree::clean {

// A finding that is not yet filtered.
struct Suspect {
  Finding finding;
  double threshold = 0;       // the probability from which it is reported by default
  bool is_anomaly = false;    // no other column speaks against the value
  bool is_reportable = true;  // if false, it only helps to locate a violation
};

// Returns one Suspect for each cell, ordered by row. `suspects` may have several for one cell.
// Violations that are less likely errors than `min_probability` are skipped. Calls the ValueSource.
std::vector<Suspect> diagnose_rows(const Database& db, const ColumnProfiles& profiles,
                                   const IndependenceTest& independence,
                                   std::span<const Constraint> constraints,
                                   std::vector<Suspect> suspects, double min_probability,
                                   const Job& job);

}  // namespace ree::clean
