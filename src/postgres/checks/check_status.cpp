#include "postgres/checks/check_status.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "postgres/checks/null_columns.h"
#include "postgres/checks/parameters.h"
#include "postgres/monitoring/metrics.h"
#include "ree/common/assert.h"
#include "ree/monitoring/sentences.h"

namespace ree::pg {
namespace {

using monitoring::format_count;
using monitoring::format_percentage;
using monitoring::ViolationCount;
using monitoring::ViolationModel;

std::optional<std::string> detect_row_loss(const CheckResult& result, const Baseline& baseline,
                                           double min_ratio) {
  if (!result.has_totals || static_cast<double>(result.total_covered_rows) >=
                                min_ratio * static_cast<double>(baseline.last_covered_rows)) {
    return std::nullopt;
  }
  return std::format("The rule applies to {}, down from {}.",
                     format_count(static_cast<double>(result.total_covered_rows), "row"),
                     baseline.last_covered_rows);
}

// Returns a description if the rule covers too small a fraction of the checked rows because one of
// its columns is NULL.
std::optional<std::string> detect_null_column(const StoredRule& rule, const CheckResult& result,
                                              const Baseline& baseline, double min_ratio,
                                              const std::optional<std::string>& recent) {
  if (baseline.coverage.row_count == 0) return std::nullopt;
  const auto row_count = static_cast<double>(result.coverage.row_count);
  const auto covered_rows = static_cast<double>(result.coverage.covered_rows);
  const double fraction = static_cast<double>(baseline.coverage.covered_rows) /
                          static_cast<double>(baseline.coverage.row_count);
  const double expected = fraction * row_count;
  const double sampling_error =
      result.only_recent ? kChecks.coverage_z_score * std::sqrt(expected * (1 - fraction)) : 0;
  if (covered_rows >= std::min(min_ratio * fraction * row_count, expected - sampling_error)) {
    return std::nullopt;
  }
  const NullColumn nulls = find_null_column(rule, result.only_recent ? recent : std::nullopt);
  if (nulls.uncovered_rows < kChecks.min_null_explained_share * (expected - covered_rows))
    return std::nullopt;
  return std::format("Column {} is NULL in {}. The rule applies to {} of them, down from {}.",
                     quote_for_message(nulls.name),
                     monitoring::format_part(nulls.null_rows, row_count,
                                             result.only_recent ? "recent row" : "row"),
                     format_percentage(covered_rows / row_count), format_percentage(fraction));
}

bool counts_row_pairs(const RuleTree& rule) {
  const std::set<Var> variables = get_variables(rule.consequence);
  return !rule.is_key() && !rule.is_aggregate() && variables.size() == 2 &&
         rule.variables[*variables.begin()].table == rule.variables[*variables.rbegin()].table;
}

// The fallback without a baseline: compares support plus violations with the saved counts. Those
// ignore exemptions, so a rule that has any can only be seen to have lost all its rows.
std::optional<std::string> detect_binding_drop(const CheckResult& result, const StoredRule& rule,
                                               double min_ratio) {
  const bool counts_pairs = counts_row_pairs(rule.rule);
  const std::uint64_t saved_bindings = rule.counts.support + rule.counts.violations;
  const double min_bindings =
      (counts_pairs ? min_ratio * min_ratio : min_ratio) * static_cast<double>(saved_bindings);
  if ((!rule.exemptions.empty() && result.total_covered_rows > 0) ||
      static_cast<double>(result.total_bindings) >= min_bindings) {
    return std::nullopt;
  }
  return std::format("The rule applies to {} {}, down from {}.", result.total_bindings,
                     counts_pairs ? "pairs" : "rows", saved_bindings);
}

std::uint64_t count_new_rows(const StoredRule& rule, const CheckResult& result,
                             const Baseline* baseline) {
  if (baseline != nullptr && are_comparable(result.blamed, baseline->blamed)) {
    return subtract_fingerprints(result.blamed, baseline->blamed).size();
  }
  const std::uint64_t current = result.counts.exceptions;
  const std::uint64_t known =
      baseline != nullptr ? baseline->blamed.size() : rule.counts.exceptions;
  return result.only_recent ? current : current - std::min(current, known);
}

ViolationCount subtract_totals(ViolationCount later, ViolationCount earlier) {
  return {later.violating_rows - earlier.violating_rows, later.covered_rows - earlier.covered_rows};
}

// Judges the new violations of a rule that has no fixed limit, by their rate.
class RateTest {
 public:
  RateTest(const StoredRule& rule, const CheckResult& result, const Baseline* baseline,
           const CheckHistory& history)
      : history_(history),
        is_recent_(result.only_recent),
        new_rows_(static_cast<double>(count_new_rows(rule, result, baseline))),
        current_(result.get_violation_count()),
        known_(get_known_totals(rule, result, baseline)),
        passed_(history.last_passed.value_or(known_)),
        model_(history.model.value_or(monitoring::estimate_violation_model(known_))) {}

