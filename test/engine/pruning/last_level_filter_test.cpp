// Compares searches with and without the LastLevelSampleFilter and the SignificanceBounds.
#include <gmock/gmock.h>

#include <set>

#include "discovery/pipeline.h"
#include "discovery/strategy.h"
#include "support/generated.h"

namespace ree::test {
namespace {

// Each of the `pairs` column pairs is a noisy bijection, which yields two simple rules. `sum`
// depends on a, b and c but on no two of them. `half` depends on b and c where a < 2, and has
// NULLs.
RawTable make_table_with_simple_rules(std::uint64_t seed, std::size_t rows, std::size_t pairs) {
  TestRandom random(seed);
  std::string columns = "a b c sum half";
  for (std::size_t i = 0; i < pairs; ++i)
    columns += " p" + std::to_string(i) + " q" + std::to_string(i);
  RawTable table = generate_table("r", columns, rows, [&](std::size_t) {
    const std::size_t a = random.draw_percent(70) ? random.draw_below(2) : random.draw_below(6);
    const std::size_t b = random.draw_below(5);
    const std::size_t c = random.draw_below(5);
    std::vector row{a, b, c, random.draw_percent(1) ? 0 : (a + b + c) % 5,
                    a < 2 ? (a + b + 2 * c) % 5 : random.draw_below(5)};
    for (std::size_t i = 0; i < pairs; ++i) {
      row.push_back(random.draw_below(3 + 5 * i));
      row.push_back(random.draw_percent(1) ? random.draw_below(3 + 5 * i) : row.back());
      row.back() += 100;
    }
    return row;
  });
  for (auto& row : table.rows) {
    if (random.draw_percent(5)) row[4] = kNullCell;
  }
  return table;
}

std::pair<std::set<std::string>, Discovery> discover_rule_texts(const RawTable& table,
                                                                Pruning pruning, int threads = 1) {
  const Database db = make_database({table});
  Job job({.threads = threads, .interrupted = nullptr, .progress = {}});
  DiscoverOptions options;
  options.pruning = pruning;
  const Discovery discovery = discover(db, options, job);
  std::set<std::string> texts;
  for (const FoundRule& found : discovery.rules) {
    texts.insert(format_short_rule(db, found.rule) + " " +
                 std::to_string(found.total.counts.support));
  }
  return {texts, discovery};
}

TEST(LastLevelSampleFilter, KeepsLongRulesAndCountsFarFewerCandidates) {
  for (const std::size_t rows : {1500, 9000}) {
    const RawTable table = make_table_with_simple_rules(get_first_seed() + rows, rows, 11);
    const auto [all, full] = discover_rule_texts(table, Pruning::kNone);
    const auto [kept, filtered] = discover_rule_texts(table, Pruning::kGlance);
    EXPECT_THAT(all, testing::Contains(testing::MatchesRegex("a AND b AND c -> sum .*")));
    EXPECT_THAT(all, testing::Contains(testing::MatchesRegex("a = _ .* -> half .*")));
    EXPECT_EQ(kept, all);
    EXPECT_LT(filtered.candidates_counted, full.candidates_counted / 3);
    EXPECT_FALSE(filtered.exhaustive);
  }
}

TEST(LastLevelSampleFilter, DependsOnNeitherThreadsNorScanOrder) {
  RawTable table = make_table_with_simple_rules(1, 6000, 11);
  const Discovery first = discover_rule_texts(table, Pruning::kGlance).second;
  TestRandom(2).shuffle(table.rows);
  EXPECT_EQ(discover_rule_texts(table, Pruning::kGlance, 3).second.candidates_counted,
            first.candidates_counted);
}

TEST(LastLevelSampleFilter, PrunesNothingOnATableWithFewRules) {
  EXPECT_TRUE(discover_rule_texts(make_table_with_simple_rules(1, 1500, 3), Pruning::kGlance)
                  .second.exhaustive);
}

// Delegates to `inner`, but supplies no thresholds for the SignificanceBounds.
class PolicyWithoutBounds final : public SearchPolicy {
 public:
  explicit PolicyWithoutBounds(SearchPolicy& inner) : inner_(inner) {}

  void prune_consequences(std::span<Candidate> batch) override { inner_.prune_consequences(batch); }
  void skip_consequences(Candidate& candidate) const override {
    inner_.skip_consequences(candidate);
  }
  [[nodiscard]] bool should_validate(
      std::span<const ree::CountedRule* const> patterns) const override {
    return inner_.should_validate(patterns);
  }
  [[nodiscard]] bool needs_parents() const override { return true; }
  [[nodiscard]] bool should_reject_rule(const ree::CountedRule& rule,
                                        std::span<const ree::CountedRule> parents,
                                        std::string* reason) const override {
    return inner_.should_reject_rule(rule, parents, reason);
  }
  void record_accepted_rule(const ree::CountedRule& rule) override {
    inner_.record_accepted_rule(rule);
  }

 private:
  SearchPolicy& inner_;
};

TEST(SignificanceBounds, RefuteNoRuleThatWouldBeKept) {
  std::size_t rules = 0;
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + 40; ++seed) {
    TestRandom random(seed);
    const Database db =
        make_database({make_random_table(random, "r", random.draw_between(100, 1500), 9)});
    DiscoverOptions options;
    options.max_predicates = random.draw_between(2, 3);
    const auto kept = [&](bool with_bounds) {
      Job job;
      ree::Pipeline run(db, options, job);
      run.run_stage(Stage::kPredicates);
      SearchPolicy& policy = run.reset_search();
      PolicyWithoutBounds plain(policy);
      const auto counter = make_local_counter(run.problem, run.space, job);
      run.search =
          run_rminer(run.problem, run.space, *counter, with_bounds ? policy : plain, nullptr, job);
      run.run_stage(Stage::kSelection);
      std::set<std::string> texts;
      for (const RankedRule& ranked : run.get_kept_rules())
        texts.insert(format_short_rule(db, run.space.to_concrete_rule(ranked.counted.instance)));
      return texts;
    };
    const std::set<std::string> expected = kept(false);
    ASSERT_EQ(kept(true), expected) << seed;
    rules += expected.size();
  }
  EXPECT_GT(rules, 100);
}

}  // namespace
}  // namespace ree::test
