// The coordinator of PRMiner: a CandidateCounter that distributes each batch over the workers.
#pragma once

#include "discovery/distributed/screener.h"
#include "discovery/problem.h"
#include "ree/discovery/distributed/prminer.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

// Distributes the candidates of each superstep and merges the results. It counts locally what
// survives the screening of workers with different rows, and everything if no worker remains.
class Coordinator final : public CandidateCounter {
 public:
  Coordinator(const Problem& problem, const PredicateSpace& space, Workers& workers, Job& job);

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) override;
  [[nodiscard]] bool is_complete() const override;
  [[nodiscard]] std::size_t get_worker_count() const override;
  // Returns whether a candidate was refuted on rows that differ from those of the coordinator.
  [[nodiscard]] bool has_screened() const { return has_screened_; }

  // Returns the time spent waiting for workers, their total CPU time, and the sum over supersteps
  // of the busiest worker's CPU time.
  [[nodiscard]] std::vector<PhaseTime> get_phase_times() const;

 private:
  using Assignment = std::vector<std::size_t>;  // indexes into a batch

  [[nodiscard]] std::vector<Assignment> assign_work(std::span<const Candidate> batch,
                                                    Assignment pending) const;
  [[nodiscard]] std::string make_request(std::span<const Candidate> batch,
                                         const AcceptedRuleIndex& accepted_rules,
                                         const Assignment& assignment) const;
  Assignment run_superstep(std::span<const Candidate> batch,
                           const AcceptedRuleIndex& accepted_rules, const Assignment& pending,
                           std::span<ScreeningResult> results);
  std::vector<CountResult> confirm_survivors(std::span<const Candidate> batch,
                                             const AcceptedRuleIndex& accepted_rules,
                                             std::span<ScreeningResult> screened);

  const Problem& problem_;
  const PredicateSpace& space_;
  Workers& workers_;
  Job& job_;
  std::uint64_t fingerprint_;
  std::string summary_;  // a serialized SearchSummary; empty until a worker asks for it
  bool has_screened_ = false;
  bool has_exact_worker_ = true;  // as of the latest superstep
  std::unique_ptr<CandidateCounter> local_counter_;
  double wait_seconds_ = 0;
  double cpu_seconds_ = 0;
  double critical_path_seconds_ = 0;
};

}  // namespace ree
