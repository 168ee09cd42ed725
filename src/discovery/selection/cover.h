// The paper's computeCover: drops the rules that follow from other rules by the chase.
#pragma once

#include <cstddef>
#include <vector>

#include "ree/common/job.h"
#include "ree/rule/chase.h"

namespace ree {

struct CoverCandidate {
  Rule rule;              // without wildcards
  double error_rate = 0;  // 1 - get_row_agreement()
  double row_count = 0;   // the rows that satisfy its precondition
};

struct CoverDecision {
  enum class Kind : std::uint8_t {
    kKept,
    kImplied,
    kDependencyInstance,  // it only gives the constant for one group of a kept dependency
    kDominated,           // set by the dominance passes, never by compute_cover
    kTendency,            // these two are set by generators/lattice_rules.cpp
    kExplained,
  };

  Kind kind = Kind::kKept;
  std::vector<std::size_t> premises{};  // indexes of the candidates that it follows from

  [[nodiscard]] bool is_kept() const { return kind == Kind::kKept; }
};

// Returns a decision for each candidate. Of two equivalent candidates the earlier is kept. At the
// job's deadline, the candidates that have not been dropped yet are kept.
std::vector<CoverDecision> compute_cover(const Database& db,
                                         const std::vector<CoverCandidate>& candidates, Job& job);

}  // namespace ree
