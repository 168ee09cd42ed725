// The messages between the coordinator of a distributed discovery and ree_work on a replica, and
// the helpers that make both read the same rows.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "postgres/runtime/arguments.h"
#include "ree/common/serializer.h"

namespace ree::pg {

// Self-contained, so that a worker whose session has no cached state can start from any order.
struct WorkOrder {
  std::uint64_t run = 0;  // a random id of the discovery
  std::uint64_t worker = 0;
  std::string role;
  std::string search_path;
  std::string time_zone;
  std::string date_style;
  Arguments arguments;
  std::uint64_t wal_position = 0;  // of the coordinator when it read the tables
  std::string request;             // for Worker::answer; empty when the discovery is over
  // If not empty, the worker runs these discoveries instead, and answers with the result of
  // discover_for_coordinator() for each.
  std::vector<Arguments> discoveries;

  [[nodiscard]] std::string bytes() const;
  static WorkOrder deserialize(std::string_view bytes);
};

struct WorkReport {
  std::uint64_t worker = 0;
  std::string rejection_reason;  // a sentence; empty if the worker participates
  std::string answer;

  [[nodiscard]] std::string bytes() const;
  static WorkReport deserialize(std::string_view bytes);
};

// Reads a string, and rejects one that is invalid in the database's encoding.
std::string read_verified_string(BinaryReader& reader);

// Runs `body` with planner settings under which all physical replicas scan rows in the same order.
void with_stable_scans(const std::function<void()>& body);

// Returns the LSN that this server has flushed or, on a standby, replayed.
std::uint64_t wal_position();

// Polls `is_caught_up` until it returns true or kReplayTimeout has passed. Returns its last result.
bool wait_for_replay(const std::function<bool()>& is_caught_up);

}  // namespace ree::pg
