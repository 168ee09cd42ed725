// An index nested-loop join. Each variable is looked up by its equalities with earlier variables
// and by the edges of one model. Rows that are merged already are skipped by the bucket, so a large
// group of equal values takes linear time.
#include "matching/entities/chase_step.h"

#include <algorithm>
#include <array>

#include "ree/common/hash.h"
#include "ree/evaluation/row_evaluator.h"

namespace ree::match {
namespace {

// A predicate between the variable of a JoinLevel, on the right, and an earlier one.
struct JoinCondition {
  Var earlier;
  Op op = Op::kEq;
  ComparedCodes codes;
  BucketedLists<std::uint32_t> edges{};  // for a model: the sorted right codes of each left code

  [[nodiscard]] bool is_satisfied(std::uint32_t earlier_row, std::uint32_t row) const {
    const std::uint32_t a = codes.left[earlier_row];
    const std::uint32_t b = codes.right[row];
    if (a == 0 || b == 0) return false;
    if (op == Op::kMatch) return std::ranges::binary_search(edges[a], b);
    return (get_operator(op).orderings & (a < b    ? kLessThan
                                          : a == b ? kEqualTo
                                                   : kGreaterThan)) != 0;
  }
};

struct JoinLevel {
  Var var;
  std::vector<JoinCondition> conditions{};
  const JoinCondition* access_model = nullptr;  // one of `conditions`
  HashMap<std::uint64_t, std::uint32_t> bucket_by_hash{};
  BucketedLists<std::uint32_t> buckets{};
  std::vector<bool> is_merged{};  // per bucket: its rows are known to be in one set
};

JoinCondition make_model_condition(const Matcher& matcher, Var earlier, bool is_reversed,
                                   const Job& job) {
  JoinCondition condition{
      earlier,
      Op::kMatch,
      {{matcher.left.begin(), matcher.left.end()}, {matcher.right.begin(), matcher.right.end()}}};
  if (is_reversed) std::swap(condition.codes.left, condition.codes.right);
  std::size_t code_limit = matcher.offsets.size();
  for (const Value code : matcher.right) code_limit = std::max<std::size_t>(code_limit, code + 1);
  condition.edges = BucketedLists<std::uint32_t>(code_limit, job, [&](auto add) {
    for (std::uint32_t left = 0; left + 1 < matcher.offsets.size(); ++left) {
      for (std::size_t edge = matcher.offsets[left]; edge < matcher.offsets[left + 1]; ++edge) {
        const std::uint32_t right = matcher.edges[edge];
        is_reversed ? add(right, left) : add(left, right);
      }
    }
  });
  return condition;
}

class ChaseStep {
 public:
  ChaseStep(const Database& db, const ChaseRule& rule, std::uint32_t step, ChaseState& state,
            Job& job)
      : db_(db),
        rule_(rule),
        step_(step),
        state_(state),
        forest_(state.get_forest(rule)),
        job_(job) {
    levels_.reserve(rule.rule.variables.size());
    for (Var var = rule.left; levels_.size() < rule.rule.variables.size();) {
      add_level(var);
      if (var == rule.right) right_depth_ = levels_.size() - 1;
      var = choose_next_variable();
    }
  }

  bool run() {
    extend_valuation(0);
    return has_merged_;
  }

 private:
  [[nodiscard]] bool is_bound(Var var) const {
    return std::ranges::contains(levels_, var, &JoinLevel::var);
  }

  // Prefers the variable with the most indexable predicates, and then that of the consequence.
  [[nodiscard]] Var choose_next_variable() const {
    std::array<int, kMaxVariables> scores{};
    scores[rule_.right] = 1;
    for (const Predicate& predicate : rule_.rule.precondition) {
      if (predicate.form != Predicate::Form::kModel && predicate.op != Op::kEq) continue;
      if (is_bound(predicate.left.var)) scores[predicate.right.var] += 2;
      if (is_bound(predicate.right.var)) scores[predicate.left.var] += 2;
    }
    for (const JoinLevel& level : levels_) scores[level.var] = -1;
    const auto candidates = std::span(scores).first(rule_.rule.variables.size());
    return Var(std::ranges::max_element(candidates) - candidates.begin());
  }

  // Returns the rows that satisfy the predicates on `var` alone.
  [[nodiscard]] RowMask filter_rows(Var var) const {
    const TableId table = rule_.rule.variables[var];
    Rule filter{{table}, {}, {}, {}};
    for (Predicate predicate : rule_.rule.precondition) {
      if (!predicate.on_one_row() || predicate.left.var != var) continue;
      predicate.left.var = predicate.right.var = Var{0};
      filter.precondition.push_back(predicate);
    }
    RowMask mask = filter.precondition.empty() ? RowMask(db_.tables[table].rows, 1)
                                               : find_bound_rows(db_, filter, 0, job_);
    if ((var == rule_.left || var == rule_.right) && table == rule_.rule.variables[rule_.left]) {
      for (std::size_t row = 0; row < rule_.is_exempt.size(); ++row) {
        if (rule_.is_exempt[row]) mask[row] = 0;
      }
    }
    return mask;
  }

