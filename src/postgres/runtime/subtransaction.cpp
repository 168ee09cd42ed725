#include "postgres/runtime/subtransaction.h"

extern "C" {
#include <access/xact.h>
#include <utils/resowner.h>
}

namespace ree::pg {
namespace {

bool is_recoverable(int sqlstate) {
  const int category = ERRCODE_TO_CATEGORY(sqlstate);
  return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
         category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INVALID_SCHEMA_NAME ||
         category == ERRCODE_FEATURE_NOT_SUPPORTED;
}

// The fields of `error` may be freed with the subtransaction.
Failure copy_to_failure(const ErrorData& error) {
  const auto text = [](const char* field) { return field != nullptr ? field : ""; };
  return {error.sqlerrcode, text(error.message), text(error.detail), text(error.hint)};
}

}  // namespace

std::optional<Failure> run_in_subtransaction(const std::function<void()>& body) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  const auto end_subtransaction = [&](void (*end)()) {
    guarded(end);
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
  };
  guarded([] { BeginInternalSubTransaction(nullptr); });
  MemoryContextSwitchTo(context);
  std::optional<Failure> failure;
  try {
    try {
      body();
    } catch (const ServerError& error) {
      failure = copy_to_failure(*error.data());
    } catch (const Failure& caught) {
      failure = caught;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::kLimitExceeded) throw;
      failure = Failure(ERRCODE_DATA_EXCEPTION, error.what(), error.detail(), error.hint());
    }
  } catch (...) {
    end_subtransaction(RollbackAndReleaseCurrentSubTransaction);
    throw;
  }
  end_subtransaction(failure ? RollbackAndReleaseCurrentSubTransaction
                             : ReleaseCurrentSubTransaction);
  if (failure && !is_recoverable(failure->sqlstate())) throw Failure(*failure);
  return failure;
}

}  // namespace ree::pg
