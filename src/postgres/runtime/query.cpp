#include "postgres/runtime/query.h"

#include "postgres/runtime/cursor.h"
#include "postgres/runtime/spi.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <access/xact.h>
#include <executor/executor.h>
#include <executor/tstoreReceiver.h>
#include <miscadmin.h>
#include <parser/analyze.h>
#include <tcop/tcopprot.h>
#include <utils/guc.h>
#include <utils/snapmgr.h>
#include <utils/tuplestore.h>
}

namespace ree::pg {
namespace {

struct RowReceiver : DestReceiver {
  const RowVisitor& visit;
  std::exception_ptr exception;
  ErrorData* server_error = nullptr;

  explicit RowReceiver(const RowVisitor& visitor)
      : DestReceiver{.receiveSlot = receive_slot,
                     .rStartup = [](DestReceiver*, int, TupleDesc) {},
                     .rShutdown = [](DestReceiver*) {},
                     .rDestroy = [](DestReceiver*) {},
                     .mydest = DestTuplestore},
        visit(visitor) {}

  // Called by the executor: PostgreSQL errors may propagate, but C++ exceptions must not.
  static bool receive_slot(TupleTableSlot* slot, DestReceiver* receiver) {
    auto& self = *static_cast<RowReceiver*>(receiver);
    slot_getallattrs(slot);
    try {
      return self.visit({slot->tts_values, slot->tts_isnull});
    } catch (const ServerError& error) {
      self.server_error = error.data();
    } catch (...) {
      self.exception = std::current_exception();
    }
    if (self.server_error != nullptr) ReThrowError(self.server_error);
    return false;
  }
};

// Generated SQL leaves built-in operators and aggregates unqualified, so it is parsed with only
// pg_catalog on the search_path. Planning and execution use the caller's search_path, which
// functions in views and policies may need.
PlannedStmt* plan_query(const std::string& sql, int options = CURSOR_OPT_PARALLEL_OK) {
  Query* query = nullptr;
  with_settings({{"search_path", "pg_catalog, pg_temp"}}, [&] {
    guarded([&] {
      RawStmt* parsed = linitial_node(RawStmt, pg_parse_query(sql.c_str()));
      query = parse_analyze_fixedparams(parsed, sql.c_str(), nullptr, 0, nullptr);
    });
  });
  return guarded([&] {
    // Unlike pg_plan_query, this function has the same signature in PostgreSQL 19.
    List* plans = pg_plan_queries(pg_rewrite_query(query), sql.c_str(), options, nullptr);
    return linitial_node(PlannedStmt, plans);
  });
}

QueryDesc* start_query(const std::string& sql, PlannedStmt* plan, DestReceiver* receiver) {
  QueryDesc* query = CreateQueryDesc(plan, sql.c_str(), GetActiveSnapshot(), InvalidSnapshot,
                                     receiver, nullptr, nullptr, 0);
  ExecutorStart(query, 0);
  return query;
}

// Runs until the rows are exhausted or the receiver stops it.
void run_query(QueryDesc* query, [[maybe_unused]] bool is_only_run) {
#if PG_VERSION_NUM >= 180000
  ExecutorRun(query, ForwardScanDirection, 0);
#else
  ExecutorRun(query, ForwardScanDirection, 0, is_only_run);
#endif
}

void end_query(QueryDesc* query) {
  ExecutorFinish(query);
  ExecutorEnd(query);
  FreeQueryDesc(query);
}

void execute_query(const std::string& sql, PlannedStmt* plan, DestReceiver* receiver) {
  guarded([&] {
    QueryDesc* query = start_query(sql, plan, receiver);
    run_query(query, true);
    end_query(query);
  });
}

}  // namespace

void for_each_row(const std::string& sql, const RowVisitor& visit) {
  RowReceiver receiver(visit);
  const ScratchMemory scratch;
  execute_query(sql, plan_query(sql), &receiver);
  if (receiver.exception) std::rethrow_exception(receiver.exception);
}

void with_cursor(const std::string& sql, const std::function<void(const RowFetcher&)>& body) {
  const ScratchMemory scratch;
  PlannedStmt* plan = plan_query(sql, 0);
  QueryDesc* query = guarded([&] { return start_query(sql, plan, None_Receiver); });
  const RowFetcher fetch_rows = [&](const RowVisitor& visit) {
    bool is_stopped = false;
    const RowVisitor visit_until_stopped = [&](const QueriedRow& row) {
      is_stopped = !visit(row);
      return !is_stopped;
    };
    RowReceiver receiver(visit_until_stopped);
    query->dest = &receiver;
    guarded([&] { run_query(query, false); });
    query->dest = None_Receiver;
    if (receiver.exception) std::rethrow_exception(receiver.exception);
    return is_stopped;
  };
  run_with_cleanup([&] { body(fetch_rows); }, [&] { end_query(query); });
}

void with_stored_rows(const std::string& sql,
                      const std::function<void(const StoredRowScan&)>& body) {
  const ScratchMemory scratch;
  PlannedStmt* plan = plan_query(sql);
  Tuplestorestate* store = nullptr;
  DestReceiver* receiver = nullptr;
  TupleTableSlot* slot = guarded([&] {
    store = tuplestore_begin_heap(true, false, work_mem);
    receiver = CreateDestReceiver(DestTuplestore);
    SetTuplestoreDestReceiverParams(receiver, store, CurrentMemoryContext, false, nullptr, nullptr);
    return MakeSingleTupleTableSlot(ExecCleanTypeFromTL(plan->planTree->targetlist),
                                    &TTSOpsMinimalTuple);
  });
  // The slot frees its tuple, so the tuple must not be allocated in the visitor's memory context.
  const auto fetch_row = [&, outer = CurrentMemoryContext] {
    CHECK_FOR_INTERRUPTS();
    MemoryContext visitor_context = MemoryContextSwitchTo(outer);
    const bool found = tuplestore_gettupleslot(store, true, false, slot);
    if (found) slot_getallattrs(slot);
    MemoryContextSwitchTo(visitor_context);
    return found;
  };
  run_with_cleanup(
      [&] {
        execute_query(sql, plan, receiver);
        body([&](const RowVisitor& visit) {
          guarded([&] { tuplestore_rescan(store); });
          while (guarded(fetch_row) && visit({slot->tts_values, slot->tts_isnull})) {
          }
        });
      },
      [&] { tuplestore_end(store); });
}

PlanEstimate estimate_query(const std::string& sql) {
  const ScratchMemory scratch;
  const Plan* top = plan_query(sql)->planTree;
  return {top->plan_rows, static_cast<double>(top->plan_width)};
}

void with_new_snapshot(const std::function<void()>& body) {
  guarded([] {
    CommandCounterIncrement();
    PushCopiedSnapshot(GetTransactionSnapshot());
  });
  run_with_cleanup(body, PopActiveSnapshot);
}

void with_settings(std::initializer_list<std::pair<const char*, const char*>> settings,
                   const std::function<void()>& body) {
  const int level = guarded([&] {
    const int new_level = NewGUCNestLevel();
    for (const auto& setting : settings) {
      set_config_option(setting.first, setting.second, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
                        true, 0, false);
    }
    return new_level;
  });
  run_with_cleanup(body, [&] { AtEOXact_GUC(true, level); });
}

}  // namespace ree::pg
