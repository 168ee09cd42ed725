#include "cleaning/constraints/diagnosis.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "cleaning/constraints/candidates.h"
#include "cleaning/constraints/parameters.h"
#include "cleaning/profile/distributions.h"

namespace ree::clean {
namespace {

using Kind = Constraint::Kind;

double combine_probabilities(double a, double b) { return 1 - (1 - a) * (1 - b); }

struct RowViolation {
  const Constraint* constraint;
  double probability;  // that it is an error
};

// What the values that were tried in one cell would do. The vectors are indexed like the row's
// violations.
struct CellHypothesis {
  ColumnId column;
  std::vector<double> weights;
  std::vector<double> likelihoods;  // the greatest of a resolving value, by the rules that hold
  std::optional<CellChange> best_change{};
  double best_share = 0;  // the probability that best_change is right, if the cell is wrong
};

struct RowEvidence {
  std::vector<Suspect> suspects;  // one for each column
  std::vector<RowViolation> violations;

  Suspect* find_suspect(ColumnId column) {
    const auto found =
        std::ranges::find(suspects, column, [](const Suspect& own) { return own.finding.column; });
    return found == suspects.end() ? nullptr : &*found;
  }
};

// Adds the independent evidence `other` on the same cell. The more specific description stays.
void merge_suspects(Suspect& kept, Suspect other) {
  if (kept.is_reportable != other.is_reportable) {
    if (other.is_reportable) kept = std::move(other);
    return;
  }
  const double probability =
      combine_probabilities(kept.finding.probability, other.finding.probability);
  const double threshold = std::min(kept.threshold, other.threshold);
  const auto get_rank = [](const Suspect& suspect) {
    const Finding& finding = suspect.finding;
    return std::tuple(finding.suggestion.has_value(), !finding.rule.empty(), finding.probability);
  };
  if (get_rank(other) > get_rank(kept)) std::swap(kept, other);
  if (kept.finding.type == Finding::Type::kConflict) kept.finding.type = other.finding.type;
  kept.finding.probability = probability;
  kept.threshold = threshold;
  kept.is_anomaly |= other.is_anomaly;
}

bool is_outside_domain(const Suspect& suspect) {
  return suspect.finding.type == Finding::Type::kDomain && suspect.finding.rule.empty();
}

// Whether the wrong cell may be in another table.
bool has_join(const Constraint& constraint) {
  return constraint.kind != Kind::kSequence &&
         std::ranges::contains(constraint.operands, Constraint::Role::kJoin,
                               &Constraint::Operand::role);
}

class RowDiagnoser {
 public:
  RowDiagnoser(const Database& db, const ColumnProfiles& profiles,
               std::span<const Constraint> constraints, const Job& job)
      : db_(db), profiles_(profiles), candidates_(profiles, job), by_column_(profiles.size()) {
    for (const Constraint& constraint : constraints) {
      if (constraint.verdicts.empty()) continue;
      const auto count = [&](Verdict verdict) {
        return static_cast<std::size_t>(std::ranges::count(constraint.verdicts, verdict));
      };
      counts_[&constraint] = {count(Verdict::kHolds), count(Verdict::kViolated)};
      for (const Constraint::Operand& operand : constraint.operands)
        by_column_[operand.column].push_back(&constraint);
    }
  }

  void diagnose(Row row, RowEvidence& evidence) {
    std::vector<CellChange> likely_changes;
    for (const Suspect& suspect : evidence.suspects) {
      if (suspect.finding.suggestion && suspect.finding.probability > kConstraints.likely_change)
        likely_changes.push_back(suspect.finding.get_change());
    }

    for (Suspect& suspect : evidence.suspects) {
      Finding& finding = suspect.finding;
      if (is_outside_domain(suspect) && is_referenced(row, finding.column))
        finding.probability = scale_odds(finding.probability, kConstraints.referenced_value_factor);
      confirm_cell(suspect, likely_changes);
    }
    if (!evidence.violations.empty()) locate_violations(row, evidence);
  }

 private:
  // Returns the likelihood of `changes` by the constraints on `column` that they would violate.
  [[nodiscard]] double get_likelihood(Row row, ColumnId column,
                                      std::span<const CellChange> changes) const {
    double likelihood = 1;
    for (const Constraint* constraint : by_column_[column]) {
      // With a join column corrected too, the row would meet another row of the lookup.
      const bool changes_join = std::ranges::any_of(changes, [&](const CellChange& change) {
        const Constraint::Operand* operand = constraint->find_operand(change.column);
        return change.column != column && operand != nullptr &&
               operand->role == Constraint::Role::kJoin;
      });
      if (changes_join || !constraint->is_violated_by(row, changes)) continue;
      if (constraint->kind == Kind::kEquation) return kConstraints.violated_equation_likelihood;
      likelihood = kConstraints.violated_rule_likelihood;
    }
    return likelihood;
  }

