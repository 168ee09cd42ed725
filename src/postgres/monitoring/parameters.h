// The limits on what a watch stores and holds in memory.
#pragma once

#include <cstddef>

namespace ree::pg {

struct WatchParameters {
  // A larger table is tracked by a sample of its rows, which bounds a watch at about 8 MB.
  double max_tracked_rows = 2e6;
  // Among two million rows, a new row is mistaken for a known one about once in ten million.
  unsigned row_hash_bits = 44;
  // A larger load, or history, is profiled by a sample. Its shares are then within 0.5%.
  double max_sample_rows = 131072;
  double max_sample_cells = 4e6;      // the same for a wide table
  double max_reference_rows = 16384;  // about 80 rows for each of 64 strata, after thinning
  // From this size, a watch has no rule that compares every row with every other, such as an order
  // between ids and times: one such rule would make each check of recent rows hold the table.
  double min_large_table_rows = 500000;
  // Below, the statistical models are too rough to matter, and above, every other check fails.
  double min_false_alarm_rate = 1e-6;
  double max_false_alarm_rate = 0.5;
  // A failure is corrected once no more than this share of its rows is left.
  double max_remaining_share = 0.5;
};

inline constexpr WatchParameters kWatch;

}  // namespace ree::pg
