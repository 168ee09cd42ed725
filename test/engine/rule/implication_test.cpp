// Implication with order, intervals and IN lists.
#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>

#include "ree/rule/chase.h"
#include "support/memory_database.h"
#include "support/random_tables.h"

namespace ree::test {
namespace {

constexpr std::size_t kColumnA = 0;
constexpr std::size_t kColumnB = 1;
constexpr std::size_t kColumnC = 2;

Predicate compare_columns(std::size_t left, Op op, std::size_t right, Var right_var = {}) {
  return Predicate::terms({Var{0}, ColumnId(left)}, op, {right_var, ColumnId(right)});
}

Rule make_rule(std::vector<Predicate> precondition, const Predicate& consequence) {
  return {std::vector<TableId>(consequence.on_one_row() ? 1 : 2),
          std::move(precondition),
          consequence,
          {}};
}

// A table with the columns a, b and c. A ValueSet is a further boolean column, as in the server.
class ImplicationSchema {
 public:
  // `row` sets the type of each column, and whether it may be NULL.
  explicit ImplicationSchema(std::vector<Cell> row = {}) {
    constexpr std::size_t kColumnCount = 16;
    row.resize(kColumnCount);
    db_ = make_database({{"r", std::vector<std::string>(kColumnCount, "column"), {row}}});
  }

  Predicate compare_constant(std::size_t column, Op op, std::int64_t constant) {
    return Predicate::with_constant({Var{0}, ColumnId(column)}, op, get_value(column, constant));
  }

  Predicate test_set(std::size_t column, const std::vector<std::int64_t>& constants,
                     bool is_range = false, bool is_negated = false) {
    const std::size_t derived = next_column_++;
    ValueSet set{ColumnId(column), {}, is_range, is_negated, get_value(derived, 1)};
    for (const std::int64_t constant : constants) set.values.push_back(get_value(column, constant));
    db_.tables[0].columns.at(derived).value_set = set;
    return compare_constant(derived, Op::kEq, 1);
  }

  [[nodiscard]] bool implies(const std::vector<Rule>& rules, const Rule& goal) const {
    std::vector<Premise> premises;
    premises.reserve(rules.size());
    for (const Rule& rule : rules) premises.emplace_back(db_, rule);
    return chase(db_, goal, premises, [](std::size_t) { return true; }).has_value();
  }

  // SQL's result of a single-row predicate on `row`.
  [[nodiscard]] std::optional<bool> evaluate(const Predicate& predicate,
                                             const std::vector<Cell>& row) const {
    const std::optional<ValueSet>& set = db_.column({{}, predicate.left.column}).value_set;
    const ColumnId column = set ? set->column : predicate.left.column;
    const Cell& left = row[column];
    if (is_null(left)) return std::nullopt;
    const auto get_constant = [&](Value value) { return get_cell(db_, {{}, column}, value); };
    if (set) {
      const auto constants = set->values | std::views::transform(get_constant);
      return set->is_negated != (set->is_range ? constants[0] <= left && left <= constants[1]
                                               : std::ranges::contains(constants, left));
    }
    const Cell right = predicate.form == Predicate::Form::kTerms ? row[predicate.right.column]
                                                                 : get_constant(predicate.constant);
    if (is_null(right)) return std::nullopt;
    return evaluate_comparison(predicate.op, left, right);
  }

 private:
  Value get_value(std::size_t column, std::int64_t constant) {
    return intern(db_, {{}, ColumnId(column)}, constant);
  }

