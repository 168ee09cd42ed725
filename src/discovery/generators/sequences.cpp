// Generates the rules about consecutive rows of a group: a value that never falls or never rises,
// and periods that do not overlap.
//   t0.region = t1.region AND t0.day < t1.day -> t0.deaths <= t1.deaths
//   t0.room = t1.room AND t0.starts < t1.starts -> t0.ends <= t1.starts
#include <algorithm>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"

namespace ree::generators {
namespace {

// Two consecutive rows of a group. `control` is a row of another group at the time of `next`, which
// shows what the rule would be without the grouping.
struct SequenceStep {
  std::uint32_t row;
  std::uint32_t next;
  std::uint32_t control;
};

// A sample in which the groups of `group` have many of their rows.
std::vector<Row> sample_groups(const RuleSelection& selection, const Feature& group) {
  const Column& column = selection.problem.db.column(group.ref);
  const auto row_count = static_cast<double>(column.codes.size());
  const double share = kGenerators.sequence_row_count / row_count;
  const double group_share =
      std::max(share, kGenerators.min_sequence_count / static_cast<double>(group.distinct_count));
  const double row_share = share / std::min(1.0, group_share);
  const std::uint64_t seed = selection.problem.options.seed;
  std::vector<std::uint8_t> is_sampled(column.value_limit());
  for (Value value{1}; value < column.value_limit(); ++value) {
    is_sampled[value] =
        to_unit_interval(mix_bits(column.hashes[value] + seed)) < group_share ? 1 : 0;
  }
  const auto get_position = [&](Row row) {
    return to_unit_interval(selection.sampling_keys.get_key(row, seed));
  };
  std::vector<Row> rows;
  const auto add_row = [&, codes = column.codes.view()](Row row) {
    if (is_sampled[codes[row]] != 0 && get_position(row) < row_share) rows.push_back(row);
  };
  // The sample of the generators has the rows with the least keys in order, which often suffice.
  const std::span<const Row> sorted = selection.table.source_rows();
  if (sorted.size() == column.codes.size() ||
      (selection.problem.uniform_rows.empty() && get_position(sorted.back()) >= row_share)) {
    const auto is_below = [&](Row row) { return get_position(row) < row_share; };
    std::for_each(sorted.begin(), std::ranges::partition_point(sorted, is_below), add_row);
  } else {
    for_each_checked(column.codes.size(), selection.job,
                     [&](std::size_t row) { add_row(Row(row)); });
    selection.sampling_keys.sort_rows(rows, seed, selection.job);
  }
  rows.resize(std::min(rows.size(), 4 * kGenerators.sequence_row_count));
  return rows;
}

// The columns of the source in some of its rows. Most groups need the numbers of only a few.
class GroupSample {
 public:
  GroupSample(const Problem& problem, std::vector<Row> rows)
      : problem_(problem), rows_(std::move(rows)) {}

  [[nodiscard]] std::vector<Value> get_codes(const Feature& feature) const {
    std::vector<Value> codes(rows_.size());
    std::ranges::transform(
        rows_, codes.begin(),
        [view = problem_.db.column(feature.ref).codes.view()](Row row) { return view[row]; });
    return codes;
  }

  const std::vector<double>& load_numbers(const Feature& feature) {
    const auto [entry, is_new] = numbers_.try_emplace(feature.id);
    if (is_new)
      entry->second = get_numbers(*problem_.options.numbers, feature.ref, get_codes(feature));
    return entry->second;
  }

  // Whether the value both rises and falls in so many of a few steps that it cannot be monotone.
  [[nodiscard]] bool is_erratic(const Feature& feature, std::span<const SequenceStep> steps) const {
    const CodeView codes = problem_.db.column(feature.ref).codes.view();
    const auto get_number = [&](std::uint32_t row) {
      const Value code = codes[rows_[row]];
      return code == kNull ? NAN : problem_.options.numbers->get_number(feature.ref, code);
    };
    const std::size_t count = std::min(steps.size(), 4 * kGenerators.step_row_count);
    double rise_count = 0;
    double fall_count = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const SequenceStep& step = steps[mix_bits(i + 1) % steps.size()];
      const double change = get_number(step.next) - get_number(step.row);
      rise_count += change > 0 ? 1 : 0;
      fall_count += change < 0 ? 1 : 0;
      // Without a rule, either direction has half of the changes.
      if (std::min(rise_count, fall_count) >
          4 + 2 * (1 - problem_.options.min_confidence) * (rise_count + fall_count))
        return true;
    }
    return false;
  }

