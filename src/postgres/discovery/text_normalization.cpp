#include "postgres/discovery/text_normalization.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "postgres/expressions/evaluator.h"
#include "postgres/scan/text_numbers.h"
#include "ree/cleaning/detection/placeholders.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {
namespace {

// Fewer irregular cells are noise, which the search tolerates and the rules should report.
constexpr double kMinIrregularShare = 0.01;

std::string fold_ascii_case(std::string_view text) {
  std::string folded(text);
  for (char& c : folded) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return folded;
}

// The rows whose text is not the most frequent spelling among those with the same `get_key`.
template <class GetKey>
double count_minority_spellings(const Column& column, const ColumnValues& values, const Job& job,
                                GetKey get_key) {
  HashMap<std::size_t, std::uint32_t> majorities;
  double count = 0;
  for (Value value{1}; value < column.value_limit(); ++value) {
    job.check_interrupts(value);
    std::uint32_t& majority =
        majorities[std::hash<std::string_view>()(get_key(values.bytes(value)))];
    count += std::min(majority, column.counts[value]);
    majority = std::max(majority, column.counts[value]);
  }
  return count;
}

// Returns nullopt if the column is clean.
std::optional<Expression> choose_normalization(const Column& column, const ColumnValues& values,
                                               const Job& job) {
  const double min_count =
      std::max(2.0, kMinIrregularShare * static_cast<double>(column.codes.size()));
  const auto count_minority = [&](auto get_key) {
    // Where few values repeat, few rows can be spellings of each other.
    return 2 * column.value_limit() > column.codes.size()
               ? 0
               : count_minority_spellings(column, values, job, get_key);
  };
  const double variant_count =
      count_minority([](std::string_view text) { return fold_ascii_case(trim_spaces(text)); });
  const double padded_count = variant_count >= min_count ? count_minority(trim_spaces) : 0;
  const bool trims = padded_count > 0;
  const bool folds = variant_count >= min_count && variant_count > padded_count;

  std::set<std::string> placeholders;
  double placeholder_count = 0;
  double number_count = 0;
  for (Value value{1}; value < column.value_limit(); ++value) {
    job.check_interrupts(value);
    const std::string_view text = values.bytes(value);
    if (parse_text_number(text).type != NumberType::kNone) {
      number_count += column.counts[value];
    } else if (column.counts[value] > 1 &&
               std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; }) &&
               clean::is_placeholder(text)) {
      const std::string_view trimmed = trims ? trim_spaces(text) : text;
      placeholders.insert(folds ? fold_ascii_case(trimmed) : std::string(trimmed));
      placeholder_count += column.counts[value];
    }
  }
  // Among words, 'None' is a category of its own.
  const auto value_count = static_cast<double>(column.codes.size() - column.counts[kNull]);
  if (2 * number_count <= value_count - placeholder_count) {
    std::erase_if(placeholders, [](const std::string& text) {
      return fold_ascii_case(trim_spaces(text)) == "none";
    });
  }
  if (placeholder_count < min_count || placeholder_count == value_count) placeholders.clear();
  if (!trims && !folds && placeholders.empty()) return std::nullopt;

  Expression expression = make_column_expression(column, Var(0));
  if (trims) expression = {ast::Function{"btrim"}, {expression}};
  if (folds) expression = {ast::Function{"lower"}, {expression}};
  for (const std::string& placeholder : placeholders) {
    expression = {ast::Function{"nullif"}, {expression, make_string_constant(placeholder)}};
  }
  return expression;
}

}  // namespace

void normalize_text_columns(Dataset& dataset, DiscoverOptions& options) {
  const Database& db = dataset.db();
  for (TableId table; table < db.tables.size(); ++table) {
    const std::size_t column_count = db.tables[table].columns.size();
    for (ColumnRef ref{table, {}}; ref.column < column_count; ++ref.column) {
      const auto is_joined = [&](const Join& join) {
        return std::ranges::contains(join.left, ref) || std::ranges::contains(join.right, ref);
      };
      const ValueType& type = dataset.values(ref).type();
      if ((type.oid != TEXTOID && type.oid != VARCHAROID) || !type.bytewise ||
          db.column(ref).definition || std::ranges::contains(options.excluded, ref) ||
          std::ranges::any_of(options.joins, is_joined)) {
        continue;
      }
      if (const auto expression =
              choose_normalization(db.column(ref), dataset.values(ref), dataset.job())) {
        derive_column(*expression, {dataset.plan(), {table}}, dataset);
        options.excluded.push_back(ref);
      }
    }
  }
}

}  // namespace ree::pg