  // Returns the load that has too many violations, if any.
  [[nodiscard]] std::optional<ViolationCount> find_excess(const CheckPolicy& policy) const {
    if (is_recent_) {
      const ViolationCount load{new_rows_, current_.covered_rows};
      return is_excessive(load, policy.alpha) ? std::optional(load) : std::nullopt;
    }
    // Offenders that came and went show that rows were replaced, which the totals do not.
    const double resolved_rows = known_.violating_rows + new_rows_ - current_.violating_rows;
    const double replaced_rows = std::max(policy.replaced_share * current_.covered_rows,
                                          std::min(resolved_rows, new_rows_) / model_.rate);
    // The second test sums up the loads since the baseline, and so detects slow decay.
    for (const auto& [earlier, share] : {std::pair(passed_, 1 - kChecks.decay_budget_share),
                                         {known_, kChecks.decay_budget_share}}) {
      ViolationCount load = subtract_totals(current_, earlier);
      load.violating_rows = std::min(new_rows_, load.violating_rows + model_.rate * replaced_rows);
      load.covered_rows = std::min(current_.covered_rows, load.covered_rows + replaced_rows);
      if (is_excessive(load, policy.alpha * share)) return load;
    }
    // Later loads must not dilute a failure: it lasts until half of its excess is corrected.
    if (history_.last_failed && !history_.was_last_check_recent &&
        get_excess(current_) > get_excess(*history_.last_failed) / 2) {
      const ViolationCount load = subtract_totals(current_, passed_);
      if (load.violating_rows >= 1) return load;
    }
    return std::nullopt;
  }

  [[nodiscard]] double get_usual_rate() const {
    return history_.model && known_.violating_rows > 0 ? model_.rate : known_.get_rate();
  }

  [[nodiscard]] double get_acknowledged_rate() const {
    const ViolationCount load = history_.last_failed && history_.was_last_check_recent
                                    ? *history_.last_failed
                                    : subtract_totals(current_, passed_);
    const double rate = std::max(load.get_rate(), get_ordinary_rate());
    return rate > model_.rate && rate <= kChecks.max_acknowledged_rate ? rate : 0;
  }

 private:
  [[nodiscard]] double get_excess(ViolationCount totals) const {
    const ViolationCount load = subtract_totals(totals, passed_);
    return load.violating_rows - model_.rate * load.covered_rows;
  }

  // The acknowledged rate, as far as the loads since then have kept it.
  [[nodiscard]] double get_ordinary_rate() const {
    const ViolationCount since = subtract_totals(passed_, known_);
    if (since.covered_rows <= 0) return history_.acknowledged_rate;
    return std::min(history_.acknowledged_rate, kChecks.acknowledged_rate_decay * since.get_rate());
  }

  [[nodiscard]] bool is_excessive(ViolationCount load, double alpha) const {
    if (compute_tail_probability(model_, load) >= alpha) return false;
    const double rate = get_ordinary_rate();
    const double dispersion = std::pow(kChecks.acknowledged_rate_variation, 2) * rate;
    return rate <= model_.rate ||
           compute_tail_probability(ViolationModel{rate, model_.dispersion + dispersion}, load) <
               alpha;
  }

