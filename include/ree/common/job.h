// The execution context of one SQL function call: thread pool, cancellation, deadline and progress
// reporting.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <thread>

namespace ree {

using Clock = std::chrono::steady_clock;

struct JobSettings {
  int threads = 1;
  // Returns true if the job must stop. Called frequently from any thread, so it may only read
  // flags.
  bool (*interrupted)() = nullptr;
  // Called on the owner thread with `fraction_done` in [0, 1]. It may throw.
  std::function<void(std::string_view phase, double fraction_done)> progress;
};

// Every long loop takes a Job and calls check_interrupts() at least every few milliseconds. The
// owner thread is the one that constructs the Job. Worker threads start on first use, with all
// signals blocked, and are joined by the destructor.
class Job {
 public:
  explicit Job(JobSettings settings = {});
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  [[nodiscard]] int thread_count() const { return settings_.threads; }
  // The index of the calling thread in [0, thread_count()), for per-thread scratch space.
  [[nodiscard]] static int worker_index();
  [[nodiscard]] bool on_owner_thread() const { return std::this_thread::get_id() == owner_; }

  // Throws Cancelled or DeadlineExceeded.
  void check_interrupts() const;
  // For loops over rows: checks only if `step` is a multiple of 16,384.
  void check_interrupts(std::size_t step) const {
    if (step % 16384 == 0) check_interrupts();
  }
  void set_deadline(std::optional<Clock::time_point> deadline) { deadline_ = deadline; }

  // Calls JobSettings::progress. Does nothing on a worker thread.
  void report_progress(std::string_view phase, double fraction_done) const;

  // Runs body(0) ... body(count - 1) with dynamic scheduling, and rethrows the first exception.
  // Calls may be nested: idle workers join inner loops. A worker that waits for a nested loop runs
  // only iterations from within that loop, so its scratch space is not reentered.
  void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) const;

 private:
  class ThreadPool;

  JobSettings settings_;
  std::optional<Clock::time_point> deadline_;
  std::thread::id owner_ = std::this_thread::get_id();
  mutable std::unique_ptr<ThreadPool> pool_;  // created by the first parallel_for
};

}  // namespace ree
