// measure() and measure_rows() against the oracle, on random rules over random tables.
#include <gmock/gmock.h>

#include <algorithm>

#include "oracle/tally.h"
#include "ree/evaluation/dependency.h"
#include "ree/evaluation/measure.h"
#include "ree/rule/deparse.h"
#include "support/memory_database.h"
#include "support/random_tables.h"

namespace ree::test {
namespace {

struct RuleRecipe {
  std::size_t variables = 2;
  std::size_t tables = 1;
  std::vector<Op> ops{Op::kEq, Op::kEq, Op::kEq, Op::kNe, Op::kLt, Op::kLe, Op::kGt, Op::kGe};
  std::size_t model_percent = 0;
  std::size_t wildcard_percent = 0;
  bool dependency = false;
  std::size_t max_rows = 14;
  // Order comparisons between t0 and t1 that are added to the precondition. If it is not 0, the
  // tables have integer columns with many distinct values.
  std::size_t order_links = 0;
  bool monotone = false;  // with `dependency` and one order link: conclude an order comparison
};

// Random tables, and a random rule over them.
class RandomRule {
 public:
  RandomRule(const RuleRecipe& recipe, std::uint64_t seed) : recipe_(recipe), random_(seed) {
    for (std::size_t table = 0; table < recipe.tables; ++table) {
      const std::size_t rows = random_.draw_percent(5) ? random_.draw_below(2)
                                                       : random_.draw_between(2, recipe.max_rows);
      const char* name = table == 0 ? "r" : "s";
      world.tables.push_back(recipe.order_links > 0
                                 ? make_integer_table(name, rows)
                                 : make_random_table(random_, name, rows, kColumns));
    }
    db = make_database(world.tables);
    for (std::size_t var = 0; var < recipe.variables; ++var) {
      rule.variables.emplace_back(var == 0 ? 0 : random_.draw_below(recipe.tables));
    }
    for (std::size_t left = random_.draw_below(recipe.order_links > 0 ? 3 : recipe.variables + 3);
         left > 0; --left) {
      if (recipe.dependency) {
        add_to_both_rows();
      } else {
        rule.precondition.push_back(predicate(variable(), variable()));
      }
    }
    rule.consequence = recipe.dependency ? same_column() : predicate(variable(), variable());
    for (std::size_t i = 0; i < recipe.order_links; ++i) {
      rule.precondition.push_back(make_order_link());
    }
    if (recipe.monotone) rule.consequence = make_order_link();
    fill_tableau();
  }

  oracle::Dataset world;
  Database db;
  Rule rule;

 private:
  static constexpr std::size_t kColumns = 4;

  RawTable make_integer_table(const char* name, std::size_t row_count) {
    RawTable table{name, {"a", "b", "c", "d"}, std::vector<std::vector<Cell>>(row_count)};
    for (std::size_t column = 0; column < kColumns; ++column) {
      const auto limit = random_.draw_from<std::size_t>({2, 4, 12, 1000});
      for (std::vector<Cell>& row : table.rows) {
        row.push_back(random_.draw_percent(5)
                          ? Cell()
                          : static_cast<std::int64_t>(random_.draw_below(limit)));
      }
    }
    return table;
  }

  Predicate make_order_link() {
    const Term left = term(Var{random_.draw_below(2)});
    const Var other(1 - left.var);
    const Term right =
        recipe_.monotone || random_.draw_percent(70) ? Term{other, left.column} : term(other);
    return Predicate::terms(left, random_.draw_from<Op>({Op::kLt, Op::kLe, Op::kGt, Op::kGe}),
                            right);
  }

  Var variable() { return Var{random_.draw_below(recipe_.variables)}; }
  Term term(Var var) { return {var, ColumnId{random_.draw_below(kColumns)}}; }

  // Sometimes a value that no row holds.
  Value constant(ColumnRef column) {
    const std::size_t number = random_.draw_from<std::size_t>({0, 0, 1, 1, 2, 3, 5});
    if (db.column(column).type == TypeClass::kText) {
      return intern(db, column, std::string(number, 'x'));
    }
    return intern(db, column, static_cast<std::int64_t>(number));
  }

