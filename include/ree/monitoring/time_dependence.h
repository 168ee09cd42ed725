// Recognizes the columns whose values follow the position of a load in time, such as a month or a
// sequence number. One load is a biased sample of such a column, so some of its tests do not apply.
#pragma once

#include "ree/monitoring/sample.h"
#include "ree/monitoring/watch_state.h"

namespace ree::monitoring {

// Classifies `column` by the history `sorted_rows`, which are in the order of their arrival.
TimeDependence detect_time_dependence(const Sample& sample, const Rows& sorted_rows,
                                      std::size_t column);

// Marks as kPeriod each pair of columns, such as a year and a month, in which the load has the one
// value that comes after those of the reference rows. The history need not be in any order.
void detect_next_period(const Sample& sample, WatchState& state);

}  // namespace ree::monitoring
