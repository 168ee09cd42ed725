// The CandidateCounter that counts exactly on rows in memory, using shared PLIs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ree/common/job.h"
#include "ree/evaluation/templates/candidate_counter.h"
#include "ree/storage/database.h"

namespace ree {

// The rows to count: the source table, or a sample of it with the same Values.
struct RowSet {
  const Database* db = nullptr;  // a sample needs one only for templates that are not groupable
  std::vector<EncodedColumnView> codes;  // by attribute
  std::size_t count = 0;
  bool is_sample = false;
  double weight = 1;  // the maximum number of table rows per row of a frequent pattern

  static RowSet from_table(const Database& db, const PredicateSpace& space);
  static RowSet from_sample(const PredicateSpace& space, std::span<const Row> rows, Job& job);
};

struct CountingBuffers;

// Per-thread scratch space. Counters that do not run concurrently may share it.
struct CountingWorkspace {
  explicit CountingWorkspace(Job& job);
  ~CountingWorkspace();

  std::unique_ptr<CountingBuffers> buffers;
};

// This is the shared-memory half of the paper's PRMiner. A work unit is the candidates whose
// attributes are equal except for the last, because they refine one PLI. Idle threads take the next
// unit, then candidates of a running unit, and finally groups of a single candidate.
class ExactCounter final : public CandidateCounter {
 public:
  ExactCounter(const PredicateSpace& space, RowSet rows, const Criteria& criteria,
               CountingWorkspace& workspace);
  ~ExactCounter() override;

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ree
