// Counts pairwise rules with constants on only one row. Each row has a left pattern, from the
// conditions on t0, and a right pattern. In a group, l rows of a left pattern and r rows of a right
// pattern form l * r pairs, minus the rows that have both. The pairs that agree on a consequence
// come from the PLI refined by its attribute, which all templates share.
#include <algorithm>
#include <utility>

#include "evaluation/templates/counting_context.h"
#include "evaluation/templates/parameters.h"

namespace ree {
namespace {

bool is_on_right(const Atom& atom) { return atom.kind == Atom::Kind::kOther; }

// The pattern of each row for one variable, and a histogram of the patterns in the current group.
struct SidePatterns {
  EncodedColumnView patterns;
  std::vector<Row> examples{};
  std::vector<std::uint32_t> rows{};
  std::vector<Value> present{};

  SidePatterns(const CountingContext& context, const Template& t, bool right) {
    std::optional<EncodedColumnView> combined;
    for (std::size_t i = 0; i < t.atoms.size(); ++i) {
      const Atom& atom = context.space.get_atom(t, i);
      if (atom.values.empty() || is_on_right(atom) != right) continue;
      const EncodedColumnView& column = context.rows.codes[*atom.attribute];
      std::vector<Value> code_by_value(column.limit());
      for (std::size_t v = 0; v < atom.values.size(); ++v)
        code_by_value[atom.values[v]] = Value(v + 1);
      const EncodedColumnView codes = column.recode(code_by_value, atom.values.size() + 1);
      combined = combined ? combine_codes(*combined, codes, context.job) : codes;
    }
    patterns = combined ? *combined : EncodedColumnView::make_constant(context.rows.count);
    examples.resize(patterns.limit());
    rows.resize(patterns.limit());
  }

  Value add(Row row) {
    const Value pattern = patterns[row];
    if (rows[pattern]++ == 0) {
      present.push_back(pattern);
      examples[pattern] = row;
    }
    return pattern;
  }

  void clear() {
    for (const Value pattern : present) rows[pattern] = 0;
    present.clear();
  }
};

class OneSidedCounter {
 public:
  OneSidedCounter(CountingContext& context, const Pli& pli, const CountingTask& task)
      : context_(context),
        pli_(pli),
        task_(task),
        template_(task.candidate->precondition),
        subsumption_(*context.accepted_rules, template_),
        left_(context, template_, false),
        right_(context, template_, true),
        pair_counts_(count_pairs_per_cell(pli, nullptr)) {
    task.result->exhausted = task.candidate->consequences;
    for (std::size_t cell = 0; cell < pair_counts_.size(); ++cell) {
      if (cell >= get_width() && cell % get_width() != 0 &&
          pair_counts_[cell] >= context.criteria.min_support) {
        frequent_cells_.push_back(cell);
      }
    }
  }

  [[nodiscard]] bool needs_consequence(ConsequenceId id) const {
    return !frequent_cells_.empty() && task_.candidate->consequences[id];
  }

