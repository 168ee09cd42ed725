// The trigram and TF-IDF models, which both measure the overlap of weighted feature sets.
//
// Both are joined by prefix filtering. Features are ordered from rarest to most frequent, and the
// prefix of a set ends where the remaining features cannot reach the threshold. Matching sets share
// a prefix feature, so only prefixes are indexed.
//
// Remaining candidates are filtered by signatures in which each feature flips one bit: the Hamming
// distance of two signatures is a lower bound on the symmetric difference of the sets.
#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <format>
#include <utility>

#include "matching/model_format.h"
#include "matching/parallel.h"
#include "ree/common/error.h"
#include "ree/common/hash.h"
#include "ree/common/vector_clones.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

// Tokenizing one text is not interruptible, so its size is limited.
constexpr std::size_t kMaxTextBytes = 4'000'000;

// Weights are integers, so that sums do not depend on their order.
struct Feature {
  std::uint64_t key = 0;
  std::uint64_t weight = 0;
};

struct FeatureSet {
  std::vector<Feature> features;  // sorted by key
  std::uint64_t mass = 0;         // the sum of squared weights
};

std::uint64_t get_overlap(const FeatureSet& a, const FeatureSet& b) {
  std::uint64_t sum = 0;
  auto other = b.features.begin();
  for (const Feature& feature : a.features) {
    while (other != b.features.end() && other->key < feature.key) ++other;
    if (other != b.features.end() && other->key == feature.key) {
      sum += feature.weight * other->weight;
    }
  }
  return sum;
}

// Replaces keys by their frequency ranks, rarest first, and returns the number of distinct keys.
std::size_t rank_features(std::vector<FeatureSet>& sets, Job& job) {
  HashMap<std::uint64_t, std::uint32_t> ranks;
  for (const FeatureSet& set : sets) {
    job.check_interrupts();
    for (const Feature& feature : set.features) ++ranks[feature.key];
  }
  const BucketedLists<std::uint32_t*> by_count(sets.size() + 1, job, [&](auto add) {
    for (auto& entry : ranks) add(entry.second, &entry.second);
  });
  std::uint32_t next = 0;
  for (std::uint32_t* rank : by_count.items()) *rank = next++;
  parallel_for_each(sets.size(), job, [&](std::size_t i) {
    auto& features = sets[i].features;
    for (Feature& feature : features) feature.key = ranks.at(feature.key);
    boost::sort::pdqsort_branchless(features.begin(), features.end(),
                                    [](auto a, auto b) { return a.key < b.key; });
  });
  return ranks.size();
}

// One signature per set, with a width chosen from the mean set size.
class SetSignatures {
 public:
  SetSignatures(const std::vector<FeatureSet>& sets, std::size_t keys, Job& job) {
    constexpr std::size_t kFeaturesPerWord = 24;
    constexpr std::size_t kMaxWords = 256;
    std::size_t features = 0;
    for (const FeatureSet& set : sets) features += set.features.size();
    width_ = std::bit_ceil(
        std::min({kMaxWords, keys / 64 + 1, 2 + features / (sets.size() + 1) / kFeaturesPerWord}));
    words_.resize(width_ * sets.size());
    parallel_for_each(sets.size(), job, [&](std::size_t i) {
      for (const Feature& feature : sets[i].features) {
        const std::uint64_t bit = feature.key & (64 * width_ - 1);
        words_[i * width_ + bit / 64] ^= 1ULL << bit % 64;
      }
    });
  }

  std::span<const std::uint64_t> operator[](std::size_t set) const {
    return {words_.data() + set * width_, width_};
  }
  [[nodiscard]] std::uint64_t folded(std::size_t set) const {
    return std::reduce((*this)[set].begin(), (*this)[set].end(), std::uint64_t{0}, std::bit_xor());
  }

 private:
  std::size_t width_;
  std::vector<std::uint64_t> words_;
};

struct SetPosting {
  std::uint64_t signature;  // folded
  std::uint32_t set;
  float suffix_mass;  // the mass of this and all later features
  float mass;
  float budget;  // see get_difference_budget()
};

REE_VECTOR_CLONES int count_differing_bits(std::span<const std::uint64_t> a,
                                           const std::uint64_t* b) {
  int bits = 0;
  for (std::size_t i = 0; i < a.size(); ++i) bits += std::popcount(a[i] ^ b[i]);
  return bits;
}

// Returns the first posting that passes the signature filter, or `end`.
REE_VECTOR_CLONES const SetPosting* find_next_posting(const SetPosting* posting,
                                                      const SetPosting* end,
                                                      std::uint64_t signature, float budget) {
  for (; posting != end; ++posting) {
    if (float(std::popcount(signature ^ posting->signature)) <= budget + posting->budget) break;
  }
  return posting;
}

class OverlapModel : public Model {
 public:
  double score(const Tuple& left, const Tuple& right, double /*min_score*/,
               Job& /*job*/) const override {
    const FeatureSet a = make_feature_set(left);
    const FeatureSet b = make_feature_set(right);
    return similarity(double(get_overlap(a, b)), double(a.mass), double(b.mass));
  }

