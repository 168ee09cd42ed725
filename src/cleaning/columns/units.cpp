// The check on numbers that are stored as text with a unit, such as '12 oz'. A column should have
// one unit, and write it in one way.
#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "cleaning/columns/anomalies.h"
#include "cleaning/columns/parameters.h"
#include "cleaning/profile/text_forms.h"

namespace ree::clean {
namespace {

// Each entry lists the names of one unit, in the singular and in lower case.
constexpr auto kUnitNames = std::to_array<std::string_view>({"% pct percent",
                                                             "$ usd dollar",
                                                             "€ eur euro",
                                                             "£ gbp",
                                                             "mg milligram",
                                                             "g gr gram",
                                                             "kg kilogram",
                                                             "oz ounce",
                                                             "lb pound",
                                                             "ml milliliter",
                                                             "cl centiliter",
                                                             "l liter litre",
                                                             "gal gallon",
                                                             "mm millimeter",
                                                             "cm centimeter",
                                                             "m meter metre",
                                                             "km kilometer",
                                                             "in inch inche",
                                                             "ft foot feet",
                                                             "mi mile",
                                                             "ms millisecond",
                                                             "s sec second",
                                                             "min minute",
                                                             "h hr hour",
                                                             "day",
                                                             "week wk",
                                                             "month mo",
                                                             "year yr",
                                                             "kb",
                                                             "mb",
                                                             "gb",
                                                             "tb",
                                                             "°c",
                                                             "°f",
                                                             "mph",
                                                             "km/h kph kmh",
                                                             "kw",
                                                             "kwh"});

// Returns the entry of kUnitNames for the first word of `affix`, or "" if it is no unit.
std::string_view find_unit(std::string_view affix) {
  affix.remove_prefix(std::min(affix.find_first_not_of(' '), affix.size()));
  const std::string word =
      encode_utf8(normalize_format(affix.substr(0, affix.find_first_of(" ."))));
  for (const std::string_view names : kUnitNames) {
    for (const auto part : std::views::split(names, ' ')) {
      const std::string name(part.begin(), part.end());
      if (word == name || (name.size() > 1 && word == name + "s")) return names;
    }
  }
  return {};
}

// The text before and after a number.
using Affixes = std::pair<std::string, std::string>;

struct MeasureText {
  Affixes affixes;
  std::string number;
};

std::optional<MeasureText> split_measure(const std::string& text) {
  const std::size_t begin = text.find_first_of("-0123456789");
  if (begin == std::string::npos) return std::nullopt;
  const std::size_t end = std::min(text.find_first_not_of(".,0123456789", begin + 1), text.size());
  if (!is_digit(text[end - 1]) || std::any_of(text.begin() + end, text.end(), is_digit))
    return std::nullopt;
  return MeasureText{{text.substr(0, begin), text.substr(end)}, text.substr(begin, end - begin)};
}

struct Notation {
  std::string_view unit;
  std::vector<Value> values{};
};

}  // namespace

void check_units(const ColumnProfile& profile, ColumnAnomalies& anomalies, const Job& job) {
  const Column& column = *profile.column;
  const auto total_rows = double(profile.present_row_count);
  std::map<Affixes, Notation> notations;
  double other_rows = 0;
  for (const Value value : profile.list_text_values()) {
    job.check_interrupts(value);
    const std::optional<MeasureText> measure = split_measure(profile.texts[value]);
    if (measure && !notations.contains(measure->affixes)) {
      const auto& [prefix, suffix] = measure->affixes;
      const std::string_view unit = find_unit(prefix + suffix);
      if (!unit.empty() || (prefix + suffix).empty()) notations[measure->affixes].unit = unit;
    }
    if (measure && notations.contains(measure->affixes)) {
      notations[measure->affixes].values.push_back(value);
    } else {
      other_rows += column.counts[value];
      if (other_rows > (1 - kColumns.min_unit_coverage) * total_rows) return;
    }
  }
  if (notations.size() < 2) return;
  const auto& [usual_affixes, usual] = *std::ranges::max_element(
      notations, {}, [&](const auto& entry) { return count_rows(column, entry.second.values); });
  const double usual_rows = count_rows(column, usual.values);
  double other_unit_rows = 0;
  for (const Notation& notation : notations | std::views::values)
    other_unit_rows += notation.unit == usual.unit ? 0 : count_rows(column, notation.values);
  const bool has_one_unit =
      std::ranges::all_of(notations, [&, unit = std::string_view()](const auto& entry) mutable {
        if (unit.empty()) unit = entry.second.unit;
        return entry.second.unit.empty() || entry.second.unit == unit;
      });
  for (const auto& [affixes, notation] : notations) {
    if (affixes == usual_affixes) continue;
    const bool is_same_unit = has_one_unit || notation.unit == usual.unit;
    const double row_count = count_rows(column, notation.values);
    const double probability =
        is_same_unit ? kColumns.unit_spelling.get_probability(row_count, total_rows)
                     : kColumns.other_unit.get_probability(other_unit_rows, total_rows);
    for (const Value value : notation.values) {
      const std::string number = split_measure(profile.texts[value]).value().number;
      if (number == "1" && affixes.second + "s" == usual_affixes.second) continue;
      // A number with a unit among numbers without one may be on another scale, as 5% is to 0.05.
      const bool is_convertible = notation.unit == usual.unit;
      const std::string converted = usual_affixes.first + number + usual_affixes.second;
      const bool is_known_value =
          is_same_unit &&
          std::ranges::any_of(usual.values | std::views::take(kColumns.max_domain_values),
                              [&](Value other) { return profile.texts[other] == converted; }) &&
          usual.values.size() <= kColumns.max_domain_values;
      anomalies.values.push_back(
          {value, is_same_unit ? Finding::Type::kFormat : Finding::Type::kUnit, probability,
           std::format("{} this notation, and {} that of ", format_count(std::size_t(row_count)),
                       format_count(std::size_t(usual_rows))),
           find_most_frequent(column, usual.values),
           is_convertible || is_known_value ? std::optional(converted) : std::nullopt});
    }
  }
}

}  // namespace ree::clean