  Predicate same_column() {
    const Term left = term(Var{0});
    return Predicate::terms(left, Op::kEq, {Var{1}, left.column});
  }

  void add_to_both_rows() {
    if (random_.draw_percent(50)) return rule.precondition.push_back(same_column());
    Predicate condition = predicate(Var{0}, Var{0});
    rule.precondition.push_back(condition);
    condition.left.var = condition.right.var = Var{1};
    rule.precondition.push_back(condition);
  }

  Predicate predicate(Var first, Var second) {
    const Term left = term(first);
    const Term right = random_.draw_percent(50) ? Term{second, left.column} : term(second);
    if (random_.draw_percent(recipe_.model_percent)) return model(left, right);
    const Op op = random_.draw_from(recipe_.ops);
    const bool comparable = db.column(rule.column(left)).type == db.column(rule.column(right)).type;
    if (comparable && random_.draw_percent(first == second ? 25 : 85)) {
      return Predicate::terms(left, op, right);
    }
    if (random_.draw_percent(recipe_.wildcard_percent))
      return Predicate::with_wildcard(left, op, slots_++);
    if (random_.draw_percent(75))
      return Predicate::with_constant(left, op, constant(rule.column(left)));
    return Predicate::null_test(left, random_.draw_percent(40) ? Op::kIsNull : Op::kIsNotNull);
  }

  // A random graph over the values of two columns, or a random set of the values of one.
  Predicate model(Term left, Term right) {
    const bool unary = left.var == right.var && random_.draw_percent(60);
    const ColumnRef from = rule.column(left);
    const ColumnRef to = unary ? from : rule.column(right);
    oracle::Model model{from.column, to.column, {}};
    Matcher matcher;
    matcher.model_name = "m" + std::to_string(db.matchers.size());
    matcher.left_columns = {from};
    matcher.left = db.column(from).codes.view().unpack();
    if (!unary) {
      matcher.right_columns = {to};
      matcher.right = db.column(to).codes.view().unpack();
    }
    matcher.offsets = {0, 0};
    for (Value a{1}; a < db.column(from).value_limit(); ++a) {
      for (Value b{1}; b < db.column(to).value_limit(); ++b) {
        const bool occurs = db.column(from).counts[a] > 0 && db.column(to).counts[b] > 0;
        if (!occurs || (unary && a != b) || random_.draw_percent(50)) continue;
        matcher.edges.push_back(b);
        model.accepted.emplace(get_cell(db, from, a), get_cell(db, to, b));
      }
      matcher.offsets.push_back(matcher.edges.size());
    }
    world.models.push_back(model);
    db.matchers.push_back(matcher);
    return Predicate::model(MatcherId{db.matchers.size() - 1}, left.var, right.var);
  }

  void fill_tableau() {
    for (std::size_t left = slots_ == 0 ? 0 : random_.draw_between(1, 5); left > 0; --left) {
      Pattern pattern;
      for (const ColumnRef column : rule.slots()) pattern.push_back(constant(column));
      if (std::ranges::count(rule.tableau, pattern) == 0) rule.tableau.push_back(pattern);
    }
  }

