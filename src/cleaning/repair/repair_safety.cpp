#include "cleaning/repair/repair_safety.h"

#include <algorithm>
#include <map>

#include "cleaning/repair/disguised_values.h"
#include "cleaning/repair/value_history.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

// A finding whose row violates the rule under consideration.
struct RepairCandidate {
  Finding* finding;
  const MinorityValue* minority;
};

std::vector<RepairCandidate> find_candidates(const RuleHistograms& histograms,
                                             std::vector<Finding>& findings) {
  const GroupedRule& rule = histograms.rule;
  const HashMap<Row, std::uint32_t> minority_indexes(histograms.minority_rows.begin(),
                                                     histograms.minority_rows.end());
  std::vector<RepairCandidate> candidates;
  for (Finding& finding : findings) {
    const auto found = minority_indexes.find(finding.row);
    if (finding.suggestion && found != minority_indexes.end() &&
        (finding.column == rule.target ||
         std::ranges::contains(rule.precondition_columns, finding.column))) {
      candidates.push_back({&finding, &histograms.minorities[found->second]});
    }
  }
  return candidates;
}

class RiskAssessor {
 public:
  RiskAssessor(const Database& db, const std::vector<ColumnId>& key, const ColumnProfiles& profiles,
               const Job& job)
      : db_(db), key_(key), profiles_(profiles), job_(job) {}

  void assess_rule(const RuleHistograms& histograms, std::vector<Finding>& findings) {
    job_.check_interrupts();
    const std::vector<RepairCandidate> candidates = find_candidates(histograms, findings);
    if (candidates.empty()) return;
    if (!histograms.rule.copies_own_cell) mark_value_changes(histograms.rule, candidates);
    mark_placeholders(histograms, candidates);
  }

 private:
  void mark_placeholders(const RuleHistograms& histograms,
                         const std::vector<RepairCandidate>& candidates) const {
    const auto mark_values = [&](ColumnId column, auto get_value, std::set<Value> placeholders) {
      std::set<Value> values;
      for (const RepairCandidate& candidate : candidates) values.insert(get_value(candidate));
      placeholders.merge(find_sentinels(db_, column, values, job_));
      for (const RepairCandidate& candidate : candidates) {
        if (placeholders.contains(get_value(candidate)))
          candidate.finding->risk = Finding::Risk::kPlaceholder;
      }
    };
    const GroupedRule& rule = histograms.rule;
    for (const ColumnId column : rule.join_columns) {
      const EncodedColumnView& keys = profiles_[column].present;
      mark_values(column, [&](const auto& candidate) { return keys[candidate.finding->row]; }, {});
    }
    // A constant in a rule is intended, whatever it looks like.
    if (rule.has_expected_values() && !rule.expected_column) return;
    mark_values(
        rule.target, [](const auto& candidate) { return candidate.minority->majority; },
        rule.has_expected_values() ? std::set<Value>()
                                   : find_default_values(histograms, profiles_[rule.target]));
  }

  // Returns the candidates of a lookup that lie in a period of the whole table in which rows
  // disagree with it under many keys. An outdated or updated row of the other table would affect
  // only its own key. `keys` has a code for each combination of a key and its expected value.
  [[nodiscard]] HashSet<Row> find_bad_load_rows(
      const GroupedRule& rule, const EncodedColumnView& keys,
      const std::vector<RepairCandidate>& candidates) const {
    constexpr Value kAgrees{1};
    constexpr Value kDisagrees{2};
    const EncodedColumnView& values = profiles_[rule.target].present;
    Codes agreement(keys.size());
    std::vector<Row> rows;
    for_each_checked(keys.size(), job_, [&](std::size_t row) {
      if (keys[row] == kNull || values[row] == kNull) return;
      agreement[row] = values[row] == rule.expected_values[rule.groups[row]] ? kAgrees : kDisagrees;
      rows.emplace_back(row);
    });
    std::map<RowOrder, std::vector<RepairCandidate>> by_order;
    for (const RepairCandidate& candidate : candidates) {
      for (const RowOrder order : orders_->get_orders(candidate.finding->row, rule.target))
        by_order[order].push_back(candidate);
    }
    HashSet<Row> result;
    for (const auto& [order, members] : by_order) {
      const ValueHistory history(rows, EncodedColumnView::borrow(agreement, kDisagrees + 1), order,
                                 job_);
      HashMap<Row, ErrorType> error_types;
      for (const auto& [finding, minority] : members)
        error_types[finding->row] = minority->error_type;
      std::vector<Value> key_states(keys.limit());  // of each key's latest row outside a bad load
      std::vector<bool> is_confirmed(rule.groups.limit());  // by expected value
      std::vector<Row> suspects;
      HashSet<Value> suspect_keys;
      for (const auto& [row, state] : history.get_entries()) {
        job_.check_interrupts(row);
        Value& key_state = key_states[keys[row]];
        if (state == kAgrees) is_confirmed[rule.groups[row]] = true;
        const auto type = state == kAgrees ? error_types.end() : error_types.find(row);
        // The expected value must predate the row, or else the row may have a former value.
        if (type != error_types.end() && history.is_in_period(row) &&
            (key_state == kAgrees ||
             (key_state == kNull && is_confirmed[rule.groups[row]] && type->second != kSwap))) {
          suspects.push_back(row);
          suspect_keys.insert(keys[row]);
        } else {
          key_state = state;
        }
      }
      if (suspect_keys.size() >= kCleaning.repair.min_bad_load_keys)
        result.insert(suspects.begin(), suspects.end());
    }
    return result;
  }

