// The edit similarity model and its exact join (Li et al., "Pass-Join", 2011).
//
// The longer string of a pair is split into k + 1 segments, where k is the maximum number of edits
// at the threshold. One segment must occur unchanged near its original position, so a segment
// index finds every match. Character and bigram counts filter the candidates. If segments are too
// short to be selective, or there are too few strings for an index, all pairs are compared in SIMD
// batches.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <set>
#include <utility>

#include "matching/parallel.h"
#include "ree/common/hash.h"
#include "ree/common/vector_clones.h"
#include "ree/matching/edit_distance.h"
#include "ree/matching/model.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

constexpr std::ptrdiff_t kMaxUnindexedProbes = 1000;
constexpr std::size_t kMaxSegmentLength = 16;

struct EditString {
  std::u32string text;
  std::uint32_t input = 0;
  std::uint32_t block = 0;
  // Two bits per character hash: occurs at least once, and at least twice. An edit changes
  // at most two bits.
  std::uint64_t letters = 0;
  std::array<std::uint8_t, 128> bigrams{};  // counts per hash, saturating at 255
  std::uint64_t bigram_bits = 0;            // parity of those counts, by a coarser hash
  bool fits_alphabet = true;                // all code points are below kAlphabetSize

  [[nodiscard]] std::pair<std::uint32_t, std::size_t> get_sort_key() const {
    return {block, text.size()};
  }
};

// An edit removes at most two bigrams and adds at most two.
bool passes_bigram_filter(const EditString& a, const EditString& b, std::size_t edits) {
  int difference = 0;
  for (std::size_t i = 0; i < a.bigrams.size(); ++i) {
    difference += std::abs(a.bigrams[i] - b.bigrams[i]);
  }
  return static_cast<std::size_t>(difference) <= 4 * edits;
}

// Sorted by block, length and text, so that consecutive probes hit cached index lists.
std::vector<EditString> make_edit_strings(const Inputs& inputs, Job& job) {
  std::vector<EditString> strings(inputs.size());
  parallel_for_each(strings.size(), job, [&](std::size_t i) {
    EditString& s = strings[i];
    s.text = decode_utf8(join_fields(inputs.tuple(i)));
    s.input = i;
    s.block = inputs.block(i);
    for (const char32_t c : s.text) {
      s.fits_alphabet = s.fits_alphabet && c < EditBatch::kAlphabetSize;
      const std::uint64_t once = 1ULL << c % 32;
      s.letters |= once | (s.letters & once) << 32U;
    }
    for (std::size_t offset = 1; offset < s.text.size(); ++offset) {
      const std::uint64_t hash = mix_bits(pack_codes(s.text[offset - 1], s.text[offset]));
      s.bigram_bits ^= 1ULL << hash % 64;
      std::uint8_t& count = s.bigrams[hash % s.bigrams.size()];
      if (count < UINT8_MAX) ++count;
    }
  });
  sort_checked(strings, job, [](const EditString& a, const EditString& b) {
    return a.get_sort_key() != b.get_sort_key() ? a.get_sort_key() < b.get_sort_key()
                                                : a.text < b.text;
  });
  return strings;
}

// An index entry: one segment of a string, with the filters of that string.
struct Segment {
  const EditString* string;
  std::uint64_t letters;
  std::uint64_t bigram_bits;
  int length;
  int start;
  int before;  // segments before this one
  int after;
};

// Returns the first segment that passes the filters for a probe substring at `offset`, or
// `end`.
REE_VECTOR_CLONES const Segment* find_next_segment(const Segment* segment, const Segment* end,
                                                   const EditString& probe, int offset) {
  const auto length = static_cast<int>(probe.text.size());
  for (; segment != end; ++segment) {
    const int edits = segment->before + segment->after;
    if (std::popcount(probe.letters ^ segment->letters) > 2 * edits) continue;
    // Some unchanged segment has at most as many edits on each side as it has segments there.
    const int shift = offset - segment->start;
    if (std::abs(shift) <= segment->before &&
        std::abs(length - segment->length - shift) <= segment->after &&
        std::popcount(probe.bigram_bits ^ segment->bigram_bits) <= 4 * edits) {
      break;
    }
  }
  return segment;
}

using Targets = std::vector<const EditString*>;

