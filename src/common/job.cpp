// The thread pool lives as long as the job. Workers sleep between loops, and a loop never waits for
// a worker that has not entered it. OpenMP is not used: libgomp exits the process when it cannot
// create a thread, and the server might load an incompatible version of it.
#include "ree/common/job.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "ree/common/error.h"

namespace ree {

struct ParallelLoop;

namespace {

thread_local int current_worker_index = 0;
thread_local const ParallelLoop* running_loop = nullptr;

}  // namespace

// One parallel_for. No exception leaves run_iterations(): the first is stored in `failure`.
struct ParallelLoop {
  const Job& job;
  std::size_t count;
  const std::function<void(std::size_t)>& body;
  const ParallelLoop* outer = running_loop;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure{};
  int active_workers = 0;  // guarded by the pool's mutex

  [[nodiscard]] bool has_work() const { return next < count && !failed; }

  [[nodiscard]] bool is_within(const ParallelLoop* other) const {
    return outer == other || (outer != nullptr && outer->is_within(other));
  }

  void run_iterations() noexcept {
    const ParallelLoop* const previous_loop = std::exchange(running_loop, this);
    try {
      for (std::size_t i = next++; i < count && !failed; i = next++) {
        job.check_interrupts();
        body(i);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    running_loop = previous_loop;
  }
};

namespace {

// Blocks all signals in this thread, so that the threads that it creates inherit that mask.
class ScopedSignalBlock {
 public:
  ScopedSignalBlock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous_mask_);
  }
  ~ScopedSignalBlock() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }
  ScopedSignalBlock(const ScopedSignalBlock&) = delete;
  ScopedSignalBlock& operator=(const ScopedSignalBlock&) = delete;

 private:
  sigset_t previous_mask_{};
};

}  // namespace

class Job::ThreadPool {
 public:
  // Starts up to `size` threads: fewer if the system refuses to create more.
  explicit ThreadPool(int size) {
    const ScopedSignalBlock blocked;
    threads_.reserve(size);
    for (int index = 1; index <= size && try_start_thread(index); ++index) {
    }
  }

  ~ThreadPool() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    changed_.notify_all();
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  void run(ParallelLoop& loop) {
    std::unique_lock lock(mutex_);
    loops_.push_back(&loop);
    lock.unlock();
    changed_.notify_all();
    loop.run_iterations();
    lock.lock();
    std::erase(loops_, &loop);
    work_until(lock, &loop, [&] { return loop.active_workers == 0; });
  }

 private:
  bool try_start_thread(int index) noexcept {
    try {
      threads_.emplace_back([this, index] {
        current_worker_index = index;
        std::unique_lock lock(mutex_);
        work_until(lock, nullptr, [&] { return closing_; });
      });
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  // Runs iterations of the loops nested in `scope`, outermost first, until done() returns true.
  template <class Done>
  void work_until(std::unique_lock<std::mutex>& lock, const ParallelLoop* scope, Done done) {
    while (!done()) {
      const auto found = std::ranges::find_if(loops_, [&](const ParallelLoop* loop) {
        return loop->has_work() && loop->is_within(scope);
      });
      if (found == loops_.end()) {
        changed_.wait(lock);
        continue;
      }
      ParallelLoop& loop = **found;
      ++loop.active_workers;
      lock.unlock();
      loop.run_iterations();
      lock.lock();
      if (--loop.active_workers == 0) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<ParallelLoop*> loops_;
  bool closing_ = false;
  std::vector<std::jthread> threads_;  // last member: joined before the others are destroyed
};

Job::Job(JobSettings settings) : settings_(std::move(settings)) {}

Job::~Job() = default;

int Job::worker_index() { return current_worker_index; }

void Job::check_interrupts() const {
  if (settings_.interrupted != nullptr && settings_.interrupted()) throw Cancelled();
  if (deadline_ && Clock::now() >= *deadline_) throw DeadlineExceeded();
}

void Job::report_progress(std::string_view phase, double fraction_done) const {
  if (settings_.progress && on_owner_thread()) settings_.progress(phase, fraction_done);
}

void Job::parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) const {
  ParallelLoop loop{*this, count, body};
  if (thread_count() == 1 || count <= 1) {
    loop.run_iterations();
  } else {
    if (!pool_) pool_ = std::make_unique<ThreadPool>(thread_count() - 1);
    pool_->run(loop);
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace ree
