// Counts any template with the general evaluator. Conditions on t0 stay unbound, and the counts per
// row are then summed by pattern. Conditions on other variables are enumerated value by value.
#include <algorithm>
#include <numeric>
#include <utility>

#include "evaluation/templates/counting_context.h"
#include "ree/common/loops.h"
#include "ree/evaluation/row_evaluator.h"

namespace ree {
namespace {

// Either all or none of the consequences must be reversed.
class GeneralTemplateCounter {
 public:
  GeneralTemplateCounter(CountingContext& context, const CountingTask& task,
                         const ConsequenceSet& consequences)
      : context_(context),
        task_(task),
        template_(task.candidate->precondition),
        shape_(context.space.shapes[template_.shape]),
        consequences_(consequences),
        reversed_(shape_.consequences[consequences.find_first()].is_reversed()),

        subsumption_(*context.accepted_rules, template_),
        instance_{template_, Constants(template_.atoms.size()), {}, kNull} {
    for (std::size_t i = 0; i < template_.atoms.size(); ++i) {
      const Atom& atom = context.space.get_atom(template_, i);
      if (!is_unbound(atom)) continue;
      one_sided_ = one_sided_ || atom.kind == Atom::Kind::kLeftCondition;
      const EncodedColumnView codes = context.rows.codes[*atom.attribute].recode(
          context.condition_codes[*atom.attribute].by_value,
          context.condition_codes[*atom.attribute].limit);
      patterns_ = patterns_ ? combine_codes(*patterns_, codes, context.job) : codes;
    }
  }

  // Enumerates the constants of the atoms from `position` on, and counts each combination.
  void enumerate_constants(std::size_t position) {
    if (position == template_.atoms.size()) {
      count();
      return;
    }
    const Atom& atom = context_.space.get_atom(template_, position);
    if (atom.values.empty() || is_unbound(atom)) {
      enumerate_constants(position + 1);
      return;
    }
    for (const Value value : atom.values) {
      instance_.values[position] = value;
      enumerate_constants(position + 1);
    }
  }

 private:
  [[nodiscard]] bool is_unbound(const Atom& atom) const {
    return !reversed_ && atom.attribute && atom.constant == kNull &&
           atom.predicates[0].is_wildcard() &&
           (atom.kind == Atom::Kind::kCondition || atom.kind == Atom::Kind::kLeftCondition);
  }

  [[nodiscard]] Rule get_unbound_rule() const {
    std::vector<Predicate> precondition;
    for (std::size_t i = 0; i < template_.atoms.size(); ++i) {
      const Atom& atom = context_.space.get_atom(template_, i);
      if (is_unbound(atom)) {
        if (atom.predicates.size() == 1) continue;
        precondition.push_back(
            Predicate::terms(atom.predicates[0].left, Op::kEq, atom.predicates[1].left));
        continue;
      }
      for (Predicate predicate : atom.predicates) {
        if (predicate.is_wildcard())
          predicate.constant = atom.constant != kNull ? atom.constant : instance_.values[i];
        precondition.push_back(predicate);
      }
    }
    const Consequence& first_consequence = shape_.consequences[consequences_.find_first()];
    Predicate consequence = first_consequence.predicate;
    if (consequence.is_wildcard()) consequence.constant = kNull;
    return context_.space.assemble_rule(
        template_.shape, context_.space.get_roles(template_) | first_consequence.roles,
        precondition, consequence);
  }

  void count() {
    const Rule rule = get_unbound_rule();
    if (shape_.kind == Shape::Kind::kRow) {
      count_semi_join(rule);
      return;
    }
    std::array<std::optional<RowEvaluator>, 2> evaluators;  // for models, and for equalities
    std::vector<std::uint32_t> degrees;
    PairListCounter list_counter(context_.pair_lists, *context_.rows.db, rule, context_.job);
    for_each_member(consequences_, [&](ConsequenceId id) {
      const Predicate& consequence = shape_.consequences[id].predicate;
      instance_.consequence = id;
      if (!context_.rows.db->matchers.empty() && count_with_pair_lists(list_counter, consequence))
        return;
      const bool equality = consequence.form == Predicate::Form::kTerms;
      std::optional<RowEvaluator>& evaluator = evaluators.at(equality ? 1 : 0);
      if (!evaluator) evaluator.emplace(*context_.rows.db, rule, context_.job);
      if (shape_.kind == Shape::Kind::kChain && degrees.empty()) degrees = evaluator->get_degrees();
      if (!degrees.empty() && is_refuted_by_degrees(degrees, *shape_.consequences[id].attribute)) {
        task_.result->exhausted.reset(id);
        return;
      }
      const RowCounts counts = evaluator->evaluate(consequence);
      report_patterns(counts, find_surviving_patterns(sum_by_pattern(counts)));
    });
  }

