// Chooses the rules on one column that will hold on later loads: not_null, domain, range and
// format. Each is fitted on the earlier rows and must hold on the later ones, so a column that
// grows or gains values gets a weaker rule or none.
#pragma once

#include <vector>

#include "ree/common/job.h"
#include "ree/monitoring/sample.h"
#include "ree/monitoring/watch_state.h"

namespace ree::monitoring {

// Returns the consequences, on t0. Not for worker threads.
std::vector<Expression> choose_column_rules(const Sample& sample,
                                            const std::vector<TimeDependence>& dependences,
                                            const Job& job);

// Whether the column has numbers or times, and they neither rise nor fall with the arrival.
bool is_stationary(const Sample& sample, const Rows& sorted_rows, std::size_t column);

}  // namespace ree::monitoring
