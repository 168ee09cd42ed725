// Prevents privilege escalation through saved rules: evaluating another role's rule must not run
// that role's code with the caller's privileges.
#pragma once

#include "postgres/catalog/rule_store.h"
#include "postgres/scan/read_plan.h"

namespace ree::pg {

// Throws Failure if the owner of `stored` has fewer privileges than the caller, and a SELECT from
// one of its tables could run code whose owner lacks the caller's privileges. Skips the tables in
// `plan`, which the caller has named or which have been verified.
void require_trust(const StoredRule& stored, const ReadPlan& plan);

}  // namespace ree::pg
