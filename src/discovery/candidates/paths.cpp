#include "discovery/candidates/paths.h"

#include <algorithm>
#include <format>
#include <utility>

#include "discovery/parameters.h"
#include "discovery/pipeline.h"
#include "ree/common/assert.h"
#include "ree/common/error.h"
#include "ree/evaluation/link.h"

namespace ree {

EncodedColumnPair encode_join(const Database& db, const Join& join, const Job& job) {
  REE_ASSERT(!join.left.empty() && join.left.size() == join.right.size());
  EncodedColumnPair key = get_aligned_codes(db, join.left[0], join.right[0], false);
  for (std::size_t i = 1; i < join.left.size(); ++i)
    key = combine_codes(key, get_aligned_codes(db, join.left[i], join.right[i], false), job);
  return key;
}

std::optional<std::vector<Row>> resolve_key_join(const Database& db, const Join& join,
                                                 const Job& job) {
  const EncodedColumnPair key = encode_join(db, join, job);
  return find_matching_rows(key, RowMask(key.right.size(), 1), job);
}

// A path uses each join once, and does not leave a table on the columns by which it entered.
void find_join_paths(Pipeline& pipeline) {
  Problem& problem = pipeline.problem;
  const std::vector<Join>& joins = pipeline.discovery.joins = pipeline.joins;
  const std::size_t max_depth = std::min(problem.max_variables - 1, problem.options.max_predicates);
  auto& [lookups, to_many_joins] = problem.paths;
  std::vector<std::vector<std::size_t>> paths;  // by lookup: indexes into `joins`
  const auto add_children = [&](std::optional<std::size_t> parent) {
    const TableId table = parent ? lookups[*parent].get_table() : TableId{};
    const std::vector<std::size_t> path = parent ? paths[*parent] : std::vector<std::size_t>{};
    for (std::size_t i = 0; i < joins.size() && path.size() < max_depth; ++i) {
      for (const Join& join : {joins[i], joins[i].reversed()}) {
        if (join.left[0].table != table || std::ranges::contains(path, i) ||
            (parent &&
             std::ranges::find_first_of(join.left, lookups[*parent].join.right) != join.left.end()))
          continue;
        const auto rows = resolve_key_join(problem.db, join, pipeline.job);
        if (!rows && !parent) to_many_joins.push_back(join);
        if (!rows) continue;
        Lookup lookup{parent, join, parent ? lookups[*parent].rows : *rows};
        for (Row& row : lookup.rows) row = parent && row != kNoRow ? (*rows)[row] : row;
        lookups.push_back(std::move(lookup));
        paths.emplace_back(path).push_back(i);
      }
    }
    if (lookups.size() + to_many_joins.size() > kDiscovery.max_join_paths) {
      throw Error(Error::Kind::kLimitExceeded, "too many paths lead to the related tables",
                  std::format("The limit is {} paths.", kDiscovery.max_join_paths),
                  R"(Name fewer tables in "related", or lower "max_variables".)");
    }
  };
  add_children(std::nullopt);
  for (std::size_t i = 0; i < lookups.size(); ++i) add_children(i);
}

}  // namespace ree
