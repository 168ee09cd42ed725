#include "matching/entities/chase_state.h"

#include <algorithm>
#include <tuple>

#include "ree/common/hash.h"

namespace ree::match {
namespace {

std::vector<std::uint32_t> number_nodes(const Database& db) {
  std::vector<std::uint32_t> first_nodes(db.tables.size() + 1);
  for (std::size_t table = 0; table < db.tables.size(); ++table)
    first_nodes[table + 1] = first_nodes[table] + db.tables[table].rows;
  return first_nodes;
}

}  // namespace

ChaseState::ChaseState(const Database& db, const ChaseTask& task, Job& job)
    : db_(db),
      task_(task),
      job_(job),
      first_nodes_(number_nodes(db)),
      entities_(first_nodes_.back()) {
  for (const std::vector<ColumnRef>& key : task.keys) {
    if (key.size() != 1) continue;  // only a primary key has several columns
    const Column& column = db.column(key[0]);
    std::vector<std::uint32_t> node_by_value(column.value_limit(), UINT32_MAX);
    for (std::uint32_t row = 0; row < column.codes.size(); ++row) {
      job.check_interrupts(row);
      const Value value = column.codes[row];
      const std::uint32_t node = first_nodes_[key[0].table] + row;
      node_by_value[value] = std::min(node_by_value[value], node);
      if (value != kNull) entities_.merge_sets(node_by_value[value], node, 0);
    }
  }
}

MergeForest& ChaseState::get_forest(const ChaseRule& rule) {
  if (!rule.column) return entities_;
  return equated_cells_.try_emplace(rule.rule.column({rule.left, *rule.column}), entities_.size())
      .first->second;
}

ComparedCodes ChaseState::get_codes(ColumnRef left, Op op, ColumnRef right) const {
  const bool is_equality = op == Op::kEq;
  const Alignment& alignment = db_.get_alignment(left, right, is_order_operator(op));
  const std::optional<ColumnRef> key = is_equality ? find_common_key(left, right) : std::nullopt;
  // Entities are numbered after the aligned codes, which remain for values that name no row.
  const std::size_t first_entity_code = alignment.left.size() + alignment.right.size();
  const auto encode = [&](ColumnRef column, const std::vector<Value>& aligned) {
    const Codes values =
        is_equality ? get_current_values(column) : db_.column(column).codes.view().unpack();
    const auto entities =
        key ? get_entity_by_value(column, *key) : std::vector<std::uint32_t>(aligned.size());
    std::vector<std::uint32_t> codes(values.size());
    for (std::size_t row = 0; row < codes.size(); ++row) {
      job_.check_interrupts(row);
      const std::uint32_t entity = entities[values[row]];
      codes[row] = entity != 0 ? first_entity_code + entity : std::size_t{aligned[values[row]]};
    }
    return codes;
  };
  return {encode(left, alignment.left), encode(right, alignment.right)};
}

Codes ChaseState::get_current_values(ColumnRef ref) const {
  const Column& column = db_.column(ref);
  Codes values = column.codes.view().unpack();
  const auto cells = equated_cells_.find(ref);
  if (cells == equated_cells_.end()) return values;
  const std::uint32_t first_node = first_nodes_[ref.table];
  const auto get_root = [&](std::uint32_t row) {
    return cells->second.find_root(first_node + row) - first_node;
  };
  HashMap<std::uint64_t, std::uint32_t> vote_counts;
  // Per root: the votes, frequency and hash of the leading value, and that value.
  std::vector<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, Value>> leaders(
      values.size());
  for (std::uint32_t row = 0; row < values.size(); ++row) {
    job_.check_interrupts(row);
    const Value value = values[row];
    if (value == kNull) continue;
    const std::uint32_t root = get_root(row);
    leaders[root] = std::max(leaders[root], {++vote_counts[pack_codes(root, value)],
                                             column.counts[value], column.hashes[value], value});
  }
  for (std::uint32_t row = 0; row < values.size(); ++row) {
    job_.check_interrupts(row);
    values[row] = std::get<Value>(leaders[get_root(row)]);
  }
  return values;
}

// Returns the key that each of the two columns is or refers to.
std::optional<ColumnRef> ChaseState::find_common_key(ColumnRef left, ColumnRef right) const {
  const auto list_keys = [&](ColumnRef column) {
    std::vector<ColumnRef> keys;
    if (task_.keys[column.table] == std::vector{column}) keys.push_back(column);
    if (const auto found = task_.references.find(column); found != task_.references.end())
      keys.push_back(found->second);
    return keys;
  };
  const std::vector<ColumnRef> left_keys = list_keys(left);
  const auto common = std::ranges::find_first_of(left_keys, list_keys(right));
  return common == left_keys.end() ? std::nullopt : std::optional(*common);
}

// Returns for each value of `column` 1 + the root of the entity with that key, or 0 if there is
// none.
std::vector<std::uint32_t> ChaseState::get_entity_by_value(ColumnRef column, ColumnRef key) const {
  const Alignment& alignment = db_.get_alignment(column, key, false);
  std::vector<std::uint32_t> entity_by_code(alignment.left.size() + alignment.right.size());
  const Column& key_column = db_.column(key);
  for (std::uint32_t row = 0; row < key_column.codes.size(); ++row) {
    job_.check_interrupts(row);
    if (const Value value = key_column.codes[row]; value != kNull)
      entity_by_code[alignment.right[value]] =
          1 + entities_.find_root(first_nodes_[key.table] + row);
  }
  std::vector<std::uint32_t> entities(alignment.left.size());
  for (std::size_t value = 0; value < entities.size(); ++value)
    entities[value] = entity_by_code[alignment.left[value]];
  return entities;
}

}  // namespace ree::match
