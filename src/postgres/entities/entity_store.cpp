#include "postgres/entities/entity_store.h"

#include "postgres/catalog/catalog_query.h"
#include "postgres/security/visibility.h"
#include "ree/matching/entities/entity_ids.h"

extern "C" {
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

constexpr std::size_t kMappingPartBytes = std::size_t{4} << 20U;

// Two first calls in REPEATABLE READ may each have stored a mapping. The next save leaves one.
constexpr const char* kSelectMapping = R"(
  SELECT data FROM ree_store.entity_mappings
  WHERE (owner, mapping_id) = (
    SELECT owner, mapping_id FROM ree_store.entity_mappings
    WHERE owner = $1 AND part = 0 AND ree_store.get_table_name(reads, source) = $2
      AND ree_store.is_same_tenant(reads)
    ORDER BY saved_at DESC LIMIT 1)
  ORDER BY part)";

constexpr const char* kDeleteMapping = R"(
  WITH deleted AS (
    DELETE FROM ree_store.entity_mappings
    WHERE owner = $1 AND ree_store.get_table_name(reads, source) = $2
      AND ree_store.is_same_tenant(reads))
  SELECT gen_random_uuid())";

constexpr const char* kInsertMappingPart = R"(
  INSERT INTO ree_store.entity_mappings (owner, source, mapping_id, part, reads, data)
  VALUES ($1, $2, $3, $4, $5::text[], $6))";

std::string load_mapping(const TableInfo& table) {
  const ScratchMemory scratch;
  std::string mapping;
  for (const QueryRow& row :
       run_catalog_query(kSelectMapping, {get_caller_key(), table.qualified_name()}))
    mapping += get_text(row[0].datum);
  return mapping;
}

void store_mapping(const TableInfo& table, const std::string& reads, std::string_view mapping) {
  const SqlValue owner = get_caller_key();
  const SqlValue mapping_id =
      run_catalog_query(kDeleteMapping, {owner, table.qualified_name()})[0][0];
  ScratchMemory scratch;
  for (int part = 0; !mapping.empty(); ++part, scratch.reset()) {
    const std::string_view bytes = mapping.substr(0, kMappingPartBytes);
    run_catalog_query(kInsertMappingPart, {owner, table.qualified_name(), mapping_id, part, reads,
                                           SqlValue(BYTEAOID, SqlValue(bytes).datum)});
    mapping.remove_prefix(bytes.size());
  }
}

}  // namespace

std::vector<std::int64_t> update_entity_ids(const Dataset& data, const std::vector<ColumnRef>& key,
                                            const match::EntityRows& entities, bool saves) {
  const TableInfo& table = data.info(key.at(0).table);
  if (saves)
    lock_name("entities " + std::to_string(table.oid) + " " + std::to_string(GetUserId()), true);
  const std::string previous_mapping = load_mapping(table);
  match::EntityIds result =
      match::assign_entity_ids(data.db(), key, entities, previous_mapping, data.job());
  if (saves && result.mapping != previous_mapping) {
    // The mapping shows which rows match, so it is as confidential as every column that was read.
    ReadSet reads;
    for (const ReadPlan::Entry& entry : data.plan().entries()) {
      for (const std::string& column : entry.columns) reads.add(entry.info, column);
    }
    store_mapping(table, reads.format_array(), result.mapping);
  }
  return std::move(result.ids);
}

}  // namespace ree::pg
