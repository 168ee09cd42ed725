// The passes that order the accepted rules and merge their patterns into tableaux.
#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "discovery/pipeline.h"
#include "ree/common/assert.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

using TableauRows = std::vector<const RankedRule*>;

auto get_template_key(const Rule& rule) {
  return std::tie(rule.variables, rule.precondition, rule.consequence);
}

// Whether each counted row matches at most one pattern, so that the tallies can be summed.
bool are_patterns_disjoint(const PredicateSpace& space, const TableauRows& patterns) {
  const RuleInstance& first = patterns[0]->counted.instance;
  if (space.get_consequence(first).is_reversed()) return false;
  for (std::size_t i = 0; i < first.values.size(); ++i) {
    const Atom& atom = space.get_atom(first.precondition, i);
    if (!atom.values.empty() && (atom.constant != kNull || atom.kind == Atom::Kind::kOther))
      return false;
  }
  HashSet<RuleInstance> preconditions;
  return std::ranges::all_of(patterns, [&](const RankedRule* pattern) {
    RuleInstance instance = pattern->counted.instance;
    instance.value = kNull;
    return preconditions.insert(instance).second;
  });
}

// If the patterns overlap, the total has the score of the first pattern and counts of 0.
FoundRule merge_patterns(const PredicateSpace& space, const TableauRows& patterns,
                         std::size_t row_count) {
  const RankedRule& first = *patterns[0];
  FoundRule merged{first.rule, {first.counted.tally.counts, first.score}, {}};
  if (merged.rule.tableau.empty()) return merged;
  merged.rule.tableau.clear();
  ScoreAccumulator total;
  for (const RankedRule* pattern : patterns) {
    merged.rule.tableau.push_back(pattern->rule.tableau[0]);
    merged.patterns.push_back({pattern->counted.tally.counts, pattern->score});
    total.add_pattern(space, pattern->counted);
  }
  if (patterns.size() == 1) return merged;
  merged.total = are_patterns_disjoint(space, patterns)
                     ? ScoredCounts{total.get_counts(), total.get_score(row_count)}
                     : ScoredCounts{{}, first.score};
  return merged;
}

}  // namespace

// Ties go by template and then by the hashes of the constants, which are independent of row order.
void rank_rules(Pipeline& pipeline) {
  constexpr std::size_t kChunkSize = 256;
  const Problem& problem = pipeline.problem;
  const std::vector<CountedRule>& counted_rules = pipeline.search.accepted;
  std::vector<RankedRule> rules(counted_rules.size());
  std::vector<std::uint64_t> hashes(counted_rules.size());
  parallel_for_chunks(
      rules.size(), kChunkSize, pipeline.job, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
          rules[i] = {counted_rules[i], pipeline.space.to_rule(counted_rules[i].instance),
                      get_score(pipeline.space, counted_rules[i], problem.row_count)};
          const Rule& rule = rules[i].rule;
          for_each_predicate(rule, [&](const Predicate& predicate) {
            if (!predicate.is_wildcard()) return;
            const Column& column = problem.db.column(rule.column(predicate.left));
            hashes[i] = mix_bits(hashes[i]) + column.hashes[rule.tableau[0][predicate.slot]];
          });
        }
      });
  std::vector order(std::from_range, std::views::iota(0UZ, rules.size()));
  sort_checked(order, pipeline.job, [&](std::size_t a, std::size_t b) {
    if (rules[a].score != rules[b].score) return rules[a].score > rules[b].score;
    return std::pair(get_template_key(rules[a].rule), hashes[a]) <
           std::pair(get_template_key(rules[b].rule), hashes[b]);
  });
  pipeline.ranked.assign_range(
      order | std::views::transform([&](std::size_t i) { return std::move(rules[i]); }));
}

// Inserts the merged rules before those of the generators, so that they come first on equal scores.
void merge_tableaux(Pipeline& pipeline) {
  std::map<decltype(get_template_key(std::declval<Rule>())), std::size_t> indexes;
  std::vector<TableauRows> tableaux;
  std::size_t iteration = 0;
  for (const RankedRule& kept : pipeline.get_kept_rules()) {
    pipeline.job.check_interrupts(iteration++);
    const auto [entry, is_new] = indexes.try_emplace(get_template_key(kept.rule), tableaux.size());
    if (is_new) tableaux.emplace_back();
    tableaux[entry->second].push_back(&kept);
  }
  for (TableauRows& patterns : tableaux)
    std::ranges::stable_sort(patterns, std::greater(), &RankedRule::score);
  std::vector<FoundRule> rules(tableaux.size());
  pipeline.job.parallel_for(rules.size(), [&](std::size_t i) {
    rules[i] = merge_patterns(pipeline.space, tableaux[i], pipeline.problem.row_count);
    if (!pipeline.selection) return;
    // A probability does not grow with coverage: the rule is as credible as its best pattern.
    rules[i].total.score = tableaux[i][0]->score;
  });
  std::vector<Rule> overlapping;
  std::vector<Counts*> totals;
  for (FoundRule& merged : rules) {
    if (merged.total.counts.support > 0) continue;
    overlapping.push_back(merged.rule);
    totals.push_back(&merged.total.counts);
  }
  const std::vector<Counts> counts = pipeline.count_rules(overlapping);
  REE_ASSERT(counts.size() == totals.size());
  for (std::size_t i = 0; i < counts.size(); ++i) *totals[i] = counts[i];
  rules.append_range(pipeline.discovery.rules | std::views::as_rvalue);
  pipeline.discovery.rules = std::move(rules);
}

std::vector<Discovery::Entry> Discovery::rank_entries() const {
  std::vector<Entry> entries;
  entries.reserve(rules.size() + proposals.size());
  for (const FoundRule& rule : rules) entries.push_back({&rule, nullptr});
  for (const ProposedRule& proposal : proposals) entries.push_back({nullptr, &proposal});
  std::ranges::stable_sort(entries, std::greater(), [](const Entry& entry) {
    return entry.found != nullptr
               ? std::pair(entry.found->total.score, true)
               : std::pair(entry.proposal->total.score, !entry.proposal->is_declared);
  });
  entries.resize(std::min(entries.size(), max_rules));
  return entries;
}

// A declared constraint says nothing new, so it takes the lowest score of the result.
void sort_rules(Pipeline& pipeline) {
  double min_score = 1;
  for (const FoundRule& rule : pipeline.discovery.rules)
    min_score = std::min(min_score, rule.total.score);
  for (const ProposedRule& proposal : pipeline.discovery.proposals)
    min_score = std::min(min_score, proposal.total.score);
  for (ProposedRule& proposal : pipeline.discovery.proposals) {
    if (proposal.is_declared) proposal.total.score = min_score;
  }
  std::ranges::stable_sort(pipeline.discovery.rules, std::greater(),
                           [](const FoundRule& rule) { return rule.total.score; });
}

}  // namespace ree
