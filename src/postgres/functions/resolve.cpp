// The SQL functions ree_resolve, ree_entities and ree_golden_records.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "postgres/catalog/catalog_query.h"
#include "postgres/entities/entity_store.h"
#include "postgres/entities/resolution_run.h"
#include "postgres/runtime/settings.h"
#include "postgres/types/sql_text.h"
#include "ree/matching/entities/golden_values.h"

namespace ree::pg {
namespace {

// Returns the argument `save`. Throws if it is true and the transaction is read-only.
bool should_save_entity_ids(const Arguments& arguments) {
  const bool saves = arguments.get_flag("save").value_or(true);
  if (saves)
    require_writable("Use save => false, which leaves the ids of new entities provisional.");
  return saves;
}

// Returns the indexes of `ids` in ascending order of id.
std::vector<std::size_t> sort_entities_by_id(const std::vector<std::int64_t>& ids) {
  std::vector<std::size_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t entity) { return ids[entity]; });
  return order;
}

Datum resolve_function(FunctionCallInfo call) {
  ResultSet result(call);
  Job job(make_job_settings());
  const ResolutionRun run(Arguments(call), ResolutionRun::Output::kPairs, job);
  // A row occurs in one pair for each other row of its entity, so its key is built once.
  std::array<HashMap<std::uint32_t, SqlValue>, 2> keys;  // of the left and the right rows
  const auto get_key = [&](std::size_t side, std::uint32_t row) {
    if (const auto found = keys.at(side).find(row); found != keys.at(side).end())
      return found->second;
    const SqlValue key = run.data().row_values(side == 0 ? run.left_key : run.right_key, Row(row));
    return keys.at(side).emplace(row, key).first->second;
  };
  constexpr std::size_t kPairsPerReset = 1024;
  ScratchMemory scratch;
  for (std::size_t count = 0; const match::ResolvedPair& pair : run.resolution.pairs) {
    SqlValue rule(run.resolution.explanations[pair.explanation]);
    rule.is_null = pair.explanation == 0;
    result.add({get_key(0, pair.rows.left), get_key(1, pair.rows.right),
                std::round(double{pair.score} * 1e4) / 1e4, std::int64_t{pair.entity}, rule,
                run.get_rule_id(pair)});
    if (++count % kPairsPerReset != 0) continue;
    keys = {};
    scratch.reset();
  }
  return 0;
}

Datum entities_function(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  const bool saves = should_save_entity_ids(arguments);
  Job job(make_job_settings());
  const ResolutionRun run(arguments, ResolutionRun::Output::kEntities, job);
  const match::EntityRows& entities = run.resolution.entities;
  const std::vector<std::int64_t> ids =
      update_entity_ids(run.data(), run.left_key, entities, saves);
  ScratchMemory scratch;
  for (const std::size_t entity : sort_entities_by_id(ids)) {
    const auto rows = entities[entity];
    for (const std::uint32_t row : rows) {
      result.add({run.data().row_values(run.left_key, Row(row)), ids[entity],
                  run.data().row_values(run.left_key, Row(rows[0])), std::uint64_t{rows.size()}});
      scratch.reset();
    }
  }
  return 0;
}

struct GoldenColumn {
  ColumnRef ref;
  std::vector<Value> values;  // per entity
};

// A declared or inferred key is that of the first row of the entity.
std::vector<GoldenColumn> choose_golden_columns(const ResolutionRun& run, Job& job) {
  const Dataset& data = run.data();
  const match::EntityRows& entities = run.resolution.entities;
  const TableId table = run.left_key[0].table;
  const Names key = choose_key(data.info(table));
  std::vector<GoldenColumn> columns;
  for (const Attribute* attribute : data.plan().entries()[table].attributes()) {
    GoldenColumn& column = columns.emplace_back(data.column(table, attribute->name));
    if (!std::ranges::contains(key, attribute->name)) {
      column.values = match::choose_golden_values(data.db(), column.ref, entities, job);
      continue;
    }
    column.values.resize(entities.size());
    for (std::size_t entity = 0; entity < entities.size(); ++entity)
      column.values[entity] = data.db().column(column.ref).codes[entities[entity][0]];
  }
  return columns;
}

// A JSON value is nested, and not quoted, so that jsonb_populate_record restores it.
std::string format_json_member(const Dataset& data, ColumnRef column, Value value) {
  const std::string prefix = quote_json_string(data.db().column(column).name) + ":";
  if (value == kNull) return prefix + "null";
  const ColumnValues& values = data.values(column);
  const bool is_json = values.type().oid == JSONOID || values.type().oid == JSONBOID;
  return prefix + (is_json ? values.text(value) : values.json(value));
}

Datum golden_records_function(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  const bool saves = should_save_entity_ids(arguments);
  Job job(make_job_settings());
  const ResolutionRun run(arguments, ResolutionRun::Output::kGoldenRecords, job);
  const Dataset& data = run.data();
  const match::EntityRows& entities = run.resolution.entities;
  const std::vector<GoldenColumn> columns = choose_golden_columns(run, job);
  const std::vector<std::int64_t> ids = update_entity_ids(data, run.left_key, entities, saves);
  ScratchMemory scratch;
  for (const std::size_t entity : sort_entities_by_id(ids)) {
    Names members;
    members.reserve(columns.size());
    for (const auto& [ref, values] : columns)
      members.push_back(format_json_member(data, ref, values[entity]));
    Names row_keys;
    row_keys.reserve(entities[entity].size());
    for (const std::uint32_t row : entities[entity]) {
      job.check_interrupts(row_keys.size());
      row_keys.push_back(format_datum(JSONBOID, data.row_values(run.left_key, Row(row)).datum));
    }
    result.add({ids[entity], SqlValue::object(members),
                SqlValue::jsonb("[" + join_strings(row_keys, ",") + "]"),
                std::uint64_t{row_keys.size()}});
    scratch.reset();
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_resolve, ree::pg::resolve_function)
REE_FUNCTION(ree_entities, ree::pg::entities_function)
REE_FUNCTION(ree_golden_records, ree::pg::golden_records_function)
