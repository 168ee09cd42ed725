// Calls a boolean SQL function as a model, and checks that the caller can do so safely.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/runtime/guard.h"
#include "ree/matching/inputs.h"

namespace ree::pg {

// Runs on the backend thread with the caller's privileges. It is valid as long as the memory
// context in which it was constructed.
class ModelFunction {
 public:
  // Takes "name" or "name(type, ...)". Throws unless the function can serve as a model.
  explicit ModelFunction(const std::string& name);

  // The schema-qualified name and argument types.
  [[nodiscard]] std::string signature() const;
  // The CREATE FUNCTION text, independent of session settings.
  [[nodiscard]] std::string definition() const;
  [[nodiscard]] const std::vector<Oid>& argument_types() const { return types_; }

  // Throws unless the caller has EXECUTE on the function and `model_owner` has all the caller's
  // privileges.
  void check_privileges(Oid model_owner) const;
  // Throws unless the function has `fields` arguments.
  void check_width(std::size_t fields) const;

  // Moves the call state to `context`. Must precede call().
  void set_memory_context(MemoryContext context) {
    guarded([&] { fmgr_info_cxt(oid_, &info_, context); });
  }

  // Passes the fields of `left`, then those of `right`. A NULL result counts as false.
  bool call(const match::Tuple& left, const match::Tuple& right);

 private:
  Oid oid_;
  std::vector<Oid> types_;
  FmgrInfo info_{};
};

}  // namespace ree::pg
