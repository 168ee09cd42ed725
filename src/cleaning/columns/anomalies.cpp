#include "cleaning/columns/anomalies.h"

#include <algorithm>
#include <format>
#include <set>

#include "cleaning/columns/parameters.h"
#include "cleaning/profile/distributions.h"
#include "cleaning/profile/text_forms.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

// Each way to write a missing value is a property of its own, so a frequent one is a convention.
void check_missing_values(const ColumnProfile& profile, bool table_has_nulls,
                          ColumnAnomalies& anomalies) {
  const Column& column = *profile.column;
  std::vector<Value> missing = profile.placeholders;
  const bool has_only_numbers = !missing.empty() && !profile.texts.empty() &&
                                profile.distinct_count > 2 &&
                                std::ranges::count_if(profile.texts, is_plain_number) ==
                                    std::ssize(profile.texts) - 1 - std::ssize(missing);
  if (column.has_nulls()) missing.push_back(kNull);
  for (const Value value : missing) {
    // A table without any NULL has chosen the placeholder as its convention.
    if (value != kNull && has_only_numbers && table_has_nulls) {
      anomalies.values.push_back(
          {value, Finding::Type::kMissing,
           kColumns.placeholder_in_numbers.get_probability(column.counts[value],
                                                           double(column.codes.size())),
           std::format("{} rows have a number, and the table otherwise uses NULL",
                       profile.present_row_count)});
    }
    if (profile.present_row_count < column.codes.size() / 2) continue;
    const std::string evidence =
        std::format("{} of {} rows have a value", profile.present_row_count, column.codes.size());
    anomalies.properties.push_back(
        {kColumns.missing, {{value, Finding::Type::kMissing, 0, evidence}}});
  }
}

// Whether the two values are the two states of a flag.
bool is_flag_pair(const ColumnProfile& profile, Value first, Value second) {
  if (!profile.numbers.empty()) {
    return profile.numbers[first] + profile.numbers[second] == 1 &&
           profile.numbers[first] * profile.numbers[second] == 0;
  }
  static constexpr auto kWords = std::to_array<std::u32string_view>(
      {U"y", U"n", U"yes", U"no", U"t", U"f", U"true", U"false"});
  const auto get_index = [&](Value value) {
    return std::ranges::find(kWords, normalize_format(profile.get_text(value))) - kWords.begin();
  };
  return (get_index(first) ^ 1) == get_index(second);
}

// Whether a number lies between the `regular` ones, or near an end at which they fade out.
bool continues_numbers(const ColumnProfile& profile, std::span<const Value> regular, Value value) {
  const auto [least, greatest] =
      std::ranges::minmax(regular, {}, [&](Value other) { return profile.numbers[other]; });
  const double number = profile.numbers[value];
  const Value end = number < profile.numbers[least] ? least : greatest;
  const Value neighbor = std::ranges::min(regular, {}, [&](Value other) {
    return other == end ? INFINITY : std::abs(profile.numbers[other] - profile.numbers[end]);
  });
  const std::vector<std::uint32_t>& counts = profile.column->counts;
  const double width = profile.numbers[greatest] - profile.numbers[least];
  return (number > profile.numbers[least] && number < profile.numbers[greatest]) ||
         (kColumns.fading_ratio * counts[end] < counts[neighbor] &&
          std::abs(number - profile.numbers[end]) <= width);
}

void check_domain(const ColumnProfile& profile, ColumnAnomalies& anomalies) {
  const Column& column = *profile.column;
  if (profile.distinct_count > kColumns.max_domain_values || column.type == TypeClass::kBoolean ||
      profile.number_type >= NumberType::kDate) {
    return;
  }
  std::vector<Value> values;
  for (Value value{1}; value < column.value_limit(); ++value) {
    if (column.counts[value] > 0) values.push_back(value);
  }
  if (values.size() < 2) return;
  std::ranges::sort(values, std::greater(), [&](Value value) {
    return std::pair(column.counts[value], column.hashes[value]);
  });
  std::vector<double> counts(values.size());
  std::ranges::transform(values, counts.begin(), [&](Value value) { return column.counts[value]; });
  const bool is_flag = is_flag_pair(profile, values[0], values[1]);
  const RareClasses rare = find_rare_classes(counts, kColumns.gap.value_halving_rows, is_flag);
  if (rare.odds == 0) return;
  const std::size_t regular_count = std::max<std::size_t>(rare.regular_count, is_flag ? 2 : 1);
  const auto regular = std::span(values).first(regular_count);
  const double closed_share =
      profile.is_quantity()
          ? 1
          : 1 / (1 + std::pow(double(regular_count) / kColumns.open_list_values, 3));
  for (const Value value : std::span(values).subspan(regular_count)) {
    const bool is_continuation =
        profile.is_quantity() && continues_numbers(profile, regular, value);
    anomalies.values.push_back(
        {value, Finding::Type::kDomain,
         rare.get_probability(is_continuation ? kColumns.continuation_factor : closed_share),
         regular_count == 1
             ? std::format("{} of {} rows have ", counts[0], column.codes.size())
             : std::format(
                   "{} this value; the {} usual values have at least {} rows each, such as ",
                   format_count(column.counts[value]), regular_count, counts[regular_count - 1]),
         values[0]});
  }
}