  // `agreeing` is the PLI refined by the consequence's attribute.
  void count(ConsequenceId id, const Pli& agreeing) {
    const Consequence& consequence = context_.space.shapes[template_.shape].consequences[id];
    const Attribute& attribute = context_.space.attributes[*consequence.attribute];
    const EncodedColumnView& column = context_.rows.codes[*consequence.attribute];
    const bool agree = consequence.kind == Consequence::Kind::kAgree;
    const std::vector<std::uint64_t> equal = count_pairs_per_cell(agreeing, nullptr);
    const auto may_be_frequent = [&](std::size_t cell) {
      return (agree ? equal[cell] : pair_counts_[cell] - equal[cell]) >=
             context_.criteria.min_support;
    };
    if (std::ranges::none_of(frequent_cells_, may_be_frequent)) return;
    const std::vector<std::uint64_t> non_null_pairs =
        attribute.get_counts()[kNull] > 0 ? count_pairs_per_cell(pli_, &column) : pair_counts_;

    std::vector<std::vector<Value>> survivors(get_width());  // left patterns, by right one
    for (const std::size_t cell : frequent_cells_) {
      const std::uint64_t support = agree ? equal[cell] : non_null_pairs[cell] - equal[cell];
      if (support < context_.criteria.min_support) continue;
      task_.result->exhausted.reset(id);
      const RuleInstance instance =
          get_instance(Value(cell / get_width()), Value(cell % get_width()), id);
      if (should_tally(instance, {support, non_null_pairs[cell] - support})) {
        survivors[cell % get_width()].emplace_back(cell / get_width());
      }
    }
    std::vector<std::vector<Tally>> mirrored(left_.patterns.limit());  // by left and right
    for (Value right{1}; right < get_width(); ++right) {
      if (survivors[right].empty()) continue;
      const std::vector<Tally> tallies = tally_patterns(left_, right_, right, column, agree);
      for (const Value left : survivors[right]) {
        if (!context_.criteria.is_frequent(tallies[left], true, true)) continue;
        if (mirrored[left].empty() && t1_has_constant())
          mirrored[left] = tally_patterns(right_, left_, left, column, agree);
        context_.report_rule(task_, get_instance(left, right, id), tallies[left],
                             mirrored[left].empty() ? 0 : mirrored[left][right].supporting_rows);
      }
    }
  }

 private:
  [[nodiscard]] std::size_t get_width() const { return right_.patterns.limit(); }

  // Returns the pairs per cell, which is left pattern * get_width() + right pattern. If `required`
  // is given, rows that are NULL in it are skipped.
  std::vector<std::uint64_t> count_pairs_per_cell(const Pli& pli,
                                                  const EncodedColumnView* required) {
    std::vector<std::uint64_t> pairs(left_.patterns.limit() * get_width());
    std::size_t steps = 0;
    for (const Group group : pli.groups()) {
      for (const Row row : pli.rows(group)) {
        context_.job.check_interrupts(++steps);
        if (required != nullptr && (*required)[row] == kNull) continue;
        --pairs[left_.add(row) * get_width() + right_.add(row)];
      }
      for (const Value left : left_.present) {
        for (const Value right : right_.present) {
          pairs[left * get_width() + right] += std::uint64_t{left_.rows[left]} * right_.rows[right];
        }
      }
      left_.clear();
      right_.clear();
    }
    return pairs;
  }

  [[nodiscard]] RuleInstance get_instance(Value left, Value right, ConsequenceId id) const {
    RuleInstance instance{template_, Constants(template_.atoms.size()), id, kNull};
    for (std::size_t i = 0; i < instance.values.size(); ++i) {
      const Atom& atom = context_.space.get_atom(template_, i);
      if (atom.values.empty()) continue;
      const Row row = is_on_right(atom) ? right_.examples[right] : left_.examples[left];
      instance.values[i] = context_.rows.codes[*atom.attribute][row];
    }
    return instance;
  }

  // The same constant on both rows is a symmetric condition, which another template covers.
  bool should_tally(const RuleInstance& instance, const Counts& counts) {
    for (std::size_t i = 0; i + 1 < instance.values.size(); ++i) {
      if (context_.space.get_atom(template_, i).mirror == template_.atoms[i + 1] &&
          instance.values[i] == instance.values[i + 1]) {
        return false;
      }
    }
    return task_.candidate->report_all ||
           (counts.confidence() >= context_.criteria.get_confidence_floor(
                                       context_.space.get_chance_confidence(instance)) &&
            !subsumption_.is_subsumed(instance));
  }

  [[nodiscard]] bool t1_has_constant() const {
    for (std::size_t i = 0; i < template_.atoms.size(); ++i) {
      const Atom& atom = context_.space.get_atom(template_, i);
      if (!atom.values.empty() && atom.kind != Atom::Kind::kLeftCondition) return true;
    }
    return false;
  }

