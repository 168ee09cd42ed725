// The entry points of the general evaluator: exact support, violations and exceptions of any rule,
// in total or per row. docs/rules.md defines the counts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ree/common/job.h"
#include "ree/rule/rule.h"
#include "ree/storage/database.h"

namespace ree {

struct Counts {
  std::uint64_t support = 0;
  std::uint64_t violations = 0;
  std::uint64_t exceptions = 0;  // number of blamed rows

  [[nodiscard]] std::optional<double> confidence() const {
    if (support + violations == 0) return std::nullopt;
    return static_cast<double>(support) / static_cast<double>(support + violations);
  }
  friend bool operator==(const Counts&, const Counts&) = default;
};

// Counts per row of the consequence's left variable.
struct RowCounts {
  std::vector<std::uint32_t> support;
  std::vector<std::uint32_t> violations;
  // The rows that Counts::exceptions counts, selected according to get_blame_policy().
  std::vector<bool> blamed;

  static RowCounts make_zeroed(std::size_t row_count) {
    return {std::vector<std::uint32_t>(row_count), std::vector<std::uint32_t>(row_count),
            std::vector<bool>(row_count)};
  }
};

// `rule` may have any predicates and up to kMaxVariables variables. A template is counted over the
// union of its patterns. On a worker thread, prepare_alignments() must have been called first.
Counts measure_rule(const Database& db, const Rule& rule, Job& job);
RowCounts measure_rows(const Database& db, const Rule& rule, Job& job);

// Calls visit(i, measure_rows(rules[i])) for each rule, concurrently on the job's workers. Rules
// with the same precondition share its evaluation.
void measure_rules(const Database& db, std::span<const Rule> rules, Job& job,
                   const std::function<void(std::size_t, RowCounts)>& visit);

// Caches every Database::get_alignment() result that evaluating `rule` needs.
void prepare_alignments(const Database& db, const Rule& rule);

}  // namespace ree