// Finds a value that many rows share in a column whose other values hardly repeat.
void check_spike(const ColumnProfile& profile, ColumnAnomalies& anomalies) {
  if (profile.distinct_count < kColumns.min_spike_values) return;
  const std::vector<std::uint32_t>& counts = profile.column->counts;
  const Value top(std::max_element(counts.begin() + 1, counts.end()) - counts.begin());
  std::uint32_t next_count = 0;
  for (Value value{1}; value < counts.size(); ++value)
    next_count = std::max(next_count, value == top ? 0 : counts[value]);
  const bool is_text = profile.numbers.empty() && !profile.texts.empty();
  if (counts[top] < kColumns.spike_ratio * next_count ||
      std::ranges::contains(profile.placeholders, top) ||
      !(is_text || profile.has_sentinel_form(top))) {
    return;
  }
  const CheckPrior& prior = is_text ? kColumns.text_spike : kColumns.sentinel;
  anomalies.values.push_back({top, Finding::Type::kDefault,
                              prior.get_probability(counts[top], double(profile.present_row_count)),
                              std::format("{} this value, and at most {} any other",
                                          format_count(counts[top]), format_count(next_count))});
}

// In a column whose values recur, a guess at the right case or format needs a row that has it.
void remove_unknown_corrections(const ColumnProfile& profile, ColumnAnomalies& anomalies) {
  const auto singleton_count = double(std::ranges::count(profile.column->counts, 1U));
  if (singleton_count > kColumns.max_closed_singleton_share * double(profile.present_row_count))
    return;
  const HashSet<std::string_view> texts(profile.texts.begin(), profile.texts.end());
  for (ValueAnomaly& anomaly : anomalies.values) {
    const bool is_guess =
        anomaly.type == Finding::Type::kCase || anomaly.type == Finding::Type::kFormat;
    if (is_guess && anomaly.correction && !texts.contains(*anomaly.correction))
      anomaly.correction.reset();
  }
}

struct CellAnomaly {
  const ValueAnomaly* strongest = nullptr;
  double probability = 0;
  const ValueAnomaly* corrected = nullptr;  // the strongest that has a correction
};

// Whether the value is merely rare. A damaged text or a sentinel is wrong in any row.
bool may_be_exception(const ValueAnomaly& anomaly) {
  using enum Finding::Type;
  return !anomaly.correction &&
         std::ranges::contains(std::array{kOutlier, kDomain, kFormat, kUnit, kCase}, anomaly.type);
}

// The checks on one value are not independent, so the strongest decides.
HashMap<Row, CellAnomaly> locate_cells(const IndependenceTest& independence, ColumnId id,
                                       const Column& column, const ColumnAnomalies& anomalies,
                                       double min_probability, const Job& job) {
  HashMap<Value, std::vector<Row>> rows_by_value;
  std::set<Finding::Type> tested_types;
  for (const ValueAnomaly& anomaly : anomalies.values) {
    if (anomaly.probability < min_probability) continue;
    rows_by_value[anomaly.value];
    if (may_be_exception(anomaly)) tested_types.insert(anomaly.type);
  }
  for (const ValueAnomaly& anomaly : anomalies.values) {
    if (tested_types.contains(anomaly.type)) rows_by_value[anomaly.value];
  }
  for (const PropertyViolations& property : anomalies.properties) {
    for (const ValueAnomaly& anomaly : property.values) rows_by_value[anomaly.value];
  }
  for_each_checked(rows_by_value.empty() ? 0 : column.codes.size(), job, [&](std::size_t row) {
    const auto found = rows_by_value.find(column.codes[row]);
    if (found != rows_by_value.end()) found->second.emplace_back(row);
  });
  HashMap<Row, CellAnomaly> cells;
  const auto add = [&](Row row, const ValueAnomaly& anomaly, double probability) {
    job.check_interrupts(row);
    if (probability < min_probability) return;
    CellAnomaly& cell = cells[row];
    const bool is_strongest = cell.strongest == nullptr || probability > cell.probability;
    if (anomaly.correction && (is_strongest || cell.corrected == nullptr))
      cell.corrected = &anomaly;
    if (is_strongest) cell = {&anomaly, probability, cell.corrected};
  };
  for (const ValueAnomaly& anomaly : anomalies.values) {
    if (anomaly.probability < min_probability || may_be_exception(anomaly)) continue;
    for (const Row row : rows_by_value[anomaly.value]) add(row, anomaly, anomaly.probability);
  }
  for (const Finding::Type type : tested_types) {
    HashMap<Value, const ValueAnomaly*> strongest;
    for (const ValueAnomaly& anomaly : anomalies.values) {
      if (anomaly.type != type || !may_be_exception(anomaly)) continue;
      const ValueAnomaly*& entry = strongest[anomaly.value];
      if (entry == nullptr || anomaly.probability > entry->probability) entry = &anomaly;
    }
    std::vector<Row> rows;
    std::vector<Row> peers;
    double max_probability = 0;
    for (const auto& [value, anomaly] : strongest) {
      (anomaly->probability < min_probability ? peers : rows).append_range(rows_by_value[value]);
      max_probability = std::max(max_probability, anomaly->probability);
    }
    const std::vector<Independence> results = independence.estimate_independence(
        {.rows = rows, .operands = {id}, .error_probability = max_probability, .peers = peers});
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const ValueAnomaly& anomaly = *strongest[column.codes[rows[i]]];
      add(rows[i], anomaly, results[i].weigh_error(anomaly.probability));
    }
  }
  for (const PropertyViolations& property : anomalies.properties) {
    std::vector<Row> rows;
    for (const ValueAnomaly& anomaly : property.values)
      rows.append_range(rows_by_value[anomaly.value]);
    const std::vector<double> probabilities = estimate_violation_probabilities(
        independence, {rows, {id}}, double(column.codes.size()), property.prior);
    auto probability = probabilities.begin();
    for (const ValueAnomaly& anomaly : property.values) {
      for (const Row row : rows_by_value[anomaly.value]) add(row, anomaly, *probability++);
    }
  }
  return cells;
}

