#include "discovery/selection/significance.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "discovery/parameters.h"
#include "discovery/subsets.h"
#include "ree/common/assert.h"
#include "ree/discovery/thresholds.h"

namespace ree {
namespace {

std::string format_percentage(double fraction) {
  return std::format("{:.{}g}%", 100 * fraction, fraction > 0.99 && fraction < 1 ? 4 : 3);
}

// Returns the sample size, normally the checked rows. With `<>` or a one-sided constant, a few rows
// can be in all the pairs, and then only those count.
double count_trials(const PredicateSpace& space, const CountedRule& counted) {
  const Tally& tally = counted.tally;
  const Template& t = counted.instance.precondition;
  const Shape& shape = space.shapes[t.shape];
  const double rows = count_checked_rows(space, t, tally);
  const auto is_asymmetric = [&](AtomId id) {
    return shape.atoms[id].kind == Atom::Kind::kOther && shape.atoms[id].attribute;
  };
  if (!shape.is_pairwise() || std::ranges::none_of(t.atoms, is_asymmetric)) return rows;
  const auto pairs = static_cast<double>(tally.counts.support + tally.counts.violations) / 2;
  return std::min(rows, pairs / static_cast<double>(tally.largest_degree));
}

// Returns the number of rules with `atom_count` atoms, each pattern counting as a rule.
double count_hypotheses(const PredicateSpace& space, std::size_t atom_count) {
  const auto count_patterns = [](const auto& predicates) {
    return std::ranges::fold_left(predicates, 0.0, [](double sum, const auto& predicate) {
      return sum + static_cast<double>(std::max(predicate.values.size(), 1UZ));
    });
  };
  double count = 0;
  for (const Shape& shape : space.shapes) {
    count +=
        count_patterns(shape.consequences) * count_subsets(count_patterns(shape.atoms), atom_count);
  }
  return std::max(count, 1.0);
}

}  // namespace

double get_min_gain(double min_confidence) {
  return kDiscovery.gain_per_confidence * std::min(min_confidence, kDiscovery.max_gain_confidence);
}

double get_min_gain_over_parent(const Criteria& criteria) {
  return kDiscovery.parent_gain_ratio * criteria.min_gain.value_or(0);
}

SignificancePolicy::SignificancePolicy(const Problem& problem, const PredicateSpace& space,
                                       const DuplicateRows* duplicate_rows, Job& job)
    : problem_(problem),
      space_(space),
      dominance_(space, problem.row_count),
      redundancy_(problem, space, job),
      duplicate_rows_(duplicate_rows),
      entities_(space, job) {
  REE_ASSERT(problem.criteria.min_gain.has_value());
  for (std::size_t atom_count = 0; atom_count <= kMaxAtoms; ++atom_count) {
    min_evidence_.push_back(std::log(count_hypotheses(space, atom_count)) -
                            std::log(kDiscovery.family_error_rate));
  }
  for (const Shape& shape : space.shapes) {
    ConsequenceSet& testable = testable_consequences_.emplace_back();
    for (const Consequence& consequence : shape.consequences)
      testable.push_back(can_be_significant(consequence));
  }
}

// False for a constant column, and for `<>` on a column whose rows hardly ever agree.
bool SignificancePolicy::can_be_significant(const Consequence& consequence) const {
  if (!consequence.attribute || consequence.chance) return true;
  const Attribute& attribute = space_.attributes[*consequence.attribute];
  if (attribute.distinct_count < 2) return false;
  return consequence.kind != Consequence::Kind::kDiffer || !problem_.options.consequences.empty() ||
         static_cast<double>(problem_.row_count) * get_kl_divergence(1, 1 - attribute.agreement) >=
             min_evidence_[1];
}

auto SignificancePolicy::get_requirements(const Template& t) const -> const CoverageRequirements& {
  const Shape& shape = space_.shapes[t.shape];
  const auto [entry, is_new] = requirements_cache_.try_emplace(
      {t.shape, t.atoms.size(),
       shape.joined.none() ? 0 : std::hash<RoleSet>()(space_.get_roles(t) & shape.joined),
       space_.has_condition(t) ? 1U : 0U});
  CoverageRequirements& requirements = entry->second;
  for (ConsequenceId id; is_new && id < shape.consequences.size(); ++id) {
    const double fraction = dominance_.get_min_score(t, id) / get_max_score(space_, t, id);
    requirements.attainable.push_back(testable_consequences_[t.shape][id] && fraction <= 1);
    // If a pattern can have several valid constants, its rows count more than once in the score.
    const bool counts_rows_once =
        shape.is_pairwise() || (shape.consequences[id].kind == Consequence::Kind::kEqualsConstant &&
                                problem_.criteria.min_confidence > 0.5);
    if (fraction == 0 || !counts_rows_once) continue;
    requirements.min_row_counts.resize(shape.consequences.size());
    requirements.min_row_counts[id] = get_min_rows_for_score(fraction, problem_.row_count);
  }
  return requirements;
}

void SignificancePolicy::prune_consequences(std::span<Candidate> batch) {
  for (Candidate& candidate : batch) {
    if (candidate.precondition.atoms.empty()) continue;
    candidate.consequences &= get_requirements(candidate.precondition).attainable;
    redundancy_.prune_subtree(candidate);
  }
}

void SignificancePolicy::skip_consequences(Candidate& candidate) const {
  candidate.required_rows = get_requirements(candidate.precondition).min_row_counts;
  redundancy_.prune_candidate(candidate);
}

bool SignificancePolicy::should_validate(std::span<const CountedRule* const> patterns) const {
  const RuleInstance& instance = patterns[0]->instance;
  ScoreAccumulator total;
  for (const CountedRule* pattern : patterns) total.add_pattern(space_, *pattern);
  return total.get_score_bound(problem_.row_count) >=
         dominance_.get_min_score(instance.precondition, instance.consequence);
}

void SignificancePolicy::record_accepted_rule(const CountedRule& counted) {
  dominance_.add_rule(counted);
  requirements_cache_.clear();
  redundancy_.add_rule(counted.instance);
}

// Tests the effect size, and the Chernoff bound on reaching `rate` at probability `baseline`.
bool SignificancePolicy::is_significant(const CountedRule& counted, double rate, double baseline,
                                        double min_gain) const {
  if (get_gain(rate, baseline) < min_gain) return false;
  const Template& t = counted.instance.precondition;
  double trials = count_trials(space_, counted);
  if (duplicate_rows_ != nullptr) trials /= duplicate_rows_->get_rows_per_observation(t);
  return trials * get_kl_divergence(rate, baseline) >= min_evidence_[t.atoms.size()];
}

bool SignificancePolicy::is_significant(const EntityCounts& counts,
                                        const RuleInstance& instance) const {
  const double min_evidence = min_evidence_[instance.precondition.atoms.size()];
  const auto entities = static_cast<double>(counts.entity_count);
  const auto groups = static_cast<double>(counts.group_count);
  const auto exceptions = static_cast<double>(counts.exception_count);
  // A conditional key has one entity in each group. Its evidence is the number of such groups.
  if (counts.consequence_is_identifier && instance.values.size() == 2 && groups >= min_evidence &&
      exceptions <= (1 - problem_.criteria.min_confidence) * entities)
    return true;
  const double trials = entities - groups;
  const double rate = 1 - exceptions / std::max(trials, 1.0);
  const double baseline = space_.get_chance_confidence(instance);
  return rate > baseline && trials * get_kl_divergence(rate, baseline) >=
                                kDiscovery.entity_evidence_ratio * min_evidence;
}

// Runs the tests of the section "Significance" of docs/output.md, the cheapest first.
bool SignificancePolicy::should_reject_rule(const CountedRule& counted,
                                            std::span<const CountedRule> parents,
                                            std::string* reason) const {
  const auto reject = [&](auto format_reason) {
    if (reason != nullptr) *reason = format_reason();
    return true;
  };
  const Tally& tally = counted.tally;
  const Template& t = counted.instance.precondition;
  const Consequence& consequence = space_.get_consequence(counted.instance);
  const Criteria& criteria = problem_.criteria;
  const double baseline = space_.get_chance_confidence(counted.instance);
  // Only a dependency on one column, which has no pattern to overfit, gets the noise allowance.
  const bool is_unary_dependency = t.atoms.size() == 1 &&
                                   space_.get_atom(t, 0).kind == Atom::Kind::kEqual &&
                                   consequence.kind == Consequence::Kind::kAgree;
  const double min_gain =
      is_unary_dependency ? criteria.get_required_gain(baseline) : *criteria.min_gain;
  const double rate = std::min(get_row_agreement(tally), tally.counts.confidence().value_or(0));
  if (tally.counts.confidence() < criteria.get_confidence_floor(baseline) ||
      !is_significant(counted, rate, baseline, min_gain)) {
    return reject([&] {
      return std::format(
          "It holds for {} of its {} rows, which is too close to the {} that chance gives.",
          format_percentage(rate), tally.covered_rows, format_percentage(baseline));
    });
  }
  const double credible_confidence = problem_.odds.get_confidence_floor(space_, t, baseline);
  if (consequence.attribute && tally.counts.confidence() < credible_confidence) {
    return reject([&] {
      return std::format(
          "Its confidence is {}. In this table, a rule of its form is more likely a tendency than "
          "a law below {}.",
          format_percentage(tally.counts.confidence().value_or(0)),
          format_percentage(credible_confidence));
    });
  }

  const std::uint64_t max_group_size = tally.largest_degree + 1;
  const bool needs_largest_group =
      space_.shapes[t.shape].is_pairwise() && max_group_size < criteria.min_rows &&
      tally.counts.support < criteria.min_support + max_group_size * (max_group_size - 1);
  if (needs_largest_group || get_gain(get_group_agreement(tally), baseline) < min_gain) {
    return reject(
        [&] { return std::format("Its largest group, of {} rows, carries it.", max_group_size); });
  }
  if (duplicate_rows_ != nullptr && duplicate_rows_->is_supported_by_duplicates(counted))
    return reject([] { return "It holds only because rows repeat one another."; });
  if (consequence.attribute && redundancy_.has_single_row_equivalent(t)) {
    return reject([] {
      return "Its precondition has conditions alone, and such rules are sought on one row.";
    });
  }
  // A matching rule is rated by pairs: a few rows with a recurring title make many false matches.
  const bool by_pairs = consequence.predicate.form == Predicate::Form::kModel;
  const auto get_rate = [&](const Tally& rated) {
    return by_pairs ? rated.counts.confidence().value_or(0) : get_row_agreement(rated);
  };
  for (const CountedRule& parent : parents) {
    const double parent_rate = get_rate(parent.tally);
    if (is_significant(counted, get_rate(tally), parent_rate, get_min_gain_over_parent(criteria)))
      continue;
    return reject([&] {
      return std::format(
          "One of its predicates adds too little: it holds for {} of its {}, and for {} with that "
          "predicate weakened.",
          format_percentage(get_rate(tally)), by_pairs ? "pairs" : "rows",
          format_percentage(parent_rate));
    });
  }
  // The entity test is the most expensive, so it is deferred to the call that has the parents.
  if (parents.empty() && t.atoms.size() > 1) return false;
  for (const EntityCounts& counts :
       entities_.count_entities(counted.instance, tally.covered_rows)) {
    if (is_significant(counts, counted.instance)) continue;
    return reject([&] {
      return std::format(
          "Its {} rows repeat the values of {} entities, as the lines of an order do, and so few "
          "could agree by chance.",
          tally.covered_rows, counts.entity_count);
    });
  }
  return false;
}

}  // namespace ree
