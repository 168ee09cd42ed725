// The entry point of rule discovery: encoded tables in, scored rules and run statistics out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ree/common/job.h"
#include "ree/discovery/options.h"
#include "ree/evaluation/measure.h"
#include "ree/rule/rule_tree.h"
#include "ree/storage/database.h"

namespace ree {

struct ScoredCounts {
  Counts counts;
  double score = 0;  // from 0 to 1; see docs/output.md
};

struct FoundRule {
  Rule rule;  // with constants, always a template with a tableau, even of one pattern
  ScoredCounts total;
  std::vector<ScoredCounts> patterns;  // parallel to rule.tableau, by descending score
};

// A rule that a generator found credible on a sample. Its expressions are for PostgreSQL to
// evaluate, so the caller must count it on the whole table before returning it.
struct ProposedRule {
  RuleTree rule;
  ScoredCounts total;             // the caller sets the counts
  double max_exception_rate = 0;  // up to which the rule stays credible, of the rows that it tests
  bool is_declared = false;       // a constraint of the table enforces it
};

struct PhaseTime {
  std::string phase;
  double seconds = 0;
};

// The rules, and the statistics that ree_runs shows.
struct Discovery {
  std::vector<FoundRule> rules;  // by descending score
  std::vector<ProposedRule> proposals;

  // The effective options, with defaults, fractions and `auto` resolved.
  std::optional<std::size_t> source_rows;  // nullopt: the row count of the table in memory
  std::uint64_t min_support = 0;
  std::uint64_t min_rows = 0;
  std::size_t max_variables = 0;
  std::vector<Join> joins;
  SamplePlan sample;
  Pruning pruning = Pruning::kNone;
  std::string pruning_model;  // serialized; empty unless this run trained one

  std::vector<PhaseTime> phases;
  std::uint64_t candidates_counted = 0;
  std::uint64_t candidates_pruned = 0;
  bool timed_out = false;
  bool exhaustive = true;  // false if sampling, pruning or the deadline may have lost a rule

  // If `rules` is empty, the DETAIL and HINT of the notice.
  std::string empty_detail;
  std::string empty_hint;

  // A rule of `rules` or of `proposals`: one of the pointers is null.
  struct Entry {
    const FoundRule* found;
    const ProposedRule* proposal;
  };
  // The best `max_rules` of both, by descending score, with declared constraints last.
  [[nodiscard]] std::vector<Entry> rank_entries() const;
  std::size_t max_rules = SIZE_MAX;
};

class Workers;

// Runs the passes of passes.h on the source table db.tables[0] and the related tables after it.
// Candidates are counted on `workers`, unless that is null.
Discovery discover(const Database& db, const DiscoverOptions& options, Job& job,
                   Workers* workers = nullptr);

}  // namespace ree
