// How a table beyond ree.max_memory is streamed. These affect time and memory, and no result.
#pragma once

#include <cstddef>

namespace ree::pg {

struct StreamingParameters {
  // The shares of the unused budget for a chunk, and for the hash tables of all GroupCounters. A
  // table that doubles takes three times its size for a moment.
  double chunk_memory_share = 0.25;
  double counter_memory_share = 0.25;
  double max_single_counter_share = 0.5;  // of that
  // For the codes of a cell, and for the hashes and counts that a thread keeps for a row. Long or
  // distinct values end a chunk earlier.
  std::size_t bytes_per_cell = 8;
  std::size_t bytes_per_thread_row = 64;
  // Each chunk binds the rules again, which a smaller one would not amortize. A larger one is no
  // faster, since it exceeds the CPU's caches.
  std::size_t min_chunk_rows = 256;
  std::size_t max_chunk_rows = 131072;
  // The cells that a merge reads from a run at a time: 32 kB.
  std::size_t max_merge_buffer_cells = 1024;
  // A tableau with wildcards other than `=` takes a pass over each chunk for each pattern.
  std::size_t max_separate_patterns = 64;
};

inline constexpr StreamingParameters kStreaming;

}  // namespace ree::pg