  [[nodiscard]] bool is_referenced(Row row, ColumnId column) const {
    return std::ranges::any_of(by_column_[column], [&](const Constraint* constraint) {
      return constraint->kind == Kind::kReference && constraint->verdicts[row] == Verdict::kHolds;
    });
  }

  [[nodiscard]] bool is_in_equation(Row row, ColumnId column, Verdict verdict) const {
    return std::ranges::any_of(by_column_[column], [&](const Constraint* constraint) {
      return constraint->kind == Kind::kEquation && constraint->verdicts[row] == verdict &&
             constraint->find_operand(column)->role <= Constraint::Role::kOperand;
    });
  }

  // Returns the greatest likelihood of any other value in the cell.
  double get_best_likelihood(Row row, ColumnId column) {
    const ColumnProfile& profile = profiles_[column];
    const bool is_null = profile.column->codes[row] == kNull;
    if (!is_null && is_in_equation(row, column, Verdict::kHolds))
      return kConstraints.violated_equation_likelihood;
    // Any value of another row violates a key, and only a NULL pattern can require a NULL.
    std::vector<const Constraint*> constraints = by_column_[column];
    std::erase_if(constraints, [&](const Constraint* constraint) {
      return is_null ? constraint->kind != Kind::kNullPattern : constraint->kind == Kind::kKey;
    });
    // Only a sequence reads other rows. Under the other rules, rows with equal operands fare alike.
    if (std::ranges::contains(constraints, Kind::kSequence, &Constraint::kind))
      return test_other_values(row, column, constraints);
    std::vector<std::uint32_t> key{column, profile.column->codes[row]};
    for (const Constraint* constraint : constraints) {
      key.push_back(std::to_underlying(constraint->verdicts[row]));
      for (const Constraint::Operand& operand : constraint->operands)
        key.push_back(profiles_[operand.column].column->codes[row]);
    }
    const auto [entry, is_new] = best_likelihoods_.try_emplace(std::move(key));
    if (is_new) entry->second = test_other_values(row, column, constraints);
    return entry->second;
  }

  double test_other_values(Row row, ColumnId column,
                           std::span<const Constraint* const> constraints) {
    double likelihood = 1;
    for (const CandidateValue& candidate : candidates_.sample_values(row, column, constraints)) {
      if (candidate.change.value == kNull) continue;
      if (std::ranges::none_of(constraints, [&](const Constraint* constraint) {
            return constraint->is_violated_by(row, {&candidate.change, 1});
          })) {
        return 1;
      }
      likelihood = kConstraints.violated_rule_likelihood;
    }
    return likelihood;
  }

  void confirm_cell(Suspect& suspect, std::span<const CellChange> likely_changes) {
    Finding& finding = suspect.finding;
    if (by_column_[finding.column].empty()) return;
    double likelihood = 1;
    if (finding.suggestion) {
      const CellChange change = finding.get_change();
      likelihood = get_likelihood(finding.row, finding.column, {&change, 1});
      if (likelihood < 1 && finding.probability > kConstraints.likely_change)
        likelihood = get_likelihood(finding.row, finding.column, likely_changes);
      if (likelihood == 1) return;
      finding.suggestion.reset();
    }
    // A malformed value is wrong even if its obvious correction is too.
    const bool is_malformed = suspect.is_anomaly || finding.type != Finding::Type::kConflict;
    if (is_malformed || likelihood == 1)
      likelihood = get_best_likelihood(finding.row, finding.column);
    if (is_malformed) likelihood = std::max(likelihood, kConstraints.confirmed_anomaly_factor);
    finding.probability = scale_odds(finding.probability, likelihood);
  }

