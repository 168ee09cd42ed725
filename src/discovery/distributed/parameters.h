// The margins with which a worker screens candidates on rows that differ from the coordinator's,
// each with its reason. Wider margins lose fewer rules and leave the coordinator more to count.
#pragma once

namespace ree {

struct ScreeningParameters {
  // Of the rows that differ, a rule is assumed to have at most share_factor times its proportional
  // share, plus a burst of related rows, such as one bulk update.
  double share_factor = 4;
  double burst_fraction = 0.05;  // of min_rows
  double min_burst_rows = 4;     // two updates, each of which removes one row and adds one
  // The sketch of the rows underestimates a difference when hashes cancel in one bucket.
  double estimate_factor = 1.25;
};

inline constexpr ScreeningParameters kScreening;

}  // namespace ree