class SegmentIndex {
 public:
  // `strings` must be sorted by length.
  SegmentIndex(const Targets& strings, double threshold, Job& job) : threshold_(threshold) {
    for_each_checked(strings.size(), job, [&](std::size_t i) {
      const std::size_t segments = get_max_edits(strings[i]->text.size(), threshold) + 1;
      widths_.insert(std::min(kMaxSegmentLength, strings[i]->text.size() / segments));
      slots_ += kSlotsPerSegment * segments;
    });
    segments_ = BucketedLists<Segment>(slots_, job, [&](auto add) {
      for (const EditString* s : strings) {
        const std::u32string_view text = s->text;
        const std::size_t edits = get_max_edits(text.size(), threshold);
        const std::size_t stride = text.size() / (edits + 1);
        for (std::size_t n = 0; n <= edits; ++n) {
          add(slot(s->block, text.substr(n * stride, std::min(kMaxSegmentLength, stride))),
              Segment{s, s->letters, s->bigram_bits, static_cast<int>(text.size()),
                      static_cast<int>(n * stride), static_cast<int>(n),
                      static_cast<int>(edits - n)});
        }
      }
    });
  }

  // Calls visit(string, score) for each match of `probe` with at least `min_length` characters.
  template <class Visit>
  void probe(const EditString& probe, std::size_t min_length, const Job& job, Visit&& visit) const {
    HashSet<const EditString*> seen;
    const std::u32string_view text = probe.text;
    const double max_length = static_cast<double>(text.size()) / threshold_ + 1;
    std::size_t steps = 0;
    for (const std::size_t width : widths_) {
      for (std::size_t offset = 0; offset + width <= text.size() && (width > 0 || offset == 0);
           ++offset) {
        const auto list = segments_[slot(probe.block, text.substr(offset, width))];
        const Segment* const end =
            std::partition_point(list.data(), list.data() + list.size(),
                                 [&](const Segment& s) { return s.length <= max_length; });
        const Segment* segment = std::partition_point(list.data(), end, [&](const Segment& s) {
          return std::cmp_less(s.length, min_length);
        });
        for (; segment != end &&
               (segment = find_next_segment(segment, end, probe, static_cast<int>(offset))) != end;
             ++segment) {
          job.check_interrupts(++steps);
          const EditString& other = *segment->string;
          if (other.block != probe.block ||
              !passes_bigram_filter(probe, other, segment->before + segment->after) ||
              !seen.insert(&other).second)
            continue;
          const double score = get_edit_similarity(text, other.text, threshold_, job);
          if (score >= threshold_) visit(other, score);
        }
      }
    }
  }

 private:
  static constexpr std::size_t kSlotsPerSegment = 4;

  [[nodiscard]] std::size_t slot(std::uint32_t block, std::u32string_view segment) const {
    std::uint64_t hash = mix_bits(block);
    for (const char32_t c : segment) hash = hash * 1'000'003 + c;
    return mix_bits(hash) % slots_;
  }

  double threshold_;
  std::set<std::size_t> widths_;
  std::size_t slots_ = 1;
  BucketedLists<Segment> segments_;
};

// The handling of equal lengths. kBothWays keeps such pairs and mirrors all other matches.
enum class Ties : std::uint8_t { kKeep, kSkip, kBothWays };

// Joins each probe with the targets that are at least as long.
class LengthOrderedJoin {
 public:
  LengthOrderedJoin(const std::vector<EditString>& probes, Ties ties, double threshold, Job& job)
      : probes_(probes), ties_(ties), threshold_(threshold), job_(job) {}

  [[nodiscard]] std::vector<ScoredLink> join_with(const std::vector<EditString>& targets) const {
    Targets indexed;
    std::vector<Targets> batches;
    for_each_checked(targets.size(), job_, [&](std::size_t i) {
      const EditString& target = targets[i];
      if (!should_use_batch(target)) return indexed.push_back(&target);
      if (batches.empty() || batches.back().size() == EditBatch::kBatchSize ||
          batches.back()[0]->block != target.block)
        batches.emplace_back();
      batches.back().push_back(&target);
    });
    std::vector<ScoredLink> links = parallel_collect<ScoredLink>(
        batches.size(), job_, [&](std::size_t i, auto& out) { join_batch(batches[i], out); });
    if (indexed.empty()) return links;
    sort_checked(indexed, job_, [](const EditString* a, const EditString* b) {
      return std::pair(a->text.size(), a) < std::pair(b->text.size(), b);
    });
    const SegmentIndex index(indexed, threshold_, job_);
    const auto more =
        parallel_collect<ScoredLink>(probes_.size(), job_, [&](std::size_t i, auto& out) {
          const EditString& probe = probes_[i];
          index.probe(
              probe, get_min_length(probe), job_,
              [&](const EditString& target, double score) { add(probe, target, score, out); });
        });
    links.insert(links.end(), more.begin(), more.end());
    return links;
  }

