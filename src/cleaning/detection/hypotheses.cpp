#include "cleaning/detection/hypotheses.h"

#include <algorithm>

#include "ree/common/assert.h"
#include "ree/common/bucketed_lists.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

constexpr auto& kHypotheses = kCleaning.localization;

// Returns the bit of the row's violation of `rule`, or 0.
ViolationSet find_violation(const RowHypotheses& row, RuleRef rule) {
  const auto found = std::ranges::find(row.violations, rule, &Violation::rule);
  return found == row.violations.end() ? 0 : ViolationSet{1} << (found - row.violations.begin());
}

}  // namespace

HypothesisGenerator::HypothesisGenerator(const ColumnProfiles& profiles,
                                         const std::vector<ColumnEvidence>& evidence,
                                         const Job& job)
    : profiles_(profiles),
      evidence_(evidence),
      job_(job),
      rules_by_precondition_(profiles.size()),
      variants_(profiles.size()) {
  REE_ASSERT(!profiles.empty() && evidence.size() == profiles.size());
  std::vector<std::optional<NoiseModel>> models(profiles.size());
  job.parallel_for(models.size(), [&](std::size_t column) {
    models[column].emplace(profiles[column], evidence[column].rules, job);
  });
  for (ColumnId target; target < profiles.size(); ++target) {
    job.check_interrupts();
    const std::vector<RuleHistograms>& rules = evidence[target].rules;
    noise_.push_back(*std::move(models[target]));
    for (std::uint32_t index = 0; index < rules.size(); ++index) {
      for (const ColumnId column : rules[index].rule.precondition_columns)
        rules_by_precondition_[column].push_back({target, index});
    }
    for (const SpellingVariant& variant : evidence[target].variants)
      variants_[target][variant.value] = &variant;
  }
  // Swaps in a column would violate the FDs that have it as their precondition.
  for (ColumnId column; column < profiles.size(); ++column) {
    for (const RuleRef rule : rules_by_precondition_[column]) {
      if (!get_histograms(rule).rule.is_unary_fd()) continue;
      noise_[column].limit_swap_rate(kHypotheses.hidden_swap_factor *
                                     noise_[rule.target].get_max_swap_rate(rule.index));
    }
  }
}

void HypothesisGenerator::collect_violations(RuleRef rule) {
  job_.check_interrupts();
  const RuleHistograms& histograms = get_histograms(rule);
  if (histograms.rule.role == GroupedRule::Role::kSupport) return;
  const bool is_soft = get_soft_probability(rule) > kHypotheses.max_soft_probability;
  for (const auto& [row, minority_index] : histograms.minority_rows) {
    const Violation violation{row, rule, minority_index};
    const ErrorType type = get_minority(violation).error_type;
    if ((type == kSwap && histograms.rule.reverses_accepted) || (type >= kSwap && is_soft))
      continue;
    if (get_exception_likelihood(violation) * kHypotheses.min_error_odds <
        noise_[rule.target].get_error_rate(type)) {
      violations_.push_back(violation);
    }
  }
}

std::vector<RowHypotheses> HypothesisGenerator::find_suspect_rows() {
  RowMask has_variant(profiles_[0].present.size());
  for (ColumnId column; column < profiles_.size(); ++column) {
    for (std::uint32_t index = 0; index < evidence_[column].rules.size(); ++index)
      collect_violations({column, index});
    if (variants_[column].empty()) continue;
    const Column& source = *profiles_[column].column;
    RowMask is_variant(source.value_limit());  // by Value
    for (const auto& entry : variants_[column]) is_variant[entry.first] = 1;
    for_each_checked(has_variant.size(), job_, [&, codes = source.codes.view()](std::size_t row) {
      has_variant[row] |= is_variant[codes[row]];
    });
  }
  const BucketedLists<Violation> by_row(has_variant.size(), job_, [&](auto add) {
    for (const Violation& violation : violations_) add(violation.row, violation);
  });
  std::ranges::copy(by_row.items(), violations_.begin());
  std::vector<RowHypotheses> rows;
  auto next = violations_.begin();
  for (Row row; row < has_variant.size(); ++row) {
    job_.check_interrupts(row);
    const auto first = next;
    while (next != violations_.end() && next->row == row) ++next;
    const std::size_t count = std::min<std::size_t>(next - first, kMaxRowViolations);
    if (count > 0 || has_variant[row] != 0) rows.push_back({row, {first, count}, {}});
  }
  return rows;
}