  // Returns the solutions of the violated equations, or else a sample of the column.
  std::vector<CandidateValue> list_candidates(Row row, ColumnId column,
                                              std::span<const RowViolation> violations,
                                              bool& is_solved) {
    std::vector<CandidateValue> solutions;
    for (const RowViolation& violation : violations) {
      const Constraint& equation = *violation.constraint;
      if (equation.kind != Kind::kEquation || equation.find_operand(column) == nullptr) continue;
      std::optional<CandidateValue> solution = candidates_.solve_equation(row, column, equation);
      if (solution && std::ranges::none_of(solutions, [&](const CandidateValue& other) {
            return other.change.text == solution->change.text;
          })) {
        solutions.push_back(*std::move(solution));
      }
    }
    is_solved = !solutions.empty();
    if (!is_solved) return candidates_.sample_values(row, column, by_column_[column]);
    // An equation with coalesce() is solved by NULL too, which a NULL pattern may require.
    const bool has_null_pattern = std::ranges::any_of(violations, [&](const RowViolation& other) {
      return other.constraint->kind == Kind::kNullPattern && other.constraint->find_operand(column);
    });
    if (has_null_pattern && profiles_[column].column->codes[row] != kNull)
      solutions.push_back({{column, kNull}, 1});
    return solutions;
  }

  // Returns for each violation 1 if `change` resolves it, 0 if not, or unknown_weight.
  static std::vector<double> test_resolutions(Row row, const CellChange& change,
                                              std::span<const RowViolation> violations) {
    std::vector<double> resolutions(violations.size());
    for (std::size_t i = 0; i < violations.size(); ++i) {
      const Constraint& constraint = *violations[i].constraint;
      const Constraint::Operand* operand = constraint.find_operand(change.column);
      if (operand == nullptr) continue;
      const Verdict verdict =
          constraint.test ? constraint.test->evaluate(row, {&change, 1}) : Verdict::kUnknown;
      // A NULL evades any comparison, which explains nothing.
      const bool is_evaded = verdict == Verdict::kUntested && change.value == kNull &&
                             constraint.kind != Kind::kNullPattern;
      if (verdict != Verdict::kViolated && !is_evaded)
        resolutions[i] = verdict == Verdict::kUnknown ? kConstraints.unknown_weight : 1;
    }
    return resolutions;
  }

  CellHypothesis test_cell(Row row, ColumnId column, RowEvidence& evidence) {
    const std::span<const RowViolation> violations = evidence.violations;
    CellHypothesis cell{column, std::vector<double>(violations.size()),
                        std::vector<double>(violations.size())};
    bool is_solved = false;
    double total_weight = 0;
    double best_weight = 0;
    for (const CandidateValue& candidate : list_candidates(row, column, violations, is_solved)) {
      const std::vector<double> resolutions = test_resolutions(row, candidate.change, violations);
      const double resolution = std::ranges::max(resolutions);
      if (resolution == 0) continue;
      const double likelihood = get_likelihood(row, column, {&candidate.change, 1});
      const auto get_gain = [&](std::size_t i) {
        return 1 + kConstraints.resolution_gain * resolutions[i] * violations[i].probability;
      };
      double weight = candidate.weight * likelihood;
      for (std::size_t i = 0; i < violations.size(); ++i) weight *= get_gain(i);
      for (std::size_t i = 0; i < violations.size(); ++i) {
        if (resolutions[i] == 0) continue;
        cell.weights[i] += weight * resolutions[i] / get_gain(i);
        cell.likelihoods[i] = std::max(cell.likelihoods[i], likelihood);
      }
      total_weight += weight;
      if (resolution < 1 || likelihood < 1 || weight * candidate.exact_share <= best_weight)
        continue;
      best_weight = weight * candidate.exact_share;
      cell.best_change = candidate.change;
    }
    cell.best_share = best_weight > 0 ? best_weight / total_weight : 0;
    const Suspect* suspect = evidence.find_suspect(column);
    const double own_odds =
        suspect == nullptr ? 0 : probability_to_odds(suspect->finding.probability);
    for (std::size_t i = 0; i < violations.size(); ++i) {
      const Constraint::Operand* operand = violations[i].constraint->find_operand(column);
      if (operand == nullptr) continue;
      // The column's distribution is not that of rows like this one, so its evidence is tempered.
      double& weight = cell.weights[i];
      if (!is_solved && weight < 1) weight = std::sqrt(weight);
      weight =
          std::max(weight, kConstraints.min_plausibility * kConstraints.min_plausibility) *
          kConstraints.role_weights.at(std::to_underlying(operand->role)) *
          (1 + kConstraints.suspect_weight * std::min(own_odds, kConstraints.max_suspect_odds));
    }
    return cell;
  }

