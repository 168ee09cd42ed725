// Renders the HTML page of `ree report`. Its markup, styles and scripts are in report/.
#pragma once

#include <string>

namespace ree::cli {

// Returns a self-contained page that embeds `json`, a non-empty array of results of ree_report.
std::string render_report_page(const std::string& json);

}  // namespace ree::cli
