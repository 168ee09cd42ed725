// Counts the pairs of any conjunctive query by an index nested-loop join over equivalence classes:
// rows of a variable with equal codes in all its links. For each class of the left variable, a
// depth-first search finds the reachable classes of the right variable, and the counts follow from
// their histograms. Valuations are never materialized.
#include <algorithm>
#include <numeric>
#include <utility>

#include "evaluation/query.h"
#include "ree/common/assert.h"
#include "ree/common/bucketed_lists.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

// Returns the equivalence class of each row of `var` under all its links except `ignored`.
EncodedColumnView get_row_classes(const ConjunctiveQuery& query, std::size_t var,
                                  const Link* ignored, const Job& job) {
  std::optional<EncodedColumnView> classes;
  for (const Link& link : query.links) {
    if (&link == ignored || !link.has_variable(var)) continue;
    classes = classes ? combine_codes(*classes, link.side(var), job) : link.side(var);
  }
  return classes ? *classes : EncodedColumnView::make_constant(query.rows[var].size());
}

// If the only link of `end` is an equality with an existential variable, merges the join values
// that reach the same classes of that variable. Otherwise, thousands of names that each map to one
// of a few countries would repeat the same search.
void merge_equivalent_values(ConjunctiveQuery& query, std::size_t end, std::size_t other_end,
                             const Job& job) {
  const auto has_end = [&](const Link& link) { return link.has_variable(end); };
  if (std::ranges::count_if(query.links, has_end) != 1) return;
  Link& link = *std::ranges::find_if(query.links, has_end);
  const std::size_t existential = link.get_other_variable(end);
  if (link.op != Op::kEq || existential == other_end) return;

  // Partition refinement: each class of the existential variable splits off the values that reach
  // it.
  const RowBuckets rows_by_class(get_row_classes(query, existential, &link, job),
                                 query.rows[existential], job);
  const EncodedColumnView& values = link.side(existential);
  std::vector<Value> merged(link.codes.limit());
  std::vector<Value> split_off{kNull};
  std::size_t step = 0;
  for (std::size_t target = 1; target < rows_by_class.limit(); ++target) {
    const std::size_t first_new = split_off.size();
    for (const Row row : rows_by_class[target]) {
      job.check_interrupts(step++);
      Value& part = merged[values[row]];
      if (part >= first_new) continue;
      if (split_off[part] < first_new) {
        split_off[part] = Value(split_off.size());
        split_off.push_back(kNull);
      }
      part = split_off[part];
    }
  }
  link.codes = {link.codes.left.recode(merged, split_off.size()),
                link.codes.right.recode(merged, split_off.size())};
  for (std::size_t row = 0; row < query.rows[end].size(); ++row) {
    if (link.side(end)[row] == kNull) query.rows[end][row] = 0;
  }
}

// The number of right rows per consequence code, over the classes that one search reaches.
class Histogram {
 public:
  Histogram(const RowBuckets& classes, const Link* consequence, const Job& job)
      : job_(job),
        consequence_(consequence),
        counts_(consequence != nullptr ? consequence->codes.limit() : 2) {
    starts_.push_back(0);
    for (std::size_t c = 0; c < classes.limit(); ++c) {
      job.check_interrupts(c);
      for (const Row row : classes[c]) {
        const Value code = consequence != nullptr ? consequence->codes.right[row] : Value{1};
        if (code != kNull) add_rows(code, 1);
      }
      for (const Value code : present_) entries_.emplace_back(code, counts_[code]);
      starts_.push_back(entries_.size());
      clear();
    }
  }

  void add_class(Value right_class) {
    for (std::size_t i = starts_[right_class]; i < starts_[right_class + 1]; ++i) {
      add_rows(entries_[i].first, entries_[i].second);
    }
  }

  void clear() {
    for (const Value code : present_) counts_[code] = 0;
    present_.clear();
    prefix_sums_.clear();
    total_ = 0;
  }

  [[nodiscard]] std::uint32_t total() const { return total_; }

  // Returns the number of rows that satisfy the consequence with a left row that has `code`.
  std::uint32_t count_satisfying(Value code) {
    return count_satisfying_rows(*consequence_, code, total_, counts_,
                                 [&](std::size_t end) { return count_less(Value(end)); });
  }

 private:
  void add_rows(Value code, std::uint32_t rows) {
    if (counts_[code] == 0) present_.push_back(code);
    counts_[code] += rows;
    total_ += rows;
  }

  std::uint32_t count_less(Value code) {
    if (prefix_sums_.empty()) {
      sort_checked(present_, job_);
      prefix_sums_.push_back(0);
      for (const Value present : present_)
        prefix_sums_.push_back(prefix_sums_.back() + counts_[present]);
    }
    return prefix_sums_[static_cast<std::size_t>(
        std::lower_bound(present_.begin(), present_.end(), code) - present_.begin())];
  }

