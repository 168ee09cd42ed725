#include "matching/records/shared_values.h"

#include <algorithm>

#include "matching/parallel.h"
#include "matching/parameters.h"
#include "ree/common/loops.h"

namespace ree::match {
namespace {

using ColumnSelector = std::size_t Comparison::*;

// The columns of a name count as one value, which belongs to the first of their comparisons.
bool has_own_value(const Comparisons& comparisons, std::size_t index) {
  if (!comparisons[index].is_name) return comparisons[index].is_identifying;
  return std::ranges::find(comparisons, true, &Comparison::is_name) - comparisons.begin() ==
         std::ptrdiff_t(index);
}

// Returns the hash of the value that `comparison` has in `record`, or 0 if it is missing.
std::uint32_t hash_value(const Records& records, std::size_t record, ColumnSelector column,
                         const Comparisons& comparisons, const Comparison& comparison) {
  std::uint32_t hash = 0;
  for (const Comparison& part : comparisons) {
    if (&part != &comparison && (!comparison.is_name || !part.is_name || part.is_auxiliary()))
      continue;
    const TokenizedValue value = records.at(record, part.*column);
    if (!value.tokens.empty()) hash += value.hash;
  }
  return hash;
}

// A similar address with another house number does not agree.
bool has_code_conflict(const Comparisons& comparisons, const Comparison& base,
                       Agreement agreement) {
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    if (comparisons[c].kind == Comparison::Kind::kCodes && comparisons[c].left == base.left)
      return is_conflict(get_level(agreement, c));
  }
  return false;
}

// Returns the lowest level among the parts of the name that both records have.
Level get_name_level(const Comparisons& comparisons, Agreement agreement) {
  Level lowest = kMissing;
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    const Level level = get_level(agreement, c);
    if (comparisons[c].is_name && !comparisons[c].is_auxiliary() && level != kMissing)
      lowest = lowest == kMissing ? level : std::min(lowest, level);
  }
  return lowest;
}

bool are_different_entities(const Comparisons& comparisons, Agreement agreement, bool is_frequent) {
  unsigned conflict_weight = 0;
  unsigned agreement_count = get_name_level(comparisons, agreement) > kConflict ? 1 : 0;
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    const Level level = get_level(agreement, c);
    const unsigned weight = is_conflict(level) ? comparisons[c].conflict_weight : 0;
    if (weight > 0 && is_frequent) return true;
    if (weight > 1) conflict_weight += weight;
    if (comparisons[c].is_identifying && level >= kClose) ++agreement_count;
  }
  return conflict_weight >= agreement_count;
}

struct ValueGroup {
  std::uint32_t hash = 0;
  std::span<const std::uint64_t> entries;  // pack_codes(hash, record)
  bool is_frequent = false;                // enough to be a placeholder
};

// `comparisons` must compare each column of `records` with itself.
bool has_different_entities(const Records& records, const Comparisons& comparisons,
                            const ValueGroup& group) {
  Links pairs = sample_pairs(group.entries.size(), group.entries.size(), true,
                             kMatching.shared_values.sample_size);
  for (Link& pair : pairs) {
    pair = {static_cast<std::uint32_t>(group.entries[pair.left]),
            static_cast<std::uint32_t>(group.entries[pair.right])};
  }
  const RecordPairs within_table{records, records};
  within_table.prefetch(pairs);
  const double min_count = kMatching.shared_values.min_conflict_fraction * double(pairs.size());
  std::size_t different_count = 0;
  for (std::size_t i = 0; double(different_count) < min_count; ++i) {
    if (double(different_count + pairs.size() - i) < min_count) return false;
    if (are_different_entities(comparisons, within_table.compare(comparisons, pairs[i]),
                               group.is_frequent))
      ++different_count;
  }
  return true;
}

