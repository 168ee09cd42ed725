// Named access to the arguments of an SQL function call, with validation and uniform error
// messages.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "postgres/runtime/guard.h"
#include "ree/common/job.h"

namespace ree::pg {

// Stores values as text, so that they can be saved with a run and sent to workers. An argument that
// is NULL, or that the function does not declare, is absent: its getter returns nullopt or an empty
// vector.
class Arguments {
 public:
  Arguments() = default;
  explicit Arguments(FunctionCallInfo call);

  void set(const std::string& name, std::vector<std::string> items);
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] std::vector<std::string> get_names() const;

  [[nodiscard]] bool has(const std::string& name) const { return entries_.contains(name); }
  [[nodiscard]] std::vector<std::string> get_list(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> get_text(const std::string& name) const;
  // Throws Failure if the argument is absent.
  [[nodiscard]] std::string get_required(const std::string& name) const;
  [[nodiscard]] std::optional<bool> get_flag(const std::string& name) const;
  // Throws Failure with `hint` unless the value is in [min, max].
  [[nodiscard]] std::optional<double> get_number(const std::string& name, double min, double max,
                                                 const std::string& hint) const;
  // Returns the index of the value in `choices`, ignoring case and surrounding whitespace.
  [[nodiscard]] std::optional<std::size_t> get_choice(
      const std::string& name, const std::vector<std::string>& choices) const;
  // Throws Failure unless the value is a positive interval.
  [[nodiscard]] std::optional<Clock::duration> get_duration(const std::string& name) const;
  [[nodiscard]] Oid get_table(const std::string& name) const;
  [[nodiscard]] std::vector<Oid> get_tables(const std::string& name) const;

 private:
  struct Entry {
    std::vector<std::string> items;
    bool is_list = false;
    bool is_json_string = true;
  };
  std::map<std::string, Entry> entries_;
};

// Returns `text` in lower case, without surrounding whitespace.
std::string normalize_keyword(const std::string& text);

// Throws the Failure for an invalid `value` of the argument `name`.
[[noreturn]] void reject_argument(const std::string& name, const std::string& value,
                                  const std::string& hint);

// Runs `body`, and prefixes the message of any error with the argument's `name`.
void with_argument_context(const std::string& name, const std::function<void()>& body);

}  // namespace ree::pg
