#include "postgres/cluster/replicas.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "postgres/runtime/error_prefix.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_proc.h>
#include <common/pg_prng.h>
#include <executor/executor.h>
#include <foreign/foreign.h>
#include <miscadmin.h>
#include <utils/builtins.h>
#include <utils/guc.h>
#include <utils/syscache.h>
}

namespace ree::pg {
namespace {

constexpr std::size_t kMaxWorkers = 256;

Oid find_proxy(const char* name, std::initializer_list<Oid> types) {
  const Oid proxy = guarded([&] {
    return GetSysCacheOid3(
        PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
        PointerGetDatum(buildoidvector(types.begin(), static_cast<int>(types.size()))),
        ObjectIdGetDatum(get_namespace_oid("ree_store", false)));
  });
  if (proxy != InvalidOid) return proxy;
  throw Failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "workers need the extension ree_workers",
                "",
                "Install PL/Proxy, and have a superuser run CREATE EXTENSION ree_workers CASCADE.");
}

// PL/Proxy accepts the prefixes p and partition_, followed by a number that may have leading zeros.
bool is_partition_option(std::string_view name) {
  const std::string_view prefix = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return prefix == "p" || prefix == "partition_";
}

std::vector<int> get_partition_numbers(const std::string& server) {
  const List* options =
      guarded([&] { return GetForeignServerByName(server.c_str(), false)->options; });
  const Datum name = SqlValue(server).datum;
  const Datum usage = SqlValue("USAGE").datum;
  if (!guarded([&] {
        return DatumGetBool(DirectFunctionCall2(has_server_privilege_name, name, usage));
      })) {
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for foreign server " + server);
  }
  std::vector<int> numbers;
  for (int i = 0; i < list_length(options); ++i) {
    // PL/Proxy verifies that the partitions are numbered consecutively from 0.
    if (is_partition_option(static_cast<DefElem*>(list_nth(options, i))->defname)) {
      numbers.push_back(static_cast<int>(numbers.size()));
    }
  }
  if (numbers.empty() || numbers.size() > kMaxWorkers) {
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                  "server " + quote_for_message(server) + " has " + std::to_string(numbers.size()) +
                      " partitions",
                  "", "Name a PL/Proxy server with 1 to " + std::to_string(kMaxWorkers) + ".");
  }
  return numbers;
}

std::string get_setting(const char* name) {
  return guarded([&] { return GetConfigOption(name, false, false); });
}

// Calls `proxy` through fmgr, because the caller lacks EXECUTE on it. It still runs as the caller,
// with that role's user mapping.
std::vector<std::string> call_proxy(Oid proxy, const std::vector<SqlValue>& arguments) {
  std::vector<std::string> results;
  const auto invoke = [&] {
    FmgrInfo function;
    fmgr_info(proxy, &function);
    ReturnSetInfo* set = makeNode(ReturnSetInfo);
    set->econtext = CreateStandaloneExprContext();
    set->allowedModes = SFRM_ValuePerCall;
    auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(arguments.size())));
    InitFunctionCallInfoData(*call, &function, arguments.size(), InvalidOid, nullptr,
                             reinterpret_cast<Node*>(set));
    for (std::size_t i = 0; i < arguments.size(); ++i) call->args[i].value = arguments.at(i).datum;
    // PL/Proxy keeps its state until the last row is fetched, so this loop must not throw.
    List* values = NIL;
    for (Datum value = FunctionCallInvoke(call); set->isDone == ExprMultipleResult && !call->isnull;
         value = FunctionCallInvoke(call)) {
      values = lappend(values, DatumGetPointer(value));
    }
    FreeExprContext(set->econtext, true);
    for (int i = 0; i < list_length(values); ++i) {
      const auto* value = static_cast<const varlena*>(list_nth(values, i));
      results.emplace_back(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
    }
  };
  with_error_prefix("a worker failed: ", [&] { guarded(invoke); });
  return results;
}

}  // namespace

Replicas::Replicas(const Arguments& arguments)
    : server_(arguments.get_required("workers")),
      proxy_(find_proxy("on_workers", {TEXTOID, INT4ARRAYOID, BYTEAARRAYOID})) {
  with_argument_context("workers", [&] { active_partitions_ = get_partition_numbers(server_); });
  order_.run = pg_prng_uint64(&pg_global_prng_state);
  order_.role = guarded([] { return GetUserNameFromId(GetUserId(), false); });
  order_.search_path = get_setting("search_path");
  order_.time_zone = get_setting("TimeZone");
  order_.date_style = get_setting("DateStyle");
  order_.arguments = arguments;
  exclude_workers_without_extension();
  order_.wal_position = wal_position();
}

