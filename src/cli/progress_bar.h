// Draws the progress of a running statement as one line on standard error.
#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace ree::cli {

// Thread-safe.
class ProgressBar {
 public:
  // `activity` is the server's application_name, such as "ree: search 40%".
  void show(std::string_view activity);
  void clear();
  // Sets the elapsed time to zero.
  void restart() { start_ = std::chrono::steady_clock::now(); }
  // Prints a server message above the bar. Progress notices are suppressed while the bar is
  // visible.
  void print_above(std::string_view message);

 private:
  void erase();

  std::mutex mutex_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace ree::cli