void HypothesisGenerator::generate_hypotheses(RowHypotheses& row) const {
  const auto add = [&](ColumnId column, Value value, ErrorType type) -> Hypothesis& {
    for (Hypothesis& existing : row.hypotheses) {
      if (existing.column == column && existing.value == value) return existing;
    }
    return row.hypotheses.emplace_back(Hypothesis{column, value, type});
  };
  for (const Violation& violation : row.violations) {
    const MinorityValue& minority = get_minority(violation);
    add(violation.rule.target, minority.majority, minority.error_type);
  }
  for (ColumnId column; column < profiles_.size(); ++column) {
    const auto found = variants_[column].find(profiles_[column].column->codes[row.row]);
    if (found == variants_[column].end()) continue;
    add(column, found->second->usual_value, found->second->error_type).variant = found->second;
  }
  // A wrong precondition puts the row into another group, where its target looks like a swap.
  for (const Violation& violation : row.violations) {
    const GroupedRule& rule = get_histograms(violation.rule).rule;
    const MinorityValue& minority = get_minority(violation);
    if (minority.error_type != kSwap || minority.count >= minority.majority_count) continue;
    if (rule.has_selection_bias() && minority.majority_count < kHypotheses.min_selected_count)
      continue;
    for (const ColumnId column : rule.precondition_columns) {
      if (!rule.known_index && std::ranges::contains(rule.constant_columns, column)) continue;
      if (!std::ranges::contains(row.hypotheses, column, &Hypothesis::column))
        add(column, kUnknown, kSwap);
    }
  }
  std::erase_if(row.hypotheses, [&](const Hypothesis& hypothesis) {
    return profiles_[hypothesis.column].is_trusted;
  });
  for (Hypothesis& hypothesis : row.hypotheses) {
    evaluate_hypothesis(row, hypothesis);
    if (hypothesis.variant == nullptr)
      hypothesis.precondition_factor = compute_precondition_factor(row, hypothesis);
  }
}

double HypothesisGenerator::compute_precondition_factor(const RowHypotheses& row,
                                                        const Hypothesis& hypothesis) const {
  boost::container::small_vector<ColumnId, 8> targets;  // in ascending order
  double soft_probability = 0;
  double preference = 1;
  for_each_violation(hypothesis.resolved & ~hypothesis.resolved_as_target, [&](std::size_t i) {
    const auto& [_, rule, minority_index] = row.violations[i];
    targets.push_back(rule.target);
    soft_probability = std::max(soft_probability, get_soft_probability(rule));
    preference =
        std::max(preference, noise_[rule.target].get_preference(rule.index, minority_index));
  });
  bool has_clear_violation = false;
  for_each_violation(hypothesis.resolved_as_target, [&](std::size_t i) {
    const RuleRef rule = row.violations[i].rule;
    const MinorityValue& minority = get_minority(row.violations[i]);
    has_clear_violation |=
        minority.majority_count >= kHypotheses.clear_majority_ratio * minority.count &&
        (hypothesis.error_type < kSwap || get_histograms(rule).rule.is_unary_fd() ||
         get_soft_probability(rule) < 0.5);
  });
  if (targets.empty() || has_clear_violation) return 1;
  // In a wrong group, the row would satisfy the cell's other rules only by chance.
  double coincidence = 1;
  for (const RuleRef rule : rules_by_precondition_[hypothesis.column]) {
    const RuleHistograms& histograms = get_histograms(rule);
    const ValueCount& mode = histograms.get_row_group(row.row).mode;
    const ColumnProfile& target = profiles_[rule.target];
    if (histograms.rule.determines_value && mode.row_count > 1 &&
        mode.value == target.present[row.row]) {
      coincidence = std::min(coincidence, target.get_swap_probability(mode.value));
    }
  }
  // It would also have a random target value, not the one that true exceptions prefer.
  return coincidence / preference * std::pow(1 - soft_probability, 3) *
         (targets.front() == targets.back() ? kHypotheses.single_target_factor : 1);
}

std::optional<Conflict> HypothesisGenerator::find_conflict(RuleRef rule, Value group, Value value,
                                                           bool is_member) const {
  const RuleHistograms& histograms = get_histograms(rule);
  const GroupHistogram& histogram = histograms.groups[group];
  const ValueCount& mode = histogram.mode;
  const std::uint32_t own_count = is_member ? 1 : 0;
  if (mode.row_count <= own_count || mode.value == value) return std::nullopt;
  if (histograms.rule.is_authoritative()) return Conflict{rule, kSizeClassCount - 1, 0};
  auto counts = histograms.get_counts(histogram);
  counts = counts.first(std::min(counts.size(), kHypotheses.max_conflict_values));
  const auto same = std::ranges::find(counts, value, &ValueCount::value);
  // One other row with the value may be an error itself, so it is not counted.
  const float share =
      same == counts.end() ? 0 : float(same->row_count - 1) / float(histogram.row_count);
  return Conflict{rule, get_size_class(mode.observations - std::min(own_count, mode.observations)),
                  share};
}

