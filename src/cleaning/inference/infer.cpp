#include "ree/cleaning/inference/infer.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "cleaning/detection/source_fusion.h"
#include "cleaning/inference/constant_model.h"
#include "ree/common/loops.h"
#include "ree/discovery/thresholds.h"

namespace ree::clean {
namespace {

constexpr auto& kInference = kCleaning.inference;

struct FittingData {
  std::vector<ColumnId> ids;  // the columns that have a frequent value and are not constant
  std::vector<EncodedColumnView> all;
  std::vector<EncodedColumnView> sample;
  double share = 1;  // of the rows that are in `sample`
};

bool contains_column(const std::vector<ColumnRef>& columns, ColumnId id) {
  return std::ranges::count(columns, ColumnRef{TableId{}, id}) > 0;
}

FittingData prepare_fitting_data(const Table& table, const std::vector<ColumnRef>& excluded,
                                 std::size_t min_rows, Job& job) {
  FittingData data;
  data.share = std::min(1.0, kInference.max_fitted_rows / double(table.rows + 1));
  const std::vector<Row> rows = sample_uniformly(RowSamplingKeys(table, job), data.share, 0, job);
  for (ColumnId id; id < table.columns.size(); ++id) {
    job.check_interrupts();
    const Column& column = table.columns[id];
    if (column.value_limit() < 2 || contains_column(excluded, id)) continue;
    const std::size_t max_count = *std::max_element(column.counts.begin() + 1, column.counts.end());
    if (max_count < min_rows || max_count == table.rows) continue;
    data.ids.push_back(id);
    data.all.push_back(EncodedColumnView::from_column(column));
    data.sample.push_back(data.all.back().gather_rows(rows));
  }
  return data;
}

// Sorts by length and then by value hashes, so that the scan order has no effect.
void sort_candidates(std::vector<Association>& rules, const Table& table, const FittingData& data,
                     const Job& job) {
  const auto key = [&](Item item) {
    return std::pair(item.column, table.columns[data.ids[item.column]].hashes[item.value]);
  };
  sort_checked(rules, job, [&](const Association& a, const Association& b) {
    if (a.precondition.size() != b.precondition.size()) {
      return a.precondition.size() < b.precondition.size();
    }
    if (a.precondition == b.precondition) return key(a.consequence) < key(b.consequence);
    return std::ranges::lexicographical_compare(a.precondition, b.precondition, {}, key, key);
  });
}

Rule make_constant_rule(const Association& association, const FittingData& data) {
  const auto predicate = [&](Item item) {
    return Predicate::with_constant({Var(0), data.ids[item.column]}, Op::kEq, item.value);
  };
  Rule rule;
  rule.variables.resize(1);
  std::ranges::transform(association.precondition, std::back_inserter(rule.precondition),
                         predicate);
  rule.consequence = predicate(association.consequence);
  return rule;
}

// The score is the gain in confidence over the baseline, weighted by the logarithm of the support.
ScoredCounts count_and_score(const Database& db, const Rule& rule, Job& job) {
  ScoredCounts scored{measure_rule(db, rule, job)};
  const Column& column = db.column(rule.column(rule.consequence.left));
  const auto present = static_cast<double>(column.codes.size() - column.counts[kNull]);
  double baseline = 0;
  if (rule.variables.size() == 1) {
    baseline = column.counts[rule.consequence.constant] / present;
  } else {
    FixedPointSum squares;
    for (Value v{1}; v < column.value_limit(); ++v)
      squares += std::pow(column.counts[v] / present, 2);
    baseline = squares.value();
  }
  const double support = std::min(present, static_cast<double>(scored.counts.support));
  scored.score = std::clamp(get_gain(scored.counts.confidence().value_or(0), baseline), 0.0, 1.0) *
                 std::log1p(support) / std::log1p(double(column.codes.size()));
  return scored;
}

std::vector<Rule> mine_approximate_fds(const Database& db, const std::vector<ColumnRef>& excluded,
                                       Job& job) {
  const ColumnProfiles profiles = build_column_profiles(db, nullptr, job);
  ApproximateFdMiner miner(profiles, RowSamplingKeys(db.tables[0], job), job);
  const auto is_allowed = [&](const GroupedRule& fd) {
    const auto is_excluded = [&](ColumnId id) { return contains_column(excluded, id); };
    return fd.constant_columns.empty() && !is_excluded(fd.target) &&
           std::ranges::none_of(fd.precondition_columns, is_excluded);
  };
  std::vector<GroupedRule> fds = miner.mine_rules(is_allowed);
  if (const auto schema = detect_fusion_schema(profiles, miner, job)) {
    for (const ColumnId column : schema->claim_columns) fds.push_back(schema->make_fd(column));
  }
  std::vector<Rule> rules;
  for (const GroupedRule& fd : fds) {
    if (!is_allowed(fd)) continue;
    const Rule rule = make_mined_rule(db, fd, Row(0), kNull);
    if (std::ranges::find(rules, rule) == rules.end()) rules.push_back(rule);
  }
  return rules;
}

// Counts the rules on the whole table, and merges those that differ only in their constants.
std::vector<FoundRule> count_and_merge_rules(const Database& db, const std::vector<Rule>& rules,
                                             const AssociationLimits& limits, Job& job) {
  for (const Rule& rule : rules) prepare_alignments(db, rule);
  std::vector<ScoredCounts> scored(rules.size());
  job.parallel_for(rules.size(),
                   [&](std::size_t i) { scored[i] = count_and_score(db, rules[i], job); });
  std::multimap<double, std::size_t, std::greater<>> best_first;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    job.check_interrupts(i);
    const Counts& counts = scored[i].counts;
    if (rules[i].variables.size() > 1 ||
        (counts.support >= limits.min_rows && counts.confidence() >= limits.min_confidence)) {
      best_first.emplace(scored[i].score, i);
    }
  }
  std::vector<FoundRule> found;
  std::map<Rule, std::size_t> positions;
  for (const auto& [score, i] : best_first) {
    job.check_interrupts();
    Rule general = generalize(rules[i]);
    const std::vector<Pattern> tableau = std::exchange(general.tableau, {});
    const auto [entry, is_new] = positions.try_emplace(general, found.size());
    if (is_new) found.push_back({general, {{}, score}, {}});
    for (const Pattern& pattern : tableau) {
      found[entry->second].rule.tableau.push_back(pattern);
      found[entry->second].patterns.push_back(scored[i]);
    }
  }
  for (const FoundRule& entry : found) prepare_alignments(db, entry.rule);
  job.parallel_for(found.size(), [&](std::size_t i) {
    found[i].total.counts = measure_rule(db, found[i].rule, job);
  });
  return found;
}

}  // namespace

