// The chase and the cover, against counts on data with NULLs.
#include <gtest/gtest.h>

#include <algorithm>

#include "discovery/pipeline.h"
#include "ree/rule/deparse.h"
#include "support/generated.h"

namespace ree::test {
namespace {

constexpr PredicateKinds kAllKinds{true, true, true, true, true, true, true};

Premise make_dependency_premise(const Database& db, std::size_t from, std::size_t to) {
  const auto equal = [](std::size_t column) {
    return Predicate::terms({Var{0}, ColumnId(column)}, Op::kEq, {Var{1}, ColumnId(column)});
  };
  return {db, {{TableId{}, TableId{}}, {equal(from)}, equal(to), {}}};
}

bool accept_any_premise(std::size_t /*position*/) { return true; }

TEST(Chase, DoesNotChainThroughNulls) {
  for (const Cell& middle : {Cell{kNullCell}, Cell{7}}) {
    const Database db = make_database(
        {{"r", {"a", "b", "c"}, {{1, 1, 1}, {1, 1, 1}, {2, middle, 5}, {2, middle, 6}}}});
    const auto proof =
        chase(db, make_dependency_premise(db, 0, 2).rule,
              std::vector{make_dependency_premise(db, 0, 1), make_dependency_premise(db, 1, 2)},
              accept_any_premise);
    EXPECT_EQ(proof.has_value(), !is_null(middle));
  }
}

TEST(Chase, FindsContrapositives) {
  const Database db = make_database({{"r", {"a", "b"}, {{1, 1}, {kNullCell, kNullCell}}}});
  Rule unequal = make_dependency_premise(db, 1, 0).rule;
  unequal.precondition[0].op = unequal.consequence.op = Op::kNe;
  EXPECT_TRUE(
      chase(db, unequal, std::vector{make_dependency_premise(db, 0, 1)}, accept_any_premise));
  EXPECT_FALSE(
      chase(db, unequal, std::vector{make_dependency_premise(db, 1, 0)}, accept_any_premise));
}

// Whatever follows from rules without a violation has none itself.
TEST(Chase, ProvesNothingThatTheDataRefutes) {
  std::size_t proof_count = 0;
  std::size_t refuted_count = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    TestRandom random(seed);
    const Database db =
        make_database({make_random_table(random, "r", random.draw_between(8, 16), 4)});
    DiscoverOptions options;
    options.kinds = kAllKinds;
    options.reduce = false;
    options.min_support = options.min_rows = 2;
    options.max_predicates = 2;
    options.max_variables = 3;
    Job job;
    const auto concrete_rules = [&](double confidence) {
      options.min_confidence = confidence;
      Pipeline run(db, options, job);
      run.select_rules();
      std::vector<Premise> rules;
      rules.reserve(run.ranked.size());
      for (const RankedRule& ranked : run.ranked)
        rules.emplace_back(db, run.space.to_concrete_rule(ranked.counted.instance));
      return rules;
    };
    const std::vector<Premise> exact = concrete_rules(1);
    for (const Premise& goal : concrete_rules(0.5)) {
      const bool proved = chase(db, goal.rule, exact, [&](std::size_t i) {
                            return exact[i].rule != goal.rule;
                          }).has_value();
      const bool refuted = measure_rule(db, goal.rule, job).violations > 0;
      ASSERT_FALSE(proved && refuted) << "seed " << seed << ": " << deparse_rule(db, goal.rule);
      proof_count += proved ? 1 : 0;
      refuted_count += refuted ? 1 : 0;
    }
  }
  EXPECT_GT(proof_count, 500);
  EXPECT_GT(refuted_count, 500);
}

TEST(Cover, KeptRulesImplyEachDroppedRule) {
  std::size_t dropped = 0;
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    TestRandom random(seed);
    const Database db =
        make_database({make_random_table(random, "r", random.draw_between(20, 60), 5)});
    DiscoverOptions options;
    options.kinds.unequal = options.kinds.null = seed % 2 == 0;
    options.reduce = false;
    options.min_support = 6;
    options.max_predicates = 2;
    Job job({.threads = 2, .interrupted = nullptr, .progress = {}});
    Pipeline run(db, options, job);
    run.select_rules();
    std::vector<CoverCandidate> candidates;
    candidates.reserve(run.ranked.size());
    for (const RankedRule& ranked : run.ranked) {
      const Tally& tally = ranked.counted.tally;
      candidates.push_back({run.space.to_concrete_rule(ranked.counted.instance),
                            1 - get_row_agreement(tally), static_cast<double>(tally.covered_rows)});
    }
    const std::vector<CoverDecision> decisions = compute_cover(db, candidates, job);

    // An instance of a kept dependency follows from that dependency and one row.
    std::vector<Premise> kept_premises;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (decisions[i].kind != CoverDecision::Kind::kImplied)
        kept_premises.emplace_back(db, candidates[i].rule);
    }
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (decisions[i].kind != CoverDecision::Kind::kImplied) continue;
      ++dropped;
      ASSERT_TRUE(chase(db, candidates[i].rule, kept_premises, accept_any_premise))
          << "seed " << seed << ": " << deparse_rule(db, candidates[i].rule);
    }
  }
  EXPECT_GT(dropped, 200);
}

}  // namespace
}  // namespace ree::test
