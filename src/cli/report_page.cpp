#include "report_page.h"

#include <string_view>

namespace ree::cli {

// The files of src/cli/report as one page. The build defines it.
extern const std::string_view kReportTemplate;

std::string report_page(const std::string& json) {
  constexpr std::string_view kPlaceholder = "REPORT_DATA";
  // Without a "<", no value can end the script element that holds the data.
  std::string data;
  for (const char c : json) data += c == '<' ? "\\u003c" : std::string(1, c);
  return std::string(kReportTemplate)
      .replace(kReportTemplate.find(kPlaceholder), kPlaceholder.size(), data);
}

}  // namespace ree::cli
