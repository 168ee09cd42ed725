#include "postgres/runtime/catalog_version.h"

#include <string>

#include "postgres/runtime/guard.h"

extern "C" {
#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <access/xact.h>
#include <catalog/pg_extension.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace ree::pg {
namespace {

// Equals default_version in ree.control.
constexpr std::string_view kLibraryVersion = "0.2.0";

// Returns null if the extension is not installed.
const char* read_installed_version() {
  Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
  ScanKeyData condition;
  ScanKeyInit(&condition, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("ree"));
  SysScanDesc scan =
      systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &condition);
  const char* version = nullptr;
  if (HeapTuple tuple = systable_getnext(scan)) {
    bool is_null = false;
    version = TextDatumGetCString(
        heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null));
  }
  systable_endscan(scan);
  table_close(extensions, AccessShareLock);
  return version;
}

}  // namespace

void require_current_catalog(FunctionCallInfo call) {
  // Functions such as ree_match run for each row, so a statement reads pg_extension once.
  static TimestampTz verified_statement = 0;
  if (verified_statement == GetCurrentStatementStartTimestamp()) return;
  const char* installed = guarded(read_installed_version);
  if (installed == nullptr || installed == kLibraryVersion) {
    verified_statement = GetCurrentStatementStartTimestamp();
    return;
  }
  const std::string_view function = guarded([&] { return get_func_name(call->flinfo->fn_oid); });
  if (function == "may_read" || function == "local_text") return;
  throw Failure(
      ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
      "extension \"ree\" must be updated with ALTER EXTENSION ree UPDATE",
      "This database has version " + std::string(installed) + ", and the library has version " +
          std::string(kLibraryVersion) + ".",
      "Run ALTER EXTENSION ree UPDATE as a superuser, and reconnect if the error persists.");
}

}  // namespace ree::pg
