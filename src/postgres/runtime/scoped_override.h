// Assigns a variable for the duration of a scope. For the C variable behind a server setting, this
// is much cheaper than set_config_option().
#pragma once

#include <type_traits>
#include <utility>

namespace ree::pg {

template <class T>
class ScopedOverride {
 public:
  ScopedOverride(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, value)) {}
  ~ScopedOverride() { variable_ = previous_; }
  ScopedOverride(const ScopedOverride&) = delete;
  ScopedOverride& operator=(const ScopedOverride&) = delete;

 private:
  T& variable_;
  T previous_;
};

}  // namespace ree::pg
