// Selects the columns and thresholds at which discovery tries similarity predicates.
#pragma once

#include <vector>

#include "ree/matching/matcher_builder.h"

namespace ree::match {

class SimilaritySelector {
 public:
  SimilaritySelector(const Database& db, MatcherBuilder& builder, Job& job)
      : db_(db), builder_(builder), job_(job) {}

  // Returns true if the values of `columns` are too long on average for edit distance.
  bool is_too_long_for_edit(const std::vector<ColumnRef>& columns);

  // Returns the pairs of text columns to try: each source column with itself, and with its
  // corresponding column in each other table. Omits keys, short codes, documents and `excluded`.
  std::vector<Arguments> select_columns(const std::vector<ColumnRef>& excluded);

  // Returns those of `thresholds` at which an input has few matches on average.
  std::vector<double> select_thresholds(const Model& model, const Arguments& arguments,
                                        std::vector<double> thresholds);

  // Returns true if `matcher` accepts some unequal inputs, and few enough row pairs to count.
  bool is_informative(const Matcher& matcher);

 private:
  std::size_t mean_bytes(const std::vector<ColumnRef>& columns);
  bool is_candidate_column(ColumnRef column);

  const Database& db_;
  MatcherBuilder& builder_;
  Job& job_;
};

}  // namespace ree::match