  const Job& job_;
  const Link* consequence_;
  std::vector<std::pair<Value, std::uint32_t>> entries_;  // the histogram of each class
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> counts_;
  std::vector<Value> present_;
  std::vector<std::uint32_t> prefix_sums_;
  std::uint32_t total_ = 0;
};

class JoinBindings final : public BlockBindings {
 public:
  JoinBindings(ConjunctiveQuery query, PairVariables pair, const Job& job)
      : query_(std::move(query)), pair_(pair), job_(job) {
    merge_equivalent_values(query_, pair.left, pair.right, job);
    merge_equivalent_values(query_, pair.right, pair.left, job);
    left_classes_ =
        RowBuckets(get_row_classes(query_, pair.left, nullptr, job), query_.rows[pair.left], job);
    right_class_by_row_ = get_row_classes(query_, pair.right, nullptr, job);
    right_classes_ = RowBuckets(right_class_by_row_, query_.rows[pair.right], job);
    plan_join_order();
  }

  [[nodiscard]] Degrees count_degrees(const Link* consequence) const override {
    const std::size_t rows = query_.rows[pair_.left].size();
    Degrees degrees{std::vector<std::uint32_t>(rows), std::vector<std::uint32_t>(rows)};
    Histogram histogram(right_classes_, consequence, job_);
    for_each_left_class([&](std::span<const Row> members, SearchState& state) {
      for (const Value right : state.reached) histogram.add_class(right);
      for (const Row row : members) {
        job_.check_interrupts(state.steps++);
        if (consequence != nullptr && consequence->codes.left[row] == kNull) continue;
        degrees.decided[row] = histogram.total();
        degrees.support[row] = consequence != nullptr
                                   ? histogram.count_satisfying(consequence->codes.left[row])
                                   : histogram.total();
        if (pair_.distinct && query_.rows[pair_.right][row] != 0 &&
            state.reached_from[right_class_by_row_[row]] == state.start) {
          const Value truth = consequence != nullptr ? consequence->evaluate(row, row) : kTrue;
          degrees.decided[row] -= truth != kNull ? 1 : 0;
          degrees.support[row] -= truth == kTrue ? 1 : 0;
        }
      }
      histogram.clear();
    });
    return degrees;
  }

  void for_each_block(const std::function<void(const PairBlock&)>& visit) const override {
    REE_ASSERT(!pair_.distinct);
    std::vector<Row> right_rows;
    for_each_left_class([&](std::span<const Row> members, const SearchState& state) {
      job_.check_interrupts();
      right_rows.clear();
      for (const Value right : state.reached) right_rows.append_range(right_classes_[right]);
      if (!right_rows.empty()) visit({members, right_rows});
    });
  }

 private:
  // Binds one more variable to a representative row of each class that `access` returns.
  struct Step {
    std::size_t var = 0;
    const Link* access = nullptr;  // an equality or a model; nullptr scans all classes
    RowBuckets index;              // by the variable's code in `access`
    std::vector<const Link*> filters;
    BucketedLists<Value> reversed;  // the edges of a model that is traversed from right to left
  };

  struct SearchState {
    std::vector<Row> rows;
    std::vector<Value> reached_from;  // for each right class, the last left class that reached it
    std::vector<Value> reached{};     // the right classes that `start` has reached
    Value start{};
    std::size_t steps = 0;
  };

  // Calls visit(rows, state) for each class of the left variable, after searching from it.
  template <class Visit>
  void for_each_left_class(Visit visit) const {
    SearchState state{std::vector<Row>(query_.rows.size()),
                      std::vector<Value>(right_classes_.limit())};
    for (Value left{1}; left < left_classes_.limit(); ++left) {
      const std::span<const Row> members = left_classes_[left];
      if (members.empty()) continue;
      state.start = left;
      state.rows[pair_.left] = members[0];
      state.reached.clear();
      extend_valuation(state, 0, false);
      visit(members, state);
    }
  }

  [[nodiscard]] BucketedLists<Value> reverse_edges(const Link& link) const {
    return {std::max(link.codes.right.limit(), get_code_limit(link.matcher->edges)), job_,
            [&](auto add) {
              for (Value left; left < link.matcher->offsets.size(); ++left) {
                for (const Value right : get_matches(*link.matcher, left)) add(right, left);
              }
            }};
  }

