#include "ree/evaluation/templates/exact_counter.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "evaluation/templates/counting_context.h"
#include "evaluation/templates/parameters.h"
#include "ree/common/assert.h"

namespace ree {

RowSet RowSet::from_table(const Database& db, const PredicateSpace& space) {
  RowSet rows{&db, {}, db.tables[0].rows, false};
  for (const Attribute& attribute : space.attributes) rows.codes.push_back(attribute.codes);
  return rows;
}

RowSet RowSet::from_sample(const PredicateSpace& space, std::span<const Row> rows, Job& job) {
  return {nullptr, space.gather_codes(rows, job), rows.size(), true};
}

CountingWorkspace::CountingWorkspace(Job& job) : buffers(std::make_unique<CountingBuffers>(job)) {}
CountingWorkspace::~CountingWorkspace() = default;

class ExactCounter::Impl {
 public:
  Impl(const PredicateSpace& space, RowSet rows, const Criteria& criteria, CountingBuffers& buffers)
      : context_{space, std::move(rows), criteria, buffers},
        no_bounds_(space),
        all_rows_(Pli::make_single_group(context_.rows.count)),
        root_plis_(space.attributes.size()) {
    REE_ASSERT(context_.rows.codes.size() == space.attributes.size());
    for (const Shape& shape : space.shapes) {
      ConsequenceSet& set = with_attribute_.emplace_back();
      for (const Consequence& consequence : shape.consequences)
        set.push_back(consequence.attribute.has_value());
    }
  }

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) {
    context_.accepted_rules = &accepted_rules;
    // The bounds refer to row counts of the table. Also, remote workers do not have them, and every
    // server must keep the same candidates from a sample.
    context_.significance_bounds =
        context_.rows.is_sample ? &no_bounds_ : &accepted_rules.significance_bounds;

    const PredicateSpace& space = context_.space;
    std::vector<CountResult> results(batch.size());
    std::vector<std::pair<Attributes, CountingTask>> pli_tasks;
    std::vector<std::pair<CountingTask, ConsequenceSet>> general_tasks;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const CountingTask task{&batch[i], &results[i]};
      const Template& t = batch[i].precondition;
      ConsequenceSet remaining = batch[i].consequences;
      if (space.is_groupable(t) || is_one_sided(space, t)) {
        remaining -= with_attribute_[t.shape];
        Attributes attributes;
        for (const Atom& atom : space.get_atoms(t)) {
          if (atom.is_connecting) attributes.push_back(*atom.attribute);
        }
        pli_tasks.emplace_back(attributes, task);
      }
      if (remaining.any()) general_tasks.emplace_back(task, std::move(remaining));
    }