 private:
  const Problem& problem_;
  std::vector<Row> rows_;
  std::map<FeatureId, std::vector<double>> numbers_;
};

// Whether so many rows repeat the time of another in their group that list_steps() finds none.
bool has_many_ties(std::span<const Value> groups, std::span<const Value> times) {
  HashSet<std::uint64_t> seen(groups.size());
  std::size_t tie_count = 0;
  for (std::size_t row = 0; row < groups.size() && 5 * tie_count <= groups.size(); ++row) {
    if (times[row] != kNull && !seen.insert(pack_codes(groups[row], times[row])).second)
      ++tie_count;
  }
  return 5 * tie_count > groups.size();
}

// Takes a group and a time for each row. Empty if the time repeats within many groups.
std::vector<SequenceStep> list_steps(std::span<const Value> groups, std::span<const double> times) {
  const std::vector<std::uint32_t> rows = sort_rows(times.first(groups.size()));
  std::vector<SequenceStep> steps;
  HashMap<Value, std::uint32_t> last_rows;
  std::size_t tie_count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t row = rows[i];
    const auto [last, is_first] = last_rows.try_emplace(groups[row], row);
    if (is_first) continue;
    const std::uint32_t previous = std::exchange(last->second, row);
    if (times[previous] == times[row]) {
      ++tie_count;
    } else {
      steps.push_back({previous, row, rows[std::min(i + 1, rows.size() - 1)]});
    }
  }
  if (4 * tie_count > steps.size()) steps.clear();
  return steps;
}

// `sign` is 1 for a value that never falls, and -1 for one that never rises.
Evidence test_monotone(std::span<const SequenceStep> steps, const std::vector<double>& numbers,
                       double sign, bool is_grouped) {
  Evidence evidence;
  double change_count = 0;
  for (const SequenceStep& step : steps) {
    const double change = sign * (numbers[step.next] - numbers[step.row]);
    if (std::isnan(change)) continue;
    ++evidence.observations;
    change_count += change != 0 ? 1 : 0;
    evidence.violations += change < 0 ? 1 : 0;
    evidence.expected_violations += sign * (numbers[step.control] - numbers[step.row]) < 0 ? 1 : 0;
  }
  evidence.expected_violations =
      is_grouped ? std::min(evidence.expected_violations, change_count / 2) : change_count / 2;
  return evidence;
}

// The expected violations are those if each period had the length of another row's, or if the next
// period were a random one, whichever are more.
Evidence test_disjoint(std::span<const SequenceStep> steps, const std::vector<double>& starts,
                       const std::vector<double>& ends) {
  Evidence evidence;
  double random_overlap_count = 0;
  for (const SequenceStep& step : steps) {
    if (std::isnan(ends[step.row])) continue;
    const std::uint32_t random = steps[mix_bits(step.row) % steps.size()].next;
    random_overlap_count +=
        starts[random] < ends[step.row] && starts[step.row] < ends[random] ? 1 : 0;
    ++evidence.observations;
    evidence.violations += ends[step.row] > starts[step.next] ? 1 : 0;
    const double other_length = ends[step.control] - starts[step.control];
    evidence.expected_violations += starts[step.row] + other_length > starts[step.next] ? 1 : 0;
  }
  evidence.expected_violations = std::max(evidence.expected_violations, random_overlap_count);
  return evidence;
}

class SequenceGenerator {
 public:
  explicit SequenceGenerator(RuleSelection& selection)
      : selection_(selection), values_(selection.table.select([](const Feature& feature) {
          return feature.is_column() && feature.is_in_source() &&
                 (feature.is_quantity() || feature.is_temporal());
        })) {
    for (const Feature* value : values_) {
      if (value->is_temporal() && value->distinct_count > 2) times_.push_back(value);
    }
    if (times_.size() > kGenerators.max_time_column_count)
      times_.resize(kGenerators.max_time_column_count);
    prior_ = {kGenerators.odds.sequence,
              std::pow(static_cast<double>(selection.table.features().size()), 3)};
  }

  // An identifier that is assigned in the order of a time.
  void generate_ungrouped() {
    for (const Feature& id : selection_.table.features()) {
      if (!id.is_in_source() || id.role != Role::kIdentifier || id.numbers.empty() ||
          id.distinct_count != selection_.problem.db.tables[0].rows) {
        continue;
      }
      const std::vector<SequenceStep> steps = list_steps(
          std::vector<Value>(std::min(id.numbers.size(), kGenerators.sequence_row_count)),
          id.numbers);
      std::optional<RuleCandidate> best;
      for (const Feature* time : times_) {
        RuleCandidate candidate = make_candidate(nullptr, id, *time, Op::kLe, *time);
        candidate.evidence = test_monotone(steps, time->numbers, 1, false);
        // A sparse sample hides the violations between close rows, so it must show none.
        if (candidate.evidence.violations >
            kGenerators.noise_rate * candidate.evidence.observations)
          continue;
        if (!best || selection_.get_log_odds(candidate.evidence, prior_) >
                         selection_.get_log_odds(best->evidence, prior_)) {
          best = std::move(candidate);
        }
      }
      if (best && selection_.offer(*best)) return;
    }
  }

