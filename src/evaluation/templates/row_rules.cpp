// Counts single-row rules. Each frequent group is a pattern, and the values in it are the candidate
// constants of the consequences, so one pass yields the whole tableau.
#include <algorithm>

#include "evaluation/templates/counting_context.h"

namespace ree {
namespace {

// The constants for which a consequence `= constant` may be valid in a group.
enum class ValidValues : std::uint8_t { kNone, kModeOnly, kAnyValue };

// `floors` has the least confidence of the mode, and that of any other value.
ValidValues get_valid_values(const CountingContext& context, const Consequence& consequence,
                             std::pair<double, double> floors, const MajorityVote& vote,
                             std::size_t lane) {
  constexpr double kRoundingFactor = 1 - 1e-9;
  const Attribute& attribute = context.space.attributes[*consequence.attribute];
  const double non_null_rows = vote.non_null_rows[lane] * kRoundingFactor;
  const std::uint32_t mode = vote.mode_rows[lane];
  const std::uint32_t max_other_rows =
      vote.non_null_rows[lane] - std::max(mode, vote.differing_pairs[lane]);
  const std::uint64_t min_support =
      std::min(context.criteria.min_rows, context.criteria.min_support);
  if (max_other_rows >= min_support && max_other_rows >= floors.second * non_null_rows)
    return ValidValues::kAnyValue;
  const bool may_hold = mode >= min_support && mode >= floors.first * non_null_rows &&
                        std::ranges::binary_search(consequence.values, attribute.mode);
  return may_hold ? ValidValues::kModeOnly : ValidValues::kNone;
}

// A pattern that may be valid for one consequence. If `is_exact` is set, the majority vote has
// determined all counts, because only the mode may be valid or the attribute has two values.
struct SurvivingPattern {
  Group group;
  bool is_exact = false;
  std::uint32_t non_null_rows = 0;
  std::uint32_t mode = 0;
};

void report_if_valid(const CountingContext& context, const CountingTask& task,
                     const RuleInstance& instance, std::uint32_t non_null_rows,
                     std::uint32_t support, AcceptedRuleIndex::SubsumptionLookup& subsumption) {
  const Counts counts{support, non_null_rows - support};
  if (!task.candidate->report_all &&
      (counts.confidence() < context.criteria.min_confidence ||
       context.significance_bounds->is_refuted(instance, non_null_rows) ||
       subsumption.is_subsumed(instance))) {
    return;
  }
  Tally tally;
  tally.supporting_rows = support;
  tally.add(non_null_rows, 1, support);
  tally.counts.exceptions = counts.violations;
  context.report_rule(task, instance, tally);
}

void report_values(const CountingContext& context, const CountingTask& task,
                   const ValueCounts& counts, RuleInstance& instance,
                   AcceptedRuleIndex::SubsumptionLookup& subsumption) {
  const Consequence& consequence = context.space.get_consequence(instance);
  const bool is_equality = consequence.kind == Consequence::Kind::kEqualsConstant;
  const auto report_value = [&](Value value) {
    instance.value = value;
    report_if_valid(context, task, instance, counts.get_non_null_rows(),
                    is_equality ? counts[value] : counts.get_non_null_rows() - counts[value],
                    subsumption);
  };
  if (!is_equality || consequence.values.size() < counts.get_values().size()) {
    std::ranges::for_each(consequence.values, report_value);
    return;
  }
  for (const Value value : counts.get_values()) {
    if (std::ranges::binary_search(consequence.values, value)) report_value(value);
  }
}

// Sets refuted[c] if the SignificanceBounds refute consequence c with the mode as its constant.
void mark_refuted_modes(const CountingContext& context, const RuleInstance& pattern,
                        std::uint32_t rows, std::vector<std::uint8_t>& refuted) {
  const Shape& shape = context.space.shapes[pattern.precondition.shape];
  refuted.assign(shape.consequences.size(), 0);
  context.significance_bounds->for_each_refuted(
      pattern.precondition, pattern.values, rows, [&](ConsequenceId id, Value value) {
        if (value == context.space.attributes[*shape.consequences[id].attribute].mode)
          refuted[id] = 1;
      });
}

}  // namespace

TemplateCoverage count_row_rules(CountingContext& context, const Pli& pli, const CountingTask& task,
                                 const RuleInstance& base) {
  const Candidate& candidate = *task.candidate;
  const Shape& shape = context.space.shapes[candidate.precondition.shape];
  const std::uint64_t min_rows = base.values.empty() ? 1 : context.criteria.min_rows;
  const bool use_votes = !candidate.report_all && context.signatures && !base.values.empty();
  AcceptedRuleIndex::SubsumptionLookup subsumption(*context.accepted_rules, candidate.precondition);
  RuleInstance instance = base;
  TemplateCoverage coverage;
  std::vector<Group> patterns;
  for (const Group group : pli.groups()) {
    if (group.size < min_rows ||
        !context.read_constants(instance.precondition, pli.rows(group)[0], instance.values))
      continue;
    patterns.push_back(group);
    coverage.bindings += group.size;
  }
  coverage.patterns = patterns.size();

  const auto has_enough_rows = [&](ConsequenceId id, std::uint64_t rows) {
    return candidate.has_enough_rows(
        id, static_cast<std::uint64_t>(static_cast<double>(rows) * context.rows.weight));
  };
  std::vector<ConsequenceId> consequences;
  for_each_member(candidate.consequences, [&](ConsequenceId id) {
    if (has_enough_rows(id, coverage.bindings)) consequences.push_back(id);
  });
  std::vector<std::pair<double, double>> floors;
  floors.reserve(consequences.size());
  for (const ConsequenceId id : consequences) {
    const Attribute& target = context.space.attributes[*shape.consequences[id].attribute];
    floors.emplace_back(
        context.get_confidence_floor(candidate.precondition, target.get_frequency(target.mode)),
        context.get_confidence_floor(candidate.precondition, 0));
  }

  std::vector<std::vector<SurvivingPattern>> survivors(consequences.size());
  std::vector<std::optional<MajorityVote>> votes;
  std::vector<std::uint8_t> refuted_modes;
  for (const Group group : consequences.empty() ? std::span<Group>() : patterns) {
    context.job.check_interrupts();
    context.read_constants(instance.precondition, pli.rows(group)[0], instance.values);
    mark_refuted_modes(context, instance, group.size, refuted_modes);
    votes.assign(context.lanes.get_block_count(), std::nullopt);
    for (std::size_t i = 0; i < consequences.size(); ++i) {
      const Consequence& consequence = shape.consequences[consequences[i]];
      SurvivingPattern survivor{group};
      if (use_votes && consequence.kind == Consequence::Kind::kEqualsConstant) {
        const std::size_t lane = context.lanes.get_lane(*consequence.attribute);
        std::optional<MajorityVote>& vote = votes[lane / kLanes];
        if (!vote)
          vote =
              context.signatures.value().count_votes(lane / kLanes, pli.rows(group), context.job);
        const ValidValues possible =
            get_valid_values(context, consequence, floors[i], *vote, lane % kLanes);
        if (possible == ValidValues::kNone ||
            (possible == ValidValues::kModeOnly && refuted_modes[consequences[i]] != 0))
          continue;
        const bool two_values =
            context.space.attributes[*consequence.attribute].distinct_count == 2;
        survivor = {group, possible == ValidValues::kModeOnly || two_values,
                    vote->non_null_rows[lane % kLanes], vote->mode_rows[lane % kLanes]};
      }
      survivors[i].push_back(survivor);
    }
  }

  for (std::size_t i = 0; i < consequences.size(); ++i) {
    std::uint64_t rows = 0;
    for (const SurvivingPattern& survivor : survivors[i]) rows += survivor.group.size;
    if (!has_enough_rows(consequences[i], rows)) continue;
    instance.consequence = consequences[i];
    const AttributeId target = *shape.consequences[consequences[i]].attribute;
    for (const auto& [group, is_exact, non_null_rows, mode] : survivors[i]) {
      context.job.check_interrupts();
      context.read_constants(instance.precondition, pli.rows(group)[0], instance.values);
      if (is_exact) {
        const Attribute& attribute = context.space.attributes[target];
        for (const Value value : shape.consequences[consequences[i]].values) {
          if (value != attribute.mode && attribute.distinct_count != 2) continue;
          instance.value = value;
          report_if_valid(context, task, instance, non_null_rows,
                          value == attribute.mode ? mode : non_null_rows - mode, subsumption);
        }
        continue;
      }
      ValueCounts& counts = context.buffers.get_local().value_counts;
      counts.count_values(context.rows.codes[target], pli.rows(group), context.job);
      report_values(context, task, counts, instance, subsumption);
    }
  }
  return coverage;
}

}  // namespace ree
