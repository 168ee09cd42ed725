#include "postgres/streaming/row_hashes.h"

#include <algorithm>
#include <cstring>

#include "ree/evaluation/dependency.h"
#include "ree/evaluation/row_evaluator.h"

namespace ree::pg {

bool has_identifying_hash(const ValueType& type) { return type.bytewise || type.oid == NUMERICOID; }

// hash_value can be the same for -1 and 10000, and is for NaN and Infinity. The header of a numeric
// is part of the on-disk format.
std::uint64_t make_identifying_hash(const ValueType& type, std::uint64_t hash,
                                    std::string_view image) {
  if (type.oid != NUMERICOID) return hash;
  std::uint16_t header = 0;
  std::memcpy(&header, image.data(), sizeof header);
  const unsigned format = header & 0xC000U;
  if (format == 0xC000U) return hash + (header >> 12U);  // NaN or an infinity
  const bool is_negative = format == 0x4000U || (format == 0x8000U && (header & 0x2000U) != 0);
  return hash + (is_negative ? 1 : 0);
}

std::uint64_t get_identifying_hash(const Dataset& dataset, ColumnRef column, Value value) {
  const ColumnValues& values = dataset.values(column);
  const std::uint64_t hash = dataset.db().column(column).hashes[value];
  if (value == kNull || values.type().bytewise) return hash;
  return make_identifying_hash(values.type(), hash, values.bytes(value));
}

std::vector<std::uint64_t> hash_columns(const Dataset& dataset, std::span<const ColumnRef> columns,
                                        std::vector<std::uint8_t>& selected) {
  std::vector<std::uint64_t> row_hashes(selected.size());
  for (const ColumnRef& ref : columns) {
    const Column& column = dataset.db().column(ref);
    std::vector<std::uint64_t> adjusted;
    for (Value value; !dataset.values(ref).type().bytewise && value < column.value_limit(); ++value)
      adjusted.push_back(get_identifying_hash(dataset, ref, value));
    const std::span<const std::uint64_t> hashes = adjusted.empty() ? column.hashes : adjusted;
    column.codes.view().visit(
        [&, out = std::span(row_hashes), mask = selected.data()](const auto* codes) {
          for (std::size_t row = 0; column.has_nulls() && row < out.size(); ++row)
            mask[row] = codes[row] == 0 ? 0 : mask[row];
          if (&ref == columns.data()) {
            static_assert(combine_hashes(0, 1) == 1);
            for (std::size_t row = 0; row < out.size(); ++row) out[row] = hashes[codes[row]];
          } else {
            for (std::size_t row = 0; row < out.size(); ++row)
              out[row] = combine_hashes(out[row], hashes[codes[row]]);
          }
        });
  }
  return row_hashes;
}

std::optional<Grouping> Grouping::from_rule(const Rule& rule, const Dataset& dataset) {
  if (rule.tableau.size() == 1) return from_rule(instantiate(rule, rule.tableau[0]), dataset);
  const bool is_unique = rule.consequence.op == Op::kUnique;
  if (is_unique ? rule.variables.size() != 1 || !rule.tableau.empty()
                : rule.variables.size() != 2 || !get_dependency_form(rule))
    return std::nullopt;
  Grouping grouping{{{rule.variables[0]}, {}, Predicate::null_test({}, Op::kIsNull), rule.tableau}};
  if (!is_unique) grouping.dependent = {rule.column(rule.consequence.left)};
  for (const auto& part : rule.key) grouping.key.push_back(rule.column(part.first));
  for (const Predicate& predicate : rule.precondition) {
    if (predicate.on_one_row() && predicate.left.var != 0) continue;
    if (predicate.on_one_row()) grouping.conditions.precondition.push_back(predicate);
    // Two rows match the same pattern if one matches any and they agree in the tableau's columns.
    if (!predicate.on_one_row() || predicate.is_wildcard())
      grouping.key.push_back(rule.column(predicate.left));
  }
  const auto is_identified = [&](ColumnRef column) {
    return has_identifying_hash(dataset.values(column).type());
  };
  if (!std::ranges::all_of(grouping.key, is_identified) ||
      !std::ranges::all_of(grouping.dependent, is_identified))
    return std::nullopt;
  return grouping;
}

GroupedRows::GroupedRows(const Grouping& grouping, const Dataset& dataset)
    : selected(grouping.conditions.precondition.empty()
                   ? RowMask(dataset.db().tables[grouping.conditions.variables[0]].rows, 1)
                   : find_bound_rows(dataset.db(), grouping.conditions, 0, dataset.job())),
      groups(hash_columns(dataset, grouping.key, selected)),
      values(hash_columns(dataset, grouping.dependent, selected)) {}

}  // namespace ree::pg
