// Keeps an object between two calls of a session, and frees it if the second call does not come.
//
// An idle backend runs no code of the extension, so a timer thread frees the object. Ending the
// session through idle_session_timeout instead would affect other clients of a connection pool.
#pragma once

#include <malloc.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <thread>

namespace ree::pg {

// The destructor of T must not call PostgreSQL. Only one thread may call the methods.
template <class T>
class ExpiringSlot {
 public:
  // Keeps `value` until take() is called or `timeout` has passed. Frees it at once if the timer
  // thread cannot be started.
  void store(std::unique_ptr<T> value, std::chrono::milliseconds timeout) {
    timer_ = {};
    value_ = std::move(value);
    // The thread inherits the mask, so the backend's signals are never delivered to it.
    sigset_t all_signals;
    sigset_t previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_BLOCK, &all_signals, &previous_mask);
    try {
      timer_ = std::jthread(
          [this, timeout](const std::stop_token& stop) { expire_after(timeout, stop); });
    } catch (const std::exception&) {
      value_.reset();
    }
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  }

  // Returns the stored object, or null if there is none or it has expired.
  std::unique_ptr<T> take() {
    timer_ = {};  // stops and joins the thread
    return std::move(value_);
  }

 private:
  void expire_after(std::chrono::milliseconds timeout, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (wakeup_.wait_for(lock, stop, timeout, [&] { return stop.stop_requested(); })) return;
    value_.reset();
    malloc_trim(0);
  }

  std::unique_ptr<T> value_;
  std::mutex mutex_;
  std::condition_variable_any wakeup_;
  std::jthread timer_;
};

}  // namespace ree::pg