  [[nodiscard]] bool supports_blocks() const override { return true; }

  std::vector<ScoredLink> join(const Inputs& left, const Inputs& right, double threshold,
                               Job& job) const override {
    const bool self = &left == &right;
    const std::size_t first_right = self ? 0 : left.size();

    std::vector<FeatureSet> sets(first_right + right.size());
    parallel_for_each(sets.size(), job, [&](std::size_t i) {
      sets[i] = make_feature_set(i < first_right ? left.tuple(i) : right.tuple(i - first_right));
    });
    const std::size_t keys = rank_features(sets, job);
    const SetSignatures signatures(sets, keys, job);
    const BucketedLists<SetPosting> index(keys, job, [&](auto add) {
      for (std::uint32_t i = first_right; i < sets.size(); ++i) {
        SetPosting posting{signatures.folded(i), i, 0, float(sets[i].mass),
                           get_difference_budget(sets[i], threshold)};
        for_each_in_prefix(sets[i], threshold, [&](std::uint64_t key, double suffix_mass) {
          posting.suffix_mass = float(suffix_mass);
          add(key, posting);
        });
      }
    });

    std::vector<Scratch> scratch(job.thread_count());
    return parallel_collect<ScoredLink>(left.size(), job, [&](std::uint32_t i, auto& out) {
      Scratch& state = scratch[Job::worker_index()];
      state.weights.resize(keys);
      state.seen.resize(sets.size(), UINT32_MAX);
      const FeatureSet& set = sets[i];
      const auto mass = static_cast<double>(set.mass);
      const float probe_budget = get_difference_budget(set, threshold);
      const std::uint64_t signature = signatures.folded(i);
      for (const Feature& feature : set.features) state.weights[feature.key] = feature.weight;
      const auto verify = [&](std::uint32_t j) {
        const FeatureSet& other = sets[j];
        const int differing = count_differing_bits(signatures[i], signatures[j].data());
        if (float(differing) > probe_budget + get_difference_budget(other, threshold)) return;
        job.check_interrupts();
        std::uint64_t shared = 0;
        for (const Feature& f : other.features) shared += state.weights[f.key] * f.weight;
        const double score = similarity(double(shared), mass, double(other.mass));
        if (score < threshold) return;
        out.push_back({{i, std::uint32_t(j - first_right)}, score});
        if (self && j != i) out.push_back({{j, i}, score});
      };
      // The range of sets in the same block; in a self-join, only those up to set i.
      const auto block = std::equal_range(right.blocks.begin(), right.blocks.end(), left.block(i));
      const std::size_t first = first_right + (block.first - right.blocks.begin());
      const std::size_t end =
          right.blocks.empty() ? sets.size() : first + (block.second - block.first);
      const std::size_t last = self ? i + 1 : end;
      state.lists.clear();
      std::size_t postings = 0;
      for_each_in_prefix(set, threshold, [&](std::uint64_t key, double suffix_mass) {
        if (postings > kMaxPostingsPerSet * (last - first)) return;
        const auto find_posting = [&](std::size_t j) {
          return std::ranges::lower_bound(index[key], j, {}, &SetPosting::set);
        };
        postings +=
            state.lists
                .emplace_back(std::span(find_posting(first), find_posting(last)), suffix_mass)
                .first.size();
      });
      if (postings > kMaxPostingsPerSet * (last - first)) {
        state.lists.clear();
        for (std::uint32_t j = first; j < last; ++j) verify(j);
      }
      for (const auto& [list, suffix_mass] : state.lists) {
        job.check_interrupts();
        const SetPosting* const stop = list.data() + list.size();
        for (const SetPosting* at = list.data();
             (at = find_next_posting(at, stop, signature, probe_budget)) != stop; ++at) {
          if (std::exchange(state.seen[at->set], i) == i) continue;
          // This is the first shared feature, so only later features can add to the overlap.
          if (similarity(get_max_overlap(suffix_mass, at->suffix_mass), mass, at->mass) >=
              threshold - kTolerance)
            verify(at->set);
        }
      }
      for (const Feature& feature : set.features) state.weights[feature.key] = 0;
    });
  }

 protected:
  [[nodiscard]] virtual std::vector<Feature> features(std::string_view text) const = 0;
  [[nodiscard]] virtual double similarity(double shared, double mass, double other_mass) const = 0;
  [[nodiscard]] virtual double get_max_overlap(double mass, double other_mass) const = 0;
  // The symmetric difference of two matching sets is at most the sum of their budgets.
  [[nodiscard]] virtual float get_difference_budget(const FeatureSet& set,
                                                    double /*threshold*/) const {
    return float(set.features.size());
  }

 private:
  static constexpr double kTolerance = 1e-5;  // covers rounding in the filters
  // Above this many postings per set, verifying all sets is faster.
  static constexpr std::size_t kMaxPostingsPerSet = 4;

  struct Scratch {
    std::vector<std::uint64_t> weights;  // of the probing set, by key
    std::vector<std::uint32_t> seen;     // per right set, the last probe that saw it
    std::vector<std::pair<std::span<const SetPosting>, double>> lists;  // with the suffix mass
  };

