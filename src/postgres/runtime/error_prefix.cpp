#include "postgres/runtime/error_prefix.h"

#include "postgres/runtime/guard.h"

extern "C" {
#include <utils/memutils.h>
}

namespace ree::pg {

void with_error_prefix(const std::string& prefix, const std::function<void()>& body) {
  try {
    body();
  } catch (const Failure& failure) {
    throw Failure(failure.sqlstate(), prefix + failure.what(), failure.detail(), failure.hint());
  } catch (const ServerError& error) {
    if (error.data()->sqlerrcode == ERRCODE_QUERY_CANCELED) throw;
    const std::string message = prefix + error.what();
    error.data()->message =
        guarded([&] { return MemoryContextStrdup(CurTransactionContext, message.c_str()); });
    throw;
  }
}

}  // namespace ree::pg