// Values outside the domains of several columns are more likely those of one rare entity.
void discount_rare_entities(std::vector<Finding>& findings) {
  HashMap<Row, std::size_t> counts;
  for (const Finding& finding : findings) {
    if (finding.type == Finding::Type::kDomain) ++counts[finding.row];
  }
  for (Finding& finding : findings) {
    if (finding.type != Finding::Type::kDomain || counts[finding.row] < 2) continue;
    finding.probability = scale_odds(finding.probability, kColumns.rare_entity_factor);
  }
}

Finding make_anomaly_finding(const Database& db, ColumnId column, Row row,
                             const CellAnomaly& cell) {
  const ColumnRef ref{TableId(0), column};
  const ValueAnomaly& anomaly = cell.corrected != nullptr ? *cell.corrected : *cell.strongest;
  Finding finding;
  finding.row = row;
  finding.column = column;
  finding.type = anomaly.type;
  finding.probability = cell.probability;
  finding.evidence = anomaly.evidence;
  if (anomaly.example != kNull) finding.evidence += db.values->literal(ref, anomaly.example);
  // A correction is made in the UTF-8 model text, so it is valid only if that is the stored text.
  if (anomaly.correction &&
      db.values->model_text(ref, anomaly.value) == db.values->text(ref, anomaly.value)) {
    finding.suggestion = anomaly.correction;
  }
  return finding;
}

}  // namespace

Value find_most_frequent(const Column& column, std::span<const Value> values) {
  if (values.empty()) return kNull;
  return std::ranges::max(values, {}, [&](Value value) {
    return std::pair(column.counts[value], column.hashes[value]);
  });
}

double count_rows(const Column& column, std::span<const Value> values) {
  double count = 0;
  for (const Value value : values) count += column.counts[value];
  return count;
}

std::vector<Finding> find_column_anomalies(const Database& db, const ColumnProfiles& profiles,
                                           const IndependenceTest& independence,
                                           double min_probability, Job& job) {
  const Table& table = db.tables[0];
  const bool table_has_nulls = std::ranges::any_of(
      table.columns, [](const Column& column) { return !column.definition && column.has_nulls(); });
  std::vector<ColumnAnomalies> anomalies(profiles.size());
  std::vector<HashMap<Row, CellAnomaly>> cells(profiles.size());
  job.parallel_for(profiles.size(), [&](std::size_t id) {
    const ColumnProfile& profile = profiles[id];
    if (profile.is_trusted || profile.present_row_count < kColumns.min_rows) return;
    check_numbers(profile, anomalies[id]);
    check_missing_values(profile, table_has_nulls, anomalies[id]);
    check_spike(profile, anomalies[id]);
    check_domain(profile, anomalies[id]);
    if (!profile.texts.empty()) {
      check_text_formats(profile, anomalies[id], job);
      remove_unknown_corrections(profile, anomalies[id]);
      check_text_damage(profile, anomalies[id], job);
      check_units(profile, anomalies[id], job);
    }
    cells[id] = locate_cells(independence, ColumnId(id), *profile.column, anomalies[id],
                             min_probability, job);
  });
  std::vector<Finding> findings;
  for (ColumnId column; column < cells.size(); ++column) {
    for (const auto& [row, cell] : cells[column]) {
      job.check_interrupts();
      findings.push_back(make_anomaly_finding(db, column, row, cell));
    }
  }
  discount_rare_entities(findings);
  std::erase_if(findings,
                [&](const Finding& finding) { return finding.probability < min_probability; });
  return findings;
}

}  // namespace ree::clean
