// Tables large enough for the search to split its work by rows. They are too large for the oracle,
// so the reference is measure(), which counts one rule at a time by other means.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <map>

#include "ree/discovery/discover.h"
#include "support/generated.h"

namespace ree::test {
namespace {

// The columns of a precondition as bits, and the column of the consequence.
using DependencyKey = std::pair<unsigned, std::size_t>;

RawTable make_large_table(TestRandom& random) {
  RawTable table{"r", {"zip", "city", "state", "band", "rate", "flag"}, {}};
  const auto noisy = [&](std::size_t value, std::size_t limit) -> Cell {
    if (random.draw_percent(2)) return kNullCell;
    return static_cast<std::int64_t>(random.draw_percent(2) ? random.draw_below(limit)
                                                            : value % limit);
  };
  for (std::size_t row = 0; row < 80'000; ++row) {
    const std::size_t zip = random.draw_percent(30) ? 7 : random.draw_below(9000);
    const std::size_t band = random.draw_below(12);
    table.rows.push_back({static_cast<std::int64_t>(zip), noisy(zip, 600), noisy(zip, 20),
                          noisy(band, 12), noisy(zip % 20 + band, 7),
                          noisy(zip % 20 == 7 ? band : random.draw_below(2), 2)});
  }
  return table;
}

Rule make_dependency_rule(DependencyKey key) {
  const auto equal = [](std::size_t column) {
    return Predicate::terms({Var{0}, ColumnId{column}}, Op::kEq, {Var{1}, ColumnId{column}});
  };
  Rule rule{{TableId{0}, TableId{0}}, {}, equal(key.second), {}};
  for (unsigned rest = key.first; rest != 0; rest &= rest - 1) {
    rule.precondition.push_back(equal(std::countr_zero(rest)));
  }
  return rule;
}

std::map<DependencyKey, Counts> find_minimal_dependencies(const Database& db,
                                                          const Discovery& found,
                                                          const DiscoverOptions& options) {
  Job job;
  std::map<DependencyKey, Counts> minimal;
  const std::size_t width = db.tables[0].columns.size();
  for (std::size_t right = 0; right < width; ++right) {
    for (unsigned left = 1; left < 1U << width; ++left) {
      const bool has_weaker = std::ranges::any_of(minimal, [&](const auto& known) {
        return known.first.second == right && (known.first.first & ~left) == 0;
      });
      if (has_weaker || (left >> right & 1U) != 0 || std::popcount(left) > 3) continue;
      const Counts counts = measure_rule(db, make_dependency_rule({left, right}), job);
      if (counts.support >= found.min_support && counts.confidence() >= options.min_confidence) {
        minimal[{left, right}] = counts;
      }
    }
  }
  return minimal;
}

TEST(DiscoverLarge, AgreesWithMeasureAtAnyNumberOfThreads) {
  TestRandom random(get_first_seed());
  const Database db = make_database({make_large_table(random)});
  DiscoverOptions options;
  options.kinds = {.equal = true, .constant = true};
  options.reduce = false;
  std::vector<Rule> on_one_thread;
  for (const int threads : {1, 2, 8}) {
    Job job({.threads = threads, .interrupted = nullptr, .progress = {}});
    const Discovery found = discover(db, options, job);
    std::vector<Rule> rules;
    std::map<DependencyKey, Counts> dependencies;
    for (const FoundRule& rule_result : found.rules) {
      rules.push_back(rule_result.rule);
      EXPECT_EQ(rule_result.total.counts, measure_rule(db, rule_result.rule, job));
      if (!rule_result.rule.tableau.empty()) {
        EXPECT_EQ(
            rule_result.patterns.back().counts,
            measure_rule(db, instantiate(rule_result.rule, rule_result.rule.tableau.back()), job));
        continue;
      }
      DependencyKey key{0, rule_result.rule.consequence.left.column};
      for (const Predicate& equal : rule_result.rule.precondition)
        key.first |= 1U << equal.left.column;
      dependencies[key] = rule_result.total.counts;
    }
    if (threads == 1) {
      on_one_thread = rules;
      EXPECT_THAT(dependencies,
                  testing::ContainerEq(find_minimal_dependencies(db, found, options)));
      EXPECT_GT(dependencies.size(), 2);
      EXPECT_GT(rules.size(), dependencies.size());
    }
    EXPECT_TRUE(rules == on_one_thread) << "with " << threads << " threads";
  }
}

// With one consequence, the search uses no bounds and counts every candidate exactly.
TEST(DiscoverLarge, PruningBoundsRefuteNoValidRule) {
  TestRandom random(get_first_seed());
  const Database db = generate("a b c d e f g h", 60'000, [&](std::size_t) {
    const std::size_t a = random.draw_below(70);
    const std::size_t b = random.draw_below(40);
    const std::size_t c = random.draw_below(9);
    const std::size_t d = random.draw_below(300);
    // The share of wrong rows puts the patterns on both sides of the threshold.
    const auto nearly = [&](std::size_t value, std::size_t percent) {
      return random.draw_percent(percent) ? random.draw_below(20) : value % 20;
    };
    return std::vector{a,
                       b,
                       c,
                       d,
                       nearly(a + b, c + 2),
                       nearly(d + c, a % 12),
                       nearly(a * c + b, b / 4),
                       random.draw_below(2)};
  });
  DiscoverOptions options;
  options.kinds = {.equal = true, .constant = true};
  options.reduce = false;
  const auto add_rules = [&](std::map<Rule, Counts>& rules) {
    Job job({.threads = 2, .interrupted = nullptr, .progress = {}});
    for (const FoundRule& found : discover(db, options, job).rules)
      rules[found.rule] = found.total.counts;
  };
  std::map<Rule, Counts> together;
  add_rules(together);
  std::map<Rule, Counts> one_by_one;
  for (ColumnId column; column < db.tables[0].columns.size(); ++column) {
    options.consequences = {ColumnRef{TableId{}, column}};
    add_rules(one_by_one);
  }
  EXPECT_GT(together.size(), 5);
  EXPECT_TRUE(together == one_by_one);
}

}  // namespace
}  // namespace ree::test