  [[nodiscard]] double get_min_confidence() const {
    return task_.candidate->report_all ? 0
                                       : context_.criteria.get_confidence_floor(
                                             context_.space.get_chance_confidence(instance_));
  }

  // Bounds the confidence of a chain: a row's support is at most the number of other rows with its
  // value, however high its degree.
  [[nodiscard]] bool is_refuted_by_degrees(const std::vector<std::uint32_t>& degrees,
                                           AttributeId id) const {
    const std::vector<std::uint32_t>& value_counts = context_.space.attributes[id].get_counts();
    const EncodedColumnView& codes = context_.rows.codes[id];
    Counts best_case;
    for_each_checked(degrees.size(), context_.job, [&](std::size_t row) {
      if (codes[row] == kNull) return;
      const std::uint32_t support = std::min(degrees[row], value_counts[codes[row]] - 1);
      best_case.support += support;
      best_case.violations +=
          degrees[row] - support - std::min(degrees[row] - support, value_counts[kNull]);
    });
    return best_case.violations > 0 && best_case.confidence() < get_min_confidence();
  }

  // Returns whether the listed violations refute the rule even at its maximum support.
  [[nodiscard]] bool is_refuted(const PairListCounter::Result& listed) const {
    const double floor = get_min_confidence();
    if (floor < 0.5) return false;
    const auto allowed =
        static_cast<std::uint64_t>(static_cast<double>(listed.support.get_upper_bound()) *
                                   (1 - floor) / floor) +
        1;
    return listed.violations.count(allowed) > allowed;
  }

  // Returns whether the pair lists suffice, so that the general evaluator is not needed.
  bool count_with_pair_lists(PairListCounter& list_counter, const Predicate& consequence) {
    const std::optional<PairListCounter::Result> listed =
        list_counter.count_consequence(consequence);
    if (!listed) return false;
    const std::uint64_t min_support = context_.criteria.min_support;
    if (listed->support.count(min_support) < min_support) return true;
    if (!patterns_ && (is_refuted(*listed) ||
                       (!task_.candidate->report_all && subsumption_.is_subsumed(instance_)))) {
      task_.result->exhausted.reset(instance_.consequence);
      return true;
    }
    std::vector<Counts> sums(get_pattern_limit());
    if (patterns_) {
      listed->support.for_each_row(
          [&](Row row, std::uint32_t count) { sums[(*patterns_)[row]].support += count; });
      listed->violations.for_each_row(
          [&](Row row, std::uint32_t count) { sums[(*patterns_)[row]].violations += count; });
    } else {
      sums[1] = {listed->support.count(), listed->violations.count()};
    }
    const RowMask survivors = find_surviving_patterns(sums);
    if (std::ranges::count(survivors, 1) == 0) return true;
    if (reversed_) return false;
    if (!listed->is_complete)
      return count_by_subtraction(list_counter, consequence, listed->support);
    const std::size_t rows = context_.rows.db->tables[0].rows;
    RowCounts counts = RowCounts::make_zeroed(rows);
    listed->support.for_each_row(
        [&](Row row, std::uint32_t count) { counts.support[row] += count; });
    listed->violations.for_each_row([&](Row row, std::uint32_t count) {
      counts.violations[row] += count;
      counts.blamed[row] = true;
    });
    report_patterns(counts, survivors);
    return true;
  }

  // Counts the violations as the pairs of the precondition that are not in `support`.
  bool count_by_subtraction(PairListCounter& list_counter, const Predicate& consequence,
                            const PairSubset& support) {
    auto partner_counts = list_counter.count_tested_partners(consequence);
    if (!partner_counts) return false;
    RowCounts counts = RowCounts::make_zeroed(partner_counts->size());
    counts.violations = *std::move(partner_counts);
    support.for_each_row([&](Row row, std::uint32_t count) {
      counts.support[row] += count;
      counts.violations[row] -= count;
    });
    const RowMask survivors = find_surviving_patterns(sum_by_pattern(counts));
    if (!std::ranges::contains(survivors, 1)) return true;
    for (std::size_t row = 0; row < counts.violations.size(); ++row)
      counts.blamed[row] = counts.violations[row] > 0;
    report_patterns(counts, survivors);
    return true;
  }

  void count_semi_join(const Rule& rule) {
    const RowMask applies = find_bound_rows(*context_.rows.db, rule, 0, context_.job);
    Codes codes(applies.size());
    for (std::size_t row = 0; row < codes.size(); ++row) {
      if (applies[row] != 0) codes[row] = get_pattern(row);
    }
    Pli pli;
    context_.refine_pli(Pli::make_single_group(applies.size()),
                        EncodedColumnView(std::move(codes), get_pattern_limit()), pli);
    if (count_row_rules(context_, pli, task_, instance_).patterns > 0)
      task_.result->exhausted.reset();
  }

