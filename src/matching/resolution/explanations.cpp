#include "matching/resolution/explanations.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <utility>

#include "matching/parallel.h"
#include "matching/parameters.h"
#include "matching/resolution/compared_columns.h"

namespace ree::match {
namespace {

using PairSet = std::bitset<kMatching.explanations.sample_size>;

struct Clause {
  std::size_t columns = 0;
  double threshold = 0;  // 0 for an equality
  PairSet matches;       // the sampled pairs that satisfy the clause
  PairSet non_matches;

  [[nodiscard]] bool is_similarity() const { return threshold > 0; }
};

struct Conjunction {
  std::vector<const Clause*> clauses;  // equalities first
  PairSet matches;
  double cost = 0;  // in sampled matches: for false positives and for length
};

// Returns the clauses that generate candidate pairs: the equalities, or else the strictest
// similarity.
std::vector<const Clause*> get_access_clauses(const Conjunction& conjunction) {
  std::vector<const Clause*> found = conjunction.clauses;
  if (found[0]->is_similarity()) return {*std::ranges::max_element(found, {}, &Clause::threshold)};
  std::erase_if(found, [](const Clause* clause) { return clause->is_similarity(); });
  return found;
}

bool is_confident(const Conjunction& conjunction, double false_positives) {
  const auto correct = static_cast<double>(conjunction.matches.count());
  return correct >= kMatching.explanations.min_confidence * (correct + false_positives);
}

Links sample_evenly(const Links& pairs) {
  Links sample(std::min(pairs.size(), kMatching.explanations.sample_size));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = pairs[i * pairs.size() / sample.size()];
  return sample;
}

class ExplanationFinder {
 public:
  ExplanationFinder(const Database& db, const Training& training, Resolution& result, Job& job)
      : training_(training),
        result_(result),
        job_(job),
        same_table_(training.records().same_table()),
        lefts_(training.left().codes.size()),
        rights_(training.right().codes.size()),
        stride_(1 + std::max(lefts_.size(), result.pairs.size()) /
                        kMatching.explanations.max_verified_rows) {
    for (const auto& [left, right] : result.compared) compared_.emplace_back(db, left, right);
    for (const ResolvedPair& pair : result.pairs) {
      lefts_[pair.rows.left] = (same_table_ ? lefts_ : rights_)[pair.rows.right] = pair.entity;
    }
    if (same_table_) rights_ = lefts_;
    for (const Value code : training.left().codes)
      is_verified_.push_back(mix_bits(code) % stride_ == 0);
  }

  void run() {
    make_clauses();
    extend_conjunction({{}, PairSet().set()}, PairSet().set(), 0);
    std::vector<Conjunction> kept;
    PairSet uncovered = PairSet().set();
    for (std::size_t attempt = 0; attempt < kMatching.explanations.max_attempts &&
                                  kept.size() < kMatching.explanations.max_count;
         ++attempt) {
      const auto gain = [&](const Conjunction& r) {
        return double((r.matches & uncovered).count()) - r.cost;
      };
      const auto best = std::ranges::max_element(options_, {}, gain);
      if (best == options_.end() || gain(*best) <= 0) break;
      const Conjunction conjunction = std::move(*best);
      options_.erase(best);
      if (!verify_conjunction(conjunction)) continue;
      uncovered &= ~kept.emplace_back(conjunction).matches;
      result_.explanations.push_back(format_conjunction(conjunction));
    }
    for (std::size_t k = 0; k < kept.size(); ++k) {
      Links pairs;
      std::vector<std::size_t> indexes;
      for_each_checked(result_.pairs.size(), job_, [&](std::size_t i) {
        if (result_.pairs[i].explanation != 0) return;
        pairs.push_back(result_.pairs[i].rows);
        indexes.push_back(i);
      });
      for (const std::size_t i : find_satisfying(kept[k], pairs))
        result_.pairs[indexes[i]].explanation = k + 1;
    }
  }

 private:
  [[nodiscard]] bool is_match(Link rows) const {
    return lefts_[rows.left] != 0 && lefts_[rows.left] == rights_[rows.right];
  }

  [[nodiscard]] std::uint64_t hash_records(Link rows) const {
    return mix_bits(
        pack_codes(training_.left().codes[rows.left], training_.right().codes[rows.right]));
  }

  [[nodiscard]] Links find_similar_non_matches() const {
    const auto find_rows = [&](const RecordTable& table) {
      std::vector<std::uint32_t> rows(table.rows.size() + 1);  // by code
      for_each_checked(table.codes.size(), job_,
                       [&](std::size_t row) { rows[table.codes[row]] = row; });
      return rows;
    };
    const std::vector<std::uint32_t> lefts = find_rows(training_.left());
    const std::vector<std::uint32_t> rights = same_table_ ? lefts : find_rows(training_.right());
    const CandidatePairs& candidates = training_.candidates;
    const std::vector<double> similarities =
        training_.fit.classifier.get_similarities(candidates.patterns, job_);
    return parallel_collect<Link>(candidates.pairs.size(), job_, [&](std::size_t i, auto& out) {
      if (similarities[candidates.pattern_indexes[i]] <
          kMatching.explanations.min_negative_similarity)
        return;
      const auto [left, right] = candidates.pairs[i];
      // Skip records with several rows, whose first row depends on the scan order.
      if (training_.left().rows[left] > 1 || training_.right().rows[right] > 1) return;
      if (const Link rows{lefts[left + 1], rights[right + 1]}; !is_match(rows)) out.push_back(rows);
    });
  }

