#include "discovery/out_of_core_tableaux.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

#include "discovery/search/rule_validator.h"
#include "discovery/selection/score.h"
#include "ree/common/error.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

// A pattern with this many expected rows in the sample is found there.
constexpr double kReliableSampleRows = 30;
// What counting takes for a pattern and its weaker instances, by predicate.
constexpr std::size_t kBytesPerCountedAtom = 4096;

bool has_only_equalities(const PredicateSpace& space, const RuleInstance& instance) {
  const Consequence::Kind kind = space.get_consequence(instance).kind;
  return (kind == Consequence::Kind::kAgree || kind == Consequence::Kind::kEqualsConstant) &&
         std::ranges::all_of(space.get_atoms(instance.precondition), [](const Atom& atom) {
           return atom.kind == Atom::Kind::kEqual ||
                  (atom.kind == Atom::Kind::kCondition && atom.constant == kNull &&
                   atom.predicates[0].is_wildcard() && atom.predicates[0].op == Op::kEq);
         });
}

class TableauCompletion {
 public:
  TableauCompletion(FoundRule& found, const RuleInstance& example, ExternalTable& table,
                    Pipeline& pipeline)
      : found_(found), example_(example), table_(table), pipeline_(pipeline) {
    RuleInstance numbered = example;
    std::iota(numbered.values.begin(), numbered.values.end(), Value(1));
    numbered.value = kNull;
    slot_atoms_ = space_.to_rule(numbered).tableau.at(0);
  }

  void add_patterns(const HashSet<RuleInstance>& decided) {
    std::vector<Pattern> patterns =
        table_.find_frequent_patterns(found_.rule, pipeline_.problem.criteria.min_rows);
    std::erase_if(patterns, [&](const Pattern& own) { return decided.contains(to_instance(own)); });
    sort_by_hashes(patterns);
    for (const RankedRule& kept : pipeline_.get_kept_rules()) {
      const RuleInstance& instance = kept.counted.instance;
      if (remove_constants(instance) == remove_constants(example_))
        total_.add_pattern(space_, kept.counted);
    }
    const std::size_t batch_size =
        1 + table_.get_unused_bytes() / (kBytesPerCountedAtom << example_.values.size() >> 1U);
    for (std::span rest(patterns); !rest.empty();) {
      const std::size_t size = std::min(batch_size, rest.size());
      count_batch(rest.first(size));
      rest = rest.subspan(size);
    }
    if (!added_.empty()) merge_added_patterns();
  }

 private:
  [[nodiscard]] RuleInstance to_instance(const Pattern& pattern) const {
    RuleInstance instance = example_;
    for (std::size_t slot = 0; slot < pattern.size(); ++slot)
      (slot_atoms_[slot] == kNull ? instance.value : instance.values[slot_atoms_[slot] - 1]) =
          pattern[slot];
    return instance;
  }

  // So that the result does not depend on the order of the rows.
  void sort_by_hashes(std::vector<Pattern>& patterns) const {
    const std::vector<ColumnRef> slots = found_.rule.slots();
    const auto hash_pattern = [&](const Pattern& pattern) {
      std::uint64_t hash = 0;
      for (std::size_t i = 0; i < slots.size(); ++i)
        hash = mix_bits(hash) + pipeline_.problem.db.column(slots[i]).hashes[pattern[i]];
      return hash;
    };
    sort_checked(patterns, pipeline_.job, [&](const Pattern& a, const Pattern& b) {
      return hash_pattern(a) < hash_pattern(b);
    });
  }

  // The attributes have statistics only for the values of the sample. The rarest of those stands
  // for any other value.
  void replace_unsampled_value(AttributeId id, Value& value) {
    const Attribute& attribute = space_.attributes[id];
    const std::vector<std::uint32_t>& counts = attribute.get_counts();
    if (value < counts.size()) return;
    const auto [rarest, is_new] = rarest_values_.try_emplace(id, attribute.mode);
    for (Value other(1); is_new && other < counts.size(); ++other) {
      if (std::pair(counts[other], attribute.get_hash(other)) <
          std::pair(counts[rarest->second], attribute.get_hash(rarest->second)))
        rarest->second = other;
    }
    value = rarest->second;
  }

