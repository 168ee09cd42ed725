#include "ree/sampling/sampled_counter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "ree/common/assert.h"
#include "ree/evaluation/templates/exact_counter.h"
#include "ree/sampling/parameters.h"
#include "ree/sampling/samplers.h"

namespace ree {
namespace {

// Selects the rows of a sample, and the thresholds that apply to it.
struct SampleDesign {
  enum class Kind : std::uint8_t {
    kPaper,         // the plan's sampler, with the thresholds of Theorem 1
    kUniform,       // each row with the same probability
    kUniformPairs,  // the same rows, for equalities that keep min_uniform_pairs pairs
    kGroups,        // the groups of `root`
    kLoadedRows,    // all rows in memory
  };
  Kind kind;
  std::uint32_t root = 0;  // an attribute; for a StreamingSample, a column

  friend auto operator<=>(const SampleDesign&, const SampleDesign&) = default;
};

// Draws samples on first use, caches them, and counts on them.
class SampledCounter : public CandidateCounter {
 protected:
  SampledCounter(const Database& db, const PredicateSpace& space, const Criteria& criteria,
                 Job& job)
      : db_(db), space_(space), criteria_(criteria), job_(job), workspace_(job) {}

  struct Sample {
    RowSet rows;
    Criteria criteria;
    std::unique_ptr<Database> db{};  // owns rows.db, if the sample needs a Database
    std::size_t evictable_rows = 0;  // its size in memory; 0 keeps it cached
    std::unique_ptr<ExactCounter> counter{};
  };
  virtual Sample draw_sample(const SampleDesign& design, std::size_t round) = 0;

  std::vector<CountResult> count_on_sample(const SampleDesign& design, std::size_t round,
                                           const SubBatch& batch,
                                           const AcceptedRuleIndex& accepted_rules) {
    std::vector<CountResult> results =
        get_counter(design, round).count(batch.candidates, accepted_rules);
    if (design.kind == SampleDesign::Kind::kLoadedRows) return results;
    // The id does not depend on the cache, so it is the same on every server.
    const std::size_t id =
        1 + pack_codes(design.root, round << 2U | std::to_underlying(design.kind));
    for (CountResult& result : results) {
      if (result.coverage) result.coverage->sample = id;
    }
    return results;
  }

  const Database& db_;
  const PredicateSpace& space_;
  Criteria criteria_;
  Job& job_;
  CountingWorkspace workspace_;

 private:
  ExactCounter& get_counter(const SampleDesign& design, std::size_t round) {
    if (const auto found = samples_.find({design, round}); found != samples_.end())
      return *found->second.counter;
    // The search visits the roots in order, so earlier samples of groups are not needed soon.
    if (evictable_rows_ > kSampling.max_cached_rows) {
      std::erase_if(samples_, [](const auto& entry) { return entry.second.evictable_rows > 0; });
      evictable_rows_ = 0;
    }
    Sample sample = draw_sample(design, round);
    evictable_rows_ += sample.evictable_rows;
    sample.counter =
        std::make_unique<ExactCounter>(space_, std::move(sample.rows), sample.criteria, workspace_);
    return *samples_.emplace(std::pair(design, round), std::move(sample)).first->second.counter;
  }

  std::map<std::pair<SampleDesign, std::size_t>, Sample> samples_;  // by design and round
  std::size_t evictable_rows_ = 0;
};

class StreamingSampleCounter final : public SampledCounter {
 public:
  StreamingSampleCounter(const Database& db, const PredicateSpace& space, const Criteria& criteria,
                         const StreamingSample& sample, const HashSet<RuleInstance>& refuted,
                         Job& job)
      : SampledCounter(db, space, criteria, job), sample_(sample), refuted_(refuted) {}

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) override {
    std::map<SampleDesign, SubBatch> by_design;
    for (std::size_t i = 0; i < batch.size(); ++i)
      by_design[choose_design(batch[i].precondition)].add(i, batch[i]);
    std::vector<CountResult> results(batch.size());
    for (const auto& [design, sub_batch] : by_design) {
      std::vector<CountResult> counted = count_on_sample(design, 0, sub_batch, accepted_rules);
      for (auto&& [index, result] : std::views::zip(sub_batch.indexes, counted)) {
        for (CountedRule& rule : result.rules) rule.valid &= !refuted_.contains(rule.instance);
        results[index] = std::move(result);
      }
    }
    return results;
  }

