// Proposes sums with integer coefficients, by random sample consensus. Each trial takes a few more
// rows than there are operands, and orthogonalizes the operands in a random order. An operand in
// the span of the earlier ones is a linear relation on those rows. Noise spoils only the trials
// that draw a wrong row, and the varying order yields the short relations among columns that have
// several.
#include <Eigen/Core>
#include <algorithm>
#include <numeric>
#include <ranges>

#include "discovery/formulas/formula.h"
#include "discovery/scoring/parameters.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

// Gram-Schmidt, which also expresses each basis vector in terms of the vectors that were added.
class LinearSpan {
 public:
  explicit LinearSpan(Eigen::Index dimension)
      : basis_(dimension, dimension), weights_(Eigen::MatrixXd::Zero(dimension, dimension)) {}

  [[nodiscard]] Eigen::Index rank() const { return rank_; }

  // Leaves the part of `vector` outside the span in it. Returns the weights of the added vectors.
  Eigen::VectorXd project(Eigen::VectorXd& vector) const {
    Eigen::VectorXd weights = Eigen::VectorXd::Zero(rank_);
    for (int pass = 0; pass < 2; ++pass) {  // the second removes the rounding error of the first
      for (Eigen::Index i = 0; i < rank_; ++i) {
        const double component = basis_.col(i).dot(vector);
        vector -= component * basis_.col(i);
        weights.head(i + 1) += component * weights_.col(i).head(i + 1);
      }
    }
    return weights;
  }

  // Takes the results of project().
  void add(const Eigen::VectorXd& residual, const Eigen::VectorXd& weights) {
    const double norm = residual.norm();
    basis_.col(rank_) = residual / norm;
    weights_.col(rank_).head(rank_) = -weights / norm;
    weights_(rank_, rank_) = 1 / norm;
    ++rank_;
  }

 private:
  Eigen::MatrixXd basis_;
  Eigen::MatrixXd weights_;
  Eigen::Index rank_ = 0;
};

Monomial make_term(double coefficient, const Feature* feature) {
  return {coefficient, {{feature}}, true};
}

double get_rounding_bound(const Formula& formula) {
  double bound = formula.target->get_rounding_error();
  for (const Monomial& term : formula.terms) {
    if (term.factors.size() == 1)
      bound += std::abs(term.coefficient) * term.factors[0].feature->get_rounding_error();
  }
  return std::min(bound, kGenerators.max_tolerance_units * formula.target->unit);
}

// Makes the total the target: the one operand whose sign differs from that of all the others, or
// else the largest.
void orient_formula(Formula& formula) {
  std::vector<Monomial>& terms = formula.terms;
  terms.push_back(make_term(-1, formula.target));
  const auto get_rank = [&](const Monomial& term) {
    const bool is_eligible = term.factors.size() == 1 && std::abs(term.coefficient) == 1;
    if (!is_eligible) return std::tuple(false, false, false, false, 0.0, FeatureId());
    const Feature& feature = *term.factors[0].feature;
    const bool is_alone =
        std::ranges::count_if(terms, [&](const Monomial& other) {
          return !other.factors.empty() && other.coefficient * term.coefficient > 0;
        }) == 1;
    return std::tuple(true, is_duration(feature), feature.is_in_source(), is_alone,
                      feature.magnitude, feature.id);
  };
  const auto total = std::ranges::max_element(terms, {}, get_rank);
  const double sign = -total->coefficient;
  formula.target = total->factors[0].feature;
  terms.erase(total);
  for (Monomial& term : terms) term.coefficient *= sign;
  std::ranges::sort(terms, {}, [](const Monomial& term) {
    return std::pair(term.factors.size(),
                     term.factors.empty() ? FeatureId() : term.factors[0].feature->id);
  });
  formula.max_tolerance = get_rounding_bound(formula);
}

class LinearSearch {
 public:
  LinearSearch(RuleSelection& selection, const std::vector<const Feature*>& operands)
      : selection_(selection), state_(selection.problem.options.seed) {
    for (const Feature* operand : operands)
      (is_duration(*operand) ? durations_ : operands_).push_back(operand);
  }

  // `rows` are those on which relations are sought.
  void search(const RowBitmap& rows, std::size_t trial_count, bool tries_products) {
    rows_ = rows.to_vector();
    rows_.resize(std::min(rows_.size(), 4 * kGenerators.screening_row_count));
    if (operands_.size() + durations_.size() < 2 && durations_.empty()) return;
    find_varying_operands();
    trial_count *= std::max(1 + varying_.size() / kGenerators.max_trial_operand_count,
                            kGenerators.cheap_trial_operand_count / std::max(varying_.size(), 8UZ));
    for (std::size_t trial = 0;
         trial < trial_count && formulas_.size() < kGenerators.max_formula_count; ++trial) {
      selection_.job.check_interrupts();
      // Atypical rows show the sparse operands, but they are also more often wrong.
      run_trial(tries_products, trial % 2 == 0);
    }
  }

