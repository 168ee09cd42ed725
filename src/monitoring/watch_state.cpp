// The stored form of a WatchState. Each struct has one function that lists its fields for both
// directions, so writing and reading cannot disagree.
#include "ree/monitoring/watch_state.h"

#include <algorithm>

#include "ree/common/serializer.h"

namespace ree::monitoring {
namespace {

constexpr std::uint64_t kStateVersion = 1;

Error make_state_error() {
  return {Error::Kind::kInvalidData, "the stored state of the watch is invalid", "",
          "Call ree_watch again."};
}

void visit_fields(auto& archive, Measure& measure) {
  archive(measure.row_count);
  if (measure.row_count > 0) archive(measure.mean, measure.deviation);
}

void visit_fields(auto& archive, ValueSummary& summary) {
  archive(summary.values, summary.folded_values, summary.shapes, summary.row_count);
}

void visit_fields(auto& archive, LoadProfile& load) {
  archive(load.kind, load.is_reference, load.phase, load.time, load.row_count, load.columns,
          load.summaries);
}

void visit_fields(auto& archive, VolumeEntry& entry) {
  archive(entry.kind, entry.phase, entry.row_count, entry.day_count, entry.interval_days,
          entry.is_advancing);
}

void visit_fields(auto& archive, ColumnTotals& totals) {
  archive(totals.digest, totals.null_count);
}

void visit_fields(auto& archive, Finding& finding) {
  archive(finding.metric, finding.column, finding.status, finding.detail, finding.other_column,
          finding.row_hashes);
}

void visit_fields(auto& archive, WatchState& state) {
  archive(state.loads, state.table, state.values, state.volumes, state.row_count,
          state.max_loss_share, state.duplicate_count, state.newest_arrival, state.usual_age,
          state.last_load_time, state.is_idle, state.empty_load_count, state.carried,
          state.carried_check_count, state.repeated_row_count, state.recent_digest,
          state.open_findings, state.unacknowledged_loads, state.time_dependences,
          state.replaced_row_count, state.totals, state.job_load_count);
}

template <class T>
concept Integral = std::is_integral_v<T> || std::is_enum_v<T>;

struct StateWriter {
  BinaryWriter writer;

  void operator()(auto&... fields) { (write(fields), ...); }
  void write(Integral auto& value) { writer.write_varint(static_cast<std::uint64_t>(value)); }
  void write(std::floating_point auto& value) { writer.write_fixed(value); }
  void write(std::string& text) { writer.write_string(text); }
  void write(std::optional<std::size_t>& index) { writer.write_varint(index ? *index + 1 : 0); }
  void write(std::vector<std::uint64_t>& hashes) { writer.write_string(serialize_hashes(hashes)); }
  void write(ShareMap& shares) {
    writer.write_varint(shares.size());
    for (const auto& [hash, share] : shares) {
      writer.write_fixed(hash);
      writer.write_fixed(share);
    }
  }
  void write(std::array<Measure, kStatisticCount>& measures) {
    writer.write_varint(measures.size());
    for (Measure& measure : measures) write(measure);
  }
  template <class T>
  void write(std::vector<T>& items) {
    writer.write_varint(items.size());
    for (T& item : items) write(item);
  }
  template <class T>
    requires std::is_class_v<T>
  void write(T& record) {
    visit_fields(*this, record);
  }
};

struct StateReader {
  BinaryReader reader;

  void operator()(auto&... fields) { (read(fields), ...); }
  template <Integral T>
  void read(T& value) {
    value = static_cast<T>(reader.read_varint());
  }
  template <std::floating_point T>
  void read(T& value) {
    value = reader.read_fixed<T>();
  }
  void read(std::string& text) { text = reader.read_string(); }
  void read(std::optional<std::size_t>& index) {
    if (const std::uint64_t stored = reader.read_varint()) index = stored - 1;
  }
  void read(std::vector<std::uint64_t>& hashes) {
    hashes = deserialize_hashes(reader.read_string());
  }
  void read(ShareMap& shares) {
    for (std::size_t count = reader.read_length(); count > 0; --count) {
      const auto hash = reader.read_fixed<std::uint32_t>();
      shares.emplace_hint(shares.end(), hash, reader.read_fixed<float>());
    }
  }
  void read(std::array<Measure, kStatisticCount>& measures) {
    const std::size_t count = reader.read_varint(measures.size());
    for (std::size_t i = 0; i < count; ++i) read(measures.at(i));
  }
  template <class T>
  void read(std::vector<T>& items) {
    for (std::size_t count = reader.read_length(); count > 0; --count) read(items.emplace_back());
  }
  template <class T>
    requires std::is_class_v<T>
  void read(T& record) {
    visit_fields(*this, record);
  }
};

}  // namespace

std::string serialize_state(const WatchState& state) {
  StateWriter archive;
  archive.writer.write_varint(kStateVersion);
  archive(const_cast<WatchState&>(state));  // StateWriter modifies nothing
  return archive.writer.bytes();
}

WatchState deserialize_state(std::string_view bytes, std::size_t column_count) {
  StateReader archive{{bytes, make_state_error()}};
  const BinaryReader& reader = archive.reader;
  reader.require(archive.reader.read_varint() == kStateVersion);
  WatchState state;
  archive(state);
  reader.require(reader.at_end() && state.values.size() == column_count &&
                 state.time_dependences.size() == column_count &&
                 state.totals.size() == column_count && state.table.columns.size() == column_count);
  for (const LoadProfile& load : state.loads)
    reader.require(load.columns.size() == column_count && load.kind <= LoadKind::kUpdate);
  for (const LoadProfile& load : state.unacknowledged_loads)
    reader.require(load.columns.size() == column_count && load.summaries.size() == column_count);
  for (const Finding& finding : state.open_findings)
    reader.require(std::max(finding.column, finding.other_column.value_or(0)) < column_count);
  return state;
}

std::string serialize_hashes(const std::vector<std::uint64_t>& sorted_hashes) {
  BinaryWriter writer;
  std::uint64_t previous = 0;
  for (const std::uint64_t hash : sorted_hashes)
    writer.write_varint(hash - std::exchange(previous, hash));
  return writer.bytes();
}

std::vector<std::uint64_t> deserialize_hashes(std::string_view bytes) {
  BinaryReader reader(bytes, make_state_error());
  std::vector<std::uint64_t> hashes;
  for (std::uint64_t hash = 0; !reader.at_end();) hashes.push_back(hash += reader.read_varint());
  return hashes;
}

}  // namespace ree::monitoring
