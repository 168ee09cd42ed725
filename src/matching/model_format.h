// The stored format of models: "REEM", the format version, the model kind, the fields of that kind
// and a checksum, all written with BinaryWriter.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ree/common/loops.h"
#include "ree/common/serializer.h"
#include "ree/matching/model.h"

namespace ree::match {

// kRecordV1 is the record model of release 0.1.0. kRecordV2 appends further fields to it.
enum class StoredKind : std::uint8_t { kTfidf = 1, kPairs = 2, kRecordV1 = 3, kRecordV2 = 4 };

// Returns a writer that contains the header.
BinaryWriter begin_model(StoredKind kind);
// Appends the checksum and returns the stored model.
std::string finish_model(BinaryWriter& writer);

// Writes the size of an integer-to-integer `map`, then its entries in ascending key order.
template <class Map>
void write_map(BinaryWriter& writer, const Map& map, const Job& job) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> entries(map.begin(), map.end());
  sort_checked(entries, job);
  writer.write_varint(entries.size());
  for (const auto& [key, value] : entries) {
    writer.write_varint(key);
    writer.write_varint(value);
  }
}

template <class Map>
void read_map(BinaryReader& reader, Map& map, std::uint64_t max_value = UINT32_MAX) {
  for (std::size_t remaining = reader.read_length(); remaining > 0; --remaining) {
    const auto key = reader.read_varint(std::numeric_limits<typename Map::key_type>::max());
    map[key] = reader.read_varint(max_value);
  }
}

// Each reads the fields that follow the header.
std::unique_ptr<Model> read_tfidf_model(BinaryReader& reader);
std::unique_ptr<Model> read_pairs_model(BinaryReader& reader);
std::unique_ptr<Model> read_record_model(BinaryReader& reader, StoredKind kind);

}  // namespace ree::match
