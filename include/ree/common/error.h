// The exceptions that the engine throws. The PostgreSQL layer converts them to ereport() calls.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace ree {

// An error that the user can correct. `message`, `detail` and `hint` follow the PostgreSQL error
// message style, and `kind` selects the SQLSTATE.
class Error : public std::runtime_error {
 public:
  enum class Kind { kInvalidArgument, kSyntax, kLimitExceeded, kInvalidData, kUnsupported };

  Error(Kind kind, const std::string& message, std::string detail = {}, std::string hint = {})
      : std::runtime_error(message),
        kind_(kind),
        detail_(std::move(detail)),
        hint_(std::move(hint)) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& detail() const { return detail_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }

 private:
  Kind kind_;
  std::string detail_;
  std::string hint_;
};

// Thrown by Job::check_interrupts() when JobSettings::interrupted returns true.
class Cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "cancelled"; }
};

// Thrown by Job::check_interrupts() after the time given to Job::set_deadline().
class DeadlineExceeded : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "time limit reached"; }
};

}  // namespace ree