  void locate_violations(Row row, RowEvidence& evidence) {
    std::set<ColumnId> columns;
    for (const RowViolation& violation : evidence.violations) {
      for (const Constraint::Operand& operand : violation.constraint->operands) {
        if (!profiles_[operand.column].is_trusted) columns.insert(operand.column);
      }
    }
    std::vector<CellHypothesis> cells;
    cells.reserve(columns.size());
    for (const ColumnId column : columns) cells.push_back(test_cell(row, column, evidence));
    // From here on, each weight is the cell's share of the violation.
    for (std::size_t i = 0; i < evidence.violations.size(); ++i) {
      const Constraint& constraint = *evidence.violations[i].constraint;
      double total = has_join(constraint) ? kConstraints.other_table_weight : 0;
      // A new value satisfies a key, although no candidate does.
      double support_factor = constraint.kind == Kind::kKey ? 1 : kConstraints.min_support_factor;
      for (const CellHypothesis& cell : cells) {
        total += cell.weights[i];
        support_factor = std::max(support_factor, cell.likelihoods[i]);
      }
      for (CellHypothesis& cell : cells) cell.weights[i] /= total > 0 ? total : 1;
      double& probability = evidence.violations[i].probability;
      probability = scale_odds(probability, support_factor);
    }
    for (const CellHypothesis& cell : cells) accuse_cell(row, cell, cells, evidence);
  }

  void accuse_cell(Row row, const CellHypothesis& cell, std::span<const CellHypothesis> cells,
                   RowEvidence& evidence) {
    const std::span<const RowViolation> violations = evidence.violations;
    std::optional<std::size_t> strongest;
    const double max_share = std::ranges::max(cell.weights);
    double row_probability = 0;  // that the violations which the cell would explain are errors
    bool is_first_choice = false;
    const auto get_probability = [&](std::size_t i) {
      return violations[i].probability * cell.weights[i];
    };
    for (std::size_t i = 0; i < violations.size(); ++i) {
      if (cell.weights[i] == 0 || !violations[i].constraint->reports_cells) continue;
      row_probability = combine_probabilities(row_probability, get_probability(i) / max_share);
      if (!strongest || get_probability(i) > get_probability(*strongest)) strongest = i;
      double other_table_share = 1;
      for (const CellHypothesis& other : cells) other_table_share -= other.weights[i];
      is_first_choice |= cell.weights[i] > other_table_share &&
                         &cell == &*std::ranges::max_element(cells, {}, [&](const auto& other) {
                           return other.weights[i];
                         });
    }
    if (!strongest) return;
    const Constraint& constraint = *violations[*strongest].constraint;
    const double share = cell.weights[*strongest];
    Suspect suspect;
    Finding& finding = suspect.finding;
    finding.row = row;
    finding.column = cell.column;
    finding.probability = row_probability * max_share;
    finding.rule = constraint.text;
    finding.constraint = &constraint;
    finding.evidence = format_evidence(constraint, *strongest, cell, cells);
    if (constraint.kind == Kind::kKey) finding.type = Finding::Type::kDuplicate;
    // A row that is likely wrong is reported, by its likeliest cells if none is by itself.
    constexpr auto& kReport = kCleaning.report;
    suspect.threshold = row_probability < kReport.min_probability ? kReport.min_probability
                        : is_first_choice ? 0
                                          : kReport.min_contested_probability;
    if (cell.best_change && cell.best_change->value != kNull) {
      const CellChange& change = *cell.best_change;
      const std::string text =
          change.value ? db_.values->text({TableId(0), cell.column}, *change.value) : change.text;
      if (share * cell.best_share >= kConstraints.min_suggestion_probability) {
        finding.suggestion = text;
        finding.suggested_value = change.value;
        finding.is_from_other_column = !change.value;
      } else if (cell.best_share > kConstraints.likely_change) {
        finding.alternatives = {text};
      }
    }
    if (Suspect* known = evidence.find_suspect(cell.column)) {
      merge_suspects(*known, std::move(suspect));
    } else {
      evidence.suspects.push_back(std::move(suspect));
    }
  }