  std::vector<Formula> take_formulas() { return std::move(formulas_); }

 private:
  struct VaryingOperand {
    const Feature* feature;
    std::vector<std::uint32_t> atypical_rows;  // empty unless one value has most of the rows
  };

  std::size_t draw_below(std::size_t limit) {
    return mix_bits(state_ += 0x9e3779b97f4a7c15ULL) % limit;
  }

  static double get_value(const Feature& feature, std::size_t row) {
    return std::isnan(feature.numbers[row]) ? 0 : feature.numbers[row];
  }

  void find_varying_operands() {
    varying_.clear();
    for (const Feature* feature : operands_) {
      // Boyer and Moore's majority vote.
      double typical_value = 0;
      int lead = 0;
      for (const std::uint32_t row : rows_) {
        if (lead == 0) typical_value = get_value(*feature, row);
        lead += get_value(*feature, row) == typical_value ? 1 : -1;
      }
      std::vector<std::uint32_t> atypical_rows;
      std::ranges::copy_if(rows_, std::back_inserter(atypical_rows), [&](std::uint32_t row) {
        return get_value(*feature, row) != typical_value;
      });
      // A rarer value may be noise, which must not be drawn in every trial.
      if (static_cast<double>(atypical_rows.size()) <=
          kGenerators.noise_rate * static_cast<double>(rows_.size()))
        continue;
      if (4 * atypical_rows.size() > rows_.size()) atypical_rows.clear();
      varying_.push_back({feature, std::move(atypical_rows)});
    }
  }

  void run_trial(bool tries_products, bool draws_atypical_rows) {
    // Related columns are usually close together, so a wide table is searched in windows.
    const std::size_t size = std::min(varying_.size(), kGenerators.max_trial_operand_count);
    const std::size_t first =
        std::clamp(draw_below(varying_.size() + 1), size / 2, varying_.size() - size + size / 2) -
        size / 2;
    std::vector<const Feature*> order;
    trial_rows_.clear();
    for (const VaryingOperand& operand : std::span(varying_).subspan(first, size)) {
      order.push_back(operand.feature);
      std::swap(order.back(), order[draw_below(order.size())]);
      trial_rows_.push_back(rows_[draw_below(rows_.size())]);
      if (draws_atypical_rows && !operand.atypical_rows.empty()) {
        trial_rows_.push_back(operand.atypical_rows[draw_below(operand.atypical_rows.size())]);
      }
    }
    for (std::size_t i = 0; i < kGenerators.spare_trial_row_count; ++i)
      trial_rows_.push_back(rows_[draw_below(rows_.size())]);

    const auto dimension = static_cast<Eigen::Index>(trial_rows_.size());
    LinearSpan span(dimension);
    basis_features_ = {nullptr};  // the constant
    span.add(Eigen::VectorXd::Ones(dimension), {});
    for (const Feature* feature : order) {
      Eigen::VectorXd residual = gather(*feature);
      const Eigen::VectorXd weights = span.project(residual);
      if (is_in_span(residual, *feature)) {
        propose(make_term(1, feature), weights);
      } else {
        span.add(residual, weights);
        basis_features_.push_back(feature);
      }
    }
    for (const Feature* duration : durations_) {
      Eigen::VectorXd residual = gather(*duration);
      const Eigen::VectorXd weights = span.project(residual);
      if (is_in_span(residual, *duration)) propose(make_term(1, duration), weights);
    }
    if (tries_products) test_products(span, order);
  }

