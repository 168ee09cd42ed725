#include "discovery/search/rminer.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "discovery/pruning/last_level_filter.h"
#include "discovery/search/lattice.h"
#include "discovery/search/rule_validator.h"
#include "ree/common/assert.h"
#include "ree/common/error.h"

namespace ree {
namespace {

// A level is counted in supersteps of about this size. It bounds the work that a deadline discards.
constexpr std::size_t kRowsPerSuperstep = 300'000'000;
constexpr std::size_t kMaxNodesPerSuperstep = 20'000;
constexpr std::size_t kMinNodesPerSuperstep = 256;
constexpr std::size_t kFamiliesPerBatch = 64;

class RMiner {
 public:
  RMiner(const Problem& problem, const PredicateSpace& space, CandidateCounter& counter,
         SearchPolicy& policy, LastLevelSampleFilter* filter, Job& job)
      : problem_(problem),
        space_(space),
        counter_(counter),
        policy_(policy),
        filter_(filter),
        job_(job),
        lattice_(space, problem.options.max_predicates, problem.max_variables,
                 problem.search_depths),
        validator_(problem.db, space, counter, policy, result_, job) {
    validator_.set_odds(problem.odds);
  }

  SearchResult run() {
    try {
      Level level;
      run_superstep(lattice_.get_roots(), Level(), &level);
      for (std::size_t size = 1; size <= problem_.options.max_predicates; ++size)
        level = expand_level(level, size);
    } catch (const DeadlineExceeded&) {
      result_.timed_out = true;
    }
    return std::move(result_);
  }

 private:
  // The paper's Expand for one level. Returns the nodes with `size` atoms that remain open.
  Level expand_level(const Level& level, std::size_t size) {
    const std::size_t last = problem_.options.max_predicates;
    // On small tables many rules are valid by chance, and a superstep holds all of them in memory.
    const std::size_t max_nodes =
        std::clamp(problem_.row_count, 4 * kMinNodesPerSuperstep, kMaxNodesPerSuperstep);
    // With joins, a rule can outrank others of its level, so the size could affect the result.
    const bool has_joins =
        std::ranges::any_of(space_.shapes, [](const Shape& shape) { return shape.joined.any(); });
    const std::size_t worker_count = has_joins ? 1 : counter_.get_worker_count();
    const std::size_t superstep_size =
        std::clamp(worker_count * kRowsPerSuperstep / std::max<std::size_t>(problem_.row_count, 1),
                   kMinNodesPerSuperstep, max_nodes);
    const std::vector<std::vector<const Node*>> families = lattice_.get_families(level, job_);
    const bool use_filter =
        size == last && filter_ != nullptr && !families.empty() && filter_->build_sample();
    Level next;
    std::vector<Node> nodes;
    std::vector<std::vector<Node>> children;
    for (std::size_t f = 0; f < families.size(); ++f) {
      if (f % kFamiliesPerBatch == 0) {
        children = generate_children(
            std::span(families).subspan(f, std::min(kFamiliesPerBatch, families.size() - f)), level,
            use_filter);
      }
      std::ranges::move(children[f % kFamiliesPerBatch], std::back_inserter(nodes));
      if (nodes.size() < superstep_size && f + 1 < families.size()) continue;
      run_superstep(std::exchange(nodes, {}), level, size < last ? &next : nullptr);
      // The progress estimate assumes that each level costs four times the previous one.
      const double fraction = static_cast<double>(f + 1) / static_cast<double>(families.size());
      job_.report_progress(
          "search",
          (1 + 3 * fraction) / static_cast<double>(std::size_t{4} << (2 * (last - size))));
    }
    return next;
  }

  std::vector<std::vector<Node>> generate_children(
      std::span<const std::vector<const Node*>> families, const Level& level, bool use_filter) {
    std::vector<std::vector<Node>> children(families.size());
    std::atomic<std::uint64_t> closed = 0;
    job_.parallel_for(families.size(), [&](std::size_t f) {
      for (const Node* parent : families[f]) {
        job_.check_interrupts();
        lattice_.add_children(*parent, level, children[f]);
      }
      if (use_filter) closed += filter_->prune_nodes(children[f]);
    });
    result_.pruned += closed;
    result_.was_filtered = result_.was_filtered || closed > 0;
    return children;
  }

  [[nodiscard]] Candidate make_candidate(const Candidate& open) const {
    Candidate candidate = open;
    const Template& t = candidate.precondition;
    if (!validator_.is_canonical(t)) {
      candidate.consequences.reset();
      return candidate;
    }
    const Shape& shape = space_.shapes[t.shape];
    if (shape.kind == Shape::Kind::kChain ||
        std::ranges::none_of(t.atoms, [&](AtomId id) { return shape.atoms[id].is_connecting; })) {
      for_each_member(open.consequences, [&](ConsequenceId id) {
        candidate.consequences[id] = space_.is_admissible(t, id);
      });
    }
    policy_.skip_consequences(candidate);
    return candidate;
  }

