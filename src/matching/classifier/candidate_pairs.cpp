#include "matching/classifier/candidate_pairs.h"

#include <algorithm>

#include "matching/parallel.h"
#include "matching/parameters.h"
#include "ree/common/assert.h"

namespace ree::match {
namespace {

// Below min_odds, a pair cannot affect a competition.
float to_match_probability(double odds) {
  return odds < kMatching.classifier.min_odds ? 0 : static_cast<float>(odds / (1 + odds));
}

struct BeliefEdge {
  Link link;  // each side is numbered from 0 within the graph
  std::uint32_t pair = 0;
  std::uint32_t pattern = 0;
  double odds = 0;
  double message = 0;  // the odds, discounted by competing edges on the side last updated
};

// Discounts each edge by the messages of the other edges that share its record on `side`.
void update_messages(std::vector<BeliefEdge>& edges, std::uint32_t Link::* side,
                     std::vector<double>& message_sums) {
  std::ranges::fill(message_sums, 0);
  for (const BeliefEdge& c : edges) message_sums[c.link.*side] += c.message;
  for (BeliefEdge& c : edges) {
    c.message = c.odds / (1 + std::max(0.0, message_sums[c.link.*side] - c.message));
  }
}

// Calls visit(pair, pattern, probability) for the unlabeled pairs that may match, given that a
// record has one match at most on some side.
void run_competition(const CandidatePairs& candidates, const std::vector<double>& odds,
                     Cardinality cardinality, const Job& job, auto visit) {
  std::vector<BeliefEdge> edges;
  for (const std::uint32_t i : candidates.labeled_pairs) {
    if (candidates.labels[i] == Label::kMatch)
      edges.push_back({candidates.pairs[i], i, 0, kMatching.classifier.known_odds});
  }
  for (std::uint32_t pattern = 0; pattern < odds.size(); ++pattern) {
    if (odds[pattern] < kMatching.classifier.min_odds) continue;
    for (const std::uint32_t i : candidates.unlabeled_pairs[pattern]) {
      job.check_interrupts(edges.size());
      edges.push_back({candidates.pairs[i], i, pattern, odds[pattern]});
    }
  }
  const auto report = [&](const BeliefEdge& edge, float probability) {
    if (candidates.labels[edge.pair] == Label::kUnknown)
      visit(edge.pair, edge.pattern, probability);
  };
  // Most edges have no competitor. Only the others take part, with their records renumbered.
  std::vector<std::uint8_t> left_degrees(candidates.left_record_count);  // saturate at 2
  std::vector<std::uint8_t> right_degrees(candidates.right_record_count);
  for (const BeliefEdge& edge : edges) {
    for (std::uint8_t* degree : {&left_degrees[edge.link.left], &right_degrees[edge.link.right]})
      *degree = std::min(*degree + 1, 2);
  }
  std::erase_if(edges, [&](const BeliefEdge& edge) {
    const bool competes = (cardinality.is_left_unique && left_degrees[edge.link.left] > 1) ||
                          (cardinality.is_right_unique && right_degrees[edge.link.right] > 1);
    if (!competes) report(edge, to_match_probability(edge.odds));
    return !competes;
  });
  std::uint32_t record_count = 0;
  for (const auto side : {&Link::left, &Link::right}) {
    HashMap<std::uint32_t, std::uint32_t> indexes;
    indexes.reserve(edges.size());
    for_each_checked(edges.size(), job, [&](std::size_t i) {
      std::uint32_t& record = edges[i].link.*side;
      record = indexes.try_emplace(record, indexes.size()).first->second;
    });
    record_count = std::max<std::uint32_t>(record_count, indexes.size());
  }
  for (BeliefEdge& edge : edges) edge.message = edge.odds;

  std::vector<double> message_sums(record_count);
  const bool is_one_to_one = cardinality.is_left_unique && cardinality.is_right_unique;
  for (int round = 0; is_one_to_one && round < kMatching.classifier.belief_propagation_rounds;
       ++round) {
    job.check_interrupts();
    if (round > 0) update_messages(edges, &Link::left, message_sums);
    update_messages(edges, &Link::right, message_sums);
  }
  const auto side = cardinality.is_left_unique ? &Link::left : &Link::right;
  std::ranges::fill(message_sums, 1);
  for (const BeliefEdge& c : edges) message_sums[c.link.*side] += c.message;
  for (const BeliefEdge& c : edges)
    report(c, static_cast<float>(c.message / message_sums[c.link.*side]));
}

}  // namespace

void CandidatePairs::compare(const RecordPairs& records, const Comparisons& comparisons, Job& job) {
  left_record_count = records.left.size();
  right_record_count = records.right.size();
  total_pair_count = std::max(1.0, records.count());
  Links random = records.sample(kMatching.prior.random_pair_count);
  negative_weight = total_pair_count / std::max(1.0, static_cast<double>(random.size()));
  if (!is_labeled.empty()) {
    total_pair_count =
        double(std::count(is_labeled.begin(), is_labeled.end(), true)) * double(right_record_count);
  }
  std::erase_if(random, [&](Link pair) {
    if (!is_labeled.empty() && !is_labeled[pair.left]) return true;
    if (records.same_table() && pair.right < pair.left) std::swap(pair.left, pair.right);
    return std::ranges::binary_search(pairs, pair);
  });
  negative_samples = records.compare_all(comparisons, random, job);
  patterns.clear();
  pattern_indexes.clear();
  HashMap<Agreement, std::uint32_t> indexes;
  for (const Agreement agreement : records.compare_all(comparisons, pairs, job)) {
    job.check_interrupts(pattern_indexes.size());
    const auto [entry, added] = indexes.try_emplace(agreement, patterns.size());
    if (added) patterns.push_back(agreement);
    pattern_indexes.push_back(entry->second);
  }
  unlabeled_pairs = {patterns.size(), job, [&](auto add) {
                       for (std::uint32_t i = 0; i < pairs.size(); ++i) {
                         if (labels[i] == Label::kUnknown) add(pattern_indexes[i], i);
                       }
                     }};
  labeled_pairs.clear();
  for (std::uint32_t i = 0; i < pairs.size(); ++i) {
    if (labels[i] != Label::kUnknown) labeled_pairs.push_back(i);
  }
}

std::vector<float> compute_match_probabilities(const CandidatePairs& candidates,
                                               const std::vector<double>& odds,
                                               Cardinality cardinality, const Job& job) {
  REE_ASSERT(odds.size() == candidates.patterns.size());
  std::vector<float> probabilities(candidates.pairs.size());
  if (cardinality.is_left_unique || cardinality.is_right_unique) {
    run_competition(candidates, odds, cardinality, job,
                    [&](std::uint32_t pair, std::uint32_t, float probability) {
                      probabilities[pair] = probability;
                    });
  } else {
    for_each_checked(probabilities.size(), job, [&](std::size_t i) {
      probabilities[i] = to_match_probability(odds[candidates.pattern_indexes[i]]);
    });
  }
  for (const std::uint32_t i : candidates.labeled_pairs)
    probabilities[i] = candidates.labels[i] == Label::kMatch ? 1 : 0;
  return probabilities;
}

std::vector<double> count_expected_matches(const CandidatePairs& candidates,
                                           const std::vector<double>& odds, Cardinality cardinality,
                                           const Job& job) {
  std::vector<double> counts(candidates.patterns.size());
  if (cardinality.is_left_unique || cardinality.is_right_unique) {
    run_competition(candidates, odds, cardinality, job,
                    [&](std::uint32_t, std::uint32_t pattern, float probability) {
                      counts[pattern] += probability;
                    });
  } else {
    for_each_checked(counts.size(), job, [&](std::size_t p) {
      counts[p] = double(candidates.unlabeled_pairs[p].size()) * to_match_probability(odds[p]);
    });
  }
  for (const std::uint32_t i : candidates.labeled_pairs)
    counts[candidates.pattern_indexes[i]] += candidates.labels[i] == Label::kMatch ? 1 : 0;
  return counts;
}

}  // namespace ree::match
