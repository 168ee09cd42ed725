// Tells errors from true exceptions by the other cells of their rows.
//
// An error hits a random row. A true exception has a cause, so its row is unusual in other columns
// too, and resembles the other rows that fail the same check. Each suspect row gets a naive Bayes
// score for that, and its rank among random rows is a conformal p-value: uniform for an error,
// however many columns there are and however they are correlated. A mixture that EM fits to the
// p-values of one check gives each row's local false discovery rate.
#pragma once

#include <span>
#include <vector>

#include "cleaning/profile/column_profile.h"
#include "ree/cleaning/detection/constraint.h"
#include "ree/sampling/samplers.h"

namespace ree::clean {

// The rows that fail one check.
struct SuspectRows {
  std::span<const Row> rows;
  std::vector<ColumnId> operands;  // the columns that the check reads; at least one
  double error_probability = 0;    // a prior for the mixture
  // By row, or empty for a check on one column. Only rows with kHolds are compared.
  std::span<const Verdict> verdicts{};
  // Whether an error fails the check only if another operand has certain values. A row is then
  // compared with rows that have such a value.
  bool is_stratified = false;
  std::span<const Row> peers{};  // right rows that true exceptions would resemble
};

// The result for one suspect row. The first two are probabilities.
struct Independence {
  double of_random_row = 0;
  double of_subpopulation = 0;    // that it clearly differs from random rows
  double random_odds_factor = 1;  // of an error, if it is a random row

  // Returns the probability of an error, which is `prior` before the test. If the rate of the
  // suspects speaks against errors, the factors scale it for a random row and for any other.
  [[nodiscard]] double weigh_error(double prior, double random_factor = 1,
                                   double dependent_factor = 1) const;
};

// Its methods may run on worker threads.
class IndependenceTest {
 public:
  // The arguments must outlive it.
  IndependenceTest(const ColumnProfiles& profiles, std::span<const Constraint> constraints,
                   const RowSamplingKeys& keys, const Job& job);

  // The result is parallel to suspects.rows.
  [[nodiscard]] std::vector<Independence> estimate_independence(const SuspectRows& suspects) const;

 private:
  struct BinnedColumn {
    std::vector<std::uint8_t> bins;  // by Value
    std::vector<float> frequencies;  // by bin
    std::vector<float> priors;       // by bin, among true exceptions
  };
  class RowScorer;

  [[nodiscard]] static BinnedColumn bin_column(const ColumnProfile& profile);
  [[nodiscard]] std::uint8_t get_bin(ColumnId column, Row row) const {
    return columns_[column].bins[profiles_[column].column->codes[row]];
  }
  [[nodiscard]] std::vector<double> compute_p_values(const SuspectRows& suspects) const;

  const ColumnProfiles& profiles_;
  std::span<const Constraint> constraints_;
  const RowSamplingKeys& keys_;
  const Job& job_;
  std::vector<BinnedColumn> columns_;
  std::vector<Row> random_rows_;  // a sample, in random order
};

}  // namespace ree::clean