void HypothesisGenerator::evaluate_hypothesis(const RowHypotheses& row,
                                              Hypothesis& hypothesis) const {
  const ColumnId column = hypothesis.column;
  const ErrorType type = hypothesis.error_type;
  const auto get_violated = [&](ViolationSet bit) -> const MinorityValue& {
    return get_minority(row.violations[std::countr_zero(bit)]);
  };
  const GroupedRule* lookup = nullptr;  // an accepted one that refutes the cell
  for (const Violation& violation : row.violations) {
    const GroupedRule& rule = get_histograms(violation.rule).rule;
    if (rule.target == column && rule.is_authoritative() && rule.expected_column) lookup = &rule;
  }
  for (std::uint32_t index = 0; index < evidence_[column].rules.size(); ++index) {
    const RuleRef rule{column, index};
    if (const ViolationSet bit = find_violation(row, rule)) {
      const Value majority = get_violated(bit).majority;
      if (majority == hypothesis.value || majority == kUnknown)
        hypothesis.resolved = hypothesis.resolved_as_target |= bit;
      continue;
    }
    const RuleHistograms& histograms = get_histograms(rule);
    const GroupHistogram& group = histograms.get_row_group(row.row);
    if (group.mode.value != profiles_[column].present[row.row] || group.is_tied ||
        !histograms.rule.determines_value) {
      continue;
    }
    // Rows that the lookup refutes, such as those of one bad load, do not confirm each other. Under
    // one key they do, because a single wrong row of the other table explains them.
    if (lookup != nullptr && group.mode.observations == 0 &&
        histograms.rule.precondition_columns != lookup->join_columns) {
      continue;
    }
    // Only several entities that agree can confirm a rare spelling.
    const bool confirms_spelling = type == kTypo && !histograms.defines_entities &&
                                   group.mode.observations >= kHypotheses.min_typo_support;
    if (hypothesis.variant != nullptr && !confirms_spelling) continue;
    const Value group_id = histograms.rule.groups[row.row];
    if (const auto conflict = find_conflict(rule, group_id, hypothesis.value, true))
      hypothesis.conflicts.push_back(*conflict);
  }
  for (const RuleRef rule : rules_by_precondition_[column]) {
    const RuleHistograms& histograms = get_histograms(rule);
    const Value target_value = profiles_[rule.target].present[row.row];
    if (target_value == kNull) continue;
    std::optional<Conflict> conflict;
    if (hypothesis.value != kUnknown && histograms.rule.is_keyed) {
      const Value group = histograms.find_group(profiles_, row.row, column, hypothesis.value);
      conflict = find_conflict(rule, group, target_value, false);
    }
    if (const ViolationSet bit = find_violation(row, rule)) {
      if (!conflict && get_violated(bit).error_type == kSwap) hypothesis.resolved |= bit;
    } else if (conflict && type != kFormat && type != kMissing) {
      // A target value that is itself suspect is no evidence.
      const ValueCount& mode = histograms.get_row_group(row.row).mode;
      const bool is_suspect = (mode.row_count > 0 && mode.value != target_value) ||
                              std::ranges::any_of(row.violations, [&](const Violation& other) {
                                return other.rule.target == rule.target;
                              });
      if (!is_suspect) hypothesis.conflicts.push_back(*conflict);
    }
  }
}

double HypothesisGenerator::get_conflict_likelihood(const Hypothesis& hypothesis) const {
  double min_likelihood = 1;
  for (const auto& [rule, size_class, value_share] : hypothesis.conflicts) {
    const NoiseModel& noise = noise_[rule.target];
    double likelihood = value_share + noise.get_exception_rate(rule.index, size_class);
    if (rule.target != hypothesis.column) likelihood += noise.get_error_rate(kSwap);
    for (const ColumnId column : get_histograms(rule).rule.precondition_columns) {
      if (column != hypothesis.column) likelihood += noise_[column].get_error_rate(kSwap);
    }
    min_likelihood = std::min(min_likelihood, likelihood);
  }
  return min_likelihood;
}

Value HypothesisGenerator::find_replacement(const RowHypotheses& row, const Hypothesis& hypothesis,
                                            const Violation& violation) {
  const RuleHistograms& histograms = get_histograms(violation.rule);
  if (!histograms.rule.is_keyed) return kUnknown;
  const auto [index, is_new] = groups_by_mode_.try_emplace(&histograms);
  for (Value group{1}; is_new && group < histograms.groups.size(); ++group)
    index->second[histograms.groups[group].mode.value].push_back(group);
  const std::vector<Value>& groups = index->second[get_minority(violation).value];
  if (groups.size() > kHypotheses.max_replacement_groups) return kUnknown;
  const double min_likelihood =
      get_conflict_likelihood(hypothesis) / kHypotheses.replacement_tolerance;
  Value replacement = kUnknown;
  for (const Value group : groups) {
    const Value value = profiles_[hypothesis.column].present[histograms.groups[group].example_row];
    if (histograms.find_group(profiles_, row.row, hypothesis.column, value) != group) continue;
    Hypothesis trial{hypothesis.column, value, kSwap};
    evaluate_hypothesis(row, trial);
    if (trial.resolved != hypothesis.resolved || get_conflict_likelihood(trial) < min_likelihood)
      continue;
    if (replacement != kUnknown) return kUnknown;
    replacement = value;
  }
  return replacement;
}

}  // namespace ree::clean
