// Generates the keys and references that default discovery returns. Unlike the exhaustive search in
// candidates/keys.cpp, it tries only the columns that can identify a row.
#include <algorithm>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"
#include "ree/evaluation/keys.h"

namespace ree::generators {
namespace {

Expression make_row(const std::vector<const Feature*>& features) {
  Expression row{ast::RowConstructor{}};
  for (const Feature* feature : features) row.operands.push_back(feature->column_expression);
  return row;
}

// Whether its values are single words, as codes and addresses of mail are.
bool has_single_words(const Database& db, const Feature& feature) {
  return std::ranges::none_of(feature.codes | std::views::take(64), [&](Value code) {
    return code != kNull && db.values->text(feature.ref, code).contains(' ');
  });
}

bool is_name_column(const Feature& feature) {
  return std::ranges::any_of(feature.words, [](const std::string& word) {
    return word.ends_with("name") || word == "title";
  });
}

// The rows of `rows` that repeat an earlier one in all of `features`. It stops counting above
// `limit`.
double count_duplicates(const std::vector<const Feature*>& features, const RowBitmap& rows,
                        double limit) {
  HashSet<std::uint64_t> seen;
  double count = 0;
  for (std::size_t row = 0; row < features[0]->codes.size(); ++row) {
    if (!rows.contains(row)) continue;
    std::uint64_t hash = 0;
    for (const Feature* feature : features) hash = mix_bits(hash) + feature->codes[row];
    if (!seen.insert(hash).second && ++count > limit) break;
  }
  return count;
}

class LikelyKeySearch {
 public:
  explicit LikelyKeySearch(RuleSelection& selection) : selection_(selection) {}

  void generate() {
    std::vector<const Feature*> parts;
    for (const Feature& feature : selection_.table.features()) {
      if (!feature.is_column() || !feature.is_in_source() || feature.distinct_count < 2) continue;
      const Column& column = db_.column(feature.ref);
      const auto value_count = static_cast<double>(column.codes.size() - column.counts[kNull]);
      const double duplicate_count = value_count - static_cast<double>(feature.distinct_count);
      if (duplicate_count <= kGenerators.noise_rate * value_count) {
        offer_single_key(feature, value_count, duplicate_count);
      } else if (feature.role != Role::kAmount && 2 * value_count > row_count_) {
        parts.push_back(&feature);
        double equal_pairs = 0;
        for (const double count : column.counts | std::views::drop(1))
          equal_pairs += count * (count - 1);
        collision_rates_[feature.id] = equal_pairs / (row_count_ * (row_count_ - 1));
      }
    }
    // A key is mostly made of identifiers and times.
    std::ranges::stable_partition(
        parts, [](const Feature* f) { return f->role == Role::kIdentifier || f->is_temporal(); });
    parts.resize(std::min(parts.size(), kGenerators.max_key_part_count));
    std::ranges::sort(parts, {}, &Feature::id);
    for (std::size_t size = 2;
         size <= std::min<std::size_t>(3, selection_.problem.options.max_predicates) &&
         composite_keys_.empty();
         ++size) {
      generate_composite_keys(parts, size);
    }
    for (const Feature* part : parts) generate_conditional_key(*part);
  }

 private:
  void offer_single_key(const Feature& feature, double value_count, double duplicate_count) {
    const bool is_text = (db_.column(feature.ref).type == TypeClass::kText ||
                          db_.column(feature.ref).type == TypeClass::kOther) &&
                         feature.role != Role::kAmount && feature.role != Role::kTime;
    // Two things can have the same name, and prose is unique by accident.
    const bool is_text_key = is_text && (is_name_column(feature) ? duplicate_count == 0
                                                                 : has_single_words(db_, feature));
    if (feature.role != Role::kIdentifier && !feature.is_serial_number() && !is_text_key) return;
    offer_key({&feature}, nullptr,
              {value_count, duplicate_count, kGenerators.non_key_duplicate_share * value_count},
              {kGenerators.odds.single_key, 1});
  }

