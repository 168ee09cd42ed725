#include "discovery/selection/cover.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "discovery/parameters.h"
#include "discovery/pipeline.h"
#include "ree/common/error.h"
#include "ree/rule/expression.h"

namespace ree {
namespace {

// Converts `X(t0) -> t0.a = c` to `X(t0) AND X(t1) -> t0.a = t1.a`.
Rule convert_to_dependency(const Rule& rule) {
  const auto shift = [&](Term term) {
    return Term{Var(term.var + rule.variables.size()), term.column};
  };
  Rule dependency = rule;
  dependency.variables.append_range(rule.variables);
  for (Predicate predicate : rule.precondition) {
    predicate.left = shift(predicate.left);
    predicate.right = shift(predicate.right);
    dependency.precondition.push_back(predicate);
  }
  const Term target = rule.consequence.left;
  dependency.consequence = Predicate::terms(target, Op::kEq, shift(target));
  return dependency;
}

// Whether the consequence is on a derived column, all of whose inputs the precondition fixes, as in
// `t0.a = t1.a -> lower(t0.a) = lower(t1.a)`.
bool restates_definition(const Database& db, const Rule& rule) {
  const Predicate& consequence = rule.consequence;
  const Table& table = db.tables[rule.variables[consequence.left.var]];
  const Column& derived = table.columns[consequence.left.column];
  if (!derived.definition || consequence.left.column != consequence.right.column) return false;
  const auto is_fixed = [&](const ast::Column& input) {
    return std::ranges::any_of(rule.precondition, [&](const Predicate& predicate) {
      const bool has_same_variables = std::minmax(predicate.left.var, predicate.right.var) ==
                                      std::minmax(consequence.left.var, consequence.right.var);
      return (predicate.op == Op::kEq || predicate.op == Op::kIsNull) && has_same_variables &&
             predicate.left.column == predicate.right.column &&
             table.columns[predicate.left.column].name == input.name;
    });
  };
  return std::ranges::all_of(get_columns(*derived.definition), is_fixed);
}

class CoverBuilder {
 public:
  CoverBuilder(const Database& db, const std::vector<CoverCandidate>& candidates, Job& job)
      : db_(db), candidates_(candidates), job_(job), decisions_(candidates.size()) {}

  std::vector<CoverDecision> build() {
    try {
      return decide_all();
    } catch (const DeadlineExceeded&) {
      return decisions_ | std::views::transform([&](const CoverDecision& decision) {
               return has_kept_premises(decision) ? decision : CoverDecision{};
             }) |
             std::ranges::to<std::vector>();
    }
  }

 private:
  std::vector<CoverDecision> decide_all() {
    const std::size_t count = candidates_.size();
    for (const CoverCandidate& candidate : candidates_) {
      job_.check_interrupts();
      premises_.emplace_back(db_, candidate.rule);
    }
    // Implication by earlier candidates is acyclic, so all can be tested in parallel.
    job_.parallel_for(count, [&](std::size_t i) {
      decisions_[i] = test_implication(i, i, [](std::size_t) { return true; });
    });
    // Implication by the remaining candidates can be mutual. The later candidate is dropped first.
    const auto test_against_kept = [&](std::size_t i) {
      return test_implication(i, count, [&](std::size_t j) { return j != i && is_kept(j); });
    };
    std::vector<CoverDecision> tentative(count);
    job_.parallel_for(count, [&](std::size_t i) {
      if (is_kept(i)) tentative[i] = test_against_kept(i);
    });
    for (std::size_t i = count; i-- > 0;) {
      job_.check_interrupts();
      if (tentative[i].is_kept()) continue;
      decisions_[i] = has_kept_premises(tentative[i]) ? tentative[i] : test_against_kept(i);
    }
    // A candidate whose premise was dropped afterwards is restored, unless it has another proof.
    job_.parallel_for(count, [&](std::size_t i) {
      tentative[i] = has_kept_premises(decisions_[i]) ? decisions_[i] : test_against_kept(i);
    });
    for (std::size_t i = 0; i < count; ++i) {
      job_.check_interrupts();
      if (!is_kept(i)) decisions_[i] = tentative[i].is_kept() ? test_against_kept(i) : tentative[i];
    }
    job_.parallel_for(count, [&](std::size_t i) {
      tentative[i] = is_kept(i) ? test_dependency_instance(candidates_[i].rule) : decisions_[i];
      // Dropped last, since it always holds and so can be a premise of other proofs.
      if (restates_definition(db_, candidates_[i].rule))
        tentative[i] = {CoverDecision::Kind::kImplied, {}};
    });
    return tentative;
  }