 private:
  // Of the columns in equalities, chooses the one whose sample has the most rows in whole groups.
  [[nodiscard]] SampleDesign choose_design(const Template& t) const {
    if (!space_.is_groupable(t)) return {SampleDesign::Kind::kLoadedRows};
    SampleDesign design{SampleDesign::Kind::kUniform};
    double best_fraction = 0;
    for (const Atom& atom : space_.get_atoms(t)) {
      const Term term = atom.predicates[0].left;
      if (atom.kind != Atom::Kind::kEqual || term.var != 0) continue;
      if (sample_.by_column[term.column].whole_group_fraction <= best_fraction) continue;
      best_fraction = sample_.by_column[term.column].whole_group_fraction;
      design = {SampleDesign::Kind::kGroups, term.column};
    }
    return design;
  }

  Sample draw_sample(const SampleDesign& design, std::size_t /*round*/) override {
    if (design.kind == SampleDesign::Kind::kLoadedRows) {
      const double ratio =
          static_cast<double>(db_.tables[0].rows) / static_cast<double>(sample_.table_rows);
      return {RowSet::from_table(db_, space_),
              get_streaming_criteria(criteria_, ratio, ratio * ratio)};
    }
    const auto& [rows, whole_group_fraction] = design.kind == SampleDesign::Kind::kGroups
                                                   ? sample_.by_column[design.root]
                                                   : sample_.uniform;
    const double ratio = sample_.ratio;
    return {RowSet::from_sample(space_, rows, job_),
            get_streaming_criteria(criteria_, ratio,
                                   whole_group_fraction > 0.5 ? ratio : ratio * ratio)};
  }

  const StreamingSample& sample_;
  const HashSet<RuleInstance>& refuted_;
};

// Returns a Database with the source table's `rows`. It has no ValueSource and no other table.
std::unique_ptr<Database> copy_source_rows(const Database& db, std::span<const Row> rows) {
  auto sample = std::make_unique<Database>();
  Table& table = sample->tables.emplace_back();
  table.rows = rows.size();
  for (const Column& column : db.tables[0].columns) {
    Column& copy = table.columns.emplace_back();
    for (const Row row : rows) copy.codes.push_back(column.codes[row]);
    copy.counts = column.counts;
    copy.hashes = column.hashes;
  }
  return sample;
}

// Returns the size of the table's dictionaries, in rows: an entry takes 12 bytes and a code 4.
std::size_t get_dictionary_rows(const Table& table) {
  std::size_t entries = 0;
  for (const Column& column : table.columns) entries += column.value_limit();
  return 3 * entries / table.columns.size();
}

// Refutes candidates on samples, and counts the survivors on the whole table.
class ConfirmingCounter final : public SampledCounter {
 public:
  ConfirmingCounter(const Database& db, const PredicateSpace& space, const Criteria& criteria,
                    const SamplePlan& plan, bool recover, std::uint64_t seed, Job& job)
      : SampledCounter(db, space, criteria, job),
        plan_(plan),
        recover_(recover),
        seed_(seed),
        table_counter_(space, RowSet::from_table(db, space), criteria, workspace_) {
    REE_ASSERT(plan.method != Sampling::kAuto && plan.rounds <= kMaxRounds);
    if (plan.method != Sampling::kNone) keys_.emplace(db.tables[0], job);
  }

  [[nodiscard]] bool is_complete() const override { return plan_.method == Sampling::kNone; }

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) override {
    if (is_complete()) return table_counter_.count(batch, accepted_rules);
    BatchState state;
    std::vector<bool> is_sampled;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      is_sampled.push_back(can_sample(batch[i]));
      state.survivors.push_back(batch[i].consequences);
      state.results.push_back({{}, batch[i].consequences, {}});
      if (!is_sampled[i]) continue;
      state.survivors[i].reset();
      assign_designs(i, batch[i], state);
    }
    // test_on_samples() may insert a design that this loop has not reached yet.
    static_assert(SampleDesign::Kind::kUniformPairs < SampleDesign::Kind::kGroups);
    for (const auto& [design, pending] : state.pending)
      test_on_samples(design, pending, accepted_rules, state);

