// PRMiner, the paper's parallel search: the worker that runs on each server, and the interface
// through which the coordinator reaches the workers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ree/common/serializer.h"
#include "ree/discovery/discover.h"

namespace ree {

class CandidateCounter;
class Screener;
struct Pipeline;

// Returns a reader for a message from another server, with the error that reports a malformed one.
BinaryReader make_message_reader(std::string_view bytes);

// The transport between the coordinator and its workers.
class Workers {
 public:
  virtual ~Workers() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  // Sends requests[i] to worker i, concurrently. A worker that cannot participate returns nullopt
  // and is excluded from size() from then on.
  virtual std::vector<std::optional<std::string>> exchange(
      const std::vector<std::string>& requests) = 0;
  // Called when the search ends, so that the workers can free their tables.
  virtual void dismiss() {}
};

// Counts the coordinator's candidates if its own copy of the tables has the same rows, and
// otherwise screens them. The arguments of the constructor must outlive it.
class Worker {
 public:
  Worker(const Database& db, const DiscoverOptions& options, Job& job);
  ~Worker();

  // Returns nullopt if more than kMaxDrift of the rows differ, and an empty string if the request's
  // time limit passes. The worker must not be used after either.
  std::optional<std::string> answer(std::string_view request);

 private:
  void count_batch(BinaryReader& request, BinaryWriter& results);
  void screen_batch(BinaryReader& request, BinaryWriter& results);

  const Database& db_;
  const DiscoverOptions& options_;
  Job& job_;
  std::unique_ptr<Pipeline> pipeline_;  // null once `screener_` is set
  std::uint64_t fingerprint_ = 0;
  std::unique_ptr<CandidateCounter> counter_;
  std::unique_ptr<Screener> screener_;
};

}  // namespace ree