  const CheckHistory& history_;
  bool is_recent_;
  double new_rows_;
  ViolationCount current_;
  ViolationCount known_;
  ViolationCount passed_;  // at the last check that passed
  ViolationModel model_;
};

std::string describe_new_offenders(double row_count) {
  return std::format("{} newly {} the rule", format_count(row_count, "row"),
                     row_count == 1 ? "breaks" : "break");
}

// The status by the rule's new violations alone.
CheckStatus judge_violations(const StoredRule& rule, const CheckResult& result,
                             const Baseline* baseline, const CheckHistory& history,
                             const CheckPolicy& policy) {
  const std::uint64_t new_rows = count_new_rows(rule, result, baseline);
  if (new_rows == 0)
    return {result.counts.exceptions + result.counts.violations > 0 ? "known" : "ok", false, 0};
  const std::string summary = describe_new_offenders(static_cast<double>(new_rows));
  if (has_fixed_limit(rule, baseline, history)) {
    // Division, unlike multiplication, keeps 29 of 100 rows within a tolerance of 0.29.
    const double divisor =
        rule.tolerance < 1 ? std::max<double>(result.coverage.covered_rows, 1) : 1;
    if (static_cast<double>(new_rows) / divisor > rule.tolerance)
      return {"new", true, new_rows, summary + "."};
    return {"tolerated", false, new_rows, summary + ", within its tolerance."};
  }
  const RateTest test(rule, result, baseline, history);
  const std::string usual = format_percentage(test.get_usual_rate());
  const std::optional<ViolationCount> load = test.find_excess(policy);
  if (!load && usual == format_percentage(0))
    return {"tolerated", false, new_rows, summary + ", too few to tell from chance."};
  if (!load)
    return {"tolerated", false, new_rows,
            std::format("{}, which is no surprise at its usual rate of {}.", summary, usual)};
  const double violating_rows = std::round(load->violating_rows);
  // Only then is it certain that the offending rows are among those of the load.
  if (rule.rule.variables.size() == 1 && !rule.rule.is_key() &&
      violating_rows <= load->covered_rows &&
      (result.only_recent || (policy.is_watched && policy.replaced_share == 0))) {
    return {"new", true, new_rows,
            std::format("The rule is broken in {}, where {} is usual.",
                        monitoring::format_part(violating_rows, load->covered_rows,
                                                result.only_recent ? "recent row" : "new row"),
                        usual)};
  }
  const double expected = std::round(test.get_usual_rate() * std::max(0.0, load->covered_rows));
  return {"new", true, new_rows,
          std::format("{}{}, where {} expected at its usual rate of {}.",
                      violating_rows == load->violating_rows ? "" : "About ",
                      describe_new_offenders(violating_rows),
                      expected < 1   ? "none is"
                      : expected < 2 ? "about 1 is"
                                     : std::format("about {:.0f} are", expected),
                      usual)};
}

}  // namespace

bool has_fixed_limit(const StoredRule& rule, const Baseline* baseline,
                     const CheckHistory& history) {
  const bool had_no_violation =
      rule.counts.violations == 0 || (baseline != nullptr && baseline->blamed.empty());
  return history.has_tolerance || (rule.status == "accepted" && had_no_violation);
}

ViolationCount get_known_totals(const StoredRule& rule, const CheckResult& result,
                                const Baseline* baseline) {
  if (baseline != nullptr) {
    return {static_cast<double>(baseline->blamed.size()),
            static_cast<double>(baseline->coverage.covered_rows)};
  }
  const double ratio = static_cast<double>(rule.counts.support + rule.counts.violations) /
                       std::max(1.0, static_cast<double>(result.total_bindings));
  return {static_cast<double>(rule.counts.exceptions),
          static_cast<double>(result.total_covered_rows) *
              (counts_row_pairs(rule.rule) ? std::sqrt(ratio) : ratio)};
}

CheckStatus make_error_status(const Failure& error) {
  const int sqlstate = error.sqlstate();
  const bool is_missing =
      sqlstate == ERRCODE_UNDEFINED_TABLE || sqlstate == ERRCODE_UNDEFINED_COLUMN ||
      sqlstate == ERRCODE_UNDEFINED_SCHEMA || sqlstate == ERRCODE_UNDEFINED_OBJECT;
  std::string detail = std::format("{}.", error.what());
  detail[0] = static_cast<char>(pg_ascii_toupper(detail[0]));
  if (!error.hint().empty()) detail += " " + error.hint();
  return {is_missing ? "missing" : "error", true, std::nullopt, detail};
}

double get_rule_alpha(double false_alarm_rate, std::size_t rule_count) {
  return kChecks.rule_budget_share * false_alarm_rate /
         static_cast<double>(std::max<std::size_t>(rule_count, 1));
}

CheckStatus compute_check_status(const StoredRule& rule, const CheckResult& result,
                                 const Baseline* baseline, const CheckHistory& history,
                                 const CheckPolicy& policy,
                                 const std::optional<std::string>& recent) {
  REE_ASSERT(policy.max_drop >= 0 && policy.max_drop <= 1);
  if (result.error) return make_error_status(*result.error);
  CheckStatus status = judge_violations(rule, result, baseline, history, policy);
  // The load metrics see lost rows and NULLs, and name them better.
  if (policy.is_watched && rule.origin == kWatchOrigin) return status;
  const double min_ratio = 1 - policy.max_drop;
  std::optional<std::string> drop;
  if (baseline == nullptr) {
    drop = detect_binding_drop(result, rule, min_ratio);
  } else {
    drop = detect_null_column(rule, result, *baseline, min_ratio, recent);
    if (!drop) drop = detect_row_loss(result, *baseline, min_ratio);
  }
  if (drop && status.failed) *status.detail += " " + *drop;
  if (drop && !status.failed) return {"shrunk", true, status.new_rows, drop};
  if (!status.failed && result.only_recent && result.coverage.row_count == 0) {
    const bool is_failure = !policy.is_watched && policy.max_drop < 1;
    return {is_failure ? "empty" : status.name, is_failure, 0, "No row is recent."};
  }
  return status;
}

double get_acknowledged_rate(const StoredRule& rule, const CheckResult& result,
                             const Baseline* baseline, const CheckHistory& history) {
  return RateTest(rule, result, baseline, history).get_acknowledged_rate();
}

}  // namespace ree::pg