    const std::vector<PliTasks> by_pli = group_by_pli(std::move(pli_tasks));
    build_signatures(by_pli);
    set_max_error_rates(by_pli);
    build_root_plis(by_pli);
    const auto same_prefix = [](const PliTasks& a, const PliTasks& b) {
      return a.attributes.size() == b.attributes.size() &&
             std::equal(a.attributes.begin(), a.attributes.end() - 1, b.attributes.begin());
    };
    const std::vector<std::span<const PliTasks>> units(std::from_range,
                                                       by_pli | std::views::chunk_by(same_prefix));
    context_.job.parallel_for(units.size(), [&](std::size_t i) { count_unit(units[i]); });
    context_.job.parallel_for(general_tasks.size(), [&](std::size_t i) {
      const auto& [task, consequences] = general_tasks[i];
      if (!task.result->coverage || task.result->coverage->patterns > 0)
        count_general_template(context_, task, consequences);
    });
    return results;
  }

 private:
  using Attributes = boost::container::static_vector<AttributeId, kMaxAtoms>;

  // The tasks that use the PLI of `attributes`, by algorithm.
  struct PliTasks {
    Attributes attributes;
    std::vector<CountingTask> symmetric{};
    std::vector<CountingTask> single_row{};
    std::vector<CountingTask> one_sided{};
  };

  // The result is ordered by the number of attributes, and then lexicographically.
  [[nodiscard]] std::vector<PliTasks> group_by_pli(
      std::vector<std::pair<Attributes, CountingTask>> tasks) const {
    std::ranges::stable_sort(tasks, [](const auto& a, const auto& b) {
      return a.first.size() != b.first.size() ? a.first.size() < b.first.size() : a.first < b.first;
    });
    std::vector<PliTasks> by_pli;
    for (const auto& [attributes, task] : tasks) {
      if (by_pli.empty() || by_pli.back().attributes != attributes) by_pli.push_back({attributes});
      const Template& t = task.candidate->precondition;
      PliTasks& last = by_pli.back();
      if (context_.space.shapes[t.shape].kind == Shape::Kind::kRow) {
        last.single_row.push_back(task);
      } else {
        (context_.space.is_groupable(t) ? last.symmetric : last.one_sided).push_back(task);
      }
    }
    return by_pli;
  }

  // Builds the signatures if the batch would save more passes with them than they cost.
  void build_signatures(std::span<const PliTasks> by_pli) {
    if (context_.signatures || context_.lanes.size() == 0) return;
    std::size_t saved_passes = 0;
    for (const PliTasks& tasks : by_pli) {
      std::size_t passes = 1;
      for (const auto* list : {&tasks.symmetric, &tasks.single_row}) {
        for (const CountingTask& task : *list) {
          if (!task.candidate->report_all)
            passes = std::max(passes, task.candidate->consequences.count());
        }
      }
      saved_passes += passes - 1;
    }
    const SignatureLanes& lanes = context_.lanes;
    if (saved_passes <= kCounting.signature_passes_per_lane * lanes.size()) return;
    context_.signatures = Signatures::from_codes(context_.space, lanes, context_.rows.codes,
                                                 context_.rows.count, context_.job);
  }

  // The lanes get the floors of the pairwise template that has the lowest.
  void set_max_error_rates(std::span<const PliTasks> by_pli) {
    if (!context_.signatures) return;
    std::optional<Template> loosest;
    const PriorOdds& odds = context_.significance_bounds->odds;
    for (const PliTasks& tasks : by_pli) {
      for (const CountingTask& task : tasks.symmetric) {
        const Template& t = task.candidate->precondition;
        if (task.candidate->report_all) continue;
        if (!loosest || odds.get_confidence_floor(context_.space, t, 0) <
                            odds.get_confidence_floor(context_.space, *loosest, 0))
          loosest = t;
      }
    }
    if (!loosest && !context_.max_error_rates.empty()) return;

    // Exceeds the rounding error of a single-precision sum of kGroupsPerChunk terms.
    constexpr double kRoundingMargin = 1e-4;
    const SignatureLanes& lanes = context_.lanes;
    std::vector<Lanes<float>> rates(lanes.get_block_count());
    bool has_looser_rate = false;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const double floor = context_.get_confidence_floor(
          loosest.value_or(Template{}),
          context_.space.attributes[lanes.get_attribute(lane)].agreement);
      float& rate = rates[lane / kLanes][lane % kLanes];
      rate = floor >= 1 ? 0 : static_cast<float>(1 - floor + kRoundingMargin);
      has_looser_rate |= !context_.max_error_rates.empty() &&
                         rate > context_.max_error_rates[lane / kLanes][lane % kLanes];
    }
    if (has_looser_rate) context_.slack_cache.clear();
    context_.max_error_rates = std::move(rates);
  }

  // Caches the PLI of each first attribute, up to max_cached_pli_rows.
  void build_root_plis(std::span<const PliTasks> by_pli) {
    std::vector<AttributeId> missing;
    for (const PliTasks& tasks : by_pli) {
      if (tasks.attributes.empty()) continue;
      const AttributeId root = tasks.attributes[0];
      if (root_plis_[root] || std::ranges::contains(missing, root)) continue;
      if (cached_rows_ + context_.rows.count > kCounting.max_cached_pli_rows) break;
      cached_rows_ += context_.rows.count;
      missing.push_back(root);
    }
    context_.job.parallel_for(missing.size(), [&](std::size_t i) {
      Pli pli;
      refine_pli(all_rows_, missing[i], pli);
      root_plis_[missing[i]] = std::move(pli);
    });
  }

  // Returns a cached PLI or `buffer`.
  const Pli& refine_pli(const Pli& parent, AttributeId attribute, Pli& buffer) {
    if (&parent == &all_rows_ && root_plis_[attribute]) return *root_plis_[attribute];
    context_.refine_pli(parent, context_.rows.codes[attribute], buffer);
    return buffer;
  }

  void count_unit(std::span<const PliTasks> unit) {
    const Attributes& attributes = unit[0].attributes;
    if (attributes.empty()) return count_tasks(unit[0], all_rows_);
    const Pli* prefix = &all_rows_;
    for (std::size_t i = 0; i + 1 < attributes.size(); ++i)
      prefix = &refine_pli(*prefix, attributes[i], context_.buffers.get_local().prefix.at(i % 2));
    std::optional<SortedPli> sorted;
    if (attributes.size() > kCounting.max_atoms_to_cache_slack && context_.signatures &&
        context_.criteria.min_rows > 1 &&
        get_group_range(prefix->groups()).size >= kCounting.min_rows_to_refine_partially &&
        std::ranges::any_of(unit, [&](const PliTasks& tasks) { return is_dependency(tasks); })) {
      sorted.emplace(*prefix, context_.job);
    }
    context_.job.parallel_for(unit.size(), [&](std::size_t i) {
      const AttributeId last = unit[i].attributes.back();
      if (sorted && is_dependency(unit[i])) {
        count_dependencies(context_, *sorted, context_.rows.codes[last], unit[i].symmetric[0]);
      } else {
        count_tasks(unit[i], refine_pli(*prefix, last, context_.buffers.get_local().leaf));
      }
    });
  }

  // Returns whether the only task is a search for valid rules with a precondition of equalities.
  [[nodiscard]] bool is_dependency(const PliTasks& tasks) const {
    if (tasks.symmetric.size() != 1 || !tasks.single_row.empty() || !tasks.one_sided.empty())
      return false;
    const Candidate& candidate = *tasks.symmetric[0].candidate;
    return !candidate.report_all && !context_.space.has_condition(candidate.precondition);
  }

  void count_tasks(const PliTasks& tasks, const Pli& pli) {
    if (!tasks.symmetric.empty()) count_symmetric_pairs(context_, pli, tasks.symmetric);
    if (!tasks.one_sided.empty()) count_one_sided_pairs(context_, pli, tasks.one_sided);
    for (const CountingTask& task : tasks.single_row) {
      const Template& t = task.candidate->precondition;
      task.result->coverage =
          count_row_rules(context_, pli, task, {t, Constants(t.atoms.size()), {}, kNull});
    }
  }

  CountingContext context_;
  SignificanceBounds no_bounds_;
  Pli all_rows_;
  std::vector<std::optional<Pli>> root_plis_;  // by attribute
  std::size_t cached_rows_ = 0;
  std::vector<ConsequenceSet> with_attribute_;  // by shape: the consequences that PLIs can count
};

ExactCounter::ExactCounter(const PredicateSpace& space, RowSet rows, const Criteria& criteria,
                           CountingWorkspace& workspace)
    : impl_(std::make_unique<Impl>(space, std::move(rows), criteria, *workspace.buffers)) {}

ExactCounter::~ExactCounter() = default;

std::vector<CountResult> ExactCounter::count(std::span<const Candidate> batch,
                                             const AcceptedRuleIndex& accepted_rules) {
  return impl_->count(batch, accepted_rules);
}

}  // namespace ree