  // Returns, for each pattern of `side`, the tally of its pairs with the rows that have `pattern`
  // on the `other` side.
  [[nodiscard]] std::vector<Tally> tally_patterns(const SidePatterns& side,
                                                  const SidePatterns& other, Value pattern,
                                                  const EncodedColumnView& column,
                                                  bool agree) const {
    std::vector<Tally> tallies(side.patterns.limit());
    ValueCounts& histogram = context_.buffers.get_local().value_counts;
    std::vector<Row> partners;
    std::size_t steps = 0;
    for (const Group group : pli_.groups()) {
      partners.clear();
      for (const Row row : pli_.rows(group)) {
        context_.job.check_interrupts(steps++);
        if (other.patterns[row] == pattern) partners.push_back(row);
      }
      if (partners.empty()) continue;
      histogram.count_values(column, partners, context_.job);
      for (const Row row : pli_.rows(group)) {
        context_.job.check_interrupts(++steps);
        if (side.patterns[row] == kNull || column[row] == kNull) continue;
        const std::uint32_t self_pairs = other.patterns[row] == pattern ? 1 : 0;
        const std::uint32_t degree = histogram.get_non_null_rows() - self_pairs;
        const std::uint32_t equal = histogram[column[row]] - self_pairs;
        const std::uint32_t support = agree ? equal : degree - equal;
        Tally& sum = tallies[side.patterns[row]];
        sum.add(1, degree, support);
        sum.supporting_rows += support > 0 ? 1 : 0;
        sum.counts.exceptions += support < degree ? 1 : 0;
      }
    }
    return tallies;
  }

  CountingContext& context_;
  const Pli& pli_;
  const CountingTask& task_;
  const Template& template_;
  AcceptedRuleIndex::SubsumptionLookup subsumption_;
  SidePatterns left_;
  SidePatterns right_;
  std::vector<std::uint64_t> pair_counts_;
  std::vector<std::size_t> frequent_cells_;  // indexes into pair_counts_
};

}  // namespace

bool is_one_sided(const PredicateSpace& space, const Template& t) {
  if (space.shapes[t.shape].kind != Shape::Kind::kPair) return false;
  std::size_t patterns = 1;
  bool on_left = false;
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    const Atom& atom = space.get_atom(t, i);
    if (!atom.attribute || (is_on_right(atom) && atom.values.empty())) return false;
    patterns *= atom.values.size() + 1;
    if (patterns > kCounting.max_sided_pattern_pairs) return false;
    on_left = on_left || atom.kind == Atom::Kind::kLeftCondition;
  }
  return on_left;
}

void count_one_sided_pairs(CountingContext& context, const Pli& pli,
                           std::span<const CountingTask> tasks) {
  const Shape& shape = context.space.shapes[tasks[0].candidate->precondition.shape];
  // Each counter holds two codes per row, so only this many exist at a time.
  constexpr std::size_t kMaxConcurrentTasks = 8;
  Pli agreeing;
  for (std::size_t first = 0; first < tasks.size(); first += kMaxConcurrentTasks) {
    std::vector<OneSidedCounter> counts;
    for (const CountingTask& task :
         tasks.subspan(first, std::min(kMaxConcurrentTasks, tasks.size() - first))) {
      counts.emplace_back(context, pli, task);
    }
    for (ConsequenceId id; id < shape.consequences.size(); ++id) {
      const std::optional<AttributeId>& attribute = shape.consequences[id].attribute;
      const auto needs_consequence = [&](const OneSidedCounter& count) {
        return count.needs_consequence(id);
      };
      if (!attribute || std::ranges::none_of(counts, needs_consequence)) continue;
      context.buffers.refiner.refine(pli, context.rows.codes[*attribute], 2, agreeing);
      for (OneSidedCounter& count : counts) {
        if (needs_consequence(count)) count.count(id, agreeing);
      }
    }
  }
}

}  // namespace ree
