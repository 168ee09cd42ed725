// Evaluation of key rules, whose consequence is UNIQUE or REFERENCES. They are counted in rows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ree/evaluation/measure.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// Encodes the composite key of `columns`, which must not be empty. A row is kNull if any column is.
EncodedColumnView encode_key(const Database& db, std::span<const ColumnRef> columns,
                             const Job& job);

// A row with a NULL key column is neither support nor violation, as in SQL constraints. The
// precondition may contain only single-row predicates without wildcards.
RowCounts measure_key(const Database& db, const Rule& rule, const Job& job);

// Returns the counts of UNIQUE for each of `sets`, which must be sorted, equally large and in one
// table. The result may be nullopt for a set whose confidence is below `min_confidence`.
std::vector<std::optional<Counts>> count_unique(const Database& db,
                                                std::span<const std::vector<ColumnRef>> sets,
                                                double min_confidence, Job& job);

}  // namespace ree
