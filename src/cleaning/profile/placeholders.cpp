#include "ree/cleaning/detection/placeholders.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "cleaning/parameters.h"
#include "cleaning/profile/text_forms.h"

namespace ree::clean {

bool is_placeholder(std::string_view text) {
  // 'NA' is absent because it also means North America, Namibia and sodium.
  static constexpr auto kPlaceholders = std::to_array<std::u32string_view>(
      {U"", U"-", U"--", U"?", U"n/a", U"#n/a", U"\\n", U"null", U"(null)", U"none", U"nan",
       U"empty", U"missing", U"unknown", U"notavailable", U"tbd", U"tba"});
  constexpr std::size_t kMaxBytes = 20;
  // No placeholder has a digit, which saves normalizing most codes.
  return text.size() <= kMaxBytes && std::ranges::none_of(text, is_digit) &&
         std::ranges::contains(kPlaceholders, normalize_format(text));
}

EncodedColumnView mask_placeholders(const Database& db, ColumnRef ref, const Job& job,
                                    std::span<const std::string> known_texts) {
  const Column& column = db.column(ref);
  EncodedColumnView codes = EncodedColumnView::from_column(column);
  if (column.type != TypeClass::kText) return codes;
  // A value in a single row forms no group, so a very large dictionary need not decode those.
  const std::uint32_t min_count = column.value_limit() <= kCleaning.profile.max_text_count ? 0 : 2;
  std::vector<Value> masked(column.value_limit());
  std::iota(masked.begin(), masked.end(), kNull);
  for (Value value{1}; value < masked.size(); ++value) {
    job.check_interrupts(value);
    if (column.counts[value] < min_count) continue;
    const bool is_known = value < known_texts.size() && !known_texts[value].empty();
    if (is_known ? is_placeholder(known_texts[value])
                 : is_placeholder(db.values->model_text(ref, value)))
      masked[value] = kNull;
  }
  return std::ranges::count(masked, kNull) > 1 ? codes.recode(masked, masked.size()) : codes;
}

}  // namespace ree::clean
