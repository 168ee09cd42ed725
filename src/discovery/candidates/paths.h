// Join paths from the source table to the related tables.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ree/common/job.h"
#include "ree/discovery/options.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// Returns the codes of the join's columns in both tables.
EncodedColumnPair encode_join(const Database& db, const Join& join, const Job& job);

// Returns, for each row of the left table, the right row that it joins or kNoRow. Returns nullopt
// if the right columns are not a key.
std::optional<std::vector<Row>> resolve_key_join(const Database& db, const Join& join,
                                                 const Job& job);

// A path of joins to keys, so that each source row reaches at most one row.
struct Lookup {
  std::optional<std::size_t> parent;  // the index of an earlier lookup; nullopt for the source
  Join join;                          // from the parent, on the left, to a key
  std::vector<Row> rows;              // by source row; kNoRow if it reaches none

  [[nodiscard]] TableId get_table() const { return join.right[0].table; }
};

struct JoinPaths {
  std::vector<Lookup> lookups;      // in breadth-first order
  std::vector<Join> to_many_joins;  // from the source, on the left, to columns that are not a key
};

}  // namespace ree
