// Identifies values and groups across chunks, whose codes are unrelated, by 64-bit hashes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "postgres/scan/dataset.h"
#include "ree/common/hash.h"

namespace ree::pg {

// Whether different values get the same hash only by chance. The hash functions of other types,
// such as interval and jsonb, have systematic collisions.
bool has_identifying_hash(const ValueType& type);

// Returns `hash`, the result of hash_value for the value with the binary `image`, changed in its
// lowest bits so that it identifies the value. The order of hashes, which breaks ties, is kept.
std::uint64_t make_identifying_hash(const ValueType& type, std::uint64_t hash,
                                    std::string_view image);
std::uint64_t get_identifying_hash(const Dataset& dataset, ColumnRef column, Value value);

constexpr std::uint64_t combine_hashes(std::uint64_t prefix, std::uint64_t hash) {
  return mix_bits(prefix) + hash;
}

// Returns the hash of `columns` in each row, and clears `selected` where one of them is NULL. It is
// 0 for no column. May run on a worker thread.
std::vector<std::uint64_t> hash_columns(const Dataset& dataset, std::span<const ColumnRef> columns,
                                        std::vector<std::uint8_t>& selected);

// A dependency or a UNIQUE rule on one table, as a partition of the rows that pass its conditions.
struct Grouping {
  Rule conditions;  // on one variable
  std::vector<ColumnRef> key{};
  std::vector<ColumnRef> dependent{};  // empty for UNIQUE

  // Returns nullopt for any other rule, and if one of the columns has no identifying hash.
  static std::optional<Grouping> from_rule(const Rule& rule, const Dataset& dataset);
};

struct GroupedRows {
  std::vector<std::uint8_t> selected;  // 1 for a row that is in a group
  std::vector<std::uint64_t> groups;
  std::vector<std::uint64_t> values;

  // May run on a worker thread, after prepare_alignments for the grouping's conditions.
  GroupedRows(const Grouping& grouping, const Dataset& dataset);
};

}  // namespace ree::pg
