// Generates the rules that a column is a part of a date or a timestamp:
//   order_year = extract(year FROM ordered_at)      order_date = ordered_at::date
//   weekday = to_char(ordered_at, 'FMDay')
#include <algorithm>
#include <chrono>
#include <ctime>
#include <ranges>

#include "discovery/generators/derivation.h"
#include "discovery/scoring/parameters.h"

namespace ree::generators {
namespace {

constexpr double kSecondsPerDay = 86400;
constexpr std::chrono::sys_days kEpoch{std::chrono::year(2000) / 1 / 1};

struct CivilTime {
  std::chrono::sys_days day;
  std::chrono::year_month_day date{day};
  double seconds = 0;  // since midnight

  [[nodiscard]] double get_year() const { return static_cast<int>(date.year()); }
  [[nodiscard]] double get_month() const { return static_cast<unsigned>(date.month()); }
  [[nodiscard]] double get_day() const { return static_cast<unsigned>(date.day()); }
  [[nodiscard]] double get_iso_weekday() const { return std::chrono::weekday(day).iso_encoding(); }
};

double count_days(std::chrono::sys_days from, std::chrono::sys_days to) {
  return static_cast<double>((to - from).count());
}

double get_day_of_year(std::chrono::sys_days day) {
  return count_days(std::chrono::year_month_day(day).year() / 1 / 1, day) + 1;
}

struct DatePart {
  const char* name;
  double (*evaluate)(const CivilTime&);
};

constexpr std::array kDateParts{
    DatePart{"year", [](const CivilTime& t) { return t.get_year(); }},
    DatePart{"quarter", [](const CivilTime& t) { return std::ceil(t.get_month() / 3); }},
    DatePart{"month", [](const CivilTime& t) { return t.get_month(); }},
    DatePart{"day", [](const CivilTime& t) { return t.get_day(); }},
    DatePart{"doy", [](const CivilTime& t) { return get_day_of_year(t.day); }},
    DatePart{"isodow", [](const CivilTime& t) { return t.get_iso_weekday(); }},
    DatePart{"dow", [](const CivilTime& t) { return std::fmod(t.get_iso_weekday(), 7); }},
    DatePart{"week",
             [](const CivilTime& t) {
               const auto thursday =
                   t.day + std::chrono::days(4 - static_cast<int>(t.get_iso_weekday()));
               return std::ceil(get_day_of_year(thursday) / 7);
             }},
    DatePart{"hour", [](const CivilTime& t) { return std::floor(t.seconds / 3600); }},
    DatePart{"minute",
             [](const CivilTime& t) { return std::fmod(std::floor(t.seconds / 60), 60); }},
};

// A function of a time whose result is a number of the target's type.
struct TimeFunction {
  Expression expression;
  std::function<double(const CivilTime&)> evaluate;
};

std::vector<TimeFunction> list_time_functions(const Feature& time, const Feature& target) {
  std::vector<TimeFunction> functions;
  const auto truncate = [&](const char* precision) {
    return Expression{ast::Function{"date_trunc"},
                      {make_string_constant(precision), time.expression}};
  };
  const auto to_date = [](Expression value) {
    return Expression{ast::Cast{"date"}, {std::move(value)}};
  };
  const bool has_date = time.number_type != NumberType::kTimeOfDay;
  if (target.number_type == NumberType::kDate && has_date) {
    if (time.number_type != NumberType::kDate) {
      functions.emplace_back(to_date(time.expression),
                             [](const CivilTime& t) { return count_days(kEpoch, t.day); });
    }
    functions.emplace_back(to_date(truncate("month")), [](const CivilTime& t) {
      return count_days(kEpoch, t.day) - t.get_day() + 1;
    });
    functions.emplace_back(to_date(truncate("week")), [](const CivilTime& t) {
      return count_days(kEpoch, t.day) - t.get_iso_weekday() + 1;
    });
  } else if (target.number_type == time.number_type && has_date) {
    functions.emplace_back(truncate("day"), [](const CivilTime& t) {
      return count_days(kEpoch, t.day) * kSecondsPerDay;
    });
    functions.emplace_back(truncate("hour"), [](const CivilTime& t) {
      return count_days(kEpoch, t.day) * kSecondsPerDay + std::floor(t.seconds / 3600) * 3600;
    });
  } else if (target.role != Role::kTime && target.unit == 1) {
    // The last two parts are those of the time of day.
    std::span<const DatePart> parts = kDateParts;
    if (!has_date) parts = parts.last(2);
    if (time.number_type == NumberType::kDate) parts = parts.first(parts.size() - 2);
    for (const DatePart& part : parts) {
      functions.emplace_back(make_date_part(part.name, time.expression), part.evaluate);
    }
  }
  return functions;
}

std::optional<CivilTime> to_civil_time(const Feature& time, std::size_t row) {
  const double seconds =
      time.numbers[row] * (time.number_type == NumberType::kDate ? kSecondsPerDay : 1);
  const double days = std::floor(seconds / kSecondsPerDay);
  if (!(std::abs(days) < 1e7)) return std::nullopt;  // NULL, or beyond std::chrono::year
  return CivilTime{.day = kEpoch + std::chrono::days(static_cast<int>(days)),
                   .seconds = seconds - days * kSecondsPerDay};
}

// A pattern of to_char, and the same for strftime, whose locale is always C in a server.
struct DateFormat {
  const char* sql_pattern;
  const char* c_pattern;
};

constexpr std::array kDateFormats{DateFormat{"FMDay", "%A"},       DateFormat{"Dy", "%a"},
                                  DateFormat{"FMMonth", "%B"},     DateFormat{"Mon", "%b"},
                                  DateFormat{"YYYY-MM", "%Y-%m"},  DateFormat{"YYYYMM", "%Y%m"},
                                  DateFormat{"YYYYMMDD", "%Y%m%d"}};

std::string format_date(const CivilTime& time, const DateFormat& format) {
  std::tm fields{};
  fields.tm_year = static_cast<int>(time.get_year()) - 1900;
  fields.tm_mon = static_cast<int>(time.get_month()) - 1;
  fields.tm_mday = static_cast<int>(time.get_day());
  fields.tm_wday = static_cast<int>(time.get_iso_weekday()) % 7;
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format.c_pattern, &fields)};
}

