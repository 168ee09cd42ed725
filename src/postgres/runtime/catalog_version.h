// Detects a database whose extension has not been updated to the version of the installed library.
#pragma once

#include "postgres/runtime/server.h"

namespace ree::pg {

// Throws Failure if the versions differ, unless `call` is a function that the catalog views of an
// older release need: those views, and so pg_dump, work until ALTER EXTENSION ree UPDATE.
void require_current_catalog(FunctionCallInfo call);

}  // namespace ree::pg
