// The thresholds of template counting, each with its reason. Only the first two affect the output.
#pragma once

#include <cstddef>

namespace ree {

struct CountingParameters {
  // ---- Patterns whose pairs are duplicate rows
  // Duplicates agree on every attribute, so they yield this multiple of the pairs that independent
  // attributes would, or more.
  double min_duplicate_pair_excess = 2;
  // With this fraction of duplicate pairs, nearly any consequence is valid.
  double min_duplicate_pair_fraction = 0.8;

  // ---- Speed and memory
  std::size_t max_cached_pli_rows = std::size_t{1} << 24U;  // 64 MB of single-attribute PLIs
  std::size_t signature_passes_per_lane = 4;                // the cost of building signatures
  // Slack bounds are cached where a pass costs far more than a lookup and a pattern has many
  // children.
  std::size_t min_rows_to_cache_slack = 20'000;
  std::size_t max_atoms_to_cache_slack = 2;
  std::size_t max_cached_slack_blocks = 50'000;  // 128 bytes each
  // With fewer rows, the steps of a partial refinement cost more than they save.
  std::size_t min_rows_to_refine_partially = 4096;
  // The table of left and right patterns is dense, so larger templates use the general evaluator.
  std::size_t max_sided_pattern_pairs = 65536;
  // A list of pairs may reach either size. The second admits every model that discovery selects.
  std::size_t max_pairs_per_list = 4'000'000;  // 16 MB
  std::size_t max_pairs_per_row = 50;
  std::size_t max_full_lists = 10;           // bounds the total size of the lists
  std::size_t sampled_partners_per_row = 4;  // enough violations to refute most matching rules
};

inline constexpr CountingParameters kCounting;

}  // namespace ree