  void make_clauses() {
    Links all_matches;
    for (const ResolvedPair& pair : result_.pairs) all_matches.push_back(pair.rows);
    const Links all_non_matches = find_similar_non_matches();
    const Links matches = sample_evenly(all_matches);
    const Links non_matches = sample_evenly(all_non_matches);
    sample_fraction_ = double(matches.size()) / double(all_matches.size());
    non_match_weight_ =
        double(all_non_matches.size() + 1) / double(non_matches.size() + 1) * sample_fraction_;
    length_cost_ =
        std::max(kMatching.explanations.min_predicate_cost,
                 kMatching.explanations.predicate_cost_fraction * double(matches.size()));
    for (std::size_t a = 0; a < compared_.size(); ++a) {
      const ComparedColumns& columns = compared_[a];
      if (columns.has_equality()) clauses_.push_back({a, 0, {}, {}});
      for (const double threshold : kMatching.explanations.trigram_thresholds) {
        if (columns.has_similarity()) clauses_.push_back({a, threshold, {}, {}});
      }
    }
    evaluate_clauses(matches, &Clause::matches);
    evaluate_clauses(non_matches, &Clause::non_matches);
  }

  void evaluate_clauses(const Links& pairs, PairSet Clause::* set) {
    std::size_t measured = SIZE_MAX;  // the column pair that `similarities` belong to
    std::vector<double> similarities;
    for (Clause& clause : clauses_) {
      const ComparedColumns& columns = compared_[clause.columns];
      if (clause.is_similarity() && std::exchange(measured, clause.columns) != clause.columns)
        similarities = columns.get_similarities(pairs, job_);
      (clause.*set).reset();
      for (std::size_t i = 0; i < pairs.size(); ++i)
        (clause.*set)[i] = clause.is_similarity() ? similarities[i] >= clause.threshold
                                                  : columns.is_equal(pairs[i]);
    }
  }

  // Enumerates the extensions of `base` by clauses from index `first` on, and keeps those that are
  // confident on the samples.
  void extend_conjunction(const Conjunction& base, const PairSet& base_non_matches,
                          std::size_t first) {  // NOLINT(misc-no-recursion)
    job_.check_interrupts();
    for (std::size_t c = first; c < clauses_.size(); ++c) {
      if (first > 0 && clauses_[c].columns == clauses_[first - 1].columns) continue;
      Conjunction conjunction{base.clauses, base.matches & clauses_[c].matches};
      if (conjunction.matches.none()) continue;
      const bool equality = !clauses_[c].is_similarity();
      const auto is_similarity = [](const Clause* clause) { return clause->is_similarity(); };
      conjunction.clauses.insert(equality ? std::ranges::find_if(conjunction.clauses, is_similarity)
                                          : conjunction.clauses.end(),
                                 &clauses_[c]);
      const PairSet non_matches = base_non_matches & clauses_[c].non_matches;
      const double false_positives = non_match_weight_ * double(non_matches.count());
      const auto similarities = std::ranges::count_if(conjunction.clauses, is_similarity);
      conjunction.cost =
          kMatching.explanations.false_positive_cost * false_positives +
          length_cost_ * (double(conjunction.clauses.size()) +
                          kMatching.explanations.similarity_surcharge * double(similarities));
      const bool is_verifiable =
          !is_similarity(conjunction.clauses[0]) ||
          std::max(lefts_.size(), rights_.size()) <= kMatching.explanations.max_verified_rows;
      if (is_verifiable && is_confident(conjunction, false_positives))
        options_.push_back(conjunction);
      if (conjunction.clauses.size() < kMatching.explanations.max_predicates)
        extend_conjunction(conjunction, non_matches, c + 1);
    }
  }

  // Returns the indexes of the pairs that satisfy `conjunction`.
  [[nodiscard]] std::vector<std::size_t> find_satisfying(const Conjunction& conjunction,
                                                         Links pairs) const {
    std::vector<std::size_t> indexes(pairs.size());
    std::iota(indexes.begin(), indexes.end(), 0);
    for (const Clause* clause : conjunction.clauses) {
      const ComparedColumns& columns = compared_[clause->columns];
      const std::vector<double> similarities =
          clause->is_similarity() ? columns.get_similarities(pairs, job_) : std::vector<double>();
      std::size_t count = 0;
      for_each_checked(pairs.size(), job_, [&](std::size_t i) {
        if (clause->is_similarity() ? similarities[i] < clause->threshold
                                    : !columns.is_equal(pairs[i]))
          return;
        pairs[count] = pairs[i];
        indexes[count++] = indexes[i];
      });
      pairs.resize(count);
      indexes.resize(count);
    }
    return indexes;
  }