    SubBatch survivors;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (state.survivors[i].none()) continue;
      survivors.add(i, {batch[i].precondition, state.survivors[i], batch[i].report_all,
                        batch[i].required_rows});
    }
    std::vector<CountResult> confirmed = table_counter_.count(survivors.candidates, accepted_rules);
    for (auto&& [index, exact] : std::views::zip(survivors.indexes, confirmed)) {
      CountResult& result = state.results[index];
      if (!is_sampled[index]) {
        result = std::move(exact);
        continue;
      }
      result.rules = std::move(exact.rules);
      if (exact.coverage && exact.coverage->patterns == 0) result.coverage = exact.coverage;
      std::erase_if(result.rules, [&](const CountedRule& rule) {
        return !recover_ && !state.sampled_instances.contains(rule.instance);
      });
    }
    return std::move(state.results);
  }

 private:
  struct BatchState {
    std::map<SampleDesign, SubBatch> pending;
    std::vector<ConsequenceSet> survivors;  // by candidate
    std::vector<CountResult> results;       // by candidate
    HashSet<RuleInstance> sampled_instances;
  };

  // A sample has the attributes and the source's columns, but no other table and no model.
  [[nodiscard]] bool can_sample(const Candidate& candidate) const {
    const Template& t = candidate.precondition;
    const Shape& shape = space_.shapes[t.shape];
    const bool is_plain = !candidate.report_all && has_only_attributes(space_, candidate);
    if (!is_plain || space_.is_groupable(t)) return is_plain;
    return shape.is_pairwise() && std::ranges::all_of(space_.get_atoms(t), [&](const Atom& atom) {
             const Predicate& predicate = atom.predicates[0];
             return predicate.form != Predicate::Form::kModel &&
                    predicate.left.column == predicate.right.column &&
                    (shape.kind == Shape::Kind::kChain ? plan_.method != Sampling::kGroups
                                                       : atom.roles.count() <= 2);
           });
  }

  // Returns the attribute of the most selective equality.
  [[nodiscard]] std::optional<AttributeId> find_root(const Template& t) const {
    for (const Atom& atom : space_.get_atoms(t)) {
      if (atom.kind == Atom::Kind::kEqual) return atom.attribute;
    }
    return std::nullopt;
  }

  void assign_designs(std::size_t index, const Candidate& candidate, BatchState& state) const {
    using enum SampleDesign::Kind;
    const Template& t = candidate.precondition;
    const std::optional<AttributeId> root = find_root(t);
    if (plan_.method != Sampling::kGroups || !root) {
      state.pending[{plan_.method == Sampling::kGroups ? kUniform : kPaper}].add(index, candidate);
      return;
    }
    const auto rows = static_cast<double>(db_.tables[0].rows);
    const double sampled_rows =
        plan_.ratio * (space_.has_condition(t) ? static_cast<double>(criteria_.min_rows) : rows);
    double pairs = sampled_rows * sampled_rows;  // assuming independent attributes
    for (const Atom& atom : space_.get_atoms(t)) {
      if (atom.kind != Atom::Kind::kEqual) continue;
      pairs *=
          static_cast<double>(space_.attributes[*atom.attribute].agreeing_pairs) / (rows * rows);
    }
    Candidate uniform = candidate;
    for_each_member(candidate.consequences, [&](ConsequenceId id) {
      const AttributeId target = *space_.shapes[t.shape].consequences[id].attribute;
      const double non_null = static_cast<double>(space_.attributes[target].non_null_rows) / rows;
      uniform.consequences[id] = pairs * non_null * non_null >= kSampling.min_uniform_pairs;
    });
    state.pending[{kGroups, *root}].add(
        index, {t, candidate.consequences - uniform.consequences, false, candidate.required_rows});
    state.pending[{kUniformPairs}].add(index, std::move(uniform));
  }

  void test_on_samples(const SampleDesign& design, const SubBatch& batch,
                       const AcceptedRuleIndex& accepted_rules, BatchState& state) {
    if (batch.candidates.empty()) return;
    std::vector<bool> has_pattern(batch.candidates.size());
    for (std::size_t round = 0; round < plan_.rounds; ++round) {
      const std::vector<CountResult> results =
          count_on_sample(design, round, batch, accepted_rules);
      for (std::size_t i = 0; i < results.size(); ++i) {
        const Candidate& candidate = batch.candidates[i];
        const auto& [rules, exhausted, coverage] = results[i];
        std::map<ConsequenceId, std::uint64_t> max_rows;
        for (const CountedRule& rule : rules) {
          if (design.kind != SampleDesign::Kind::kPaper && !may_be_valid(rule)) continue;
          max_rows[rule.instance.consequence] += estimate_max_rows(rule);
          if (!recover_) state.sampled_instances.insert(rule.instance);
        }
        for (const auto& [id, rows] : max_rows) {
          if (candidate.has_enough_rows(id, rows)) state.survivors[batch.indexes[i]].set(id);
        }
        if (coverage && coverage->patterns == 0) continue;
        has_pattern[i] = true;
        CountResult& merged = state.results[batch.indexes[i]];
        merged.exhausted -=
            exhausted.empty() ? candidate.consequences : candidate.consequences - exhausted;
        if (!merged.coverage) merged.coverage = coverage;
      }
    }
    if (design.kind != SampleDesign::Kind::kUniformPairs) return;
    // Negatively correlated attributes, such as those of a key, leave fewer pairs than estimated.
    for (std::size_t i = 0; i < has_pattern.size(); ++i) {
      if (has_pattern[i]) continue;
      state.pending[{SampleDesign::Kind::kGroups, *find_root(batch.candidates[i].precondition)}]
          .add(batch.indexes[i], batch.candidates[i]);
    }
  }

  // Returns whether the sampled confidence is within the margin of the required confidence.
  [[nodiscard]] bool may_be_valid(const CountedRule& rule) const {
    const Tally& tally = rule.tally;
    const double required =
        criteria_.get_confidence_floor(space_.get_chance_confidence(rule.instance));
    const auto bindings = static_cast<double>(tally.counts.support + tally.counts.violations);
    // Pairs are not independent: one wrong row violates the rule with every row of its group.
    const bool is_pairwise = space_.shapes[rule.instance.precondition.shape].is_pairwise();
    const double trials =
        bindings / static_cast<double>(is_pairwise ? 2 * tally.largest_degree : 1);
    // The second term accounts for the variance between groups.
    const double standard_error = std::sqrt(required * (1 - required) / trials) +
                                  0.5 * (1 - required) / std::sqrt(tally.groups.value() + 1);
    return tally.counts.confidence() >= required - standard_errors_ * standard_error;
  }

  [[nodiscard]] std::uint64_t estimate_max_rows(const CountedRule& rule) const {
    const Template& t = rule.instance.precondition;
    if (space_.shapes[t.shape].is_pairwise()) return space_.get_max_rows(t, rule.instance.values);
    return static_cast<std::uint64_t>(static_cast<double>(rule.tally.covered_rows) *
                                      kSampling.row_estimate_factor / plan_.ratio);
  }

  [[nodiscard]] Criteria get_criteria(SampleDesign::Kind kind) const {
    const double support = static_cast<double>(criteria_.min_support) * plan_.ratio;
    const double rows = static_cast<double>(criteria_.min_rows) * plan_.ratio;
    const auto get_lower_bound = [&](double expected, double cluster_size) {
      return get_count_lower_bound(expected, cluster_size, standard_errors_);
    };
    Criteria scaled{get_lower_bound(support * plan_.ratio, kSampling.pair_cluster_size),
                    get_lower_bound(rows, 1),
                    scale_error_rate(criteria_.min_confidence, kSampling.error_rate_factor),
                    {}};
    if (kind == SampleDesign::Kind::kPaper) {
      scaled = get_theorem_criteria(criteria_, plan_.ratio);
    } else if (kind == SampleDesign::Kind::kUniformPairs) {
      scaled.min_support =
          std::max(scaled.min_support,
                   get_lower_bound(kSampling.min_uniform_pairs / 2, kSampling.pair_cluster_size));
      scaled.min_rows = std::min(scaled.min_rows, scaled.min_support / 2);
    } else if (kind == SampleDesign::Kind::kGroups) {
      scaled.min_support = get_lower_bound(support, kSampling.group_cluster_size);
      scaled.min_rows = get_lower_bound(rows, kSampling.group_cluster_size);
    }
    scaled.min_gain = criteria_.min_gain.transform(
        [](double gain) { return scale_error_rate(gain, kSampling.error_rate_factor); });
    scaled.confidence_margin = criteria_.confidence_margin;
    return scaled;
  }

  std::vector<Row> draw_rows(const SampleDesign& design, std::size_t round) {
    const std::uint64_t salt = mix_bits(mix_bits(seed_) + round + 1);
    if (design.kind == SampleDesign::Kind::kGroups) {
      return sample_groups(*keys_, space_.attributes[design.root], plan_.ratio, criteria_.min_rows,
                           mix_bits(salt + design.root), job_);
    }
    if (plan_.method != Sampling::kWalk && plan_.method != Sampling::kBfs)
      return sample_uniformly(*keys_, plan_.ratio, salt, job_);
    if (!graph_) graph_.emplace(db_, space_, *keys_, job_);
    return plan_.method == Sampling::kWalk
               ? graph_->sample_by_random_walk(plan_.ratio, kMaxVariables, salt)
               : graph_->sample_by_bfs(plan_.ratio, kMaxVariables, salt);
  }

  Sample draw_sample(const SampleDesign& design, std::size_t round) override {
    const std::vector<Row> rows = draw_rows(design, round);
    Sample sample{RowSet::from_sample(space_, rows, job_), get_criteria(design.kind)};
    if (std::ranges::any_of(space_.shapes, &Shape::has_ungroupable_attribute_atom))
      sample.db = copy_source_rows(db_, rows);
    sample.rows.db = sample.db.get();
    sample.rows.weight = kSampling.row_estimate_factor / plan_.ratio;
    if (design.kind == SampleDesign::Kind::kGroups)
      sample.evictable_rows = rows.size() + (sample.db ? get_dictionary_rows(db_.tables[0]) : 0);
    return sample;
  }

  SamplePlan plan_;
  double standard_errors_ = get_standard_errors(plan_.recall);
  bool recover_;
  std::uint64_t seed_;
  ExactCounter table_counter_;
  std::optional<RowSamplingKeys> keys_;  // absent if plan_.method is kNone
  std::optional<RowGraph> graph_;        // built on first use
};

}  // namespace

