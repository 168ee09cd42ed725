// The SQL function ree_work: the worker's side of a distributed discovery. The first order makes
// the session read the tables, which it caches for the following orders. Between orders it holds no
// lock or snapshot, and it changes no session setting.
#include <memory>
#include <utility>

#include "postgres/cluster/expiring_slot.h"
#include "postgres/cluster/remote_discovery.h"
#include "postgres/cluster/work_order.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "ree/discovery/distributed/prminer.h"

extern "C" {
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

// The cached tables are freed if the coordinator sends no order for this long.
constexpr std::chrono::seconds kCoordinatorTimeout{60};

struct WorkerState {
  explicit WorkerState(const WorkOrder& order)
      : run(order.run),
        request(order.arguments),
        dataset(request.plan(), job),
        options(request.bind(dataset, true)),
        worker(dataset.db(), options, job) {}

  std::uint64_t run;
  Oid role = GetUserId();
  DiscoveryRequest request;
  Job job{{make_job_settings().threads, make_job_settings().interrupted, {}}};
  Dataset dataset;
  DiscoverOptions options;
  Worker worker;
  std::size_t bytes = 0;
};

// Never destroyed, because the process may exit in the middle of a call.
ExpiringSlot<WorkerState>& get_state_cache() {
  static auto* const cache = new ExpiringSlot<WorkerState>;
  return *cache;
}

// Runs `body` as the coordinator's session would, after waiting for the coordinator's changes.
// Returns the reason why this server cannot participate, or an empty string.
std::string run_as_caller(const WorkOrder& order, const std::function<void()>& body) {
  if (order.role != guarded([] { return GetUserNameFromId(GetUserId(), false); })) {
    return "The user mapping names another role than the caller.";
  }
  wait_for_replay([&] { return wal_position() >= order.wal_position; });
  const std::optional<Failure> error = run_in_subtransaction([&] {
    with_settings({{"search_path", order.search_path.c_str()},
                   {"TimeZone", order.time_zone.c_str()},
                   {"DateStyle", order.date_style.c_str()},
                   {"client_min_messages", "error"}},
                  [&] { with_stable_scans(body); });
  });
  return error ? std::string("It cannot read the tables: ") + error->what() + "." : std::string();
}

WorkReport run_discoveries(const WorkOrder& order) {
  BinaryWriter answer;
  std::string rejection_reason = run_as_caller(order, [&] {
    for (const Arguments& arguments : order.discoveries)
      answer.write_string(discover_for_coordinator(arguments));
  });
  return {order.worker, std::move(rejection_reason), answer.bytes()};
}

WorkReport answer_request(const WorkOrder& order, std::unique_ptr<WorkerState>& state) {
  WorkReport report{order.worker, {}, {}};
  if (!state) {
    report.rejection_reason =
        run_as_caller(order, [&] { state = std::make_unique<WorkerState>(order); });
  }
  if (report.rejection_reason.empty()) {
    std::optional<std::string> answer = state->worker.answer(order.request);
    if (answer) return {order.worker, {}, std::move(*answer)};
    report.rejection_reason = "Over a quarter of its rows differ from those that were read here.";
  }
  if (wal_position() < order.wal_position)
    report.rejection_reason.insert(0, "It lags behind this server. ");
  return report;
}

Datum work_function(FunctionCallInfo call) {
  std::unique_ptr<WorkerState> state = get_state_cache().take();
  if (state) MemoryBudget::adopt(state->bytes);
  const WorkOrder order = WorkOrder::deserialize(get_text(call->args[0].value));
  if (state && (state->run != order.run || state->role != GetUserId())) {
    state.reset();
  }
  if (order.request.empty()) {
    state.reset();
    const WorkReport report =
        order.discoveries.empty() ? WorkReport{order.worker, {}, {}} : run_discoveries(order);
    return SqlValue(report.bytes()).datum;
  }
  const WorkReport report = answer_request(order, state);
  const Datum result = SqlValue(report.bytes()).datum;
  if (!report.answer.empty()) {
    state->bytes =
        MemoryBudget::get_allocated_bytes() -
        std::min(MemoryBudget::get_allocated_bytes(), order.request.size() + report.answer.size());
    get_state_cache().store(std::move(state), kCoordinatorTimeout);
  }
  return result;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_work, ree::pg::work_function)
