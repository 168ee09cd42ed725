// Identifies the key and label columns of a PairTable.
#include <algorithm>

#include "postgres/models/match_input.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

// Removes from `keys` the first that references `target` (any table if that is unknown), completes
// `target` from it, and returns its columns.
Names extract_foreign_key(std::vector<ForeignKey>& keys, PairTable::Target& target) {
  const auto found = std::ranges::find_if(keys, [&](const ForeignKey& key) {
    return (target.table == InvalidOid || key.target == target.table) &&
           (target.columns.empty() ||
            std::ranges::is_permutation(key.target_columns, target.columns));
  });
  if (found == keys.end()) return {};
  if (target.columns.empty()) target.columns = found->target_columns;
  target.table = found->target;
  Names columns;
  for (const std::string& name : target.columns) {
    columns.push_back(found->columns[std::ranges::find(found->target_columns, name) -
                                     found->target_columns.begin()]);
  }
  keys.erase(found);
  return columns;
}

}  // namespace

std::vector<ColumnRef> get_column_refs(const Dataset& data, TableId table, const Names& names) {
  std::vector<ColumnRef> refs;
  for (const std::string& name : names) refs.push_back(data.column(table, name));
  return refs;
}

PairTable PairTable::open(ReadPlan& plan, Oid pairs, Target left, Target right) {
  PairTable result{plan.add_table(pairs), {}, {}, {}, left, right};
  const TableInfo info = plan.info(result.table);
  Names columns;
  for (const Attribute& attribute : info.attributes) {
    if (attribute.type && attribute.type->oid == BOOLOID && !result.label) {
      result.label = attribute.name;
    } else {
      columns.push_back(attribute.name);
    }
  }
  std::vector<ForeignKey> keys = info.foreign_keys;
  std::ranges::stable_sort(keys, {},
                           [&](const ForeignKey& key) { return info.find(key.columns[0]); });
  result.left = extract_foreign_key(keys, result.left_target);
  result.right = extract_foreign_key(keys, result.right_target);
  if (result.left.empty() || result.right.empty()) {
    const std::size_t first = left.columns.empty() ? columns.size() / 2 : left.columns.size();
    const std::size_t second = right.columns.empty() ? first : right.columns.size();
    if (first == 0 || columns.size() != first + second) {
      throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                    "cannot tell which columns of " + quote_for_message(info.name) + " make a pair",
                    "It has no two foreign keys to the tables, and its columns are " +
                        join_strings(columns, ", ") + ".",
                    "Give a view with the key of the left row, then the key of the right row, and "
                    "at most a boolean that says whether they match.");
    }
    result.left.assign(columns.begin(), columns.begin() + std::ptrdiff_t(first));
    result.right.assign(columns.begin() + std::ptrdiff_t(first), columns.end());
    result.left_target = std::move(left);
    result.right_target = std::move(right);
  }
  for (const Names* names : {&result.left, &result.right}) {
    for (const std::string& name : *names) plan.add_column(result.table, name);
  }
  if (result.label) plan.add_column(result.table, *result.label);
  return result;
}

std::optional<bool> PairTable::get_label(const Dataset& data, std::size_t row) const {
  if (!label) return true;
  const ColumnRef column = data.column(table, *label);
  const Value value = data.db().column(column).codes[row];
  if (value == kNull) return std::nullopt;
  return data.values(column).text(value) == "true";
}

}  // namespace ree::pg