  void generate_composite_keys(const std::vector<const Feature*>& parts, std::size_t size) {
    struct KeyCandidate {
      std::vector<const Feature*> features;
      double expected_duplicates;
      double duplicate_rate;  // relative to independent columns; all rates of noise count as equal
    };
    std::vector<KeyCandidate> candidates;
    const Prior prior{
        kGenerators.odds.composite_key * std::pow(kGenerators.odds.per_condition, size - 2),
        std::pow(static_cast<double>(parts.size()), size)};
    std::vector<const Feature*> features;
    const auto extend = [&](this const auto& self, std::size_t first, double collision_rate,
                            const RowBitmap& rows) -> void {
      if (features.size() < size) {
        for (std::size_t i = first; i < parts.size(); ++i) {
          features.push_back(parts[i]);
          self(i + 1, collision_rate * collision_rates_[parts[i]->id], rows & parts[i]->not_null);
          features.pop_back();
        }
        return;
      }
      selection_.job.check_interrupts();
      // With more than one collision for each row, there are fewer combinations than rows.
      const double collisions_per_row = collision_rate * row_count_;
      const double expected =
          row_count_ * (1 + std::expm1(-collisions_per_row) / collisions_per_row);
      if (collisions_per_row > 2 || !selection_.is_credible({row_count_, 0, expected}, prior))
        return;
      // A number in a key is a position, such as a line number, so most combinations occur.
      if (collisions_per_row < kGenerators.min_position_key_density &&
          std::ranges::contains(features, Role::kCount, &Feature::role)) {
        return;
      }
      const double collisions = collision_rate * rows.size() * rows.size() / 2;
      const double limit = 1 + 2 * kGenerators.noise_rate * collisions;
      const double duplicates = count_duplicates(features, rows, limit);
      if (duplicates <= limit)
        candidates.push_back(
            {features, expected, std::max(duplicates / collisions, kGenerators.noise_rate / 2)});
    };
    extend(0, 1, selection_.table.all_rows());

    std::ranges::stable_sort(candidates, {}, [](const KeyCandidate& candidate) {
      return std::pair(candidate.duplicate_rate, -candidate.expected_duplicates);
    });
    std::size_t verified_count = 0;
    for (const auto& [key, expected, duplicate_rate] : candidates) {
      FeatureSet columns;
      std::vector<ColumnRef> refs;
      for (const Feature* feature : key) {
        columns.push_back(feature->id);
        refs.push_back(feature->ref);
      }
      if (std::ranges::any_of(composite_keys_, [&](const FeatureSet& known) {
            return selection_.determines(columns, known);
          }))
        continue;
      if (++verified_count > kGenerators.max_verified_key_count) break;
      if (repeats_in_sampled_groups(refs, expected)) continue;
      const auto counts = count_unique(
          db_, std::span(&refs, 1), selection_.problem.options.min_confidence, selection_.job)[0];
      if (counts &&
          offer_key(key, nullptr,
                    {row_count_, static_cast<double>(counts->violations) / 2, expected}, prior)) {
        composite_keys_.push_back(columns);
      }
    }
  }

  // A sample of rows rarely has both rows of a duplicate, but one of whole groups does. Returns
  // whether such a sample has too many for a key, given the `expected` duplicates of the table.
  [[nodiscard]] bool repeats_in_sampled_groups(const std::vector<ColumnRef>& key,
                                               double expected) const {
    const Column& root = db_.column(
        std::ranges::max(key, {}, [&](ColumnRef ref) { return db_.column(ref).value_limit(); }));
    const double ratio =
        std::max(static_cast<double>(kGenerators.screening_row_count) / expected,
                 kGenerators.min_sequence_count / static_cast<double>(root.value_limit()));
    if (ratio > kGenerators.max_key_sample_ratio) return false;
    std::vector<std::uint8_t> is_sampled(root.value_limit());
    for (Value value{1}; value < root.value_limit(); ++value)
      is_sampled[value] = to_unit_interval(mix_bits(root.hashes[value])) < ratio ? 1 : 0;

    HashSet<std::uint64_t> seen;
    double sampled_count = 0;
    for_each_checked(root.codes.size(), selection_.job,
                     [&, codes = root.codes.view()](std::size_t row) {
                       if (is_sampled[codes[row]] == 0) return;
                       std::uint64_t hash = 0;
                       for (const ColumnRef ref : key) {
                         const Value code = db_.column(ref).codes[row];
                         if (code == kNull) return;
                         hash = mix_bits(hash) + code;
                       }
                       ++sampled_count;
                       seen.insert(hash);
                     });
    return sampled_count - static_cast<double>(seen.size()) >
           kGenerators.max_restricted_rate_ratio *
               std::max(expected * ratio, expected * sampled_count / row_count_);
  }

