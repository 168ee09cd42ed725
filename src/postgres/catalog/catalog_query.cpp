#include "postgres/catalog/catalog_query.h"

#include <map>
#include <stdexcept>

#include "postgres/catalog/identities.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/scoped_override.h"
#include "postgres/runtime/spi.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_extension.h>
#include <catalog/pg_namespace.h>
#include <common/hashfn.h>
#include <executor/spi.h>
#include <miscadmin.h>
#include <storage/lmgr.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
}

namespace ree::pg {
namespace {

// Set within with_one_snapshot. A nested statement has another active snapshot and may write.
Snapshot pinned_snapshot = nullptr;
Oid catalog_query_caller = InvalidOid;

Oid get_store_owner() {
  HeapTuple schema = SearchSysCache1(NAMESPACENAME, CStringGetDatum("ree_store"));
  if (schema == nullptr) throw std::logic_error("schema ree_store is missing");
  const Oid owner = reinterpret_cast<Form_pg_namespace>(GETSTRUCT(schema))->nspowner;
  ReleaseSysCache(schema);
  return owner;
}

void run_as_store_owner(const std::function<void()>& body) {
  Oid caller = InvalidOid;
  int security_context = 0;
  guarded([&] {
    GetUserIdAndSecContext(&caller, &security_context);
    SetUserIdAndSecContext(get_store_owner(), security_context | SECURITY_LOCAL_USERID_CHANGE |
                                                  SECURITY_RESTRICTED_OPERATION);
  });
  const ScopedOverride active_caller(catalog_query_caller, caller);
  // A sequential scan that was planned while the catalog was small would run once for each rule.
  const auto run_with_settings = [&] {
    with_settings(
        {{"search_path", "pg_catalog, pg_temp"}, {"jit", "off"}, {"enable_seqscan", "off"}}, body);
  };
  run_with_cleanup(run_with_settings, [&] { SetUserIdAndSecContext(caller, security_context); });
}

SPIPlanPtr get_cached_plan(const std::string& sql, std::vector<Oid> types) {
  static std::map<std::pair<std::string, std::vector<Oid>>, SPIPlanPtr> plans;
  SPIPlanPtr& plan = plans[{sql, types}];
  if (plan != nullptr) return plan;
  return plan = guarded([&] {
           SPIPlanPtr new_plan =
               SPI_prepare(sql.c_str(), static_cast<int>(types.size()), types.data());
           SPI_keepplan(new_plan);
           return new_plan;
         });
}

std::vector<QueryRow> fetch_rows() {
  std::vector<QueryRow> rows(SPI_tuptable == nullptr ? 0 : SPI_processed);
  guarded([&] {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      CHECK_FOR_INTERRUPTS();
      TupleDesc description = SPI_tuptable->tupdesc;
      for (int column = 0; column < description->natts; ++column) {
        const FormData_pg_attribute* form = TupleDescAttr(description, column);
        SqlValue& value = rows[i].emplace_back(form->atttypid, Datum{0});
        value.datum = SPI_getbinval(SPI_tuptable->vals[i], description, column + 1, &value.is_null);
        if (!value.is_null)
          value.datum = SPI_datumTransfer(value.datum, form->attbyval, form->attlen);
      }
    }
  });
  return rows;
}

}  // namespace

std::vector<QueryRow> run_catalog_query(const std::string& sql,
                                        const std::vector<SqlValue>& parameters) {
  SpiArguments arguments(parameters);
  const bool is_pinned = pinned_snapshot != nullptr && GetActiveSnapshot() == pinned_snapshot;
  std::vector<QueryRow> rows;
  run_as_store_owner([&] {
    with_spi([&] {
      SPIPlanPtr plan = get_cached_plan(sql, arguments.types);
      const int status = guarded([&] {
        return SPI_execute_plan(plan, arguments.datums.data(), arguments.nulls.c_str(), is_pinned,
                                0);
      });
      if (status < 0) throw std::logic_error(SPI_result_code_string(status));
      rows = fetch_rows();
    });
  });
  return rows;
}

void with_one_snapshot(const std::function<void()>& body) {
  with_new_snapshot([&] {
    const ScopedOverride pinned(pinned_snapshot, GetActiveSnapshot());
    body();
  });
}

// The hash of `name` serves as the object OID of the lock tag.
void lock_name(const std::string& name, bool exclusive) {
  const Oid hash =
      hash_bytes(reinterpret_cast<const unsigned char*>(name.data()), int(name.size()));
  guarded([&] {
    LockDatabaseObject(ExtensionRelationId, hash, 1,
                       exclusive ? AccessExclusiveLock : AccessShareLock);
  });
}

std::vector<std::int64_t> get_first_column_ids(const std::vector<QueryRow>& rows) {
  std::vector<std::int64_t> ids(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) ids[i] = DatumGetInt64(rows[i][0].datum);
  return ids;
}

SqlValue get_caller_key() { return {NAMEOID, parse_datum(NAMEOID, get_owner_key(GetUserId()))}; }

Oid get_catalog_query_caller() { return catalog_query_caller; }

void require_writable(const std::string& hint) {
  if (!XactReadOnly) return;
  throw Failure(ERRCODE_READ_ONLY_SQL_TRANSACTION, "cannot save in a read-only transaction", "",
                hint);
}

void RowBatch::add(std::initializer_list<SqlValue> row) {
  guarded([] { CHECK_FOR_INTERRUPTS(); });
  columns_.resize(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) columns_[i].push_back(row.begin()[i]);
}

std::vector<QueryRow> RowBatch::run(const std::string& sql,
                                    const std::vector<SqlValue>& extra_parameters) const {
  if (columns_.empty()) return {};
  std::vector<SqlValue> parameters;
  for (const std::vector<SqlValue>& column : columns_) {
    guarded([] { CHECK_FOR_INTERRUPTS(); });
    parameters.push_back(SqlValue::array(column[0].type, column));
  }
  parameters.insert(parameters.end(), extra_parameters.begin(), extra_parameters.end());
  return run_catalog_query(sql, parameters);
}

}  // namespace ree::pg
