// The limits on what ree_report returns for one rule.
#pragma once

#include <cstddef>

namespace ree::pg {

struct ReportParameters {
  // Four weeks of nights. Each point costs a forecast, and more do not fit a phone's width.
  std::size_t max_history_points = 28;
  // Of a table without a primary key. Leading columns usually identify a row to a reader.
  std::size_t identifying_column_count = 3;
  int max_value_bytes = 300;  // so that long documents do not make up most of the page
};

inline constexpr ReportParameters kReport;

}  // namespace ree::pg