// On such a worker, calling ree_work would raise an error and abort the whole discovery.
void Replicas::exclude_workers_without_extension() {
  const Oid proxy = find_proxy("workers_without_ree", {TEXTOID, INT4ARRAYOID});
  std::vector<std::string> without_extension;
  wait_for_replay([&] {
    const ScratchMemory scratch;
    without_extension = call_proxy(proxy, {server_, active_partitions_});
    return without_extension.empty();
  });
  std::erase_if(active_partitions_, [&](int worker) {
    if (std::ranges::count(without_extension, std::to_string(worker)) == 0) return false;
    report_excluded_worker(
        worker, "It lacks the extension ree, so it lags or is no replica of this database.");
    return true;
  });
}

void Replicas::report_excluded_worker(int worker, const std::string& reason) const {
  report_message(
      WARNING,
      "leaving out worker p" + std::to_string(worker) + " of server " + quote_for_message(server_),
      reason);
}

std::vector<std::optional<std::string>> Replicas::exchange(
    const std::vector<std::string>& requests) {
  std::vector<WorkOrder> orders(requests.size(), order_);
  for (std::size_t i = 0; i < requests.size(); ++i) orders[i].request = requests[i];
  return send_orders(std::move(orders));
}

// The most expensive discovery goes first, to the least loaded worker.
std::vector<std::string> Replicas::run_discoveries(const std::vector<Arguments>& discoveries,
                                                   const std::vector<double>& costs) {
  std::vector<std::string> results(discoveries.size());
  std::multimap<double, std::size_t, std::greater<>> pending;
  for (std::size_t i = 0; i < costs.size(); ++i) pending.emplace(costs[i], i);
  while (!pending.empty() && size() > 0) {
    std::vector<WorkOrder> orders(size(), order_);
    std::vector<std::vector<std::size_t>> assignments(size());
    std::vector<double> loads(size());
    for (const auto& [cost, index] : std::exchange(pending, {})) {
      const auto worker = static_cast<std::size_t>(std::ranges::min_element(loads) - loads.begin());
      loads[worker] += cost;
      assignments[worker].push_back(index);
      orders[worker].discoveries.push_back(discoveries[index]);
    }
    const std::vector<std::optional<std::string>> answers = send_orders(std::move(orders));
    for (std::size_t worker = 0; worker < answers.size(); ++worker) {
      const std::optional<std::string>& answer = answers[worker];
      BinaryReader reader = make_message_reader(answer ? *answer : std::string_view());
      for (const std::size_t index : assignments[worker]) {
        if (answer) {
          results[index] = reader.read_string();
        } else {
          pending.emplace(costs[index], index);
        }
      }
    }
  }
  return results;
}

// Excludes the workers that reject their order.
std::vector<std::optional<std::string>> Replicas::send_orders(std::vector<WorkOrder> orders) {
  const ScratchMemory scratch;
  std::vector<SqlValue> messages;
  for (std::size_t i = 0; i < orders.size(); ++i) {
    orders[i].worker = i;
    messages.emplace_back(BYTEAOID, SqlValue(orders[i].bytes()).datum);
  }
  const std::vector<std::string> results =
      call_proxy(proxy_, {server_, active_partitions_, SqlValue::array(BYTEAOID, messages)});

  std::vector<std::optional<std::string>> answers(orders.size());
  for (const std::string& result : results) {
    WorkReport report = WorkReport::deserialize(result);
    make_message_reader(result).require(report.worker < answers.size());
    if (report.rejection_reason.empty()) {
      answers[report.worker] = std::move(report.answer);
    } else {
      report_excluded_worker(active_partitions_[report.worker], report.rejection_reason);
    }
  }
  for (std::size_t i = answers.size(); i-- > 0;) {
    if (!answers[i])
      active_partitions_.erase(active_partitions_.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return answers;
}

void Replicas::dismiss() {
  if (!active_partitions_.empty()) exchange(std::vector<std::string>(active_partitions_.size()));
}

}  // namespace ree::pg
