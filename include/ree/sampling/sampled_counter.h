// CandidateCounters that count each template on the sample that suits it: a uniform sample if that
// keeps enough pairs, and otherwise a sample of the groups of one of its attributes.
//
// A counter refers to the arguments of its factory function, except for `criteria` and `plan`.
#pragma once

#include <memory>

#include "ree/evaluation/templates/candidate_counter.h"
#include "ree/sampling/plan.h"
#include "ree/sampling/streaming_sample.h"
#include "ree/storage/database.h"

namespace ree {

// Returns a counter for a table in memory. Its samples only select the templates and consequences
// that may be valid. Those are counted on the whole table, which also yields the patterns whose
// constants the samples lack (the paper's CRecover). If `recover` is false, only patterns that
// occur in a sample are reported. If plan.method is kNone, every candidate is counted exactly.
std::unique_ptr<CandidateCounter> make_sampled_counter(const Database& db,
                                                       const PredicateSpace& space,
                                                       const Criteria& criteria,
                                                       const SamplePlan& plan, bool recover,
                                                       std::uint64_t seed, Job& job);

// Returns a counter for a table of which `db` holds only the rows of `sample`. `criteria` refer to
// the whole table, but the tallies are those of a sample, so the caller must confirm them. An
// instance that is in `refuted` at the time of counting is reported as invalid.
std::unique_ptr<CandidateCounter> make_streaming_sample_counter(
    const Database& db, const PredicateSpace& space, const Criteria& criteria,
    const StreamingSample& sample, const HashSet<RuleInstance>& refuted, Job& job);

// Returns the thresholds that a rule which meets `criteria` is likely to meet on a streaming sample
// with the given fractions of the table's rows and pairs.
Criteria get_streaming_criteria(Criteria criteria, double row_ratio, double pair_ratio);

}  // namespace ree
