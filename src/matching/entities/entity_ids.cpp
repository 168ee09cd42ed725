#include "ree/matching/entities/entity_ids.h"

#include <algorithm>

#include "matching/model_format.h"
#include "ree/common/hash.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

constexpr std::uint64_t kMappingFormat = 1;

struct IdMapping {
  std::uint64_t next_id = 1;
  HashMap<std::uint64_t, std::uint64_t> id_by_key_hash;
};

IdMapping read_id_mapping(std::string_view bytes, const Job& job) {
  IdMapping mapping;
  if (bytes.empty()) return mapping;
  BinaryReader reader(bytes,
                      Error(Error::Kind::kInvalidData, "stored entity ids are damaged", {},
                            "A superuser can delete them from ree_store.entity_mappings."),
                      &job);
  reader.require(reader.read_varint() == kMappingFormat);
  mapping.next_id = reader.read_varint(INT64_MAX / 2);
  reader.require(mapping.next_id > 0);
  read_map(reader, mapping.id_by_key_hash, mapping.next_id - 1);
  reader.require(reader.at_end());
  return mapping;
}

// Stored mappings contain these hashes. They depend on the text of the key alone, so they survive a
// restore, a rename and a wider column type.
std::vector<std::uint64_t> hash_keys(const Database& db, const std::vector<ColumnRef>& key,
                                     const Job& job) {
  std::vector<std::uint64_t> hashes(db.tables[key.at(0).table].rows);
  for (const ColumnRef ref : key) {
    const Column& column = db.column(ref);
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      job.check_interrupts(row);
      const Value value = column.codes[row];
      hashes[row] = mix_bits(hashes[row] + 1) ^
                    (value == kNull ? 0 : hash_text(db.values->model_text(ref, value)));
    }
  }
  return hashes;
}

}  // namespace

EntityIds assign_entity_ids(const Database& db, const std::vector<ColumnRef>& key,
                            const EntityRows& entities, std::string_view previous_mapping,
                            Job& job) {
  IdMapping mapping = read_id_mapping(previous_mapping, job);
  const std::vector<std::uint64_t> key_hashes = hash_keys(db, key, job);
  // Rows that their keys cannot tell apart may be in several entities, which share the id of the
  // first: it is the owner of the key.
  HashMap<std::uint64_t, std::uint32_t> owner_by_key_hash;
  struct Successor {
    std::uint32_t entity = 0;
    std::size_t row_count = 0;
  };
  HashMap<std::uint64_t, Successor> successor_by_id;
  for (std::uint32_t entity = 0; entity < entities.size(); ++entity) {
    HashMap<std::uint64_t, std::size_t> row_count_by_id;
    for (const std::uint32_t row : entities[entity]) {
      job.check_interrupts(row);
      const auto previous = mapping.id_by_key_hash.find(key_hashes[row]);
      if (!owner_by_key_hash.emplace(key_hashes[row], entity).second ||
          previous == mapping.id_by_key_hash.end())
        continue;
      const std::size_t row_count = ++row_count_by_id[previous->second];
      Successor& successor = successor_by_id[previous->second];
      if (row_count > successor.row_count) successor = {entity, row_count};
    }
  }

  EntityIds result{std::vector<std::int64_t>(entities.size(), INT64_MAX), {}};
  for (const auto& [id, successor] : successor_by_id)
    result.ids[successor.entity] =
        std::min(result.ids[successor.entity], static_cast<std::int64_t>(id));
  mapping.id_by_key_hash.clear();
  for (std::uint32_t entity = 0; entity < entities.size(); ++entity) {
    job.check_interrupts(entity);
    std::int64_t& id = result.ids[entity];
    const std::uint32_t owner = owner_by_key_hash.at(key_hashes[entities[entity][0]]);
    if (id == INT64_MAX)
      id = owner != entity ? result.ids[owner] : static_cast<std::int64_t>(mapping.next_id++);
    for (const std::uint32_t row : entities[entity])
      mapping.id_by_key_hash.emplace(key_hashes[row], id);
  }
  BinaryWriter writer;
  writer.write_varint(kMappingFormat);
  writer.write_varint(mapping.next_id);
  write_map(writer, mapping.id_by_key_hash, job);
  result.mapping = writer.bytes();
  return result;
}

}  // namespace ree::match
