// Runs the queries of many rules with few scans. Rules on the same few columns share one GROUP BY
// of their table, whose result each then reads in place of the rows.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "postgres/runtime/query.h"
#include "postgres/sqlgen/rule_deparser.h"

namespace ree::pg {

struct RuleQuery {
  RuleDeparser rule;
  std::function<std::string(const RuleDeparser&)> build_sql;
  std::function<void(const QueriedRow&)> receive_row;
  bool is_done = false;
};

// All the queries must have the same result types. Earlier ones run first. Throws DeadlineExceeded
// between two statements once the job's deadline has passed.
void run_batched(std::vector<RuleQuery>& queries, const Job& job);

// Runs `body` with planner settings that suit these queries. work_mem is raised to a share of the
// unused part of ree.max_memory, if that is more.
void with_counting_plans(const std::function<void()>& body);

}  // namespace ree::pg