  // Returns a hash of the values of `row` in the equalities of `conjunction`, or 0 if one is NULL.
  [[nodiscard]] std::uint64_t hash_equality_key(const Conjunction& conjunction,
                                                Value (ComparedColumns::*code)(std::uint32_t) const,
                                                std::uint32_t row) const {
    std::uint64_t hash = 1;
    for (const Clause* clause : conjunction.clauses) {
      if (clause->is_similarity()) break;
      const Value value = (compared_[clause->columns].*code)(row);
      if (value == kNull) return 0;
      hash = mix_bits(hash + value);
    }
    return hash;
  }

  // Returns the pairs with a sampled left row that may satisfy `conjunction`. Stops once there are
  // more than max_verified_pairs.
  [[nodiscard]] Links generate_pairs(const Conjunction& conjunction) const {
    Links pairs;
    const auto add = [&](Link rows) {
      if (is_verified_[rows.left] && (!same_table_ || rows.left != rows.right))
        pairs.push_back(rows);
      return pairs.size() <= kMatching.explanations.max_verified_pairs;
    };
    if (const Clause* access = get_access_clauses(conjunction)[0]; access->is_similarity()) {
      compared_[access->columns].for_each_similar(access->threshold, job_, add);
    } else {
      HashMap<std::uint64_t, std::vector<std::uint32_t>> groups;
      for (std::uint32_t row = 0; row < lefts_.size(); ++row) {
        if (is_verified_[row])
          groups[hash_equality_key(conjunction, &ComparedColumns::left_code, row)].push_back(row);
      }
      groups.erase(0);
      // The right rows are probed in parallel, and their pairs are listed in order.
      using Probe = std::pair<std::uint32_t, const std::vector<std::uint32_t>*>;
      const auto probes =
          parallel_collect<Probe>(rights_.size(), job_, [&](std::uint32_t row, auto& out) {
            const auto found =
                groups.find(hash_equality_key(conjunction, &ComparedColumns::right_code, row));
            if (found != groups.end()) out.emplace_back(row, &found->second);
          });
      for (const auto& [row, lefts] : probes) {
        for (const std::uint32_t left : *lefts) {
          if (!add({left, row})) return pairs;
        }
      }
    }
    return pairs;
  }

  // On failure, also removes the options that the same counterexamples refute.
  bool verify_conjunction(const Conjunction& conjunction) {
    Links pairs = generate_pairs(conjunction);
    if (pairs.size() > kMatching.explanations.max_verified_pairs) {
      std::erase_if(options_, [&](const Conjunction& other) {
        return get_access_clauses(other) == get_access_clauses(conjunction);
      });
      return false;
    }
    const std::vector<std::size_t> satisfying = find_satisfying(conjunction, pairs);
    for (std::size_t i = 0; i < satisfying.size(); ++i) pairs[i] = pairs[satisfying[i]];
    pairs.resize(satisfying.size());
    const auto correct = std::ranges::count_if(pairs, [&](Link rows) { return is_match(rows); });
    if (correct > 0 &&
        double(correct) >= kMatching.explanations.min_confidence * double(pairs.size()))
      return true;
    std::erase_if(pairs, [&](Link rows) { return is_match(rows); });
    std::sort(pairs.begin(), pairs.end(),
              [&](Link a, Link b) { return hash_records(a) < hash_records(b); });
    const double false_positives =
        double(pairs.size() * stride_) / (same_table_ ? 2 : 1) * sample_fraction_;
    pairs.resize(std::min(pairs.size(), kMatching.explanations.max_counterexamples));
    evaluate_clauses(pairs, &Clause::non_matches);
    std::erase_if(options_, [&](const Conjunction& other) {
      PairSet satisfied = PairSet().set();
      for (const Clause* clause : other.clauses) satisfied &= clause->non_matches;
      return !is_confident(other,
                           false_positives * double(satisfied.count()) / double(pairs.size() + 1));
    });
    return false;
  }

  [[nodiscard]] std::string format_conjunction(const Conjunction& conjunction) const {
    std::string all;
    for (const Clause* clause : conjunction.clauses) {
      const ComparedColumns& columns = compared_[clause->columns];
      if (!all.empty()) all += " AND ";
      all += clause->is_similarity() ? columns.format_similarity(clause->threshold)
                                     : columns.format_equality();
    }
    return all;
  }

  const Training& training_;
  Resolution& result_;
  Job& job_;
  bool same_table_;
  std::vector<std::uint32_t> lefts_;  // the entity of each row, or 0
  std::vector<std::uint32_t> rights_;
  std::size_t stride_;             // one in this many left records is verified
  std::vector<bool> is_verified_;  // by left row
  std::vector<ComparedColumns> compared_;
  std::vector<Clause> clauses_;
  std::vector<Conjunction> options_;
  double sample_fraction_ = 0;   // of the matches
  double non_match_weight_ = 0;  // of a sampled non-match, in sampled matches
  double length_cost_ = 0;
};

}  // namespace

void find_explanations(const Database& db, const Training& training, Resolution& result, Job& job) {
  if (!result.pairs.empty()) ExplanationFinder(db, training, result, job).run();
}

}  // namespace ree::match