  void generate_grouped() {
    std::vector<const Feature*> groups;
    for (const Feature& group : selection_.table.features()) {
      if (!is_group(group) || times_.empty()) continue;
      if (std::ranges::none_of(groups, [&](const Feature* other) {
            return selection_.determines(other->columns, group.columns) &&
                   selection_.determines(group.columns, other->columns);
          })) {
        groups.push_back(&group);
      }
    }
    // A value that is monotone in each group is so in each part of a group too.
    std::ranges::stable_sort(groups, {}, &Feature::distinct_count);
    for (const Feature* group : groups) {
      GroupSample sample(selection_.problem, sample_groups(selection_, *group));
      const std::vector<Value> codes = sample.get_codes(*group);
      for (const Feature* time : times_) {
        selection_.job.check_interrupts();
        if (has_many_ties(codes, sample.get_codes(*time))) continue;
        const std::vector<SequenceStep> steps = list_steps(codes, sample.load_numbers(*time));
        if (!steps.empty()) generate_for_steps(sample, steps, *group, *time);
      }
    }
  }

 private:
  [[nodiscard]] bool is_group(const Feature& feature) const {
    const std::size_t row_count = selection_.problem.db.tables[0].rows;
    return feature.is_column() && feature.is_in_source() && feature.distinct_count >= 2 &&
           3 * feature.distinct_count <= 2 * row_count &&
           (feature.role == Role::kIdentifier || feature.role == Role::kLabel ||
            (feature.role == Role::kCount && feature.distinct_count > 2));
  }

  void generate_for_steps(GroupSample& sample, std::span<const SequenceStep> steps,
                          const Feature& group, const Feature& time) {
    const FeatureSet given =
        selection_.get_closure(unite(group.columns, time.columns), selection_.table.all_rows());
    for (const Feature* value : values_) {
      const bool is_period =
          value->number_type == time.number_type && selection_.is_ordered(time.id, value->id);
      if (std::ranges::contains(sequence_values_, value) ||
          std::ranges::binary_search(given, value->id) ||
          (!is_period && sample.is_erratic(*value, steps))) {
        continue;
      }
      const std::vector<double>& numbers = sample.load_numbers(*value);
      const auto offer = [&](Op op, const Feature& next, const Evidence& evidence) {
        if (!selection_.is_credible(evidence, prior_)) return false;
        RuleCandidate candidate = make_candidate(&group, time, *value, op, next);
        candidate.evidence = evidence;
        return selection_.offer(std::move(candidate));
      };
      if ((is_period &&
           offer(Op::kLe, time, test_disjoint(steps, sample.load_numbers(time), numbers))) ||
          offer(Op::kLe, *value, test_monotone(steps, numbers, 1, true)) ||
          offer(Op::kGe, *value, test_monotone(steps, numbers, -1, true))) {
        sequence_values_.push_back(value);
        // The same rule with the two times exchanged says nothing new.
        if (value->is_temporal()) sequence_values_.push_back(&time);
      }
    }
  }

  // The consequence is `t0.value op t1.next`.
  [[nodiscard]] RuleCandidate make_candidate(const Feature* group, const Feature& time,
                                             const Feature& value, Op op,
                                             const Feature& next) const {
    const auto compare_rows = [](const Feature& left, Op comparison, const Feature& right) {
      return make_comparison(left.expression, comparison,
                             move_to_variable(right.expression, kSecondRow));
    };
    RuleCandidate candidate{
        {compare_rows(time, Op::kLt, time)}, compare_rows(value, op, next), {}, {}, prior_};
    if (group != nullptr) {
      candidate.precondition.insert(
          candidate.precondition.begin(),
          make_comparison(group->column_expression, Op::kEq,
                          move_to_variable(group->column_expression, kSecondRow)));
    }
    return candidate;
  }

  RuleSelection& selection_;
  std::vector<const Feature*> values_;
  std::vector<const Feature*> times_;
  std::vector<const Feature*> sequence_values_;  // those that have a rule
  Prior prior_;
};

}  // namespace

void generate_sequences(RuleSelection& selection) {
  SequenceGenerator generator(selection);
  generator.generate_ungrouped();
  generator.generate_grouped();
}

}  // namespace ree::generators