  // A text without features gets its hash as its only feature, so it matches only itself.
  [[nodiscard]] FeatureSet make_feature_set(const Tuple& tuple) const {
    const std::string text = join_fields(tuple);
    if (text.size() > kMaxTextBytes) {
      throw Error(Error::Kind::kLimitExceeded, "value is too long for a similarity",
                  std::format("It has {} bytes, and the limit is {}.", text.size(), kMaxTextBytes),
                  "Compare a part of it, such as left(value, 100000).");
    }
    FeatureSet set{features(text)};
    if (set.features.empty()) set.features.push_back({hash_text(text) | (1ULL << 63U), 1});
    for (const Feature& feature : set.features) set.mass += feature.weight * feature.weight;
    return set;
  }

  template <class Visit>
  void for_each_in_prefix(const FeatureSet& set, double threshold, Visit&& visit) const {
    auto suffix_mass = static_cast<double>(set.mass);
    for (const Feature& feature : set.features) {
      if (suffix_mass <= 0 ||
          similarity(suffix_mass, double(set.mass), suffix_mass) < threshold - kTolerance)
        break;
      visit(feature.key, suffix_mass);
      suffix_mass -= static_cast<double>(feature.weight * feature.weight);
    }
  }
};

class TrigramModel final : public OverlapModel {
  [[nodiscard]] std::vector<Feature> features(std::string_view text) const override {
    std::vector<Feature> all;
    for (const std::uint64_t gram : get_trigrams(text)) all.push_back({gram, 1});
    return all;
  }
  [[nodiscard]] double similarity(double shared, double mass, double other_mass) const override {
    return shared / (mass + other_mass - shared);
  }
  [[nodiscard]] double get_max_overlap(double mass, double other_mass) const override {
    return std::min(mass, other_mass);
  }
  [[nodiscard]] float get_difference_budget(const FeatureSet& set,
                                            double threshold) const override {
    return float(double(set.mass) * (1 - threshold) / (1 + threshold) * 1.001 + 0.001);
  }
};

// Returns (hash, count) for each distinct word, sorted by hash.
std::vector<std::pair<std::uint64_t, std::uint64_t>> count_words(std::string_view text) {
  std::vector<std::uint64_t> words;
  for_each_token(fold_text(text),
                 [&](std::string_view word, bool) { words.push_back(hash_text(word)); });
  boost::sort::pdqsort(words.begin(), words.end());
  std::vector<std::pair<std::uint64_t, std::uint64_t>> counts;
  for (const std::uint64_t word : words) {
    if (counts.empty() || counts.back().first != word) counts.emplace_back(word, 0);
    ++counts.back().second;
  }
  return counts;
}

class TfidfModel final : public OverlapModel {
 public:
  TfidfModel() = default;
  explicit TfidfModel(BinaryReader& reader) : documents_(reader.read_varint(UINT32_MAX * 2ULL)) {
    read_map(reader, frequencies_, documents_);
  }

 private:
  [[nodiscard]] std::vector<Feature> features(std::string_view text) const override {
    constexpr double kUnit = 256;
    std::vector<Feature> all;
    for (const auto& [word, count] : count_words(text)) {
      const auto known = frequencies_.find(word);
      const std::uint64_t frequency = known == frequencies_.end() ? 0 : known->second;
      const double idf = 1 + std::log(double(1 + documents_) / double(1 + frequency));
      const double tf = 1 + std::log(double(count));
      all.push_back({word, static_cast<std::uint64_t>(std::lround(kUnit * tf * idf))});
    }
    return all;
  }
  [[nodiscard]] double similarity(double shared, double mass, double other_mass) const override {
    return std::min(1.0, shared / std::sqrt(mass * other_mass));
  }
  [[nodiscard]] double get_max_overlap(double mass, double other_mass) const override {
    return std::sqrt(mass * other_mass);
  }

  std::uint64_t documents_ = 0;
  HashMap<std::uint64_t, std::uint64_t> frequencies_;
};

}  // namespace

std::unique_ptr<Model> make_trigram_model() { return std::make_unique<TrigramModel>(); }

std::unique_ptr<Model> make_tfidf_model() { return std::make_unique<TfidfModel>(); }

std::unique_ptr<Model> read_tfidf_model(BinaryReader& reader) {
  return std::make_unique<TfidfModel>(reader);
}

std::string serialize_tfidf_model(const std::vector<DistinctInputs>& documents, Job& job) {
  std::uint64_t total = 0;
  HashMap<std::uint64_t, std::uint64_t> frequencies;
  for (const DistinctInputs& table : documents) {
    const std::vector<std::uint32_t> rows = table.row_counts();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      job.check_interrupts();
      total += rows[i];
      for (const auto& word : count_words(join_fields(table.inputs.tuple(i)))) {
        frequencies[word.first] += rows[i];
      }
    }
  }
  BinaryWriter writer = begin_model(StoredKind::kTfidf);
  writer.write_varint(total);
  write_map(writer, frequencies, job);
  return finish_model(writer);
}

}  // namespace ree::match
