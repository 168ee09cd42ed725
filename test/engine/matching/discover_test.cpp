// Discovery of rules that have a model in them.
#include <gmock/gmock.h>

#include "ree/matching/matcher_builder.h"
#include "ree/rule/deparse.h"
#include "support/generated.h"

namespace ree::test {
namespace {

// Names with the same `number` differ in one letter; names with different numbers are dissimilar.
std::string make_name(std::size_t number, TestRandom& random) {
  return std::to_string(mix_bits(number)).substr(0, 10) +
         static_cast<char>('a' + random.draw_below(3));
}

void add_edit_model(Database& db, const char* left, const char* right, Job& job) {
  match::MatcherBuilder builder(db, job);
  db.matchers = builder.build(*match::make_edit_model(),
                              {{find_column(db, left)}, {find_column(db, right)}}, {0.8});
  db.matchers[0].model_name = "edit";
}

TEST(MatchDiscover, CountsAreExactWhenTheModelHasTheOtherTableOnItsLeft) {
  for (const std::size_t others : {40, 400}) {
    TestRandom random(others);
    RawTables tables{{"a", {"code", "kind", "name"}, {}}, {"b", {"code", "kind", "name"}, {}}};
    for (std::size_t row = 0; row < 120 + others; ++row) {
      const std::size_t code = random.draw_below(20);
      const std::size_t kind = random.draw_percent(90) ? code % 2 : 2;
      tables[row < 120 ? 0 : 1].rows.push_back(
          {std::int64_t(code), std::int64_t(kind),
           make_name(row < 120 && kind == 1 ? random.draw_below(20) : code, random)});
    }
    Database db = make_database(tables);
    Job job;
    add_edit_model(db, "b.name", "a.name", job);
    DiscoverOptions options;
    options.reduce = false;
    options.disabled_passes = {Pass::kInferredJoins};
    options.min_confidence = 0.7;
    std::size_t conditional_matches = 0;
    std::size_t equalities = 0;
    for (const FoundRule& found : discover(db, options, job).rules) {
      const Rule& rule = found.rule;
      EXPECT_EQ(found.total.counts, measure_rule(db, rule, job)) << deparse_rule(db, rule);
      for (std::size_t i = 0; i < rule.tableau.size(); ++i) {
        const Rule one = instantiate(rule, rule.tableau[i]);
        EXPECT_EQ(found.patterns[i].counts, measure_rule(db, one, job)) << deparse_rule(db, one);
      }
      if (rule.variables.back() == 0) continue;
      const bool matches = rule.consequence.form == Predicate::Form::kModel;
      conditional_matches += matches && !rule.tableau.empty() ? 1 : 0;
      equalities += matches ? 0 : 1;
    }
    EXPECT_GT(conditional_matches, 0);
    EXPECT_GT(equalities, 0);
  }
}

TEST(MatchDiscover, FindsAMatchThroughALookupOnTheFirstColumn) {
  TestRandom random(1);
  RawTables tables{{"a", {"shop", "name"}, {}}, {"shops", {"id", "chain"}, {}}};
  for (std::int64_t shop = 0; shop < 600; ++shop) {
    tables[0].rows.push_back({shop, make_name(shop % 30, random)});
    tables[1].rows.push_back({shop, shop % 30});
  }
  Database db = make_database(tables);
  Job job;
  add_edit_model(db, "a.name", "a.name", job);
  DiscoverOptions options;
  options.joins = {{{find_column(db, "shop")}, {find_column(db, "shops.id")}}};
  EXPECT_THAT(discover_short_rules(db, options),
              testing::Contains(testing::ContainsRegex("chain -> ree_match")));
}

}  // namespace
}  // namespace ree::test
