#include "matching/resolution/training.h"

#include <algorithm>

#include "matching/classifier/calibration.h"
#include "matching/classifier/prior.h"
#include "matching/parameters.h"
#include "matching/records/blocking.h"
#include "matching/records/column_selection.h"
#include "matching/records/name_collisions.h"
#include "matching/records/shared_values.h"
#include "ree/common/assert.h"
#include "ree/common/error.h"
#include "ree/common/loops.h"

namespace ree::match {
namespace {

[[noreturn]] void throw_no_comparable_columns(const MatchTask& task) {
  if (task.is_link_prediction) {
    throw Error(Error::Kind::kInvalidData, "cannot learn to predict these links",
                "No two columns agree more often in the linked rows than in other rows.",
                "Give more links, or columns that share words or values across the tables.");
  }
  throw Error(Error::Kind::kInvalidArgument, "the tables have no columns to compare",
              "No two columns with values have the same name or similar contents.",
              "Give corresponding columns the same name, for example in a view.");
}

}  // namespace

RecordTable::RecordTable(const Database& db, const std::vector<ColumnRef>& columns, Job& job) {
  DistinctInputs distinct = get_distinct_inputs(db, columns, job);
  rows = distinct.row_counts();
  codes = std::move(distinct.codes);
  records.emplace(distinct.inputs, WordBoundaries::kUnicode, job);
}

Training::Training(const Database& db, const MatchTask& task, Job& job) {
  REE_ASSERT(!task.left.empty());
  job.report_progress("preparing records", 0);
  tables_.emplace_back(db, task.left, job);
  if (!task.right.empty()) tables_.emplace_back(db, task.right, job);
  for (const RecordTable& table : tables_) table.records->count_tokens(vocabulary, job);
  erase_if(vocabulary.counts,
           [](const auto& entry) { return entry.second <= kMatching.tokens.rare_count; });
  for (RecordTable& table : tables_) table.records->assign_weights(vocabulary, job);

  const Links known = to_record_pairs(task.matches, job);
  if (!task.is_link_prediction) {
    comparisons =
        choose_comparisons(records(), get_layout(db, task.left),
                           get_layout(db, task.right.empty() ? task.left : task.right), job);
    const NameStatistics names = test_name_collisions(records(), comparisons, job);
    candidates.names_collide = names.collide;
    const bool has_common_names =
        names.collide && names.distinct_rate < kMatching.columns.min_identifying_distinct_rate;
    const auto can_identify = [&](const Comparison& c) {
      return c.is_identifying || (c.is_name && !has_common_names);
    };
    lacks_identifying_column = task.right.empty() && known.empty() && !comparisons.empty() &&
                               std::ranges::none_of(comparisons, can_identify);
    if (lacks_identifying_column) comparisons.clear();
    find_shared_values(records(), comparisons, job);
  } else if (!known.empty()) {
    comparisons = choose_link_comparisons(records(), known, job);
  }
  const bool both_have_records = !left().rows.empty() && !right().rows.empty();
  if (comparisons.empty() && !task.right.empty() && both_have_records)
    throw_no_comparable_columns(task);

  collect_candidates(task, known, job);
  job.report_progress("learning", 0.7);
  if (task.right.empty() || task.is_link_prediction) {
    fit_duplicates(job);
  } else {
    fit_matches(task.cardinality, job);
  }
}

// In a table without duplicates, the match class takes the most similar pairs instead. Those mostly
// conflict in some identifying column, which duplicates would not.
void Training::fit_duplicates(Job& job) {
  // A person, whose name has several columns, may move. Otherwise another address is another site.
  const bool has_one_name = std::ranges::count_if(comparisons, [](const Comparison& c) {
                              return c.is_name && !c.is_auxiliary();
                            }) == 1;
  for (std::size_t c = 0; c < comparisons.size() && has_one_name; ++c) {
    const bool is_address =
        comparisons[c].is_identifying &&
        comparisons[c].conflict_weight == kMatching.columns.decisive_conflict_weight;
    if (is_address && !has_labeled_conflict(c)) candidates.contradicting |= 1U << c;
  }
  std::uint32_t previous = 0;
  do {
    fit = fit_classifier(candidates, comparisons, {}, job);
    previous = candidates.contradicting;
    for (std::size_t c = 0; c < comparisons.size(); ++c) {
      const auto conflicts = [&](Agreement pattern) {
        const Level level = get_level(pattern, c);
        return level == kMissing ? std::nullopt : std::optional(is_conflict(level));
      };
      if (comparisons[c].conflict_weight > 1 && holds_for_most_matches(conflicts, job) &&
          !has_labeled_conflict(c))
        candidates.contradicting |= 1U << c;
    }
  } while (candidates.contradicting != previous);
  if (!candidates.is_labeled.empty() || std::ranges::contains(candidates.labels, Label::kMatch))
    return;
  // Nor would duplicates mostly differ by whole words of the name, with no identifier in common.
  Classifier strict = fit.classifier;
  strict.corroborating = strict.required | strict.identifying;
  candidates.needs_close_agreement = holds_for_most_matches(
      [&](Agreement pattern) { return strict.lacks_corroboration(pattern); }, job);
  if (candidates.needs_close_agreement) fit = fit_classifier(candidates, comparisons, {}, job);
}

bool Training::has_labeled_conflict(std::size_t comparison) const {
  return std::ranges::any_of(candidates.labeled_pairs, [&](std::uint32_t i) {
    return candidates.labels[i] == Label::kMatch &&
           is_conflict(get_level(candidates.pattern(i), comparison));
  });
}

bool Training::holds_for_most_matches(const std::function<std::optional<bool>(Agreement)>& test,
                                      const Job& job) const {
  std::int64_t balance = 0;
  // Without competition, the unlabeled pairs of a pattern have one probability.
  const auto add_pairs = [&](std::uint32_t example, std::int64_t count) {
    if (fit.probabilities[example] < kMatching.clustering.min_probability) return;
    if (const std::optional<bool> holds = test(candidates.pattern(example)))
      balance += *holds ? count : -count;
  };
  for_each_checked(candidates.patterns.size(), job, [&](std::size_t pattern) {
    const auto pairs = candidates.unlabeled_pairs[pattern];
    if (!pairs.empty()) add_pairs(pairs[0], std::ssize(pairs));
  });
  for (const std::uint32_t i : candidates.labeled_pairs) add_pairs(i, 1);
  return balance > 0;
}

void Training::fit_matches(const std::optional<Cardinality>& given_cardinality, Job& job) {
  constexpr const auto& kLimits = kMatching.clustering;
  learn_value_synonyms(job);
  cardinality = given_cardinality.value_or(Cardinality{});
  fit = fit_classifier(candidates, comparisons, cardinality, job);
  double left_ambiguity = cardinality.is_left_unique ? 0 : 1;
  double right_ambiguity = cardinality.is_right_unique ? 0 : 1;
  if (!given_cardinality) {
    left_ambiguity = get_ambiguous_fraction(&Link::left);
    right_ambiguity = get_ambiguous_fraction(&Link::right);
    cardinality = {left_ambiguity <= kLimits.max_ambiguous_fraction,
                   right_ambiguity <= kLimits.max_ambiguous_fraction};
    if (cardinality.is_left_unique || cardinality.is_right_unique)
      fit = fit_classifier(candidates, comparisons, cardinality, job);
  }
  // The smaller table has the larger fraction of matched records, and so of runner-ups.
  const double max_ambiguity = kMatching.calibration.max_ambiguous_fraction;
  const bool from_left =
      left_ambiguity <= max_ambiguity &&
      (right_ambiguity > max_ambiguity || left().rows.size() <= right().rows.size());
  if (from_left || right_ambiguity <= max_ambiguity)
    calibrate_probabilities(candidates, cardinality, from_left ? &Link::left : &Link::right,
                            comparisons, fit, job);
}

Links Training::to_record_pairs(const Links& rows, Job& job) const {
  Links links;
  for (const Link pair : rows) {
    const Value a = left().codes[pair.left];
    const Value b = right().codes[pair.right];
    if (a == kNull || b == kNull) continue;
    links.push_back(tables_.size() == 1 && b < a ? Link{b - 1, a - 1} : Link{a - 1, b - 1});
  }
  sort_links(links, job);
  return links;
}

void Training::collect_candidates(const MatchTask& task, const Links& known, Job& job) {
  job.report_progress("finding candidates", 0.15);
  Links& pairs = candidates.pairs;
  pairs = KeyIndex(records(), comparisons, job).find_candidates(job);
  const Links others = to_record_pairs(task.non_matches, job);
  Links added = known;
  added.insert(added.end(), others.begin(), others.end());
  // Rows with identical records are examples of duplicates too.
  for (std::uint32_t record = 0; tables_.size() == 1 && record < left().rows.size(); ++record) {
    if (left().rows[record] > 1) added.push_back({record, record});
  }
  sort_links(added, job);
  const auto middle = pairs.insert(pairs.end(), added.begin(), added.end());
  std::inplace_merge(pairs.begin(), middle, pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  // The links of a labeled row are assumed complete. Unlabeled rows are excluded from training.
  if (task.is_link_prediction) {
    std::vector<bool>& linked = candidates.is_labeled;
    linked.resize(left().rows.size());
    for (const Link link : known) linked[link.left] = true;
    std::erase_if(pairs, [&](Link pair) { return !linked[pair.left]; });
  }
  for (const Link pair : pairs) {
    job.check_interrupts(candidates.labels.size());
    const bool other = task.is_link_prediction || std::ranges::binary_search(others, pair);
    const bool match = std::ranges::binary_search(known, pair);
    candidates.labels.push_back(match ? Label::kMatch : other ? Label::kNonMatch : Label::kUnknown);
  }
  job.report_progress("comparing", 0.45);
  candidates.compare(records(), comparisons, job);
}

void Training::learn_value_synonyms(Job& job) {
  const Prior prior = estimate_prior(candidates, comparisons, {}, job);
  const auto probabilities = compute_match_probabilities(candidates, prior.odds, {true, true}, job);
  Links confident;
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    if (probabilities[i] > kMatching.clustering.confident_probability)
      confident.push_back(candidates.pairs[i]);
  }
  learn_synonyms(records(), confident, comparisons, job);
  const auto learned = [](const Comparison& comparison) { return !comparison.synonyms.empty(); };
  if (std::ranges::any_of(comparisons, learned)) {
    candidates.compare(records(), comparisons, job);
  }
}

// Returns the fraction of the matched records of `side` that have no clearly best match. If many
// matches share an identifier, only those count, because the others may be near misses.
double Training::get_ambiguous_fraction(std::uint32_t Link::* side) const {
  const bool from_left = side == &Link::left;
  const auto& partner_rows = (from_left ? right() : left()).rows;
  std::vector<TopTwo> records((from_left ? left() : right()).rows.size());
  std::vector<std::uint32_t> confident;
  std::vector<std::uint32_t> identified;
  for (std::uint32_t i = 0; i < candidates.pairs.size(); ++i) {
    if (fit.probabilities[i] < kMatching.clustering.confident_probability) continue;
    confident.push_back(i);
    if (candidates.labels[i] == Label::kMatch ||
        fit.classifier.shares_identifier(candidates.pattern(i)))
      identified.push_back(i);
  }
  const bool has_identifiers =
      double(identified.size()) >=
      kMatching.clustering.min_identified_fraction * double(confident.size());
  for (const std::uint32_t i : has_identifiers ? identified : confident) {
    const Link pair = candidates.pairs[i];
    const bool known = candidates.labels[i] == Label::kMatch;
    const double similarity = known ? 1 : fit.classifier.similarity(candidates.pattern(i));
    records[pair.*side].add(similarity);
    if (partner_rows[from_left ? pair.right : pair.left] > 1) records[pair.*side].add(similarity);
  }
  double matched = 0;
  double ambiguous = 0;
  for (const TopTwo& top : records) {
    matched += top.best > 0 ? 1 : 0;
    ambiguous +=
        top.second > 0 && top.second > top.best - kMatching.clustering.ambiguity_margin ? 1 : 0;
  }
  const double slack = matched >= kMatching.clustering.min_records_for_slack ? 1 : 0;
  return (ambiguous - slack) / std::max(1.0, matched);
}

}  // namespace ree::match