  // Returns the mean number of rows of `var` that `link` joins to one row of its other variable.
  [[nodiscard]] double estimate_fan_out(const Link& link, std::size_t var) const {
    if (link.op != Op::kEq && link.op != Op::kMatch)
      return static_cast<double>(query_.rows[var].size()) + 1;
    const RowBuckets lefts(link.codes.left, query_.rows[link.left_var], job_);
    const RowBuckets rights(link.codes.right, query_.rows[link.right_var], job_);
    std::uint64_t pairs = 0;
    std::size_t steps = 0;
    for (Value left{1}; left < lefts.limit(); ++left) {
      for (const Value right : link.op == Op::kEq ? std::span<const Value>(&left, 1)
                                                  : get_matches(*link.matcher, left)) {
        job_.check_interrupts(++steps);
        pairs += lefts[left].size() * rights[right].size();
      }
    }
    return static_cast<double>(pairs) /
           static_cast<double>(query_.rows[link.get_other_variable(var)].size() + 1);
  }

  void plan_join_order() {
    std::vector<bool> bound(query_.rows.size());
    bound[pair_.left] = true;
    while (true) {
      const Link* best = nullptr;
      std::size_t var = pair_.right;
      for (const Link& link : query_.links) {
        if (bound[link.left_var] == bound[link.right_var]) continue;
        const std::size_t next = bound[link.left_var] ? link.right_var : link.left_var;
        if (best == nullptr || estimate_fan_out(link, next) < estimate_fan_out(*best, var)) {
          best = &link;
          var = next;
        }
      }
      if (best == nullptr && bound[var]) {
        const auto disconnected = std::ranges::find_if(
            query_.links, [&](const Link& link) { return !bound[link.left_var]; });
        if (disconnected == query_.links.end()) return;
        var = disconnected->left_var;
      }
      const bool indexed = best != nullptr && (best->op == Op::kEq || best->op == Op::kMatch);
      add_step(var, indexed ? best : nullptr, bound);
      bound[var] = true;
    }
  }

  void add_step(std::size_t var, const Link* access, const std::vector<bool>& bound) {
    Step& step = steps_.emplace_back();
    step.var = var;
    step.access = access;
    for (const Link& link : query_.links) {
      if (&link != access && link.has_variable(var) && bound[link.get_other_variable(var)])
        step.filters.push_back(&link);
    }
    const EncodedColumnView classes =
        var == pair_.right ? right_class_by_row_ : get_row_classes(query_, var, nullptr, job_);
    RowMask first_of_class(classes.size());
    RowMask seen(classes.limit());
    for (std::size_t row = 0; row < classes.size(); ++row) {
      if (query_.rows[var][row] == 0) continue;
      first_of_class[row] = std::exchange(seen[classes[row]], 1) == 0 ? 1 : 0;
    }
    step.index = RowBuckets(
        access != nullptr ? access->side(var) : EncodedColumnView::make_constant(classes.size()),
        first_of_class, job_);
    if (access != nullptr && access->op == Op::kMatch && access->left_var == var) {
      step.reversed = reverse_edges(*access);
    }
  }

  // Extends the valuation from steps_[depth] on, and returns true if it found a complete one. Once
  // the right variable is bound, the first is sufficient.
  bool extend_valuation(SearchState& state, std::size_t depth, bool right_bound) const {
    if (depth == steps_.size()) {
      const Value right = right_class_by_row_[state.rows[pair_.right]];
      state.reached_from[right] = state.start;
      state.reached.push_back(right);
      return true;
    }
    const Step& step = steps_[depth];
    Value from{1};
    std::span<const Value> codes(&from, 1);
    if (step.access != nullptr) {
      const std::size_t previous = step.access->get_other_variable(step.var);
      from = step.access->side(previous)[state.rows[previous]];
      if (step.access->op == Op::kMatch) {
        codes = step.access->left_var == previous ? get_matches(*step.access->matcher, from)
                                                  : step.reversed[from];
      }
    }
    const bool is_right = step.var == pair_.right;
    const auto passes = [&](const Link* link) {
      return link->evaluate(state.rows[link->left_var], state.rows[link->right_var]) == kTrue;
    };
    for (const Value code : codes) {
      for (const Row row : step.index[code]) {
        job_.check_interrupts(state.steps++);
        if (is_right && state.reached_from[right_class_by_row_[row]] == state.start) continue;
        state.rows[step.var] = row;
        if (!std::ranges::all_of(step.filters, passes)) continue;
        if (extend_valuation(state, depth + 1, right_bound || is_right) && right_bound) return true;
      }
    }
    return false;
  }

  ConjunctiveQuery query_;
  PairVariables pair_;
  const Job& job_;
  RowBuckets left_classes_;
  EncodedColumnView right_class_by_row_;
  RowBuckets right_classes_;
  std::vector<Step> steps_;
};

}  // namespace

std::unique_ptr<BlockBindings> make_join_bindings(ConjunctiveQuery query, PairVariables pair,
                                                  const Job& job) {
  return std::make_unique<JoinBindings>(std::move(query), pair, job);
}

}  // namespace ree