 private:
  [[nodiscard]] std::size_t get_min_length(const EditString& probe) const {
    return probe.text.size() + (ties_ == Ties::kSkip ? 1 : 0);
  }

  void add(const EditString& probe, const EditString& target, double score,
           std::vector<ScoredLink>& out) const {
    out.push_back({{probe.input, target.input}, score});
    if (ties_ == Ties::kBothWays && target.text.size() > probe.text.size()) {
      out.push_back({{target.input, probe.input}, score});
    }
  }

  // Returns the probes of the same block whose length allows a match with a target between
  // `shortest` and `longest`.
  [[nodiscard]] std::span<const EditString> find_probes(const EditString& shortest,
                                                        const EditString& longest) const {
    const std::size_t length = shortest.text.size();
    const std::pair min_key{shortest.block, length - get_max_edits(length, threshold_)};
    return {
        std::ranges::lower_bound(probes_, min_key, {}, &EditString::get_sort_key),
        std::ranges::upper_bound(probes_, longest.get_sort_key(), {}, &EditString::get_sort_key)};
  }

  [[nodiscard]] bool should_use_batch(const EditString& target) const {
    const std::size_t length = target.text.size();
    return length <= EditBatch::kMaxLength &&
           (length < 2 * (get_max_edits(length, threshold_) + 1) ||
            std::ssize(find_probes(target, target)) <= kMaxUnindexedProbes);
  }

  void join_batch(const Targets& targets, std::vector<ScoredLink>& out) const {
    std::vector<std::u32string_view> texts;
    EditBatch::Numbers max_edits{};
    for (const EditString* target : targets) {
      max_edits.at(texts.size()) = get_max_edits(target->text.size(), threshold_);
      texts.emplace_back(target->text);
    }
    const EditBatch batch(texts);
    EditBatch::Numbers distances;
    std::size_t steps = 0;
    for (const EditString& probe : find_probes(*targets.front(), *targets.back())) {
      job_.check_interrupts(++steps);
      std::uint32_t within =
          batch.measure(probe.text, max_edits, distances) & ((1U << targets.size()) - 1);
      for (; within != 0; within &= within - 1) {
        const auto i = static_cast<std::size_t>(std::countr_zero(within));
        const EditString& target = *targets[i];
        if (target.text.size() < get_min_length(probe)) continue;
        const double score = probe.fits_alphabet && target.fits_alphabet
                                 ? to_edit_score(distances[i], target.text.size())
                                 : get_edit_similarity(probe.text, target.text, threshold_, job_);
        if (score >= threshold_) add(probe, target, score, out);
      }
    }
  }

  const std::vector<EditString>& probes_;
  Ties ties_;
  double threshold_;
  Job& job_;
};

class EditModel final : public Model {
 public:
  double score(const Tuple& left, const Tuple& right, double min_score, Job& job) const override {
    return get_edit_similarity(decode_utf8(join_fields(left)), decode_utf8(join_fields(right)),
                               min_score, job);
  }

  [[nodiscard]] bool supports_blocks() const override { return true; }

  std::vector<ScoredLink> join(const Inputs& left, const Inputs& right, double threshold,
                               Job& job) const override {
    const std::vector<EditString> lefts = make_edit_strings(left, job);
    if (&left == &right)
      return LengthOrderedJoin(lefts, Ties::kBothWays, threshold, job).join_with(lefts);
    const std::vector<EditString> rights = make_edit_strings(right, job);
    std::vector<ScoredLink> links =
        LengthOrderedJoin(lefts, Ties::kKeep, threshold, job).join_with(rights);
    std::vector<ScoredLink> more =
        LengthOrderedJoin(rights, Ties::kSkip, threshold, job).join_with(lefts);
    for (ScoredLink& found : more) std::swap(found.link.left, found.link.right);
    links.insert(links.end(), more.begin(), more.end());
    return links;
  }
};

}  // namespace

std::unique_ptr<Model> make_edit_model() { return std::make_unique<EditModel>(); }

}  // namespace ree::match