  // Finds relations such as total = quantity * price + shipping.
  void test_products(const LinearSpan& span, std::vector<const Feature*> features) {
    // The product of two flags is a condition, and that of two aggregates has no meaning.
    std::erase_if(features, [](const Feature* feature) {
      return feature->is_aggregate || (feature->is_column() && feature->distinct_count <= 2);
    });
    // A direction outside the span refutes nearly every product in one dot product.
    Eigen::VectorXd normal = Eigen::VectorXd::NullaryExpr(
        std::ssize(trial_rows_), [&] { return static_cast<double>(draw_below(1024)); });
    span.project(normal);
    normal.normalize();
    std::vector<Eigen::VectorXd> vectors;
    vectors.reserve(features.size());
    for (const Feature* feature : features) vectors.push_back(gather(*feature));
    for (std::size_t i = 0; i < features.size(); ++i) {
      const Eigen::VectorXd weighted = normal.cwiseProduct(vectors[i]);
      for (std::size_t k = 0; k < i; ++k) {
        const Feature& finer = features[i]->unit < features[k]->unit ? *features[i] : *features[k];
        if (std::abs(weighted.dot(vectors[k])) > 4 * finer.get_rounding_error() + 1e-4) continue;
        Eigen::VectorXd residual = vectors[i].cwiseProduct(vectors[k]);
        const Eigen::VectorXd weights = span.project(residual);
        const auto [left, right] =
            std::minmax(features[i], features[k], [](auto* a, auto* b) { return a->id < b->id; });
        if (is_in_span(residual, finer)) propose({1, {{left}, {right}}, true}, weights);
      }
    }
  }

  [[nodiscard]] Eigen::VectorXd gather(const Feature& feature) const {
    return Eigen::VectorXd::NullaryExpr(std::ssize(trial_rows_), [&](Eigen::Index i) {
      return get_value(feature, trial_rows_[i]);
    });
  }

  [[nodiscard]] static bool is_in_span(const Eigen::VectorXd& residual, const Feature& feature) {
    return residual.cwiseAbs().maxCoeff() <=
           3 * feature.get_rounding_error() + 1e-9 * (1 + feature.magnitude);
  }

  // `dependent` equals the basis features times `weights`, on the rows of the trial.
  void propose(Monomial dependent, const Eigen::VectorXd& weights) {
    selection_.job.check_interrupts();
    Formula formula{nullptr, {}};
    for (Eigen::Index i = 1; i < weights.size(); ++i) {
      const double coefficient = std::rint(weights[i]);
      if (std::abs(weights[i] - coefficient) > 0.2 ||
          std::abs(coefficient) > kGenerators.max_coefficient)
        return;
      // (a - 1) * (b - 2) = 0 would only say that one of two columns has its usual value.
      if (coefficient != 0 &&
          std::ranges::contains(dependent.factors, basis_features_[i], &Factor::feature))
        return;
      if (coefficient != 0) formula.terms.push_back(make_term(coefficient, basis_features_[i]));
    }
    if (formula.terms.size() > kGenerators.max_term_count) return;
    if (dependent.factors.size() == 1) {
      formula.target = dependent.factors[0].feature;
    } else {
      const auto unit_term = std::ranges::find_if(
          formula.terms, [](const Monomial& term) { return std::abs(term.coefficient) == 1; });
      if (unit_term == formula.terms.end()) return;
      const double sign = unit_term->coefficient;
      formula.target = unit_term->factors[0].feature;
      formula.terms.erase(unit_term);
      for (Monomial& term : formula.terms) term.coefficient *= -sign;
      dependent.coefficient = sign;
      formula.terms.push_back(std::move(dependent));
    }
    if (formula.terms.empty() && !is_duration(*formula.target)) return;
    orient_formula(formula);
    const double constant = formula.get_residual(trial_rows_.back());
    if (std::isnan(constant)) return;
    if (!formula.is_within(constant, formula.max_tolerance)) {
      formula.terms.insert(formula.terms.begin(),
                           {std::rint(constant / formula.target->unit) * formula.target->unit});
    }
    if (formula.terms.empty() || !mark_as_tried(formula) ||
        2 * count_violations(formula, 64) >
            std::min<double>(64, static_cast<double>(rows_.size()))) {
      return;
    }
    refine(formula);
    const bool is_accurate =
        count_violations(formula, rows_.size()) <=
        (1 - selection_.problem.options.min_confidence) * static_cast<double>(rows_.size());
    if (is_accurate && !formula.terms.empty() && !std::ranges::contains(formulas_, formula))
      formulas_.push_back(formula);
  }

  // Returns false if the formula was tried on the same rows, or has been proposed.
  bool mark_as_tried(const Formula& formula) {
    std::uint64_t hash = pack_codes(formula.target->id, rows_.back());
    for (const Monomial& term : formula.terms) {
      hash = mix_bits(hash + std::bit_cast<std::uint64_t>(term.coefficient));
      for (const Factor& factor : term.factors) hash = mix_bits(hash + factor.feature->id);
    }
    return formulas_.size() < kGenerators.max_formula_count && tried_.insert(hash).second &&
           !std::ranges::contains(formulas_, formula);
  }