  void add_level(Var var) {
    std::vector<JoinCondition> conditions;
    for (const Predicate& predicate : rule_.rule.precondition) {
      const bool is_reversed = predicate.left.var == var;
      const Term earlier = is_reversed ? predicate.right : predicate.left;
      const Term own = is_reversed ? predicate.left : predicate.right;
      if (own.var != var || !is_bound(earlier.var)) continue;
      if (predicate.form == Predicate::Form::kModel) {
        conditions.push_back(
            make_model_condition(db_.matchers[predicate.matcher], earlier.var, is_reversed, job_));
      } else {
        const Op op = is_reversed ? commute_operator(predicate.op) : predicate.op;
        conditions.push_back(
            {earlier.var, op,
             state_.get_codes(rule_.rule.column(earlier), op, rule_.rule.column(own))});
      }
    }
    JoinLevel& level = levels_.emplace_back(var, std::move(conditions));
    for (const JoinCondition& condition : level.conditions) {
      if (condition.op == Op::kMatch &&
          (level.access_model == nullptr ||
           condition.edges.items().size() < level.access_model->edges.items().size()))
        level.access_model = &condition;
    }
    build_index(level);
  }

  void build_index(JoinLevel& level) const {
    const RowMask mask = filter_rows(level.var);
    Links entries;  // (bucket, row)
    for (std::uint32_t row = 0; row < mask.size(); ++row) {
      job_.check_interrupts(row);
      const auto is_null = [&](const JoinCondition& condition) {
        return condition.codes.right[row] == 0;
      };
      if (mask[row] == 0 || std::ranges::any_of(level.conditions, is_null)) continue;
      std::uint64_t hash = hash_equalities(
          level, [&](const JoinCondition& condition) { return condition.codes.right[row]; });
      if (level.access_model != nullptr) hash += level.access_model->codes.right[row];
      entries.push_back(
          {level.bucket_by_hash.try_emplace(hash, level.bucket_by_hash.size()).first->second, row});
    }
    level.buckets = BucketedLists<std::uint32_t>(level.bucket_by_hash.size(), job_, [&](auto add) {
      for (const Link entry : entries) add(entry.left, entry.right);
    });
    level.is_merged.resize(level.buckets.size());
  }

  template <class GetCode>
  static std::uint64_t hash_equalities(const JoinLevel& level, GetCode&& get_code) {
    std::uint64_t hash = 0;
    for (const JoinCondition& condition : level.conditions) {
      if (condition.op == Op::kEq) hash = mix_bits(hash + get_code(condition) + 1);
    }
    return hash;
  }

  [[nodiscard]] std::uint32_t find_root(Var var, std::uint32_t row) const {
    return forest_.find_root(state_.get_first_node(rule_.rule.variables[var]) + row);
  }

  // Binds the variables from `depth` on. Returns true if the search below the consequence's
  // variables has found a valuation, after which no other is needed.
  bool extend_valuation(std::size_t depth) {  // NOLINT(misc-no-recursion)
    if (depth == levels_.size()) {
      has_merged_ |= forest_.merge_sets(find_root(rule_.left, rows_[rule_.left]),
                                        find_root(rule_.right, rows_[rule_.right]), step_);
      return true;
    }
    const JoinLevel& level = levels_[depth];
    const auto get_code = [&](const JoinCondition& condition) {
      return condition.codes.left[rows_[condition.earlier]];
    };
    const std::uint64_t hash = hash_equalities(level, get_code);
    if (level.access_model == nullptr) return scan_bucket(depth, hash);
    for (const std::uint32_t code : level.access_model->edges[get_code(*level.access_model)]) {
      if (scan_bucket(depth, hash + code)) return true;
    }
    return false;
  }

  bool scan_bucket(std::size_t depth, std::uint64_t hash) {  // NOLINT(misc-no-recursion)
    job_.check_interrupts(++visit_count_);
    JoinLevel& level = levels_[depth];
    const auto found = level.bucket_by_hash.find(hash);
    if (found == level.bucket_by_hash.end()) return false;
    const std::span<const std::uint32_t> bucket = level.buckets[found->second];
    for (const std::uint32_t row : bucket) {
      job_.check_interrupts(++visit_count_);
      if (depth == right_depth_ &&
          find_root(level.var, row) == find_root(rule_.left, rows_[rule_.left])) {
        if (level.is_merged[found->second]) return false;
        continue;
      }
      const auto holds = [&](const JoinCondition& condition) {
        return condition.is_satisfied(rows_[condition.earlier], row);
      };
      if (!std::ranges::all_of(level.conditions, holds)) continue;
      rows_[level.var] = row;
      if (extend_valuation(depth + 1) && depth > right_depth_) return true;
    }
    if (depth == right_depth_) {
      level.is_merged[found->second] = std::ranges::all_of(bucket, [&](std::uint32_t row) {
        return find_root(level.var, row) == find_root(level.var, bucket[0]);
      });
    }
    return false;
  }

  const Database& db_;
  const ChaseRule& rule_;
  std::uint32_t step_;
  const ChaseState& state_;
  MergeForest& forest_;
  Job& job_;
  std::vector<JoinLevel> levels_;
  std::size_t right_depth_ = 0;
  std::array<std::uint32_t, kMaxVariables> rows_{};  // the current valuation, by Var
  std::size_t visit_count_ = 0;
  bool has_merged_ = false;
};

}  // namespace

bool apply_chase_rule(const Database& db, const ChaseRule& rule, std::uint32_t step,
                      ChaseState& state, Job& job) {
  return ChaseStep(db, rule, step, state, job).run();
}

}  // namespace ree::match
