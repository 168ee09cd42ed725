// Numbers, dates and timestamps that are stored as text, in the forms that a cast reads the same
// under every setting.
#pragma once

#include <cmath>
#include <string_view>

#include "ree/discovery/number_source.h"

namespace ree::pg {

struct TextNumber {
  NumberType type = NumberType::kNone;  // kDecimal, kDate or kTimestamp if the text has such a form
  double number = NAN;
};

// Digits with a leading zero are an identifier, and so not a number.
TextNumber parse_text_number(std::string_view text);

// A regular expression for the texts that parse_text_number gives this type.
const char* get_text_number_pattern(NumberType type);

std::string_view trim_spaces(std::string_view text);

}  // namespace ree::pg
