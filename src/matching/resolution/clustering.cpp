#include "matching/resolution/clustering.h"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <boost/pending/disjoint_sets.hpp>

#include "matching/parameters.h"
#include "ree/common/loops.h"

namespace ree::match {
namespace {

class ClusterBuilder {
 public:
  explicit ClusterBuilder(const Training& training)
      : training_(training),
        first_right_(training.records().same_table() ? 0 : training.left().rows.size()),
        size_(first_right_ + training.right().rows.size()),
        sets_(size_),
        representatives_(size_),
        is_matched_(size_) {
    for (std::uint32_t record = 0; record < size_; ++record) representatives_[record] = {record};
    for (const std::uint32_t i : training.candidates.labeled_pairs) {
      if (training.candidates.labels[i] != Label::kNonMatch) continue;
      const Link pair = training.candidates.pairs[i];
      cannot_link_[pair.left].push_back(first_right_ + pair.right);
      cannot_link_[first_right_ + pair.right].push_back(pair.left);
    }
  }

  bool try_merge(Link pair, bool is_labeled) {
    const std::uint32_t right = first_right_ + pair.right;
    const Cardinality cardinality = training_.cardinality;
    const bool has_competition = (cardinality.is_left_unique && is_matched_[pair.left]) ||
                                 (cardinality.is_right_unique && is_matched_[right]);
    const std::uint32_t a = sets_.find_set(pair.left);
    const std::uint32_t b = sets_.find_set(right);
    if (a == b) return true;
    if (!is_labeled && (has_competition || has_cannot_link(a, b) || !match_on_average(a, b)))
      return false;
    is_matched_[pair.left] = is_matched_[right] = true;
    sets_.link(a, b);
    const std::uint32_t root = sets_.find_set(a);
    const std::uint32_t other = root == a ? b : a;
    for (const std::uint32_t record : representatives_[other]) {
      if (representatives_[root].size() < kMatching.clustering.representative_count)
        representatives_[root].push_back(record);
    }
    if (const auto found = cannot_link_.find(other); found != cannot_link_.end()) {
      const std::vector<std::uint32_t> records = std::move(found->second);
      cannot_link_[root].insert(cannot_link_[root].end(), records.begin(), records.end());
    }
    return true;
  }

  std::vector<std::uint32_t> get_roots() {
    std::vector<std::uint32_t> roots(size_);
    for (std::uint32_t record = 0; record < size_; ++record) roots[record] = sets_.find_set(record);
    return roots;
  }

 private:
  bool has_cannot_link(std::uint32_t a, std::uint32_t b) {
    const auto found = cannot_link_.find(a);
    return found != cannot_link_.end() &&
           std::ranges::any_of(found->second,
                               [&](std::uint32_t record) { return sets_.find_set(record) == b; });
  }

  [[nodiscard]] bool match_on_average(std::uint32_t a, std::uint32_t b) const {
    const Cardinality cardinality = training_.cardinality;
    if (cardinality.is_left_unique || cardinality.is_right_unique) return true;
    if (representatives_[a].size() + representatives_[b].size() == 2) return true;
    double sum = 0;
    double pairs = 0;
    for (const std::uint32_t x : representatives_[a]) {
      for (const std::uint32_t y : representatives_[b]) {
        const auto [low, high] = std::minmax(x, y);
        if (first_right_ > 0 && (low >= first_right_ || high < first_right_)) continue;
        sum += training_.probability({low, high - first_right_});
        ++pairs;
      }
    }
    return sum >= kMatching.clustering.min_mean_probability * pairs;
  }

  const Training& training_;
  std::uint32_t first_right_;
  std::size_t size_;
  boost::disjoint_sets_with_storage<> sets_;
  // Per cluster: its first records, which are the most certain, and its cannot-link constraints.
  std::vector<
      boost::container::static_vector<std::uint32_t, kMatching.clustering.representative_count>>
      representatives_;
  HashMap<std::uint32_t, std::vector<std::uint32_t>> cannot_link_;
  std::vector<bool> is_matched_;
};

}  // namespace

Entities cluster_records(const Training& training, const Job& job) {
  const CandidatePairs& candidates = training.candidates;
  const std::vector<float>& probabilities = training.fit.probabilities;
  const bool has_competition =
      training.cardinality.is_left_unique || training.cardinality.is_right_unique;
  const std::vector<double> similarities =
      training.fit.classifier.get_similarities(candidates.patterns, job);
  // A pair below min_probability counts only if it shares its record's probability with
  // competitors.
  std::vector<float> left_sums(has_competition ? candidates.left_record_count : 0);
  std::vector<float> right_sums(has_competition ? candidates.right_record_count : 0);
  for_each_checked(has_competition ? probabilities.size() : 0, job, [&](std::size_t i) {
    if (probabilities[i] == 0) return;
    if (training.cardinality.is_left_unique)
      left_sums[candidates.pairs[i].left] += probabilities[i];
    if (training.cardinality.is_right_unique)
      right_sums[candidates.pairs[i].right] += probabilities[i];
  });
  const auto is_probable = [&](std::size_t i) {
    constexpr const auto& kLimits = kMatching.clustering;
    if (probabilities[i] >= kLimits.min_probability) return true;
    const Link pair = candidates.pairs[i];
    return has_competition && probabilities[i] >= kLimits.min_competing_probability &&
           std::max(left_sums[pair.left], right_sums[pair.right]) >= kLimits.min_probability;
  };
  // Labeled matches first, then by descending probability and similarity.
  std::vector<std::tuple<bool, float, float, std::uint32_t>> order;
  for (std::uint32_t i = 0; i < probabilities.size(); ++i) {
    job.check_interrupts(i);
    if (!is_probable(i)) continue;
    order.emplace_back(candidates.labels[i] != Label::kMatch, -probabilities[i],
                       -similarities[candidates.pattern_indexes[i]], i);
  }
  sort_checked(order, job);

  ClusterBuilder builder(training);
  std::size_t steps = 0;
  std::vector<bool> joined(probabilities.size());
  for (const auto& entry : order) {
    job.check_interrupts(++steps * 64);
    const std::uint32_t i = std::get<3>(entry);
    joined[i] = builder.try_merge(candidates.pairs[i], candidates.labels[i] == Label::kMatch);
  }
  Entities entities{builder.get_roots(), {}};
  for (std::size_t i = 0; i < joined.size(); ++i) {
    if (joined[i]) entities.links.push_back({candidates.pairs[i], probabilities[i]});
  }
  return entities;
}

}  // namespace ree::match
