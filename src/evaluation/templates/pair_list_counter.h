// Counts two-variable rules that contain a model predicate, using bitmaps over lists of pairs.
//
// A model holds for few pairs of rows. They are listed once, and each predicate becomes a bitmap
// over the list, so a rule costs a few popcounts. This yields the exact support, and also the exact
// violations if the model is in the precondition. Otherwise it yields a subset of the violations,
// which refutes most rules.
#pragma once

#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "ree/common/job.h"
#include "ree/rule/rule.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// Caches the lists and their bitmaps for one Database. Thread-safe.
class PairListCache {
  friend class PairListCounter;
  friend class PairSubset;

  using Bits = std::vector<std::uint64_t>;
  struct PredicateBitmaps {
    std::mutex mutex;
    bool is_built = false;
    Bits holds;
    Bits fails;
  };
  // Pairs of a row of t0 and a partner, which is a row of t1. Those of one row form a run.
  struct PairList {
    struct Run {
      Row row;
      std::size_t end = 0;  // an index in `partners`
    };

    // Ends the run of `row`, which has the partners that were appended since the last call.
    void end_run(Row row);

    std::mutex mutex;
    bool is_built = false;
    bool is_too_long = false;
    std::vector<Row> partners;
    std::vector<Run> runs;
    std::vector<std::uint32_t> first_runs;  // for each word of a bitmap, the run of its first bit
    std::map<Predicate, PredicateBitmaps> bitmaps;
  };
  struct SparseBits {
    // The non-zero words, with their indexes.
    std::vector<std::pair<std::size_t, std::uint64_t>> words;
    std::uint64_t count = 0;
  };

  std::mutex mutex_;
  std::atomic<std::size_t> listed_pairs_ = 0;
  std::map<std::pair<TableId, std::optional<Predicate>>, PairList> lists_;
};

// The pairs in the intersection of two bitmaps. Valid as long as its PairListCounter.
class PairSubset {
 public:
  PairSubset(const PairListCache::PairList& list, const PairListCache::SparseBits& precondition,
             const PairListCache::Bits& selected)
      : list_(list), precondition_(precondition), selected_(selected) {}

  [[nodiscard]] std::uint64_t get_upper_bound() const { return precondition_.count; }
  // May stop counting once the count exceeds `limit`.
  [[nodiscard]] std::uint64_t count(std::uint64_t limit = UINT64_MAX) const;
  // Calls visit(row, pair_count) for the rows of t0, possibly several times for one row.
  template <class Visit>
  void for_each_row(Visit visit) const {
    for (const auto& [index, word] : precondition_.words) {
      std::uint64_t bits = word & selected_[index];
      for (std::size_t run = bits == 0 ? 0 : list_.first_runs[index]; bits != 0; ++run) {
        const std::size_t end = list_.runs[run].end - 64 * index;
        const std::uint64_t own = end < 64 ? bits & ((1ULL << end) - 1) : bits;
        if (own != 0) visit(list_.runs[run].row, static_cast<std::uint32_t>(std::popcount(own)));
        bits ^= own;
      }
    }
  }

 private:
  const PairListCache::PairList& list_;
  const PairListCache::SparseBits& precondition_;
  const PairListCache::Bits& selected_;
};

// Counts consequences under the precondition of one rule.
class PairListCounter {
 public:
  struct Result {
    PairSubset support;
    PairSubset violations;
    bool is_complete = false;  // otherwise there may be more violations
  };

  PairListCounter(PairListCache& cache, const Database& db, const Rule& rule, const Job& job);

  // Returns nullopt if the rule has another form, or if its models hold for too many pairs.
  std::optional<Result> count_consequence(const Predicate& consequence);
  // Returns, for each row of t0, its support plus its violations. Returns nullopt unless the
  // precondition only equates columns of the source with themselves.
  std::optional<std::vector<std::uint32_t>> count_tested_partners(const Predicate& consequence);

 private:
  using PairList = PairListCache::PairList;

  // Returns all pairs of a model, a few pairs per row of an equality, or a few arbitrary pairs per
  // row if `predicate` is null. Returns null if the list would exceed the memory limits.
  PairList* get_list(const Predicate* predicate);
  // Returns false if there are more than `max_pairs`.
  bool list_model_pairs(const Predicate& predicate, std::size_t max_pairs, PairList& list) const;
  void list_arbitrary_pairs(PairList& list) const;
  void list_equal_pairs(const Predicate& predicate, PairList& list) const;
  [[nodiscard]] const Predicate* find_most_selective_equality() const;
  // Returns the cached bitmaps of `predicate`, computing them if necessary.
  const PairListCache::PredicateBitmaps& get_bitmaps(PairList& list, const Predicate& predicate);
  void evaluate_predicate(const PairList& list, const Predicate& predicate,
                          PairListCache::PredicateBitmaps& bitmaps) const;
  // Returns the pairs that satisfy the precondition.
  const PairListCache::SparseBits& get_precondition_pairs(PairList& list);

  PairListCache& cache_;
  const Database& db_;
  const Rule& rule_;
  const Job& job_;
  std::map<PairList*, PairListCache::SparseBits> precondition_;
  std::optional<EncodedColumnView> groups_;  // by the equalities of the precondition
  bool applies_;
  PairList* shortest_list_ = nullptr;  // of the models in the precondition
};

}  // namespace ree