  [[nodiscard]] bool is_kept(std::size_t i) const { return decisions_[i].is_kept(); }
  [[nodiscard]] bool has_kept_premises(const CoverDecision& decision) const {
    return std::ranges::all_of(decision.premises, [&](std::size_t j) { return is_kept(j); });
  }

  // Chases candidate `i` with those of the first `premise_count` that are usable and about as
  // exact.
  [[nodiscard]] CoverDecision test_implication(std::size_t i, std::size_t premise_count,
                                               std::predicate<std::size_t> auto is_usable) const {
    const CoverCandidate& candidate = candidates_[i];

    double max_error_rate = kDiscovery.max_premise_error_ratio * candidate.error_rate;
    if (std::ranges::contains(candidate.rule.precondition, Predicate::Form::kConstant,
                              &Predicate::form))
      max_error_rate += kDiscovery.pattern_exception_slack / candidate.row_count;
    auto proof = chase(
        db_, candidate.rule, std::span(premises_).first(premise_count),
        [&](std::size_t j) { return candidates_[j].error_rate <= max_error_rate && is_usable(j); });
    if (!proof) return {};
    return {CoverDecision::Kind::kImplied, std::move(*proof)};
  }

  [[nodiscard]] CoverDecision test_dependency_instance(const Rule& rule) const {
    if (rule.consequence.form != Predicate::Form::kConstant || rule.consequence.op != Op::kEq)
      return {};
    auto proof = chase(db_, convert_to_dependency(rule), premises_, [&](std::size_t j) {
      return is_kept(j) && !candidates_[j].rule.consequence.on_one_row();
    });
    if (!proof) return {};
    return {CoverDecision::Kind::kDependencyInstance, std::move(*proof)};
  }

  const Database& db_;
  const std::vector<CoverCandidate>& candidates_;
  Job& job_;
  std::vector<Premise> premises_;
  std::vector<CoverDecision> decisions_;
};

}  // namespace

std::vector<CoverDecision> compute_cover(const Database& db,
                                         const std::vector<CoverCandidate>& candidates, Job& job) {
  return CoverBuilder(db, candidates, job).build();
}

void drop_implied_rules(Pipeline& pipeline) {
  Job& job = pipeline.job;
  std::vector<CoverCandidate> candidates;
  std::vector<std::size_t> ranks;  // by candidate: its index in pipeline.ranked
  for (std::size_t i = 0; i < pipeline.ranked.size(); ++i) {
    job.check_interrupts(i);
    if (!pipeline.ranked[i].is_kept()) continue;
    const CountedRule& counted = pipeline.ranked[i].counted;
    candidates.push_back({pipeline.space.to_concrete_rule(counted.instance),
                          1 - get_row_agreement(counted.tally),
                          static_cast<double>(counted.tally.covered_rows)});
    ranks.push_back(i);
  }
  const auto deadline = pipeline.problem.options.deadline.transform([](Clock::time_point limit) {
    return std::max(limit, Clock::now()) + kDiscovery.cover_grace_period;
  });
  if (deadline) job.set_deadline(deadline);
  std::vector<CoverDecision> decisions = compute_cover(pipeline.problem.db, candidates, job);
  job.set_deadline(std::nullopt);
  if (deadline && Clock::now() >= *deadline) pipeline.search.timed_out = true;
  for (auto [rank, decision] : std::views::zip(ranks, decisions)) {
    for (std::size_t& premise : decision.premises) premise = ranks[premise];
    pipeline.ranked[rank].decision = std::move(decision);
  }
}

}  // namespace ree