  // Removes the consequences that require more rows than one of the parents covers.
  void apply_parent_coverage(Candidate& candidate, const Level& parents) const {
    const Template& t = candidate.precondition;
    if (candidate.required_rows.empty() || !space_.is_groupable(t)) return;
    // Each row after the first of its group adds at least two ordered pairs.
    const std::uint64_t bindings_per_row = space_.shapes[t.shape].is_pairwise() ? 2 : 1;
    std::uint64_t rows = UINT64_MAX;
    for (std::size_t i = 0; i < t.atoms.size(); ++i) {
      const std::optional<TemplateCoverage>& coverage = parents.find(remove_atom(t, i))->coverage;
      if (coverage && coverage->sample == 0)
        rows = std::min(rows, coverage->bindings / bindings_per_row);
    }
    if (rows >= problem_.row_count) return;
    for_each_member(candidate.consequences, [&](ConsequenceId id) {
      if (!candidate.has_enough_rows(id, rows)) candidate.consequences.reset(id);
    });
  }

  // A pairwise template of only conditions may yield no rule, but its coverage decides whether its
  // descendants are frequent. Requests just that coverage.
  void request_coverage(const Node& node, Candidate& candidate) const {
    const Template& t = node.precondition;
    if (t.atoms.size() < 2 || !space_.has_only_conditions(t) || !space_.is_groupable(t)) return;
    candidate.required_rows.assign(node.open.size(), UINT32_MAX);
    for_each_member(node.open, [&](ConsequenceId id) {
      candidate.consequences[id] =
          space_.shapes[t.shape].consequences[id].kind == Consequence::Kind::kAgree;
    });
  }

  // Counts `nodes`, validates the results, and adds the nodes that remain open to `next`, if given.
  void run_superstep(std::vector<Node> nodes, const Level& parents, Level* next) {
    std::vector<Candidate> open;
    for (Node& node : nodes) {
      result_.pruned += node.open.count();
      open.push_back({node.precondition, std::move(node.open)});
    }
    policy_.prune_consequences(open);

    std::vector<Candidate> batch;
    std::vector<std::size_t> node_indexes;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Candidate candidate = make_candidate(open[i]);
      if (next == nullptr) apply_parent_coverage(candidate, parents);
      nodes[i].open = std::move(open[i].consequences);
      result_.pruned -= nodes[i].open.count();
      result_.counted += candidate.consequences.count();
      if (next != nullptr && candidate.consequences.none()) request_coverage(nodes[i], candidate);
      if (candidate.consequences.none()) continue;
      batch.push_back(std::move(candidate));
      node_indexes.push_back(i);
    }

    std::vector<CountResult> results = counter_.count(batch, validator_.get_accepted_rules());
    REE_ASSERT(results.size() == batch.size());
    std::vector<CountedRule> rules;
    for (std::size_t i = 0; i < results.size(); ++i) {
      CountResult& result = results[i];
      Node& node = nodes[node_indexes[i]];
      rules.insert(rules.end(), result.rules.begin(), result.rules.end());
      result.rules = std::vector<CountedRule>();
      node.coverage = result.coverage;
      if (!result.exhausted.empty()) node.open -= result.exhausted;
      if (node.coverage && node.coverage->patterns == 0) node.open.reset();  // anti-monotonicity
      result_.frequent_templates += node.open.intersects(batch[i].consequences) ? 1 : 0;
    }
    if (!nodes.empty() && nodes[0].precondition.atoms.size() + 1 == problem_.options.max_predicates)
      validator_.add_significance_bounds(rules);
    validator_.validate_candidates(std::move(rules));
    if (next != nullptr) add_open_nodes(std::move(nodes), parents, *next);
  }

  // An atom is redundant if the parent without it has the same coverage.
  [[nodiscard]] static bool has_redundant_atom(const Node& node, const Level& parents) {
    const Template& t = node.precondition;
    for (std::size_t i = 0; node.coverage && t.atoms.size() > 1 && i < t.atoms.size(); ++i) {
      if (parents.find(remove_atom(t, i))->coverage == node.coverage) return true;
    }
    return false;
  }

  void add_open_nodes(std::vector<Node> nodes, const Level& parents, Level& next) const {
    std::vector<Template> mirrors;
    for (Node& node : nodes) {
      if (!validator_.is_canonical(node.precondition)) {
        mirrors.push_back(node.precondition);
        continue;
      }
      if (const ConsequenceSet* closed = validator_.get_closed_consequences(node.precondition))
        node.open -= *closed;
      if (node.open.any() && !has_redundant_atom(node, parents)) next.add(std::move(node));
    }
    for (const Template& t : mirrors) {
      if (const Node* counted = next.find(space_.get_mirror(t)))
        next.add({t, counted->open, std::nullopt});
    }
  }

  const Problem& problem_;
  const PredicateSpace& space_;
  CandidateCounter& counter_;
  SearchPolicy& policy_;
  LastLevelSampleFilter* filter_;
  Job& job_;
  SearchResult result_;
  Lattice lattice_;
  RuleValidator validator_;
};

}  // namespace

SearchResult run_rminer(const Problem& problem, const PredicateSpace& space,
                        CandidateCounter& counter, SearchPolicy& policy,
                        LastLevelSampleFilter* filter, Job& job) {
  return RMiner(problem, space, counter, policy, filter, job).run();
}

}  // namespace ree
