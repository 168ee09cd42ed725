// Finds misspellings without a rule: rare values that resemble a much more frequent one.
//
// Values are compared by their form, in which each number is masked. '23 patiens' then resembles
// the frequent form '0 patients', while 'Room 12' and 'Room 13' have the same form. The odds of an
// error are the expected misspellings of the frequent form, divided by its expected look-alikes:
// correct values that resemble it by chance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cleaning/dependencies/histograms.h"

namespace ree::clean {

struct SpellingVariant {
  Value value;
  Value usual_value = kUnknown;           // kUnknown if no row has the corrected text
  std::optional<std::string> correction;  // absent if the usual form does not determine it
  Value example;                          // a value that has the usual form
  ErrorType error_type = kTypo;
  double odds = 0;
  std::uint32_t row_count = 0;        // with the rare form
  std::uint32_t usual_row_count = 0;  // with the usual form
};

// `rules` are those that conclude the column. One of them may define its entities.
std::vector<SpellingVariant> find_spelling_variants(const ColumnProfile& profile,
                                                    const std::vector<RuleHistograms>& rules,
                                                    Job& job);

}  // namespace ree::clean
