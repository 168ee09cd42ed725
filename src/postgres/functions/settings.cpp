// The SQL function ree_settings. Calling it loads the library, which defines the parameters ree.*
// in a new session, so that SHOW and ALTER SYSTEM recognize them afterwards.
#include "postgres/types/sql_value.h"

extern "C" {
#include <utils/guc.h>
}

namespace ree::pg {
namespace {

Datum settings_function(FunctionCallInfo call) {
  ResultSet result(call);
  for (const char* name : {"ree.threads", "ree.max_memory", "ree.check_history"}) {
    const char* setting = guarded([&] { return GetConfigOptionByName(name, nullptr, false); });
    result.add({name, setting});
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_settings, ree::pg::settings_function)
