#include "ree/monitoring/violation_model.h"

#include <algorithm>
#include <cmath>

#include "monitoring/parameters.h"
#include "ree/common/assert.h"

namespace ree::monitoring {
namespace {

// The rate is the posterior mean under Jeffreys' prior, whose own variance adds to the dispersion.
ViolationModel make_violation_model(ViolationCount total, double dispersion) {
  const double observations = std::max(total.covered_rows, total.violating_rows) + 1;
  return {(total.violating_rows + 0.5) / observations, dispersion + 1 / observations};
}

double compute_log_beta(double a, double b) {
  return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
}

// By the method of moments, from Pearson's statistic.
double estimate_dispersion(std::span<const ViolationCount> loads, double rate) {
  double excess = 0;
  double weight = 0;
  for (const ViolationCount& load : loads) {
    if (load.covered_rows < 2 || rate <= 0 || rate >= 1) continue;
    const double mean = rate * load.covered_rows;
    excess += std::pow(load.violating_rows - mean, 2) / (mean * (1 - rate)) - 1;
    weight += load.covered_rows - 1;
  }
  return weight > 0 ? excess / weight : 0;
}

}  // namespace

ViolationModel estimate_violation_model(ViolationCount total) {
  return make_violation_model(total, kMonitoring.rules.default_dispersion);
}

double compute_tail_probability(const ViolationModel& model, ViolationCount load) {
  REE_ASSERT(model.rate > 0 && model.rate < 1 && model.dispersion > 0);
  const double first = std::floor(load.violating_rows);
  const double n = std::max(std::ceil(load.covered_rows), first);
  if (first <= model.rate * n) return 1;
  const double a = model.rate / model.dispersion;
  const double b = (1 - model.rate) / model.dispersion;
  double term = std::exp(compute_log_beta(first + a, n - first + b) - compute_log_beta(a, b) -
                         compute_log_beta(first + 1, n - first + 1) - std::log(n + 1));
  double sum = term;
  // The terms fall, so the rest is negligible once they are this small beside the sum.
  for (int step = 0; first + step < n && term > 1e-7 * sum; ++step) {
    const double k = first + step;
    term *= (n - k) * (k + a) / ((k + 1) * (n - k - 1 + b));
    sum += term;
  }
  return std::min(sum, 1.0);
}

double find_alarm_threshold(const ViolationModel& model, double covered_rows, double alpha) {
  double passing = 0;
  double failing = std::ceil(covered_rows) + 1;
  while (failing - passing > 1) {
    const double middle = std::floor((passing + failing) / 2);
    (compute_tail_probability(model, {middle, covered_rows}) < alpha ? failing : passing) = middle;
  }
  return failing;
}

RuleBacktest backtest_rule(std::span<const ViolationCount> loads, double alpha) {
  const auto& parameters = kMonitoring.rules;
  ViolationCount total;
  RuleBacktest backtest;
  for (const ViolationCount& load : loads) {
    total.violating_rows += load.violating_rows;
    total.covered_rows += load.covered_rows;
    backtest.load_count += load.covered_rows > 0 ? 1 : 0;
  }
  const auto count_alarms = [&](const ViolationModel& model) {
    return std::ranges::count_if(
        loads, [&](ViolationCount load) { return compute_tail_probability(model, load) < alpha; });
  };
  ViolationModel& model = backtest.model = make_violation_model(
      total, backtest.load_count < 2 ? parameters.default_dispersion : parameters.min_dispersion);
  backtest.alarm_count = count_alarms(model);
  // An estimate that is too low costs more alarms than one too high saves, so add a standard error.
  const double margin = 1 + std::sqrt(2 / std::max<double>(backtest.load_count, 1));
  model.dispersion =
      std::max(model.dispersion, margin * estimate_dispersion(loads, total.get_rate()));
  while (model.dispersion < 1 && count_alarms(model) > 0) model.dispersion *= 2;
  backtest.is_useful = model.dispersion < 1 &&
                       compute_tail_probability(
                           model, {parameters.max_undetected_rate * parameters.reference_load_rows,
                                   parameters.reference_load_rows}) < alpha;
  return backtest;
}

}  // namespace ree::monitoring
