// Trains the record matcher for one MatchTask.
//
// The stages, by file: records tokenizes the rows, column_selection picks the comparisons,
// shared_values marks the values that identify nothing, blocking generates candidates,
// candidate_pairs computes their agreement patterns, prior and expectation_maximization fit the
// classifier, and calibration corrects it for near misses. clustering and explanations use the
// result.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "matching/classifier/candidate_pairs.h"
#include "matching/classifier/expectation_maximization.h"
#include "ree/matching/resolution/resolve.h"

namespace ree::match {

// The rows of a table as distinct records.
struct RecordTable {
  RecordTable(const Database& db, const std::vector<ColumnRef>& columns, Job& job);

  Codes codes;                      // as in DistinctInputs
  std::vector<std::uint32_t> rows;  // the number of rows of each record
  std::optional<Records> records;
};

class Training {
 public:
  // Throws Error if there is nothing to compare.
  Training(const Database& db, const MatchTask& task, Job& job);

  [[nodiscard]] const RecordTable& left() const { return tables_.front(); }
  [[nodiscard]] const RecordTable& right() const { return tables_.back(); }
  [[nodiscard]] RecordPairs records() const { return {*left().records, *right().records}; }
  [[nodiscard]] double probability(Link pair) const {
    return fit.classifier.probability(records().compare(comparisons, pair));
  }

  TokenFrequencies vocabulary;
  Comparisons comparisons;
  CandidatePairs candidates;
  Cardinality cardinality;
  Fit fit;
  bool lacks_identifying_column = false;  // then nothing is compared

 private:
  // Maps pairs of rows to sorted, distinct pairs of records.
  [[nodiscard]] Links to_record_pairs(const Links& rows, Job& job) const;
  void collect_candidates(const MatchTask& task, const Links& known, Job& job);
  void learn_value_synonyms(Job& job);
  void fit_duplicates(Job& job);
  // Matches for which `test` returns nullopt are not counted.
  [[nodiscard]] bool holds_for_most_matches(
      const std::function<std::optional<bool>(Agreement)>& test, const Job& job) const;
  [[nodiscard]] bool has_labeled_conflict(std::size_t comparison) const;
  void fit_matches(const std::optional<Cardinality>& given_cardinality, Job& job);
  [[nodiscard]] double get_ambiguous_fraction(std::uint32_t Link::* side) const;

  std::vector<RecordTable> tables_;  // one or two
};

}  // namespace ree::match
