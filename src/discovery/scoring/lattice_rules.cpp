// Applies the criterion to the rules that the lattice search has found. The search only proves that
// a rule beats chance; here it must also be more than a tendency, given the selected rules.
#include <algorithm>
#include <map>
#include <ranges>

#include "discovery/pipeline.h"
#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

// A rule of the lattice in terms of features. It is a dependency if `determinant` is not empty.
struct FeatureRule {
  RankedRule* ranked = nullptr;
  FeatureSet determinant{};
  std::vector<Condition> conditions{};
  const Feature* dependent = nullptr;
  std::optional<Condition> conclusion{};  // of a rule on one row
  const Feature* compared = nullptr;      // with `dependent`, if the conclusion is their equality
  FeatureSet columns{};
};

// Where a variable of a rule is: at a path from the first row of a pair, or from the second.
struct VariablePath {
  Var path;
  bool is_second_row = false;
};

// Removes the joins from the precondition. The result lacks the variables that are not lookups.
std::map<Var, VariablePath> resolve_paths(const Problem& problem, Rule& rule) {
  std::map<Var, VariablePath> paths{{Var(0), {}}};
  const Predicate& consequence = rule.consequence;
  if (!consequence.on_one_row() &&
      rule.column(consequence.left) == rule.column(consequence.right)) {
    paths[std::max(consequence.left.var, consequence.right.var)] = {Var(0), true};
  }
  for (const auto& [index, lookup] : problem.paths.lookups | std::views::enumerate) {
    for (Var var{1}; var < rule.variables.size(); ++var) {
      if (paths.contains(var) || rule.variables[var] != lookup.get_table()) continue;
      for (const auto& [parent, location] : paths) {
        const auto is_join = [&](const Predicate& predicate) {
          return std::ranges::any_of(std::views::zip(lookup.join.left, lookup.join.right),
                                     [&](auto columns) {
                                       const Term left{parent, get<0>(columns).column};
                                       const Term right{var, get<1>(columns).column};
                                       return predicate == Predicate::terms(left, Op::kEq, right) ||
                                              predicate == Predicate::terms(right, Op::kEq, left);
                                     });
        };
        if (location.path != lookup.parent.value_or(-1) + 1 ||
            std::ranges::count_if(rule.precondition, is_join) != std::ssize(lookup.join.left)) {
          continue;
        }
        std::erase_if(rule.precondition, is_join);
        paths[var] = {Var(1 + index), location.is_second_row};
        break;
      }
    }
  }
  return paths;
}

// Returns nullopt for the shapes that only the arguments of a call ask for, such as chains.
std::optional<FeatureRule> convert_rule(const RuleSelection& selection, RankedRule& ranked) {
  Rule rule =
      ranked.rule.tableau.empty() ? ranked.rule : instantiate(ranked.rule, ranked.rule.tableau[0]);
  const std::map<Var, VariablePath> paths = resolve_paths(selection.problem, rule);
  if (paths.size() < rule.variables.size()) return std::nullopt;
  const bool is_pair =
      std::ranges::any_of(paths | std::views::values, &VariablePath::is_second_row);
  FeatureRule result{&ranked};
  int one_sided_count = 0;
  bool is_supported = true;
  for_each_predicate(rule, [&](const Predicate& predicate) {
    const bool is_consequence = &predicate == &rule.consequence;
    const auto [path, is_second_row] = paths.at(predicate.left.var);
    const Feature* left = selection.table.find_column(path, rule.column(predicate.left));
    const Feature* right = selection.table.find_column(paths.at(predicate.right.var).path,
                                                       rule.column(predicate.right));
    // The search writes a rule without a condition as `a IS NOT NULL -> a = b`.
    if (predicate.op == Op::kIsNotNull && !is_consequence &&
        predicate.left == rule.consequence.left)
      return;
    if (predicate.op != Op::kEq || left == nullptr || right == nullptr) {
      is_supported = false;
      return;
    }
    result.columns = unite(result.columns, unite(left->columns, right->columns));
    if (is_consequence) result.dependent = left;
    if (predicate.form == Predicate::Form::kConstant) {
      const Condition condition = make_equality_condition(*left, predicate.constant);
      if (is_consequence) {
        result.conclusion = condition;
      } else if (!is_second_row) {
        result.conditions.push_back(condition);
      }
      if (is_pair) one_sided_count += is_second_row ? -1 : 1;
    } else if (left == right && is_second_row != paths.at(predicate.right.var).is_second_row) {
      if (!is_consequence) result.determinant = unite(result.determinant, left->columns);
    } else if (is_consequence && !is_pair) {
      result.compared = right;
    } else {
      is_supported = false;
    }
  });
  if (!is_supported || one_sided_count != 0 || is_pair == result.determinant.empty())
    return std::nullopt;
  return result;
}