  void count_batch(std::span<Pattern> patterns) {
    ExternalCountCache cache(space_, pipeline_.problem.criteria, table_);
    const SearchPolicy& policy =
        pipeline_.significance ? *pipeline_.significance : pipeline_.accept_all;
    const RuleValidator validator(pipeline_.problem.db, space_, cache, pipeline_.accept_all,
                                  pipeline_.search, pipeline_.job);
    for (const Pattern& pattern : patterns) {
      pipeline_.job.check_interrupts();
      cache.request_tally(to_instance(pattern));
      for (const RuleInstance& weaker : validator.get_weaker_instances(to_instance(pattern), true))
        cache.request_tally(weaker);
    }
    cache.fetch_tallies();
    for (Pattern& pattern : patterns) {
      pipeline_.job.check_interrupts();
      CountedRule counted = cache.get_counted_rule(to_instance(pattern));
      RuleInstance& instance = counted.instance;
      std::vector<CountedRule> parents;
      for (const RuleInstance& weaker : validator.get_weaker_instances(instance, true))
        parents.push_back(cache.get_counted_rule(weaker));
      if (!counted.valid || std::ranges::any_of(parents, &CountedRule::valid)) continue;
      for (std::size_t i = 0; i < instance.values.size(); ++i)
        replace_unsampled_value(*space_.get_atom(instance.precondition, i).attribute,
                                instance.values[i]);
      replace_unsampled_value(*space_.get_consequence(instance).attribute, instance.value);
      if (policy.should_reject_rule(counted, parents, nullptr)) continue;
      total_.add_pattern(space_, counted);
      // The criterion's probability needs the sample, so the weakest pattern lends its own.
      const double score = pipeline_.selection
                               ? found_.patterns.back().score
                               : get_score(space_, counted, pipeline_.problem.row_count);
      added_.emplace_back(std::move(pattern), ScoredCounts{counted.tally.counts, score});
    }
  }

  void merge_added_patterns() {
    for (std::size_t i = found_.patterns.size(); i-- > 0;)
      added_.emplace_front(std::move(found_.rule.tableau[i]), found_.patterns[i]);
    std::ranges::stable_sort(added_, std::greater(),
                             [](const auto& entry) { return entry.second.score; });
    found_.rule.tableau.resize(added_.size());
    found_.patterns.resize(added_.size());
    for (std::size_t i = 0; i < added_.size(); ++i)
      std::tie(found_.rule.tableau[i], found_.patterns[i]) = std::move(added_[i]);
    pipeline_.job.set_deadline(std::nullopt);
    const bool may_overlap =
        example_.value != kNull && pipeline_.problem.criteria.min_confidence <= 0.5;
    found_.total.counts = may_overlap ? table_.count_rules({found_.rule})[0] : total_.get_counts();
    if (!pipeline_.selection && !may_overlap)
      found_.total.score = total_.get_score(pipeline_.problem.row_count);
  }

  FoundRule& found_;
  const RuleInstance& example_;
  ExternalTable& table_;
  Pipeline& pipeline_;
  const PredicateSpace& space_ = pipeline_.space;
  Pattern slot_atoms_;  // by slot: the position of its atom plus 1, or kNull for the consequence
  std::map<AttributeId, Value> rarest_values_;
  ScoreAccumulator total_;
  std::deque<std::pair<Pattern, ScoredCounts>> added_;
};

}  // namespace

void complete_tableaux(Discovery& discovery, const HashSet<RuleInstance>& decided,
                       ExternalTable& table, Pipeline& pipeline) {
  if (static_cast<double>(discovery.min_rows) * discovery.sample.ratio >= kReliableSampleRows)
    return;
  const PhaseTimer phase(discovery, "confirm", pipeline.job);
  HashSet<RuleInstance> completed;
  try {
    for (const RankedRule& kept : pipeline.get_kept_rules()) {
      const RuleInstance& instance = kept.counted.instance;
      if (!pipeline.space.has_condition(instance.precondition) ||
          !has_only_equalities(pipeline.space, instance) ||
          !completed.insert(remove_constants(instance)).second)
        continue;
      const auto found = std::ranges::find_if(discovery.rules, [&](const FoundRule& own) {
        return own.rule.variables == kept.rule.variables &&
               own.rule.precondition == kept.rule.precondition &&
               own.rule.consequence == kept.rule.consequence;
      });
      pipeline.job.set_deadline(pipeline.problem.options.deadline);
      if (found != discovery.rules.end() && !found->rule.tableau.empty())
        TableauCompletion(*found, instance, table, pipeline).add_patterns(decided);
    }
  } catch (const DeadlineExceeded&) {
    discovery.timed_out = true;
  }
  pipeline.job.set_deadline(std::nullopt);
  std::ranges::stable_sort(discovery.rules, std::greater(),
                           [](const FoundRule& rule) { return rule.total.score; });
}

}  // namespace ree