  Database db_;
  std::size_t next_column_ = 3;
};

TEST(Implication, KnowsIntervals) {
  ImplicationSchema schema;
  const Predicate above_3 = schema.compare_constant(kColumnA, Op::kGt, 3);
  const Predicate above_5 = schema.compare_constant(kColumnA, Op::kGt, 5);
  const Predicate equals_7 = schema.compare_constant(kColumnA, Op::kEq, 7);
  const Predicate b_above_3 = schema.compare_constant(kColumnB, Op::kGt, 3);
  EXPECT_TRUE(schema.implies({make_rule({}, above_5)}, make_rule({}, above_3)));
  EXPECT_FALSE(schema.implies({make_rule({}, above_3)}, make_rule({}, above_5)));
  EXPECT_TRUE(schema.implies({make_rule({above_3}, b_above_3)}, make_rule({above_5}, b_above_3)));
  EXPECT_TRUE(schema.implies({make_rule({above_3}, b_above_3)}, make_rule({equals_7}, b_above_3)));
  EXPECT_FALSE(schema.implies({make_rule({above_5}, b_above_3)}, make_rule({above_3}, b_above_3)));
  EXPECT_TRUE(schema.implies(
      {}, make_rule({above_5, compare_columns(kColumnA, Op::kLe, kColumnB)}, b_above_3)));
}

TEST(Implication, KnowsSetsAndRanges) {
  ImplicationSchema schema;
  const Predicate in_2_4 = schema.test_set(kColumnA, {2, 4});
  const Predicate in_2_4_6 = schema.test_set(kColumnA, {2, 4, 6});
  const Predicate between_1_5 = schema.test_set(kColumnA, {1, 5}, true);
  const Predicate between_0_9 = schema.test_set(kColumnA, {0, 9}, true);
  const Predicate is_2 = schema.compare_constant(kColumnA, Op::kEq, 2);
  const Predicate b_is_1 = schema.compare_constant(kColumnB, Op::kEq, 1);
  EXPECT_TRUE(schema.implies({make_rule({}, in_2_4)}, make_rule({}, in_2_4_6)));
  EXPECT_FALSE(schema.implies({make_rule({}, in_2_4_6)}, make_rule({}, in_2_4)));
  EXPECT_TRUE(schema.implies({make_rule({}, in_2_4)}, make_rule({}, between_1_5)));
  EXPECT_FALSE(schema.implies({make_rule({}, in_2_4_6)}, make_rule({}, between_1_5)));
  EXPECT_TRUE(schema.implies({make_rule({}, between_1_5)}, make_rule({}, between_0_9)));
  EXPECT_TRUE(schema.implies({make_rule({between_0_9}, b_is_1)}, make_rule({in_2_4}, b_is_1)));
  EXPECT_TRUE(schema.implies({make_rule({in_2_4}, b_is_1)}, make_rule({is_2}, b_is_1)));
}

TEST(Implication, ChainsOrderOnlyThroughColumnsWithoutNulls) {
  const auto make_order_rule = [](std::size_t left, Op op, std::size_t right) {
    return make_rule({}, compare_columns(left, op, right));
  };
  const auto make_monotone_rule = [](std::size_t x, std::size_t y) {
    return make_rule({compare_columns(x, Op::kLt, x, Var{1})},
                     compare_columns(y, Op::kLt, y, Var{1}));
  };
  for (const Cell& b : {Cell{kNullCell}, Cell{1}}) {
    const ImplicationSchema schema({kNullCell, b, kNullCell});
    const std::vector premises{make_order_rule(kColumnA, Op::kLe, kColumnB),
                               make_order_rule(kColumnB, Op::kLe, kColumnC)};
    EXPECT_EQ(schema.implies(premises, make_order_rule(kColumnA, Op::kLe, kColumnC)), !is_null(b));
    EXPECT_FALSE(schema.implies(premises, make_order_rule(kColumnA, Op::kLt, kColumnC)));
    EXPECT_EQ(schema.implies(
                  {make_monotone_rule(kColumnA, kColumnB), make_monotone_rule(kColumnB, kColumnC)},
                  make_monotone_rule(kColumnA, kColumnC)),
              !is_null(b));
  }
}

TEST(Implication, DoesNotChainTextColumnsWhoseCollationsMayDiffer) {
  const Rule goal = make_rule(
      {compare_columns(kColumnA, Op::kLt, kColumnB), compare_columns(kColumnB, Op::kLt, kColumnC)},
      compare_columns(kColumnA, Op::kLt, kColumnC));
  EXPECT_TRUE(ImplicationSchema({1, 1, 1}).implies({}, goal));
  EXPECT_FALSE(ImplicationSchema({"x", "x", "x"}).implies({}, goal));
}

// A single-row implication is false if one row is a counterexample. Constants are 2, 4 and 6, so
// the values from 0 to 8 and NULL cover nearly every order type of a row.
TEST(Implication, ProvesNothingThatARowRefutes) {
  std::vector<Cell> cells{kNullCell};
  for (std::int64_t value = 0; value <= 8; ++value) cells.emplace_back(value);
  std::size_t true_count = 0;
  std::size_t proof_count = 0;
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + 1500; ++seed) {
    TestRandom random(seed);
    ImplicationSchema schema({kNullCell, 1, kNullCell});
    const auto draw_predicate = [&] {
      const std::size_t column = random.draw_below(3);
      const auto draw_constant = [&] { return random.draw_from<std::int64_t>({2, 4, 6}); };
      const Op op = random.draw_from<Op>({Op::kEq, Op::kNe, Op::kLt, Op::kLe, Op::kGt, Op::kGe});
      if (random.draw_percent(35)) return compare_columns(column, op, (column + 1) % 3);
      if (random.draw_percent(60)) return schema.compare_constant(column, op, draw_constant());
      const std::vector constants{draw_constant(), draw_constant()};
      const bool is_range = random.draw_percent(50);
      return schema.test_set(column, constants, is_range, random.draw_percent(30));
    };
    std::vector<Rule> rules;
    while (rules.size() < 4) {
      std::vector<Predicate> precondition(random.draw_below(3));
      std::ranges::generate(precondition, draw_predicate);
      rules.push_back(make_rule(precondition, draw_predicate()));
    }
    const Rule goal = rules.back();
    rules.pop_back();

    bool is_refuted = false;
    for (const auto& [a, b, c] :
         std::views::cartesian_product(cells, cells | std::views::drop(1), cells)) {
      const std::vector<Cell> row{a, b, c};
      const auto is_violated = [&](const Rule& rule) {
        return schema.evaluate(rule.consequence, row) == false &&
               std::ranges::all_of(rule.precondition, [&](const Predicate& predicate) {
                 return schema.evaluate(predicate, row) == true;
               });
      };
      is_refuted = is_violated(goal) && std::ranges::none_of(rules, is_violated);
      if (is_refuted) break;
    }
    const bool is_proved = schema.implies(rules, goal);
    ASSERT_FALSE(is_proved && is_refuted) << "seed " << seed;
    true_count += is_refuted ? 0 : 1;
    proof_count += is_proved ? 1 : 0;
  }
  EXPECT_GT(true_count, 200);
  EXPECT_GT(proof_count, true_count * 2 / 3);
}

}  // namespace
}  // namespace ree::test