RowBitmap select_rows(const RuleSelection& selection, const FeatureRule& rule,
                      const Condition* omitted) {
  RowBitmap rows = selection.table.all_rows();
  for (const Condition& condition : rule.conditions) {
    if (&condition != omitted) rows = rows & condition.holds;
  }
  return rows;
}

// Gives each of `rows` the value of the next one. That makes the feature independent of the others,
// and keeps its distribution in those rows.
std::vector<Value> rotate_codes(const Feature& feature, const RowBitmap& rows) {
  const std::vector<std::uint32_t> indexes = rows.to_vector();
  std::vector<Value> codes(feature.codes.size());
  for (std::size_t i = 0; i < indexes.size(); ++i)
    codes[indexes[i]] = feature.codes[indexes[(i + 1) % indexes.size()]];
  return codes;
}

struct GroupedEvidence {
  Evidence evidence;
  double coverage =
      0;  // the share of the dependent's values that have an earlier row in their group
};

// Each row is tested against the majority value of its group, and for the expected violations the
// row before it in the sample is. A group of k rows weighs about sqrt(k), and so does a value of
// the dependent with k rows, so that neither one large group nor a dominant value decides.
GroupedEvidence test_dependency(const SampleTable& table, const FeatureSet& determinant,
                                const Feature& dependent, RowBitmap rows) {
  rows = rows & dependent.not_null;
  const double dependent_count = rows.size();
  for (const FeatureId id : determinant) rows = rows & table[id].not_null;
  struct Group {
    Value majority;
    int lead = 0;  // of Boyer and Moore's majority vote
    double size = 0;
    double violations = 0;
    double expected_violations = 0;
  };
  HashMap<std::uint64_t, std::uint32_t> group_indexes;
  std::vector<Group> groups;
  std::vector<std::pair<std::uint32_t, Value>> members;
  rows.for_each([&](std::size_t row) {
    std::uint64_t hash = 0;
    for (const FeatureId id : determinant) hash = mix_bits(hash) + table[id].codes[row];
    const auto [entry, is_new] = group_indexes.try_emplace(hash, groups.size());
    if (is_new) groups.emplace_back();
    Group& group = groups[entry->second];
    if (group.lead == 0) group.majority = dependent.codes[row];
    group.lead += dependent.codes[row] == group.majority ? 1 : -1;
    ++group.size;
    members.emplace_back(entry->second, dependent.codes[row]);
  });
  Value previous_value = members.empty() ? kNull : members.back().second;
  for (const auto& [index, value] : members) {
    groups[index].violations += value != groups[index].majority ? 1 : 0;
    groups[index].expected_violations +=
        std::exchange(previous_value, value) != groups[index].majority ? 1 : 0;
  }

  HashMap<Value, double> value_weights;
  const auto get_weight = [](const Group& group) { return 2 * std::sqrt(group.size - 0.75) - 1; };
  for (const Group& group : groups) value_weights[group.majority] += get_weight(group);
  Evidence total;
  double damped_sum = 0;
  for (const Group& group : groups) {
    if (group.size < 2) continue;
    const double damped = get_weight(group) / std::sqrt(value_weights[group.majority]);
    damped_sum += damped;
    total.observations += get_weight(group);
    total.violations += damped * group.violations / group.size;
    total.expected_violations += damped * group.expected_violations / group.size;
  }
  const double scale = total.observations / std::max(damped_sum, 1e-9);
  return {{total.observations, total.violations * scale, total.expected_violations * scale},
          (rows.size() - static_cast<double>(groups.size())) / std::max(1.0, dependent_count)};
}

// Replaces the violations in a small sample by their rate in the whole table.
void add_table_counts(const Counts& counts, Evidence& evidence) {
  const auto violations = static_cast<double>(counts.violations);
  const double test_count = static_cast<double>(counts.support) + violations;
  const double observations =
      std::min(test_count, static_cast<double>(kGenerators.sequence_row_count));
  if (observations <= evidence.observations) return;
  evidence = {observations, observations * violations / test_count,
              observations * evidence.expected_violations / std::max(1.0, evidence.observations)};
}

