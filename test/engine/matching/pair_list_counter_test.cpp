// The bounds of PairScreen against exact counts, on random rules with similarity predicates.
#include <gtest/gtest.h>

#include <random>

#include "evaluation/templates/pair_list_counter.h"
#include "ree/evaluation/measure.h"
#include "ree/matching/matcher_builder.h"
#include "support/memory_database.h"

namespace ree::match {
namespace {

Database make_short_word_database(std::mt19937& random, Job& job) {
  test::RawTables tables{{"a", {"x", "y"}, {}}, {"b", {"x", "y"}, {}}};
  for (std::size_t row = 0; row < 70; ++row) {
    for (test::Cell& cell : tables[row % 3 / 2].rows.emplace_back(2)) {
      if (random() % 8 > 0) cell = std::string(2 + random() % 3, 'a') + char('a' + random() % 3);
    }
  }
  Database db = test::make_database(tables);
  MatcherBuilder builder(db, job);
  const std::vector<double> thresholds{0.8, 0.6};
  for (const char* right : {"a.y", "b.y"}) {
    const Arguments columns{{test::find_column(db, "x")}, {test::find_column(db, right)}};
    for (Matcher& matcher : builder.build(*make_edit_model(), columns, thresholds)) {
      matcher.threshold = thresholds[db.matchers.size() % 2];
      db.matchers.push_back(matcher);
    }
  }
  return db;
}

TEST(PairListCounter, SupportIsExactAndViolationsAreNotOverstated) {
  std::mt19937 random(3);
  Job job;
  const Database db = make_short_word_database(random, job);
  PairListCache cache;
  std::size_t checked_count = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const std::size_t table = random() % 2;
    const auto term = [&](std::size_t var) { return Term{Var(var), ColumnId(random() % 2)}; };
    const auto link = [&] {
      const std::size_t first = table == 0 ? random() % 2 : 0;
      if (random() % 2 == 0) return Predicate::terms(term(first), Op::kEq, term(1 - first));
      return Predicate::model(MatcherId(2 * table + random() % 2), Var(first), Var(1 - first));
    };
    Rule rule{{TableId(0), TableId(table)}, {link()}, link(), {}};
    if (trial % 3 == 0) rule.precondition.push_back(link());
    if (trial % 4 == 0) {
      rule.precondition.push_back(Predicate::with_constant(term(random() % 2), Op::kNe, Value{1}));
    }
    PairListCounter counter(cache, db, rule, job);
    const auto listed = counter.count_consequence(rule.consequence);
    if (!listed) continue;
    ++checked_count;
    const Counts counts = measure_rule(db, rule, job);
    ASSERT_EQ(listed->support.count(), counts.support) << trial;
    ASSERT_LE(listed->violations.count(), counts.violations) << trial;
    ASSERT_TRUE(!listed->is_complete || listed->violations.count() == counts.violations) << trial;
    if (rule.consequence.left.var != 0) continue;  // measure_rows would count by the rows of t1
    const RowCounts by_row = measure_rows(db, rule, job);
    std::vector<std::uint32_t> support(db.tables[0].rows);
    listed->support.for_each_row([&](Row row, std::uint32_t count) { support[row] += count; });
    ASSERT_EQ(support, by_row.support) << trial;
    const auto partner_counts = counter.count_tested_partners(rule.consequence);
    for (std::size_t row = 0; partner_counts && row < support.size(); ++row)
      ASSERT_EQ((*partner_counts)[row], support[row] + by_row.violations[row]) << trial;
  }
  EXPECT_GT(checked_count, 200);
}

}  // namespace
}  // namespace ree::match