std::unique_ptr<CandidateCounter> make_sampled_counter(const Database& db,
                                                       const PredicateSpace& space,
                                                       const Criteria& criteria,
                                                       const SamplePlan& plan, bool recover,
                                                       std::uint64_t seed, Job& job) {
  return std::make_unique<ConfirmingCounter>(db, space, criteria, plan, recover, seed, job);
}

std::unique_ptr<CandidateCounter> make_streaming_sample_counter(
    const Database& db, const PredicateSpace& space, const Criteria& criteria,
    const StreamingSample& sample, const HashSet<RuleInstance>& refuted, Job& job) {
  return std::make_unique<StreamingSampleCounter>(db, space, criteria, sample, refuted, job);
}

Criteria get_streaming_criteria(Criteria criteria, double row_ratio, double pair_ratio) {
  criteria.min_support =
      std::max(kSampling.min_streaming_pairs,
               get_count_lower_bound(static_cast<double>(criteria.min_support) * pair_ratio,
                                     kSampling.group_cluster_size));
  criteria.min_rows = get_count_lower_bound(static_cast<double>(criteria.min_rows) * row_ratio,
                                            kSampling.pair_cluster_size);
  criteria.min_confidence =
      scale_error_rate(criteria.min_confidence, kSampling.streaming_error_rate_factor);
  criteria.repeats_per_row = 0;
  return criteria;
}

}  // namespace ree