class LatticeRuleSelector {
 public:
  explicit LatticeRuleSelector(RuleSelection& selection) : selection_(selection) {}

  void select_dependency(const FeatureRule& rule) {
    const FeatureSet& dependent = rule.dependent->columns;
    const bool is_reverse = rule.determinant.size() == 1 && rule.conditions.empty() &&
                            selection_.determines(dependent, rule.determinant);
    if ((is_reverse ? selection_.is_derived(rule.columns) : selection_.is_related(rule.columns)) ||
        is_given(rule)) {
      return reject(rule, CoverDecision::Kind::kExplained);
    }
    const RowBitmap rows = select_rows(selection_, rule, nullptr);
    Prior prior = get_prior(rule, kGenerators.odds.dependency);
    for (const FeatureId id : rule.determinant) prior.odds *= get_determinant_odds(table_[id]);
    // No explanation can do better than to leave every row violated.
    const Tally& tally = rule.ranked->counted.tally;
    const auto covered = static_cast<double>(tally.covered_rows);
    if (!selection_.is_credible(
            {covered, static_cast<double>(tally.counts.exceptions) / 2, covered}, prior)) {
      return reject(rule, CoverDecision::Kind::kTendency);
    }

    // Entities that differ in an amount do so by accident, however many rows each one has.
    if (is_reverse && table_[rule.determinant[0]].role == Role::kAmount)
      return reject(rule, CoverDecision::Kind::kTendency);
    const RowBitmap& independent =
        selection_.get_independent_rows(rule.columns, is_reverse ? dependent : rule.determinant);
    auto [evidence, coverage] =
        test_dependency(table_, rule.determinant, *rule.dependent, rows & independent);
    if (table_.row_count() < selection_.problem.row_count &&
        independent.size() == table_.all_rows().size()) {
      // A sample of rows splits small groups, which the tally of the whole table has complete.
      const double test_count = covered - tally.groups.value();
      coverage = test_count * table_.all_rows().size() /
                 (static_cast<double>(selection_.problem.row_count) *
                  std::max(1.0, rows.count_common(rule.dependent->not_null)));
      const double observations =
          std::min(test_count, static_cast<double>(kGenerators.sequence_row_count));
      if (evidence.observations < observations) {
        const Evidence chance = test_dependency(table_, {}, *rule.dependent,
                                                rows & table_[rule.determinant[0]].not_null)
                                    .evidence;
        evidence = {observations,
                    observations * static_cast<double>(tally.counts.exceptions) / test_count,
                    observations * chance.expected_violations / std::max(1.0, chance.observations)};
      }
    }
    prior.odds *= std::pow(std::min(1.0, coverage / kGenerators.full_coverage), 2);
    const auto explain_by = [&](const FeatureSet& determinant, const RowBitmap& wider_rows) {
      if (determinant.empty() || !selection_.is_credible(evidence, prior)) return;
      const Evidence simpler =
          test_dependency(table_, determinant, *rule.dependent, wider_rows & independent).evidence;
      evidence.expected_violations =
          std::min(evidence.expected_violations, evidence.observations * simpler.violations /
                                                     std::max(1.0, simpler.observations));
    };
    for (const FeatureId id : rule.determinant) {
      FeatureSet rest = rule.determinant;
      std::erase(rest, id);
      explain_by(rest, rows & table_[id].not_null);
    }
    for (const Condition& condition : rule.conditions)
      explain_by(rule.determinant, select_rows(selection_, rule, &condition));
    if (!rule.conditions.empty())
      prior.odds = selection_.get_condition_odds(prior.odds, rule.conditions);
    if (decide(rule, evidence, prior) && rule.conditions.empty()) {
      selection_.add_function(rule.determinant, rule.dependent->id, rows);
    }
  }