void add_shared_values(const Records& records, ColumnSelector column, Comparisons& comparisons,
                       Job& job) {
  constexpr const auto& kLimits = kMatching.shared_values;
  Comparisons within_table = comparisons;
  for (Comparison& comparison : within_table) {
    comparison.left = comparison.right = comparison.*column;
    comparison.shared_values.clear();
  }
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    if (!has_own_value(comparisons, c)) continue;
    auto entries = parallel_collect<std::uint64_t>(records.size(), job, [&](auto i, auto& out) {
      const std::uint32_t hash = hash_value(records, i, column, comparisons, comparisons[c]);
      if (hash != 0) out.push_back(pack_codes(hash, i));
    });
    sort_by_prefix(
        std::span(entries), job, [](std::uint64_t entry) { return entry >> 32U; }, std::less());
    std::vector<ValueGroup> groups;
    std::size_t value_count = 0;
    for (std::size_t first = 0, last = 0; first < entries.size(); first = last, ++value_count) {
      const std::uint32_t hash = entries[first] >> 32U;
      while (last < entries.size() && entries[last] >> 32U == hash) ++last;
      if (last - first >= kLimits.min_record_count)
        groups.push_back({hash, std::span(entries).subspan(first, last - first)});
    }
    const double mean_size = double(entries.size()) / double(std::max<std::size_t>(1, value_count));
    for (ValueGroup& group : groups)
      group.is_frequent = double(group.entries.size()) >= kLimits.placeholder_factor * mean_size;
    const auto shared = parallel_collect<ValueGroup>(groups.size(), job, [&](auto i, auto& out) {
      if (has_different_entities(records, within_table, groups[i])) out.push_back(groups[i]);
    });
    for (const ValueGroup& group : shared) {
      const bool is_placeholder = group.is_frequent && !comparisons[c].is_name;
      std::uint32_t& role = comparisons[c].shared_values[group.hash];
      role = std::max<std::uint32_t>(role, is_placeholder ? kPlaceholder : kSharedValue);
    }
  }
}

}  // namespace

void find_shared_values(const RecordPairs& records, Comparisons& comparisons, Job& job) {
  add_shared_values(records.left, &Comparison::left, comparisons, job);
  if (!records.same_table()) add_shared_values(records.right, &Comparison::right, comparisons, job);
  for (Comparison& comparison : comparisons) {
    comparison.may_have_placeholders = std::ranges::any_of(
        comparison.shared_values, [](const auto& entry) { return entry.second == kPlaceholder; });
  }
}

Agreement discount_shared_values(const RecordPairs& records, const Comparisons& comparisons,
                                 Link pair, Agreement agreement) {
  const Level name_level = get_name_level(comparisons, agreement);
  if (is_conflict(name_level) &&
      std::ranges::none_of(comparisons, &Comparison::may_have_placeholders))
    return agreement;
  Agreement discounted = agreement;
  bool has_identifying_agreement = false;
  bool has_conflict = false;
  std::size_t agreement_count = 0;
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    const Comparison& comparison = comparisons[c];
    const bool agrees =
        comparison.is_name ? name_level > kConflict : get_level(agreement, c) >= kClose;
    if (comparison.kind == Comparison::Kind::kModelNumbers)
      has_identifying_agreement |= get_level(agreement, c) >= kClose;
    if (!has_own_value(comparisons, c)) continue;
    const auto get_role = [&](const Records& side, std::size_t record, ColumnSelector column) {
      if (comparison.shared_values.empty()) return 0U;
      const auto found =
          comparison.shared_values.find(hash_value(side, record, column, comparisons, comparison));
      return found == comparison.shared_values.end() ? 0U : found->second;
    };
    const std::uint32_t role = std::max(get_role(records.left, pair.left, &Comparison::left),
                                        get_role(records.right, pair.right, &Comparison::right));
    const bool conflicts = is_conflict(get_level(agreement, c)) ||
                           has_code_conflict(comparisons, comparison, agreement);
    if (role != kPlaceholder) {
      has_conflict |= conflicts;
      agreement_count += agrees ? 1 : 0;
    }
    has_identifying_agreement |= role == 0 && agrees && !conflicts;
    if (role == 0 || (role == kSharedValue && !agrees)) continue;
    for (std::size_t part = 0; part < comparisons.size(); ++part) {
      const bool is_part = comparisons[part].left == comparison.left ||
                           (comparison.is_name && comparisons[part].is_name);
      if (!is_part) continue;
      if (role == kPlaceholder) agreement = set_level(agreement, part, kMissing);
      if (role == kPlaceholder || !is_conflict(get_level(agreement, part)))
        discounted = set_level(discounted, part, kMissing);
    }
  }
  // In a large table most names and birth dates are shared, but two together still identify.
  has_identifying_agreement |= agreement_count > 1 && !has_conflict;
  // The classifier learns from the pairs with different names how often different entities share a
  // value.
  return has_identifying_agreement || is_conflict(name_level) ? agreement : discounted;
}

}  // namespace ree::match