  // Such as one current row for each customer.
  void generate_conditional_key(const Feature& feature) {
    if (feature.role != Role::kIdentifier) return;
    for (const Condition& condition : selection_.conditions) {
      const Feature& tested = selection_.table[condition.feature];
      const bool is_flag =
          condition.is_null_test() || (condition.op == Op::kEq && tested.distinct_count == 2);
      const RowBitmap rows = condition.holds & feature.not_null;
      if (!is_flag || !tested.is_in_source() || !selection_.is_frequent(rows.size()) ||
          std::ranges::contains(composite_keys_, unite(feature.columns, tested.columns))) {
        continue;
      }
      const double collisions_per_row = collision_rates_[feature.id] * rows.size();
      const double expected =
          rows.size() * (1 + std::expm1(-collisions_per_row) / collisions_per_row);
      const double duplicates =
          count_duplicates({&feature}, rows, kGenerators.noise_rate * expected);
      const Prior prior{kGenerators.odds.composite_key * kGenerators.odds.per_condition,
                        static_cast<double>(selection_.conditions.size())};
      if (duplicates <= kGenerators.noise_rate * expected &&
          offer_key({&feature}, &condition, {rows.size(), duplicates, expected}, prior))
        return;
    }
  }

  bool offer_key(const std::vector<const Feature*>& features, const Condition* condition,
                 const Evidence& evidence, const Prior& prior) {
    RuleCandidate candidate{{}, {ast::Key{Op::kUnique}, {make_row(features)}}, {}, evidence, prior};
    if (condition != nullptr) candidate.precondition = {condition->to_expression(selection_.table)};
    candidate.is_declared = std::ranges::is_permutation(
        db_.tables[0].primary_key,
        features | std::views::transform([](const Feature* f) { return f->ref.column; }));
    return selection_.offer(std::move(candidate));
  }

  RuleSelection& selection_;
  const Database& db_ = selection_.problem.db;
  double row_count_ = static_cast<double>(db_.tables[0].rows);
  std::map<FeatureId, double> collision_rates_;  // the probability that two rows are equal
  std::vector<FeatureSet> composite_keys_;
};

}  // namespace

void generate_likely_keys(RuleSelection& selection) { LikelyKeySearch(selection).generate(); }

void generate_references(RuleSelection& selection) {
  const Database& db = selection.problem.db;
  for (const auto& [index, lookup] : selection.problem.paths.lookups | std::views::enumerate) {
    if (lookup.parent) continue;
    Expression key{ast::Key{Op::kReferences}, {{ast::RowConstructor{}}, {ast::RowConstructor{}}}};
    for (const auto [column, referenced] : std::views::zip(lookup.join.left, lookup.join.right)) {
      key.operands[0].operands.push_back(make_column_expression(db.column(column), Var(0)));
      key.operands[1].operands.push_back(
          make_column_expression(db.column(referenced), Var(1 + index)));
    }
    const EncodedColumnView codes = encode_key(db, lookup.join.left, selection.job);
    Evidence evidence;
    for (Row row; row < codes.size(); ++row) {
      evidence.observations += codes[row] != kNull ? 1 : 0;
      evidence.violations += codes[row] != kNull && lookup.rows[row] == kNoRow ? 1 : 0;
    }
    // Unrelated columns share no values, since the join was inferred from more than their overlap.
    evidence.expected_violations = evidence.observations;
    // A parent joins its only child too, but it is the child that refers.
    const auto& declared = selection.problem.options.joins;
    if (std::ranges::contains(declared, lookup.join.reversed())) continue;
    selection.offer({{},
                     key,
                     {},
                     evidence,
                     {kGenerators.odds.reference, 1},
                     std::ranges::contains(declared, lookup.join)});
  }
}

}  // namespace ree::generators