  void select_row_rule(const FeatureRule& rule) {
    // Other patterns of the same template do not explain a pattern.
    if (!std::ranges::contains(template_columns_, rule.columns) &&
        selection_.is_related(rule.columns)) {
      return reject(rule, CoverDecision::Kind::kExplained);
    }
    const RowBitmap& independent = selection_.get_independent_rows(rule.columns);
    const Condition conclusion =
        rule.conclusion ? *rule.conclusion : compare_features(rule, rule.compared->codes);
    const RowBitmap rows = select_rows(selection_, rule, nullptr);
    Evidence evidence = test_implication(rows, conclusion, independent);
    const auto explain_by = [&](const RowBitmap& premise, const Condition& test) {
      const Evidence simpler = test_implication(premise, test, independent);
      evidence.expected_violations =
          std::min(evidence.expected_violations, evidence.observations * simpler.violations /
                                                     std::max(1.0, simpler.observations));
    };
    if (rule.compared != nullptr) {
      evidence.expected_violations = evidence.observations;
      explain_by(rows, compare_features(rule, rotate_codes(*rule.compared, rows)));
    }
    for (const Condition& condition : rule.conditions)
      explain_by(select_rows(selection_, rule, &condition), conclusion);
    const bool is_implication = rule.conclusion && rule.conditions.size() == 1;
    if (rule.conclusion) {
      for (const Condition& condition : rule.conditions)
        selection_.implications.explain(condition, conclusion, evidence);
    }
    if (table_.row_count() < selection_.problem.row_count &&
        independent.size() == table_.all_rows().size()) {
      add_table_counts(rule.ranked->counted.tally.counts, evidence);
    }
    const double odds = rule.conditions.empty() ? kGenerators.odds.equality
                                                : selection_.get_condition_odds(
                                                      kGenerators.odds.constant, rule.conditions);
    if (!decide(rule, evidence, get_prior(rule, odds))) return;
    template_columns_.push_back(rule.columns);
    if (is_implication) selection_.implications.add(rule.conditions[0], conclusion);
    if (rule.compared != nullptr && rule.conditions.empty()) {
      selection_.add_function(rule.compared->columns, rule.dependent->id, rows);
      selection_.add_function(rule.dependent->columns, rule.compared->id, rows);
      selection_.add_order(rule.compared->id, rule.dependent->id);
      selection_.add_order(rule.dependent->id, rule.compared->id);
    }
  }

 private:
  // Whether the selected rules give the dependent from the determinant.
  [[nodiscard]] bool is_given(const FeatureRule& rule) const {
    FeatureSet known = rule.columns;
    std::erase(known, rule.dependent->id);
    return selection_.determines(known, rule.dependent->columns);
  }

  // The equality of the rule's two features, with `compared_codes` as the values of the second.
  [[nodiscard]] Condition compare_features(const FeatureRule& rule,
                                           const std::vector<Value>& compared_codes) const {
    const Database& db = selection_.problem.db;
    const std::vector<Value>& codes = rule.dependent->codes;
    const std::uint64_t* const hashes = db.column(rule.dependent->ref).hashes.data();
    const std::uint64_t* const compared_hashes = db.column(rule.compared->ref).hashes.data();
    const RowBitmap tested =
        rule.dependent->not_null &
        RowBitmap(codes.size(), [&](std::size_t row) { return compared_codes[row] != kNull; });
    const RowBitmap equal(codes.size(), [&](std::size_t row) {
      return hashes[codes[row]] == compared_hashes[compared_codes[row]];
    });
    return {rule.dependent->id, Op::kEq, {}, tested & equal, tested - equal};
  }

  [[nodiscard]] Prior get_prior(const FeatureRule& rule, double odds) const {
    const std::size_t predicate_count =
        rule.determinant.size() + rule.conditions.size() + (rule.compared != nullptr ? 1 : 0);
    // The search has corrected for the number of its candidates already.
    return {odds * std::pow(selection_.get_predicate_odds(), predicate_count - 1), 1};
  }

  static void reject(const FeatureRule& rule, CoverDecision::Kind kind) {
    rule.ranked->decision = {kind, {}};
  }

  bool decide(const FeatureRule& rule, const Evidence& evidence, const Prior& prior) {
    const double log_odds = selection_.get_log_odds(evidence, prior);
    rule.ranked->score = to_probability(log_odds);
    rule.ranked->evidence = evidence;
    if (log_odds > 0) {
      selection_.add_relation(rule.columns, rule.ranked);
    } else {
      reject(rule, CoverDecision::Kind::kTendency);
    }
    return log_odds > 0;
  }

  RuleSelection& selection_;
  const SampleTable& table_ = selection_.table;
  std::vector<FeatureSet> template_columns_;
};