  [[nodiscard]] std::string format_evidence(const Constraint& constraint, std::size_t violation,
                                            const CellHypothesis& cell,
                                            std::span<const CellHypothesis> cells) const {
    const auto [holds, violated] = counts_.at(&constraint);
    std::string text = std::format("{} of {} rows satisfy the rule", holds, holds + violated);
    if (constraint.operands.size() == 1) return text;
    const std::string& name = profiles_[cell.column].column->sql_name;
    if (cell.weights[violation] >= kConstraints.min_suggestion_probability)
      return text + "; the row points to " + name;
    const double min_share = (1 - cell.weights[violation]) / double(constraint.operands.size());
    text += "; the row does not tell whether the wrong cell is " + name;
    for (const CellHypothesis& other : cells) {
      if (&other != &cell && other.weights[violation] >= min_share)
        text += " or " + profiles_[other.column].column->sql_name;
    }
    return has_join(constraint) ? text + " or in a joined row" : text;
  }

  const Database& db_;
  const ColumnProfiles& profiles_;
  CandidateSource candidates_;
  std::vector<std::vector<const Constraint*>> by_column_;
  std::map<std::vector<std::uint32_t>, double> best_likelihoods_;  // by column and operand values
  // The rows that satisfy each constraint, and those that violate it.
  std::map<const Constraint*, std::pair<std::size_t, std::size_t>> counts_;
};

// Returns the rows that violate `constraint`, each with the probability that this is an error.
std::vector<std::pair<Row, double>> weigh_violations(const Constraint& constraint,
                                                     const IndependenceTest& independence) {
  std::vector<Row> violating_rows;
  double tested_count = 0;
  for (Row row; row < constraint.verdicts.size(); ++row) {
    tested_count += constraint.verdicts[row] != Verdict::kUntested ? 1 : 0;
    if (constraint.verdicts[row] == Verdict::kViolated) violating_rows.push_back(row);
  }
  CheckPrior prior = constraint.is_accepted
                         ? kConstraints.accepted
                         : kConstraints.priors.at(std::to_underlying(constraint.kind));
  prior.max_probability *= constraint.law_probability;
  if (constraint.is_accepted && constraint.kind == Kind::kKey)
    prior.max_probability *= kConstraints.accepted_key_share;
  std::vector probabilities(violating_rows.size(),
                            prior.get_probability(double(violating_rows.size()), tested_count));
  if (!constraint.is_accepted && !constraint.operands.empty()) {
    SuspectRows violations{violating_rows, {}, 0, constraint.verdicts};
    for (const Constraint::Operand& operand : constraint.operands)
      violations.operands.push_back(operand.column);
    violations.is_stratified = violations.operands.size() > 1 &&
                               constraint.kind > Kind::kEquation &&
                               constraint.kind <= Kind::kCondition;
    probabilities =
        estimate_violation_probabilities(independence, std::move(violations), tested_count, prior);
  }
  std::vector<std::pair<Row, double>> result(violating_rows.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = {violating_rows[i], probabilities[i]};
  return result;
}

}  // namespace

std::vector<Suspect> diagnose_rows(const Database& db, const ColumnProfiles& profiles,
                                   const IndependenceTest& independence,
                                   std::span<const Constraint> constraints,
                                   std::vector<Suspect> suspects, double min_probability,
                                   const Job& job) {
  std::vector<std::vector<std::pair<Row, double>>> violations(constraints.size());
  job.parallel_for(constraints.size(), [&](std::size_t i) {
    violations[i] = weigh_violations(constraints[i], independence);
  });
  std::map<Row, RowEvidence> rows;
  for (const bool reports_cells : {true, false}) {
    for (std::size_t i = 0; i < constraints.size(); ++i) {
      if (constraints[i].reports_cells != reports_cells) continue;
      for (const auto& [row, probability] : violations[i]) {
        job.check_interrupts(row);
        // A violation that reports no cell matters only beside one that does.
        if (probability >= min_probability && (reports_cells || rows.contains(row)))
          rows[row].violations.push_back({&constraints[i], probability});
      }
    }
  }
  for (Suspect& suspect : suspects) {
    job.check_interrupts();
    if (!suspect.is_reportable && !rows.contains(suspect.finding.row)) continue;
    RowEvidence& evidence = rows[suspect.finding.row];
    if (Suspect* known = evidence.find_suspect(suspect.finding.column)) {
      merge_suspects(*known, std::move(suspect));
    } else {
      evidence.suspects.push_back(std::move(suspect));
    }
  }
  suspects.clear();
  RowDiagnoser diagnoser(db, profiles, constraints, job);
  for (auto& [row, evidence] : rows) {
    job.check_interrupts();
    diagnoser.diagnose(row, evidence);
    for (Suspect& suspect : evidence.suspects) suspects.push_back(std::move(suspect));
    evidence = {};
  }
  return suspects;
}

}  // namespace ree::clean