  void mark_value_changes(const GroupedRule& rule, const std::vector<RepairCandidate>& candidates) {
    if (!orders_) orders_.emplace(db_, key_, job_);
    // Rows that look up the same value under different keys have separate histories.
    EncodedColumnView groups = rule.groups;
    HashSet<Row> bad_load_rows;
    if (rule.expected_column && rule.expected_column != ColumnRef{TableId(0), rule.target}) {
      for (const ColumnId column : rule.join_columns)
        groups =
            combine_codes(groups, EncodedColumnView::from_column(*profiles_[column].column), job_);
      bad_load_rows = find_bad_load_rows(rule, groups, candidates);
    }
    std::map<std::pair<Value, RowOrder>, std::vector<RepairCandidate>> by_history;
    for (const RepairCandidate& candidate : candidates) {
      job_.check_interrupts();
      const Row row = candidate.finding->row;
      if (bad_load_rows.contains(row)) continue;
      for (const RowOrder order : orders_->get_orders(row, rule.target))
        by_history[{groups[row], order}].push_back(candidate);
    }
    const RowBuckets buckets(groups, RowMask(groups.size(), 1), job_);
    // The only row of a key has no history, so the other keys show whether it may be a former
    // value.
    const bool keeps_lone_rows = rule.expected_column && has_updated_lookup(rule, buckets);
    for (const auto& [key, members] : by_history) {
      job_.check_interrupts();
      const ValueHistory history(buckets[key.first], profiles_[rule.target].present, key.second,
                                 job_);
      for (const auto& [finding, minority] : members) {
        if (may_be_change(rule, history, *minority, *finding) ||
            (keeps_lone_rows && history.size() == 1 && minority->error_type >= kSwap)) {
          finding->risk = std::max(finding->risk, Finding::Risk::kValueChange);
        }
      }
    }
  }

  // Whether most keys that have several rows and violate a lookup have only one value. A
  // change in the other table affects all rows of a key alike, and errors do not.
  [[nodiscard]] bool has_updated_lookup(const GroupedRule& rule, const RowBuckets& keys) const {
    const EncodedColumnView& values = profiles_[rule.target].present;
    std::ptrdiff_t balance = 0;
    for_each_checked(keys.limit(), job_, [&](std::size_t key) {
      const std::span<const Row> rows = keys[key];
      if (rows.size() < 2 || values[rows[0]] == kNull) return;
      if (std::ranges::any_of(rows, [&](Row row) { return values[row] != values[rows[0]]; })) {
        --balance;
      } else if (values[rows[0]] != rule.expected_values[rule.groups[rows[0]]]) {
        ++balance;
      }
    });
    return balance > 0;
  }

  // Whether the group's right value at the row's time may differ from minority.majority. If the
  // adjacent rows determine that value, it becomes the suggestion, and the result is false.
  bool may_be_change(const GroupedRule& rule, const ValueHistory& history,
                     const MinorityValue& minority, Finding& finding) const {
    const Row row = finding.row;
    const auto [previous, next] = history.get_neighbors(row);
    if (previous == nullptr && next == nullptr) return false;
    const bool is_missing = minority.error_type == kMissing;
    const bool is_misspelled = is_misspelling(minority.error_type);
    // One misspelling is an error even in the newest row, but a spelling that persists is a change.
    if (!is_missing &&
        (is_misspelled ? history.get_current_period_length(row) > 1 : history.is_in_period(row))) {
      return true;
    }
    if (is_misspelled && next == nullptr) finding.previous_row = previous->row;

    const auto has_majority = [&](const ValueHistory::Entry* entry) {
      return entry != nullptr && entry->value == minority.majority;
    };
    const auto is_other_period = [&](const ValueHistory::Entry* entry) {
      return entry != nullptr && !has_majority(entry) && entry->value != minority.value &&
             history.is_in_period(entry->row);
    };
    if (is_misspelled && (has_majority(previous) || has_majority(next))) return false;
    if (!is_other_period(previous) && !is_other_period(next))
      return !is_missing && !is_misspelled && !history.occurs_after(minority.majority, row);
    const bool is_within_period =
        is_other_period(previous) && is_other_period(next) && previous->value == next->value;
    if (!is_within_period || rule.has_expected_values() || finding.column != rule.target)
      return true;
    finding.suggestion = db_.values->text({TableId(0), rule.target}, previous->value);
    finding.suggested_value = previous->value;
    return false;
  }

  const Database& db_;
  const std::vector<ColumnId>& key_;
  const ColumnProfiles& profiles_;
  const Job& job_;
  std::optional<RowOrders> orders_;  // built on first use, because it sorts columns
};

}  // namespace

void assess_repair_risks(const Database& db, const std::vector<ColumnId>& key,
                         const ColumnProfiles& profiles,
                         const std::vector<ColumnEvidence>& evidence,
                         std::vector<Finding>& findings, const Job& job) {
  RiskAssessor assessor(db, key, profiles, job);
  for (const ColumnEvidence& column : evidence) {
    for (const RuleHistograms& histograms : column.rules) {
      if (histograms.rule.is_accepted && histograms.rule.determines_value)
        assessor.assess_rule(histograms, findings);
    }
  }
}

}  // namespace ree::clean
