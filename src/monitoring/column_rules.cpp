#include "ree/monitoring/column_rules.h"

#include <algorithm>
#include <set>

#include "monitoring/column_statistics.h"
#include "monitoring/parameters.h"
#include "ree/discovery/column_constraints.h"
#include "ree/monitoring/sentences.h"
#include "ree/rule/rule_tree.h"

namespace ree::monitoring {
namespace {

constexpr const auto& kColumnRules = kMonitoring.column_rules;

// The values of a column other than NULL, in the order of arrival.
struct ColumnSeries {
  const SampleColumn& column;
  std::vector<Value> values{};
  bool is_period = false;
  bool starts_late = false;  // it is NULL in the first half of the history

  [[nodiscard]] double get_size() const { return static_cast<double>(values.size()); }
  [[nodiscard]] std::size_t get_training_size() const {
    return static_cast<std::size_t>(kColumnRules.training_share * get_size());
  }
  [[nodiscard]] Expression make_reference() const {
    return make_column_expression(*column.encoded, Var(0));
  }
};

bool is_year(double number) {
  return number >= 1900 && number <= 2100 && number == std::floor(number);
}

// A set of values is closed if the later rows add next to none, and few values occur only once.
std::optional<Expression> choose_domain(const ColumnSeries& series) {
  const SampleColumn& column = series.column;
  if (column.is_temporal() || has_entity_name(column) ||
      (series.is_period && column.is_numeric()) ||
      (column.texts.empty() && column.unit != SampleColumn::Unit::kInteger)) {
    return std::nullopt;
  }
  const std::size_t max_size =
      column.is_numeric() ? kColumnRules.max_number_domain_size : kColumnRules.max_text_domain_size;
  struct Occurrences {
    std::size_t first_index;
    double count = 0;
  };
  std::map<Value, Occurrences> occurrences;
  for (std::size_t i = 0; i < series.values.size(); ++i) {
    ++occurrences.try_emplace(series.values[i], i).first->second.count;
    if (occurrences.size() > max_size) return std::nullopt;
  }
  if (series.get_size() < kColumnRules.min_rows_per_value * static_cast<double>(occurrences.size()))
    return std::nullopt;
  std::vector<Expression> members;
  double unexpected_rows = 0;
  for (const auto& [value, occurrence] : occurrences) {
    if (column.is_numeric() && is_year(column.numbers[value])) return std::nullopt;
    // A value is late if one as frequent would long have occurred among rows in random order.
    const double expected_before =
        occurrence.count * static_cast<double>(occurrence.first_index) / series.get_size();
    const bool is_late = occurrence.first_index > series.values.size() / 4 &&
                         expected_before > kColumnRules.min_rows_per_value / 2;
    unexpected_rows += is_late || occurrence.count == 1 ? occurrence.count : 0;
    members.push_back(column.make_constant(value));
  }
  if (unexpected_rows > kColumnRules.max_noise_rate * series.get_size() / 2) return std::nullopt;
  std::ranges::sort(members, {}, [&](const Expression& member) {
    const std::string& text = member.get<ast::Constant>().text;
    return std::pair(column.is_numeric() ? text.size() : 0, text);
  });
  members.insert(members.begin(), series.make_reference());
  return Expression{ast::In{}, std::move(members)};
}

std::vector<double> sort_numbers(const ColumnSeries& series, std::size_t count, double sign) {
  std::vector<double> numbers;
  const std::size_t stride = 1 + series.values.size() / kColumnRules.max_fitted_rows;
  for (std::size_t i = 0; i < count; i += stride) {
    const double number = series.column.numbers[series.values[i]];
    if (!std::isnan(number)) numbers.push_back(sign * number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

// Whether the numbers are whole and fill their range up to its top, as a scale or a month does.
bool has_dense_limit(const std::vector<double>& numbers) {
  const auto size = static_cast<double>(numbers.size());
  const auto top_count =
      static_cast<double>(numbers.end() - std::ranges::lower_bound(numbers, numbers.back()));
  const double span = numbers.back() - numbers.front() + 1;
  return span <= kColumnRules.max_dense_range &&
         top_count >= std::max(kColumnRules.min_rows_per_value / 2,
                               kColumnRules.min_limit_density * size / span) &&
         std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); });
}

double get_percentile(const std::vector<double>& numbers, double share) {
  return numbers[static_cast<std::size_t>(share * static_cast<double>(numbers.size() - 1))];
}

// Whether the mean has grown by more than `max_growth`. It shows the growth of many series of
// different sizes.
bool has_grown(const std::vector<double>& early, const std::vector<double>& all,
               double max_growth) {
  const double cap = get_percentile(all, 1 - kColumnRules.max_noise_rate);
  const auto get_mean = [&](const std::vector<double>& numbers) {
    double sum = 0;
    for (const double number : numbers) sum += std::clamp(number, 0.0, std::max(cap, 0.0));
    return sum / static_cast<double>(numbers.size());
  };
  return get_mean(all) > (1 + max_growth) * get_mean(early);
}

// The same, or whether the high numbers have moved up.
bool is_rising(const std::vector<double>& early, const std::vector<double>& all,
               double max_growth) {
  if (has_grown(early, all, max_growth)) return true;
  constexpr double kHighShare = 0.95;
  const double high = get_percentile(all, kHighShare);
  return high - get_percentile(early, kHighShare) >
         kColumnRules.max_bound_drift * (high - get_percentile(all, 0.5));
}

// Whether the numbers times `sign` have no trend upwards, in a history that would show one.
bool is_level(const ColumnSeries& series, const std::vector<double>& all, double sign,
              double max_growth) {
  const std::size_t training_size = series.get_training_size();
  const std::vector<double> first = sort_numbers(series, training_size / 2, sign);
  return !series.starts_late && !first.empty() &&
         !has_grown(first, all, kColumnRules.max_early_growth) &&
         !is_rising(sort_numbers(series, training_size, sign), all, max_growth);
}

// The upper bound of the numbers times `sign`. The bound must not move between the earlier rows
// and all rows; if it does, only the sign of the numbers remains.
std::optional<double> choose_bound(const ColumnSeries& series, double sign) {
  const std::vector<double> early = sort_numbers(series, series.get_training_size(), sign);
  const std::vector<double> all = sort_numbers(series, series.values.size(), sign);
  if (early.empty()) return std::nullopt;
  const double median = get_percentile(all, 0.5);
  const double high = get_percentile(all, 1 - kColumnRules.max_noise_rate / 2);
  if (is_year(sign * median) && is_year(sign * high))
    return sign > 0 ? 2100 : -std::min(1900.0, std::floor(-all.back() / 100 - 0.5) * 100);
  // A period may be followed by a lower one, and by a higher one if it is the only one so far.
  const bool is_open = has_entity_name(series.column) ||
                       (series.is_period && (sign < 0 || all.front() == all.back()));
  if (!is_open && has_dense_limit(all) && early.back() == all.back()) return all.back();
  if (sign < 0 && high <= 0) {
    const bool is_positive = all.back() < 0 && series.column.unit == SampleColumn::Unit::kInteger;
    return is_positive ? -1 : 0;
  }
  if (is_open || !is_level(series, all, sign, kColumnRules.max_bound_growth))
    return high <= 0 ? std::optional(0.0) : std::nullopt;
  const double bound = infer_upper_bound(all);
  // The highest of a few prices is no limit for a new product.
  if (bound == all.back() && bound > 0 && bound != 1 && bound != 100)
    return kColumnRules.price_margin * bound;
  return bound;
}

std::optional<Expression> choose_range(const ColumnSeries& series) {
  const auto make_bound = [](double bound) {
    return make_unquoted_constant(std::abs(bound) < 1e15 && bound == std::floor(bound)
                                      ? std::format("{:.0f}", bound + 0.0)
                                      : std::format("{:.6g}", bound));
  };
  const std::optional<double> upper = choose_bound(series, 1);
  const std::optional<double> lower = choose_bound(series, -1);
  if (upper && lower)
    return Expression{ast::Between{},
                      {series.make_reference(), make_bound(-*lower), make_bound(*upper)}};
  if (lower) return make_comparison(series.make_reference(), Op::kGe, make_bound(-*lower));
  if (upper) return make_comparison(series.make_reference(), Op::kLe, make_bound(*upper));
  return std::nullopt;
}

// Times advance, so they have only a lower bound, which catches epochs and two-digit years.
std::optional<Expression> choose_earliest_time(const ColumnSeries& series) {
  const std::vector<double> days = sort_numbers(series, series.values.size(), 1);
  if (days.empty()) return std::nullopt;
  const double low = days[days.size() / 1000];
  const double margin = std::max(kColumnRules.past_margin_days, days[days.size() / 2] - low);
  const double year = 2000 + std::floor((low - margin) / 365.25);
  if (!is_year(year)) return std::nullopt;
  return make_comparison(series.make_reference(), Op::kGe,
                         make_string_constant(std::format("{:.0f}-01-01", year)));
}

std::optional<Expression> choose_format(const ColumnSeries& series) {
  const std::size_t stride = 1 + series.values.size() / kColumnRules.max_format_rows;
  std::vector<std::string_view> texts;
  for (std::size_t i = 0; i < series.values.size(); i += stride)
    texts.push_back(series.column.texts[series.values[i]]);
  const auto early = std::span(texts).first(series.get_training_size() / stride);
  const auto distinct_count = static_cast<double>(std::set(texts.begin(), texts.end()).size());
  const auto make_match = [&](const char* symbol, const std::string& pattern) {
    return make_infix(series.make_reference(), symbol, make_string_constant(pattern));
  };
  // A few names say little about the length or the case of the next.
  const bool has_many_values = distinct_count >= kColumnRules.min_format_values;
  for (const bool fixes_lengths : {has_many_values, false}) {
    const auto format = infer_format(texts, fixes_lengths);
    const auto early_format = infer_format(early, fixes_lengths);
    if (format && early_format && format->pattern == early_format->pattern)
      return make_match("~", format->pattern);
  }
  if (!has_many_values) return std::nullopt;
  const auto get_share = [&](char first, char last) {
    const auto has_letter = [&](std::string_view text) {
      return std::ranges::any_of(text, [&](char c) { return c >= first && c <= last; });
    };
    return static_cast<double>(std::ranges::count_if(texts, has_letter)) /
           static_cast<double>(texts.size());
  };
  const double upper_share = get_share('A', 'Z');
  const double lower_share = get_share('a', 'z');
  const double noise = kColumnRules.max_noise_rate;
  if (upper_share > 0.5 && lower_share < noise) return make_match("!~", "[a-z]");
  if (lower_share > 0.5 && upper_share < noise) return make_match("!~", "[A-Z]");
  if (std::min(lower_share, upper_share) > 1 - noise)
    return make_match("~", "[A-Z].*[a-z]|[a-z].*[A-Z]");
  return std::nullopt;
}

ColumnSeries make_series(const SampleColumn& column, const Rows& sorted_rows) {
  ColumnSeries series{column};
  for (const Row row : sorted_rows) {
    if (column.get_value(row) != kNull) series.values.push_back(column.get_value(row));
  }
  series.starts_late = std::ranges::all_of(std::span(sorted_rows).first(sorted_rows.size() / 2),
                                           [&](Row row) { return column.get_value(row) == kNull; });
  return series;
}

}  // namespace

bool is_stationary(const Sample& sample, const Rows& sorted_rows, std::size_t column) {
  if (sample.columns[column].numbers.empty()) return false;
  const ColumnSeries series = make_series(sample.columns[column], sorted_rows);
  return std::ranges::all_of(std::array{1.0, -1.0}, [&](double sign) {
    return is_level(series, sort_numbers(series, series.values.size(), sign), sign,
                    kColumnRules.max_threshold_growth);
  });
}

std::vector<Expression> choose_column_rules(const Sample& sample,
                                            const std::vector<TimeDependence>& dependences,
                                            const Job& job) {
  const Rows rows = sort_by_arrival(sample);
  std::vector<Expression> consequences;
  const auto add_rule = [&](std::optional<Expression> consequence) {
    if (consequence) consequences.push_back(*consequence);
    return consequence.has_value();
  };
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    job.check_interrupts();
    const SampleColumn& column = sample.columns[i];
    ColumnSeries series = make_series(column, rows);
    series.is_period = dependences[i] == TimeDependence::kPeriod;
    if (series.get_size() < kColumnRules.min_rows) continue;
    if (!column.is_required && series.get_size() >= (1 - kColumnRules.max_noise_rate / 2) *
                                                        static_cast<double>(rows.size())) {
      add_rule(Expression{ast::NullTest{Op::kIsNotNull}, {series.make_reference()}});
    }
    if (add_rule(choose_domain(series))) continue;
    if (column.encoded->type == TypeClass::kText) {
      add_rule(choose_format(series));
    } else if (column.is_temporal()) {
      add_rule(choose_earliest_time(series));
    } else if (column.is_numeric() && !column.is_key) {
      add_rule(choose_range(series));
    }
  }
  return consequences;
}

}  // namespace ree::monitoring
