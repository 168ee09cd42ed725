#include "postgres/cluster/work_order.h"

#include <algorithm>
#include <chrono>

#include "postgres/runtime/query.h"
#include "ree/discovery/distributed/prminer.h"

extern "C" {
#include <access/xlog.h>
#include <access/xlogrecovery.h>
#include <mb/pg_wchar.h>
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

constexpr std::chrono::seconds kReplayTimeout{2};

void write_arguments(BinaryWriter& writer, const Arguments& arguments) {
  writer.write_varint(arguments.get_names().size());
  for (const std::string& name : arguments.get_names()) {
    writer.write_string(name);
    writer.write_varint(arguments.get_list(name).size());
    for (const std::string& item : arguments.get_list(name)) writer.write_string(item);
  }
}

Arguments read_arguments(BinaryReader& reader) {
  Arguments arguments;
  for (std::size_t name_count = reader.read_length(); name_count > 0; --name_count) {
    const std::string name = read_verified_string(reader);
    std::vector<std::string> items;
    for (std::size_t item_count = reader.read_length(); item_count > 0; --item_count)
      items.push_back(read_verified_string(reader));
    arguments.set(name, std::move(items));
  }
  return arguments;
}

}  // namespace

std::string read_verified_string(BinaryReader& reader) {
  const std::string_view text = reader.read_string();
  reader.require(
      guarded([&] { return pg_verifymbstr(text.data(), static_cast<int>(text.size()), true); }));
  return std::string(text);
}

std::string WorkOrder::bytes() const {
  BinaryWriter writer;
  for (const std::uint64_t number : {run, worker, wal_position}) writer.write_fixed(number);
  for (const std::string* text : {&role, &search_path, &time_zone, &date_style})
    writer.write_string(*text);
  write_arguments(writer, arguments);
  writer.write_string(request);
  writer.write_varint(discoveries.size());
  for (const Arguments& discovery : discoveries) write_arguments(writer, discovery);
  return writer.bytes();
}

WorkOrder WorkOrder::deserialize(std::string_view bytes) {
  BinaryReader reader = make_message_reader(bytes);
  WorkOrder order;
  for (std::uint64_t* number : {&order.run, &order.worker, &order.wal_position})
    *number = reader.read_fixed<std::uint64_t>();
  for (std::string* text : {&order.role, &order.search_path, &order.time_zone, &order.date_style})
    *text = read_verified_string(reader);
  order.arguments = read_arguments(reader);
  order.request = reader.read_string();
  for (std::size_t count = reader.read_length(); count > 0; --count)
    order.discoveries.push_back(read_arguments(reader));
  return order;
}

std::string WorkReport::bytes() const {
  BinaryWriter writer;
  writer.write_fixed(worker);
  writer.write_string(rejection_reason);
  writer.write_string(answer);
  return writer.bytes();
}

WorkReport WorkReport::deserialize(std::string_view bytes) {
  BinaryReader reader = make_message_reader(bytes);
  return {reader.read_fixed<std::uint64_t>(), read_verified_string(reader),
          std::string(reader.read_string())};
}

void with_stable_scans(const std::function<void()>& body) {
  with_settings({{"synchronize_seqscans", "off"},
                 {"max_parallel_workers_per_gather", "0"},
                 {"enable_indexonlyscan", "off"},
                 {"enable_async_append", "off"}},
                body);
}

// With synchronous_commit off, the session's last commit may not have been flushed yet.
std::uint64_t wal_position() {
  return RecoveryInProgress() ? GetXLogReplayRecPtr(nullptr)
                              : std::max(GetFlushRecPtr(nullptr), XactLastCommitEnd);
}

bool wait_for_replay(const std::function<bool()>& is_caught_up) {
  const auto end = std::chrono::steady_clock::now() + kReplayTimeout;
  while (!is_caught_up()) {
    if (std::chrono::steady_clock::now() >= end) return false;
    guarded([] {
      CHECK_FOR_INTERRUPTS();
      pg_usleep(2000);
    });
  }
  return true;
}

}  // namespace ree::pg
