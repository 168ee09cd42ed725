// Generates the hypotheses "this cell is wrong and should have that value" for each row that
// violates a rule or has a rare spelling. A hypothesis resolves some of the row's violations and
// may cause new ones, called conflicts: that is how a rule supports a cell.
#pragma once

#include <bit>
#include <boost/container/small_vector.hpp>

#include "cleaning/detection/localization.h"
#include "cleaning/detection/noise_model.h"

namespace ree::clean {

using ViolationSet = std::uint64_t;  // bit i stands for RowHypotheses::violations[i]
inline constexpr std::size_t kMaxRowViolations = 64;

void for_each_violation(ViolationSet set, auto visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<std::size_t>(std::countr_zero(set)));
}

struct RuleRef {
  ColumnId target;
  std::uint32_t index;  // in the target's ColumnEvidence::rules

  friend bool operator==(RuleRef, RuleRef) = default;
};

struct Violation {
  Row row;
  RuleRef rule;
  std::uint32_t minority_index;
};

struct Conflict {
  RuleRef rule;
  std::uint8_t size_class;
  float value_share;  // of the rows of the group that already have the conflicting value
};

struct Hypothesis {
  ColumnId column;
  Value value;  // kUnknown for any other value
  ErrorType error_type;
  const SpellingVariant* variant = nullptr;
  ViolationSet resolved = 0;
  ViolationSet resolved_as_target = 0;  // the subset whose rules conclude `column`
  boost::container::small_vector<Conflict, 2> conflicts{};
  double precondition_factor = 1;  // weights the violations that are resolved as a precondition
  double probability = 0;
  bool is_contested = false;
};

struct RowHypotheses {
  Row row;
  std::span<const Violation> violations;
  std::vector<Hypothesis> hypotheses;
};

class HypothesisGenerator {
 public:
  HypothesisGenerator(const ColumnProfiles& profiles, const std::vector<ColumnEvidence>& evidence,
                      const Job& job);

  // Returns the suspect rows in order, with empty `hypotheses`. They refer into this object.
  std::vector<RowHypotheses> find_suspect_rows();
  void generate_hypotheses(RowHypotheses& row) const;
  // Returns the probability that the strongest conflict is a true exception or due to another cell.
  [[nodiscard]] double get_conflict_likelihood(const Hypothesis& hypothesis) const;
  // For a hypothesis on a precondition cell of `violation`, returns the only value that resolves
  // the same violations, or kUnknown.
  [[nodiscard]] Value find_replacement(const RowHypotheses& row, const Hypothesis& hypothesis,
                                       const Violation& violation);

  auto& get_noise(this auto& self, ColumnId column) { return self.noise_[column]; }
  [[nodiscard]] const RuleHistograms& get_histograms(RuleRef rule) const {
    return evidence_[rule.target].rules[rule.index];
  }
  [[nodiscard]] const MinorityValue& get_minority(const Violation& violation) const {
    return get_histograms(violation.rule).minorities[violation.minority_index];
  }
  [[nodiscard]] double get_exception_likelihood(const Violation& violation) const {
    return noise_[violation.rule.target].get_exception_likelihood(violation.rule.index,
                                                                  violation.minority_index);
  }

 private:
  [[nodiscard]] double get_soft_probability(RuleRef rule) const {
    return noise_[rule.target].get_soft_probability(rule.index);
  }
  void collect_violations(RuleRef rule);
  [[nodiscard]] double compute_precondition_factor(const RowHypotheses& row,
                                                   const Hypothesis& hypothesis) const;
  // Returns the conflict of a row that has `value` in `group`. `is_member` says whether the row is
  // already counted in that group's mode.
  [[nodiscard]] std::optional<Conflict> find_conflict(RuleRef rule, Value group, Value value,
                                                      bool is_member) const;
  // Fills in `resolved`, `resolved_as_target` and `conflicts`.
  void evaluate_hypothesis(const RowHypotheses& row, Hypothesis& hypothesis) const;

  const ColumnProfiles& profiles_;
  const std::vector<ColumnEvidence>& evidence_;
  const Job& job_;
  std::vector<std::vector<RuleRef>> rules_by_precondition_;       // by column
  std::vector<HashMap<Value, const SpellingVariant*>> variants_;  // by column
  std::vector<NoiseModel> noise_;                                 // by column
  std::vector<Violation> violations_;
  HashMap<const RuleHistograms*, HashMap<Value, std::vector<Value>>> groups_by_mode_;
};

}  // namespace ree::clean