Inference infer_rules(const Database& db, const InferOptions& options, Job& job) {
  const Table& table = db.tables[0];
  const auto rows = static_cast<double>(table.rows);
  const double requested_rows = options.min_rows.value_or(
      std::max(kInference.default_min_rows, rows / kInference.default_min_rows_divisor));
  const std::size_t min_rows = resolve_threshold(requested_rows, rows);
  const FittingData data = prepare_fitting_data(table, options.excluded, min_rows, job);
  const std::size_t default_max_items = data.ids.size() > kInference.max_columns_for_pairs     ? 1
                                        : data.ids.size() > kInference.max_columns_for_triples ? 2
                                                                                               : 3;
  const AssociationLimits limits{min_rows, options.min_confidence,
                                 options.max_predicates.value_or(default_max_items)};

  job.report_progress("finding candidates", 0);
  AssociationLimits sample_limits = limits;
  sample_limits.min_rows = std::max<std::size_t>(1, std::llround(double(min_rows) * data.share));
  std::vector<Association> chosen = mine_associations(data.sample, sample_limits, job);
  sort_candidates(chosen, table, data, job);

  Inference inference;
  Discovery& discovery = inference.discovery;
  discovery.min_rows = min_rows;
  discovery.max_variables = options.dependencies ? 2 : 1;
  discovery.candidates_counted = chosen.size();
  discovery.exhaustive = data.share == 1;
  if (options.reduce && !chosen.empty()) {
    ConstantModel model(data.sample, job);
    model.fit(chosen);
    chosen = model.rules();
    inference.cells = model.find_dirty_cells(data.all);
    for (DirtyCell& cell : inference.cells) cell.column = data.ids[cell.column];
  }
  std::vector<Rule> rules;
  if (options.dependencies && !table.columns.empty())
    rules = mine_approximate_fds(db, options.excluded, job);
  for_each_checked(chosen.size(), job,
                   [&](std::size_t i) { rules.push_back(make_constant_rule(chosen[i], data)); });
  job.report_progress("counting", 0);
  discovery.rules = count_and_merge_rules(db, rules, limits, job);
  if (discovery.rules.empty()) {
    discovery.empty_detail =
        discovery.candidates_counted == 0
            ? "No pattern of constants has " + std::to_string(min_rows) +
                  " rows and is confident enough."
            : "No candidate describes the table better than the frequencies of its values do.";
    discovery.empty_hint = "Lower \"min_rows\", or use dependencies => true.";
  }
  return inference;
}

}  // namespace ree::clean