  [[nodiscard]] double count_violations(const Formula& formula, std::size_t row_count) const {
    return static_cast<double>(
        std::ranges::count_if(rows_ | std::views::take(row_count), [&](std::uint32_t row) {
          const double residual = formula.get_residual(row);
          return !std::isnan(residual) && !formula.is_within(residual, formula.max_tolerance);
        }));
  }

  // A trial cannot see the operands that were constant on its few rows. This adds them, one at a
  // time, where they explain the violations; each may take the place of a constant.
  void refine(Formula& formula) const {
    for (bool is_improved = true;
         is_improved && formula.terms.size() < kGenerators.max_term_count;) {
      std::vector<std::pair<std::uint32_t, double>> violating;
      for (const std::uint32_t row : rows_) {
        const double residual = formula.get_residual(row);
        if (!std::isnan(residual) && !formula.is_within(residual, formula.max_tolerance))
          violating.emplace_back(row, residual);
      }
      const bool has_constant = formula.terms[0].factors.empty();
      const double constant = has_constant ? formula.terms[0].coefficient : 0;
      is_improved = false;
      for (const auto [feature, sign] :
           std::views::cartesian_product(operands_, std::array{1.0, -1.0})) {
        const auto explained =
            std::ranges::count_if(violating | std::views::take(64), [&](const auto& entry) {
              return formula.is_within(
                  entry.second + constant - sign * get_value(*feature, entry.first),
                  formula.max_tolerance);
            });
        if (explained < 2 || feature == formula.target) continue;
        Formula extended = formula;
        if (has_constant) extended.terms.erase(extended.terms.begin());
        const auto term =
            std::ranges::find(extended.terms, std::vector<Factor>{{feature}}, &Monomial::factors);
        if (term == extended.terms.end()) {
          extended.terms.push_back(make_term(sign, feature));
        } else {
          term->coefficient += sign;
          if (term->coefficient == 0) extended.terms.erase(term);
        }
        if (extended.terms.empty() ||
            count_violations(extended, rows_.size()) + 2 > static_cast<double>(violating.size()))
          continue;
        orient_formula(extended);
        formula = std::move(extended);
        is_improved = true;
        break;
      }
    }
  }

  RuleSelection& selection_;
  std::uint64_t state_;
  std::vector<const Feature*> operands_;
  std::vector<const Feature*> durations_;  // kept out of the basis, as they are sums of each other
  std::vector<std::uint32_t> rows_;
  std::vector<VaryingOperand> varying_;
  std::vector<std::uint32_t> trial_rows_;
  std::vector<const Feature*> basis_features_;
  HashSet<std::uint64_t> tried_;
  std::vector<Formula> formulas_;
};

// The sets of rows on which a formula may hold although it fails elsewhere: those where a group of
// operands is not NULL, and the values of the columns with the fewest values.
std::vector<RowBitmap> list_strata(const RuleSelection& selection,
                                   const std::vector<const Feature*>& operands) {
  const double row_count = selection.table.all_rows().size();
  std::vector<RowBitmap> strata;
  const auto add_stratum = [&](const RowBitmap& rows) {
    const auto is_similar = [&](const RowBitmap& other) {
      return rows.count_common(other) >=
             (1 - kGenerators.noise_rate) * std::max(rows.size(), other.size());
    };
    if (strata.size() < kGenerators.max_stratum_count &&
        rows.size() >= kGenerators.min_stratum_share * row_count &&
        !is_similar(selection.table.all_rows()) && std::ranges::none_of(strata, is_similar)) {
      strata.push_back(rows);
    }
  };
  for (const Feature* operand : operands) {
    if (2 * strata.size() < kGenerators.max_stratum_count) add_stratum(operand->not_null);
  }
  std::vector<const Condition*> conditions;
  for (const Condition& condition : selection.conditions) {
    if (condition.op == Op::kEq) conditions.push_back(&condition);
  }
  std::ranges::stable_sort(conditions, {}, [&](const Condition* c) {
    return selection.table[c->feature].distinct_count;
  });
  for (const Condition* condition : conditions) add_stratum(condition->holds);
  return strata;
}

}  // namespace

std::vector<Formula> propose_linear_formulas(RuleSelection& selection,
                                             const std::vector<const Feature*>& operands) {
  if (operands.empty() || selection.table.row_count() < 2 * kGenerators.spare_trial_row_count)
    return {};
  LinearSearch search(selection, operands);
  search.search(selection.table.all_rows(), kGenerators.trial_count, true);
  for (const RowBitmap& stratum : list_strata(selection, operands)) {
    search.search(stratum, kGenerators.trials_per_stratum, false);
  }
  return search.take_formulas();
}

}  // namespace ree::generators