  const RuleRecipe& recipe_;
  TestRandom random_;
  std::size_t slots_ = 0;
};

std::string describe(const RandomRule& sample) {
  std::string text = deparse_rule(sample.db, sample.rule) + "\n";
  for (const Pattern& pattern : sample.rule.tableau) {
    text += "  " + deparse_rule(sample.db, instantiate(sample.rule, pattern)) + "\n";
  }
  return text + test::describe(sample.world.tables);
}

void expect_oracle_counts(const RuleRecipe& recipe, std::uint64_t seeds) {
  std::uint64_t informative = 0;
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + seeds; ++seed) {
    const RandomRule sample(recipe, seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(sample));
    const auto patterns = oracle::convert_to_statements(sample.db, sample.rule);
    const oracle::Tally expected = oracle::count_valuations(sample.world, patterns);
    if (expected.support > 0 && expected.violations > 0) ++informative;

    Job job({.threads = seed % 8 == 0 ? 2 : 1, .interrupted = nullptr, .progress = {}});
    const Counts counts = measure_rule(sample.db, sample.rule, job);
    ASSERT_EQ(counts.support, expected.support);
    ASSERT_EQ(counts.violations, expected.violations);
    const RowCounts rows = measure_rows(sample.db, sample.rule, job);
    ASSERT_EQ(rows.support, expected.row_support);
    ASSERT_EQ(rows.violations, expected.row_violations);
    // The patterns of an arbitrary tableau may overlap, or be symmetric only by coincidence.
    if (oracle::is_monotone(patterns) &&
        (patterns.size() == 1 || recipe.monotone || get_monotone_form(sample.rule))) {
      ASSERT_TRUE(oracle::is_minimum_removal(sample.world, patterns, rows.blamed));
    } else {
      ASSERT_THAT(oracle::find_exception_rows(sample.world, patterns),
                  testing::Contains(rows.blamed));
    }
    ASSERT_EQ(counts.exceptions, std::ranges::count(rows.blamed, true));
  }
  EXPECT_GT(informative, seeds / 20) << "too few rules have both support and violations";
}

TEST(MeasureOracle, OneVariable) { expect_oracle_counts({.variables = 1}, 500); }

TEST(MeasureOracle, Equalities) { expect_oracle_counts({.ops = {Op::kEq}}, 1000); }

TEST(MeasureOracle, Inequalities) { expect_oracle_counts({.ops = {Op::kEq, Op::kNe}}, 1000); }

TEST(MeasureOracle, EveryOperator) { expect_oracle_counts({.max_rows = 70}, 1000); }

TEST(MeasureOracle, TwoTables) { expect_oracle_counts({.tables = 2}, 1000); }

TEST(MeasureOracle, Dependencies) { expect_oracle_counts({.dependency = true}, 1000); }

TEST(MeasureOracle, DependenciesWithTableaux) {
  expect_oracle_counts({.ops = {Op::kEq, Op::kNe}, .wildcard_percent = 80, .dependency = true},
                       1000);
}

TEST(MeasureOracle, ThreeAndFourVariables) {
  for (const std::size_t variables : {3, 4}) {
    for (const std::size_t tables : {1, 2}) {
      expect_oracle_counts({.variables = variables, .tables = tables, .max_rows = 9}, 700);
      expect_oracle_counts({.variables = variables, .tables = tables, .ops = {Op::kEq}}, 700);
    }
  }
}

TEST(MeasureOracle, OverlappingTableaux) {
  for (const std::size_t variables : {1, 2, 3}) {
    expect_oracle_counts({.variables = variables, .tables = 2, .wildcard_percent = 80}, 700);
    expect_oracle_counts({.variables = variables, .ops = {Op::kEq}, .wildcard_percent = 80}, 700);
  }
}

TEST(MeasureOracle, OrderLinks) {
  for (const std::size_t links : {1, 2, 3, 4}) {
    expect_oracle_counts({.tables = 2, .max_rows = 90, .order_links = links}, 400);
  }
}

TEST(MeasureOracle, OrderLinksWithTableauxModelsAndExistentialVariables) {
  for (const std::size_t links : {1, 2}) {
    expect_oracle_counts({.wildcard_percent = 90, .max_rows = 60, .order_links = links}, 300);
    expect_oracle_counts({.model_percent = 40, .max_rows = 60, .order_links = links}, 300);
    expect_oracle_counts({.variables = 3, .tables = 2, .max_rows = 30, .order_links = links}, 300);
  }
}

TEST(MeasureOracle, MonotoneRules) {
  expect_oracle_counts({.dependency = true, .max_rows = 40, .order_links = 1, .monotone = true},
                       1000);
  expect_oracle_counts({.ops = {Op::kEq},
                        .wildcard_percent = 80,
                        .dependency = true,
                        .max_rows = 40,
                        .order_links = 1,
                        .monotone = true},
                       500);
}

TEST(MeasureOracle, Models) {
  for (const std::size_t variables : {1, 2, 3, 4}) {
    expect_oracle_counts({.variables = variables,
                          .tables = 2,
                          .model_percent = 40,
                          .wildcard_percent = 20,
                          .max_rows = 10},
                         700);
  }
}

}  // namespace
}  // namespace ree::test