void test_date_formats(RuleSelection& selection, const Feature& time, const Feature& target,
                       std::optional<Derivation>& best) {
  const Database& db = selection.problem.db;
  const bool is_text = db.column(target.ref).type == TypeClass::kText;
  // The lattice search reports what depends on a repeated date, in a form that ree_repair applies.
  const bool is_repeated_date = time.number_type == NumberType::kDate &&
                                2 * time.distinct_count <= selection.problem.row_count;
  if ((!is_text && !target.has_integer_type()) || is_repeated_date ||
      time.number_type == NumberType::kTimeOfDay)
    return;
  for (const DateFormat& format : kDateFormats) {
    Expression formatted{ast::Function{"to_char"},
                         {time.expression, make_string_constant(format.sql_pattern)}};
    if (!is_text) formatted = {ast::Cast{"integer"}, {formatted}};
    Derivation derivation{&target, time.columns,
                          make_comparison(target.column_expression, Op::kEq, formatted)};
    derivation.test(selection, std::min(target.codes.size(), kGenerators.screening_row_count),
                    [&](std::size_t target_row, std::size_t source_row) -> std::optional<bool> {
                      const std::optional<CivilTime> civil = to_civil_time(time, source_row);
                      if (!civil || target.codes[target_row] == kNull) return std::nullopt;
                      return format_date(*civil, format) ==
                             db.values->text(target.ref, target.codes[target_row]);
                    });
    keep_better_derivation(selection, best, std::move(derivation));
  }
}

}  // namespace

void generate_date_parts(RuleSelection& selection) {
  const auto times = selection.table.select(
      [](const Feature& f) { return f.is_column() && f.role == Role::kTime; });
  for (const Feature& target : selection.table.features()) {
    if (!target.is_column() || !target.is_in_source()) continue;
    selection.job.check_interrupts();
    // A related time, such as a delivery after an order, usually has the same year too.
    std::optional<Derivation> best;
    for (const Feature* time : times) {
      if (time == &target) continue;
      test_date_formats(selection, *time, target, best);
      if (target.numbers.empty()) continue;
      for (const TimeFunction& function : list_time_functions(*time, target)) {
        Derivation derivation{&target, time->columns,
                              make_comparison(target.expression, Op::kEq, function.expression)};
        derivation.test(selection, selection.table.row_count(),
                        [&](std::size_t target_row, std::size_t source_row) -> std::optional<bool> {
                          const std::optional<CivilTime> civil = to_civil_time(*time, source_row);
                          if (!civil || std::isnan(target.numbers[target_row])) return std::nullopt;
                          return function.evaluate(*civil) == target.numbers[target_row];
                        });
        keep_better_derivation(selection, best, std::move(derivation));
      }
    }
    if (best) offer_derivation(selection, *std::move(best));
  }
}

}  // namespace ree::generators
