#include "cleaning/detection/rule_strength.h"

#include "ree/common/statistics.h"

namespace ree::clean {
namespace {

// Whether a mined rule predicts its target much better than the column's frequencies do. Misspelled
// rows count on neither side.
bool is_strong_rule(const RuleHistograms& histograms, const ColumnProfile& target) {
  const GroupedRule& rule = histograms.rule;

  FixedPointSum chance_rows;
  double row_count = 0;
  double group_count = 0;
  for (const GroupHistogram& group : histograms.groups) {
    if (group.row_count < 2) continue;
    chance_rows += (group.row_count - 1) * (1 - target.get_frequency(group.mode.value));
    row_count += group.row_count;
    ++group_count;
  }
  double plausible_rows = 1;
  double misspelled_rows = 0;
  for (const MinorityValue& minority : histograms.minorities) {
    const double rows = minority.row_count / (histograms.groups[minority.group].is_tied ? 2.0 : 1);
    if (minority.error_type != kMissing)
      (is_misspelling(minority.error_type) ? misspelled_rows : plausible_rows) += rows;
  }
  constexpr auto& kStrength = kCleaning.strength;
  const double ratio = plausible_rows / std::max(1.0, chance_rows.value() - misspelled_rows);
  const bool has_small_groups = row_count < kStrength.min_group_rows * group_count;
  if (rule.is_unary_fd())
    return ratio <=
           (has_small_groups ? kStrength.max_small_group_ratio : kStrength.max_minority_ratio);
  const bool is_narrow = row_count < kStrength.min_selected_coverage * double(rule.groups.size());
  return !has_small_groups &&
         ratio <= (is_narrow ? kStrength.max_narrow_ratio : kStrength.max_minority_ratio);
}

}  // namespace

void demote_weak_rules(const ColumnProfiles& profiles, std::vector<ColumnEvidence>& evidence) {
  double rule_count = 0;
  double weak_count = 0;
  std::vector<GroupedRule*> selected_rules;
  for (ColumnEvidence& column : evidence) {
    for (RuleHistograms& histograms : column.rules) {
      GroupedRule& rule = histograms.rule;
      if (rule.known_index) continue;
      if (rule.has_selection_bias()) selected_rules.push_back(&rule);
      // Discovery's stricter criterion judges the rules on constants alone.
      const bool is_constant_rule = rule.constant_columns == rule.precondition_columns;
      const bool is_weak = !is_constant_rule && !is_strong_rule(histograms, profiles[rule.target]);
      if (is_constant_rule || is_weak) rule.role = GroupedRule::Role::kSupport;
      rule_count += is_constant_rule ? 0 : 1;
      weak_count += is_weak ? 1 : 0;
    }
  }
  if (weak_count <=
      kCleaning.strength.max_weak_share * rule_count + kCleaning.strength.free_weak_rules)
    return;
  for (GroupedRule* rule : selected_rules) rule->role = GroupedRule::Role::kSupport;
}

}  // namespace ree::clean