  [[nodiscard]] std::vector<Counts> sum_by_pattern(const RowCounts& counts) const {
    std::vector<Counts> sums(get_pattern_limit());
    if (patterns_) {
      for_each_checked(counts.support.size(), context_.job, [&](std::size_t row) {
        sums[(*patterns_)[row]].support += counts.support[row];
        sums[(*patterns_)[row]].violations += counts.violations[row];
      });
    } else {
      sums[1] = {
          std::accumulate(counts.support.begin(), counts.support.end(), std::uint64_t{0}),
          std::accumulate(counts.violations.begin(), counts.violations.end(), std::uint64_t{0})};
    }
    return sums;
  }

  // Returns the patterns that need a full tally, and clears `exhausted` if any pattern is frequent.
  RowMask find_surviving_patterns(const std::vector<Counts>& sums) {
    RowMask survivors(sums.size());
    const double floor = get_min_confidence();
    for (std::size_t pattern = 1; pattern < sums.size(); ++pattern) {
      if (sums[pattern].support < context_.criteria.min_support) continue;
      task_.result->exhausted.reset(instance_.consequence);
      survivors[pattern] = sums[pattern].confidence() >= floor ? 1 : 0;
    }
    return survivors;
  }

  void report_patterns(const RowCounts& counts, const RowMask& survivors) {
    if (std::ranges::count(survivors, 1) == 0) return;
    std::vector<Tally> tallies(get_pattern_limit());
    std::vector<Row> examples(get_pattern_limit());
    for (Row row; row < counts.support.size(); ++row) {
      context_.job.check_interrupts(row);
      const std::uint64_t degree = std::uint64_t{counts.support[row]} + counts.violations[row];
      const Value pattern = get_pattern(row);
      if (degree == 0 || survivors[pattern] == 0) continue;
      Tally& tally = tallies[pattern];
      tally.add(1, degree, counts.support[row]);
      tally.supporting_rows += counts.support[row] > 0 ? 1 : 0;
      tally.counts.exceptions +=
          (one_sided_ ? counts.violations[row] > 0 : counts.blamed[row]) ? 1 : 0;
      examples[pattern] = row;
    }
    const bool has_condition = context_.space.has_condition(template_);
    for (std::size_t pattern = 1; pattern < tallies.size(); ++pattern) {
      if (reversed_ && has_condition) {
        tallies[pattern].supporting_rows = count_supporting_rows(
            *context_.rows.db, context_.space.to_concrete_rule(instance_), Var{}, context_.job);
      }
      if (!context_.criteria.is_frequent(tallies[pattern], true, has_condition)) continue;
      if (!read_unbound_constants(examples[pattern])) continue;
      if (task_.candidate->report_all || !subsumption_.is_subsumed(instance_))
        context_.report_rule(task_, instance_, tallies[pattern]);
    }
  }

  bool read_unbound_constants(Row row) {
    for (std::size_t i = 0; i < template_.atoms.size(); ++i) {
      const Atom& atom = context_.space.get_atom(template_, i);
      if (!is_unbound(atom)) continue;
      instance_.values[i] = context_.rows.codes[*atom.attribute][row];
      if (!std::ranges::binary_search(atom.values, instance_.values[i])) return false;
    }
    return true;
  }

  [[nodiscard]] Value get_pattern(std::size_t row) const {
    return patterns_ ? (*patterns_)[row] : Value{1};
  }
  [[nodiscard]] std::size_t get_pattern_limit() const { return patterns_ ? patterns_->limit() : 2; }

  CountingContext& context_;
  const CountingTask& task_;
  const Template& template_;
  const Shape& shape_;
  const ConsequenceSet& consequences_;
  bool reversed_;

  AcceptedRuleIndex::SubsumptionLookup subsumption_;
  RuleInstance instance_;
  std::optional<EncodedColumnView> patterns_;  // by row of t0
  bool one_sided_ = false;  // if so, the rule is no dependency even if the unbound rule is
};

}  // namespace

void count_general_template(CountingContext& context, const CountingTask& task,
                            const ConsequenceSet& consequences) {
  const Shape& shape = context.space.shapes[task.candidate->precondition.shape];
  task.result->exhausted = consequences;
  ConsequenceSet reversed = consequences;
  for_each_member(consequences,
                  [&](ConsequenceId id) { reversed[id] = shape.consequences[id].is_reversed(); });
  for (const ConsequenceSet& subset : {consequences - reversed, reversed}) {
    if (subset.any()) GeneralTemplateCounter(context, task, subset).enumerate_constants(0);
  }
}

}  // namespace ree
