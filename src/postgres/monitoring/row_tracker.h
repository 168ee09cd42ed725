// Finds the rows of a table that are new or changed since the last check, by their content. A watch
// stores the multiset of the rows' hashes, so the result does not depend on keys, on positions or
// on transaction ids: it is the same after VACUUM FULL, a restore or a reload, and for a view.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ree/common/hash.h"
#include "ree/monitoring/watch.h"

namespace ree::pg {

// Keeps a share 2^-level of a stream by the hashes of its items. The level rises with the length of
// the stream, so the sample is bounded and does not depend on the order.
class HashSampler {
 public:
  explicit HashSampler(double max_size) : limit_(max_size) {}

  // Counts an item, and returns whether it is in the sample so far.
  bool offer(std::uint64_t hash) {
    if (++count_ > limit_) {
      limit_ *= 2;
      mask_ = 2 * mask_ + 1;
    }
    return contains(hash);
  }
  [[nodiscard]] bool contains(std::uint64_t hash) const { return (hash & mask_) == 0; }
  // The items that one in the sample stands for.
  [[nodiscard]] double get_weight() const { return static_cast<double>(mask_ + 1); }
  [[nodiscard]] double get_count() const { return count_; }

 private:
  double limit_;
  double count_ = 0;
  std::uint64_t mask_ = 0;
};

class RowTracker {
 public:
  // `known_rows` is empty, or the result of serialize_rows() at the last check.
  explicit RowTracker(const std::string& known_rows);

  enum class RowState : std::uint8_t { kUntracked, kKnown, kNew };
  // `content_hash` leaves out a surrogate key.
  RowState add_row(std::uint64_t hash, std::uint64_t content_hash);

  // These are called after the last row.
  [[nodiscard]] monitoring::TableChange summarize_change();
  [[nodiscard]] std::string serialize_rows();
  // The rows of the table that each known or new row stands for.
  [[nodiscard]] double get_weight() const { return known_weight_; }

 private:
  HashMap<std::uint64_t, std::uint32_t> unmatched_;  // the known rows that have not occurred
  double known_row_count_ = 0;
  double known_weight_ = 1;
  double new_count_ = 0;  // among the tracked rows
  HashSampler sampler_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint64_t> content_hashes_;
};

}  // namespace ree::pg
