// Infers a bound or a format from the values of one column, with room for values not yet seen.
// Discovery applies these to a sample, and monitoring to successive parts of a table.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ree {

// The upper bound for `numbers`, which ascend. A value that many rows reach is a limit. Otherwise
// the tail is extended by a multiple of its length, and the bound is rounded up to one digit.
double infer_upper_bound(std::span<const double> numbers);

struct TextFormat {
  std::string pattern;  // a regular expression for the whole value
  double mismatch_count = 0;
};

// The sequence of digits, letters and punctuation that nearly all of `texts` share, unless that is
// free words. With `fixes_lengths`, a run that always has the same length must keep it.
std::optional<TextFormat> infer_format(std::span<const std::string_view> texts, bool fixes_lengths);

}  // namespace ree