// Returns the rules that the cover dropped for a premise that the criterion has rejected since.
std::vector<FeatureRule> restore_implied_rules(RuleSelection& selection,
                                               bool (*is_selected)(const FeatureRule&)) {
  const auto is_tendency = [&](std::size_t premise) {
    return selection.lattice_rules[premise].decision.kind == CoverDecision::Kind::kTendency;
  };
  std::vector<FeatureRule> rules;
  for (RankedRule& ranked : selection.lattice_rules) {
    if (ranked.decision.kind != CoverDecision::Kind::kImplied ||
        std::ranges::none_of(ranked.decision.premises, is_tendency))
      continue;
    selection.job.check_interrupts();
    std::optional<FeatureRule> rule = convert_rule(selection, ranked);
    if (!rule || !is_selected(*rule)) continue;
    ranked.decision = {};
    rules.push_back(*std::move(rule));
  }
  return rules;
}

std::vector<FeatureRule> convert_kept_rules(RuleSelection& selection,
                                            bool (*is_selected)(const FeatureRule&)) {
  std::vector<FeatureRule> rules;
  for (RankedRule& ranked : selection.lattice_rules) {
    if (!ranked.is_kept()) continue;
    selection.job.check_interrupts();
    std::optional<FeatureRule> rule = convert_rule(selection, ranked);
    const auto is_child = [&](TableId table) {
      return std::ranges::any_of(selection.problem.paths.to_many_joins, [&](const Join& join) {
        return table != 0 && join.right[0].table == table;
      });
    };
    const DiscoverOptions& options = selection.problem.options;
    // The criterion cannot judge a condition on the rows of a referring table.
    const bool is_conditional = options.is_default_search() && !ranked.rule.tableau.empty();
    if (!rule && (!options.child_rules || is_conditional) &&
        std::ranges::any_of(ranked.rule.variables, is_child)) {
      ranked.decision = {CoverDecision::Kind::kExplained};
    }
    if (rule && is_selected(*rule)) rules.push_back(*std::move(rule));
  }
  return rules;
}

// Judges the rules for which is_selected is true, in ascending order of get_key(rule). Those that
// the cover has kept go first.
void judge_rules(RuleSelection& selection, bool (*is_selected)(const FeatureRule&), auto get_key) {
  LatticeRuleSelector selector(selection);
  for (const auto list_rules : {convert_kept_rules, restore_implied_rules}) {
    std::vector<FeatureRule> rules = list_rules(selection, is_selected);
    std::ranges::stable_sort(rules, {}, get_key);
    for (const FeatureRule& rule : rules) {
      selection.job.check_interrupts();
      rule.determinant.empty() ? selector.select_row_rule(rule) : selector.select_dependency(rule);
    }
  }
}

}  // namespace

void select_dependencies(RuleSelection& selection) {
  const SampleTable& table = selection.table;
  selection.drop_provisional_functions();
  const auto is_dependency_or_equality = [](const FeatureRule& rule) {
    return !rule.determinant.empty() || (rule.compared != nullptr && rule.conditions.empty());
  };
  // An entity's identifier goes before its attributes, whose dependencies are then tested on one
  // row for each entity. Of the rules on the same three columns, the most general and exact wins.
  judge_rules(selection, is_dependency_or_equality, [&](const FeatureRule& rule) {
    if (rule.determinant.empty()) return std::tuple(0UZ, 0UZ, 0.0, 0.0, 0.0, FeatureId());
    const double confidence =
        rule.columns.size() > 2 ? rule.ranked->counted.tally.counts.confidence().value_or(0) : 1;
    const Feature& first = table[rule.determinant[0]];
    return std::tuple(rule.columns.size(), rule.conditions.size(),
                      -std::round(confidence / kGenerators.noise_rate),
                      -static_cast<double>(first.distinct_count), -get_determinant_odds(first),
                      first.id);
  });
}

void select_constant_rules(RuleSelection& selection) {
  const auto is_constant_rule = [](const FeatureRule& rule) {
    return rule.determinant.empty() && !rule.conditions.empty();
  };
  // A column with few values goes first, so that its rules explain their special cases.
  judge_rules(selection, is_constant_rule, [&](const FeatureRule& rule) {
    return std::pair(rule.conditions.size(),
                     selection.table[rule.conditions[0].feature].distinct_count);
  });
}

}  // namespace ree::generators
