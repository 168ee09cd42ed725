#include "postgres/monitoring/row_tracker.h"

#include <algorithm>

#include "postgres/monitoring/parameters.h"
#include "postgres/runtime/settings.h"
#include "ree/common/serializer.h"

namespace ree::pg {
namespace {

// A tracked row takes about 70 bytes during a scan, which leaves two thirds of the budget.
constexpr double kBudgetBytesPerTrackedRow = 200;

}  // namespace

RowTracker::RowTracker(const std::string& known_rows)
    : sampler_(std::min(kWatch.max_tracked_rows,
                        static_cast<double>(get_max_memory_bytes()) / kBudgetBytesPerTrackedRow)) {
  if (known_rows.empty()) return;
  BinaryReader reader(known_rows,
                      {Error::Kind::kInvalidData, "the stored rows of the watch are invalid", "",
                       "Call ree_watch again."});
  known_row_count_ = static_cast<double>(reader.read_varint());
  known_weight_ = static_cast<double>(reader.read_varint(UINT32_MAX));
  const std::vector<std::uint64_t> hashes = monitoring::deserialize_hashes(reader.read_string());
  unmatched_.reserve(hashes.size());
  for (const std::uint64_t hash : hashes) ++unmatched_[hash];
}

RowTracker::RowState RowTracker::add_row(std::uint64_t hash, std::uint64_t content_hash) {
  if (sampler_.offer(hash)) hashes_.push_back(hash);
  if (sampler_.contains(content_hash)) content_hashes_.push_back(content_hash);
  if ((hash & (static_cast<std::uint64_t>(known_weight_) - 1)) != 0) return RowState::kUntracked;
  const auto found = unmatched_.find(hash);
  if (found != unmatched_.end() && found->second > 0) {
    --found->second;
    return RowState::kKnown;
  }
  ++new_count_;
  return RowState::kNew;
}

monitoring::TableChange RowTracker::summarize_change() {
  monitoring::TableChange change{.row_count = sampler_.get_count()};
  for (const auto& entry : unmatched_) change.removed_rows += entry.second * known_weight_;
  // The growth is exact, so only one of the two counts is estimated, and not that for pure appends.
  const double growth = change.row_count - known_row_count_;
  change.removed_rows =
      new_count_ == 0 ? std::max(0.0, -growth) : std::max(change.removed_rows, -growth);
  change.added_rows = growth + change.removed_rows;
  unmatched_ = {};
  HashSet<std::uint64_t> contents;
  contents.reserve(content_hashes_.size());
  for (const std::uint64_t hash : content_hashes_) {
    if (sampler_.contains(hash) && !contents.insert(hash).second)
      change.duplicate_count += sampler_.get_weight();
  }
  return change;
}

std::string RowTracker::serialize_rows() {
  std::erase_if(hashes_, [&](std::uint64_t hash) { return !sampler_.contains(hash); });
  std::ranges::sort(hashes_);
  BinaryWriter writer;
  writer.write_varint(static_cast<std::uint64_t>(sampler_.get_count()));
  writer.write_varint(static_cast<std::uint64_t>(sampler_.get_weight()));
  writer.write_string(monitoring::serialize_hashes(hashes_));
  return writer.bytes();
}

}  // namespace ree::pg
