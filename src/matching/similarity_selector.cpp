#include "ree/matching/similarity_selector.h"

#include <algorithm>
#include <utility>

#include "matching/parameters.h"
#include "matching/records/column_selection.h"

namespace ree::match {
namespace {

std::uint64_t get_max_row_pairs(const DistinctInputs& left) {
  return std::max(kMatching.search.max_unrestricted_pairs,
                  kMatching.search.max_matches_per_row * left.codes.size());
}

}  // namespace

bool SimilaritySelector::is_candidate_column(ColumnRef column) {
  const auto& key = db_.tables[column.table].primary_key;
  if (db_.column(column).type != TypeClass::kText || key == std::vector{column.column})
    return false;
  const Inputs& values = builder_.inputs({column}).inputs;
  const auto is_document = [](const std::string& text) {
    return text.size() > kMatching.search.max_value_bytes;
  };
  return values.size() > 1 && mean_bytes({column}) >= kMatching.search.min_mean_bytes &&
         std::ranges::none_of(values.texts[0], is_document);
}

std::size_t SimilaritySelector::mean_bytes(const std::vector<ColumnRef>& columns) {
  const Inputs& values = builder_.inputs(columns).inputs;
  std::size_t bytes = 0;
  for (std::size_t cell = 0; cell < values.cells.size(); ++cell) {
    bytes += values.texts[cell % values.width()][values.cells[cell]].size();
  }
  return bytes / std::max<std::size_t>(1, values.size());
}

bool SimilaritySelector::is_too_long_for_edit(const std::vector<ColumnRef>& columns) {
  return mean_bytes(columns) > kMatching.search.max_edit_mean_bytes;
}

std::vector<Arguments> SimilaritySelector::select_columns(const std::vector<ColumnRef>& excluded) {
  std::vector<Arguments> found;
  std::vector<ColumnRef> source;
  for (TableId table; table < db_.tables.size(); ++table) {
    std::vector<ColumnRef> columns;
    for (ColumnId id; id < db_.tables[table].columns.size(); ++id) {
      const ColumnRef column{table, id};
      if (!std::ranges::contains(excluded, column) && is_candidate_column(column)) {
        columns.push_back(column);
      }
    }
    if (table == 0) {
      source = columns;
      for (const ColumnRef column : source) found.push_back({{column}, {column}});
    } else if (!source.empty() && !columns.empty()) {
      const Records lefts(builder_.inputs(source).inputs, WordBoundaries::kUnicode, job_);
      const Records rights(builder_.inputs(columns).inputs, WordBoundaries::kUnicode, job_);
      for (const Comparison& pair : choose_comparisons({lefts, rights}, get_layout(db_, source),
                                                       get_layout(db_, columns), job_)) {
        if (!pair.is_auxiliary()) found.push_back({{source[pair.left]}, {columns[pair.right]}});
      }
    }
  }
  return found;
}

std::vector<double> SimilaritySelector::select_thresholds(const Model& model,
                                                          const Arguments& arguments,
                                                          std::vector<double> thresholds) {
  const DistinctInputs& distinct = builder_.inputs(arguments.left);
  const Inputs& left = distinct.inputs;
  const Inputs& right = builder_.inputs(arguments.right).inputs;
  if (&left == &right) {
    // Equal values match at every threshold.
    std::uint64_t equal_pairs = 0;
    for (const std::uint64_t count : distinct.row_counts()) equal_pairs += count * count;
    if (equal_pairs > get_max_row_pairs(distinct)) return {};
  }
  if (left.size() * right.size() <= kMatching.search.max_unprobed_pairs) return thresholds;
  // Inputs are in hash order, so slices are samples. A fraction of the right inputs takes as many
  // times more probes. The two slices then share no value, so each probe is credited with one
  // match.
  const std::size_t divisor = std::clamp<std::size_t>(
      std::min(left.size(), right.size()) / kMatching.search.min_probed_values, 1,
      kMatching.search.max_probe_divisor);
  const Inputs probes = left.slice(0, divisor * kMatching.search.probe_count);
  const double min_threshold = std::ranges::min(thresholds);
  const std::vector<ScoredLink> found =
      divisor == 1
          ? model.join(probes, right, min_threshold, job_)
          : model.join(probes, right.slice(right.size() - right.size() / divisor, right.size()),
                       min_threshold, job_);
  const std::size_t max_matches =
      (kMatching.search.max_matches_per_value - (divisor > 1 ? 1 : 0)) * probes.size() / divisor;
  std::erase_if(thresholds, [&](double threshold) {
    const auto reaches = [&](const ScoredLink& link) { return link.score >= threshold; };
    return std::cmp_greater(std::ranges::count_if(found, reaches), max_matches);
  });
  return thresholds;
}

bool SimilaritySelector::is_informative(const Matcher& matcher) {
  const DistinctInputs& left = builder_.inputs(matcher.left_columns);
  const DistinctInputs& right = builder_.inputs(matcher.right_columns);
  const std::vector<std::uint32_t> left_rows = left.row_counts();
  const std::vector<std::uint32_t> right_rows = right.row_counts();
  bool has_unequal_match = false;
  std::uint64_t pairs = 0;
  for (std::size_t i = 0; i < left_rows.size(); ++i) {
    job_.check_interrupts(i);
    for (std::size_t edge = matcher.offsets[i + 1]; edge < matcher.offsets[i + 2]; ++edge) {
      const std::size_t j = matcher.edges[edge] - 1;
      has_unequal_match = has_unequal_match || left.inputs.tuple(i) != right.inputs.tuple(j);
      pairs += std::uint64_t{left_rows[i]} * right_rows[j];
    }
  }
  return has_unequal_match && pairs <= get_max_row_pairs(left);
}

}  // namespace ree::match
