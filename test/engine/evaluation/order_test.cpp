// Order comparisons on tables too large for the oracle, and the choice of a monotone rule's
// exceptions.
#include <gmock/gmock.h>

#include <atomic>

#include "ree/common/error.h"
#include "ree/evaluation/measure.h"
#include "support/memory_database.h"
#include "support/random_tables.h"

namespace ree::test {
namespace {

Predicate compare_rows(std::size_t column, Op op) {
  return Predicate::terms({Var{0}, ColumnId(column)}, op, {Var{1}, ColumnId(column)});
}

Rule make_pair_rule(std::vector<Predicate> precondition, const Predicate& consequence) {
  return {{TableId{}, TableId{}}, std::move(precondition), consequence, {}};
}

// Column i has uniformly distributed values below limits[i].
RawTable make_uniform_table(std::size_t row_count, const std::vector<std::size_t>& limits) {
  TestRandom random(1);
  RawTable table{"r", {}, std::vector<std::vector<Cell>>(row_count)};
  for (const std::size_t limit : limits) {
    table.columns.push_back("c" + std::to_string(table.columns.size()));
    for (auto& row : table.rows)
      row.emplace_back(static_cast<std::int64_t>(random.draw_below(limit)));
  }
  return table;
}

TEST(OrderCounting, ParallelCountsEqualAScanOfAllRows) {
  constexpr std::size_t kRowCount = 40'000;
  const RawTable table = make_uniform_table(kRowCount, {100'000, 300, 100'000, 50});
  const Database db = make_database({table});
  for (const Op group_op : {Op::kEq, Op::kNe, Op::kGe}) {
    const Rule rule = make_pair_rule(
        {compare_rows(0, Op::kLe), compare_rows(1, Op::kGt), compare_rows(3, group_op)},
        compare_rows(2, Op::kLt));
    Job job({.threads = 3, .interrupted = nullptr, .progress = {}});
    const RowCounts counts = measure_rows(db, rule, job);
    for (std::size_t left = 0; left < kRowCount; left += 1999) {
      std::array<std::uint32_t, 2> expected{};  // violations and support
      for (const std::vector<Cell>& right : table.rows) {
        const auto is_true = [&](const Predicate& predicate) {
          const ColumnId column = predicate.left.column;
          return evaluate_comparison(predicate.op, std::get<1>(table.rows[left][column]),
                                     std::get<1>(right[column]));
        };
        if (std::ranges::all_of(rule.precondition, is_true))
          ++expected.at(is_true(rule.consequence) ? 1 : 0);
      }
      ASSERT_EQ(counts.violations[left], expected[0]) << left;
      ASSERT_EQ(counts.support[left], expected[1]) << left;
    }
  }
}

std::atomic<std::size_t> interrupt_check_count;
std::atomic<std::size_t> interrupt_check_limit;

// The engine checks for interrupts at least once per 65,536 steps, so a quadratic algorithm would
// need more than 100,000 checks here.
TEST(OrderCounting, TakesSubquadraticStepsAndCanBeCancelled) {
  const Database db =
      make_database({make_uniform_table(100'000, {1U << 30U, 1U << 30U, 1U << 30U})});
  const Rule rule = make_pair_rule({compare_rows(0, Op::kLt), compare_rows(1, Op::kLt)},
                                   compare_rows(2, Op::kLe));
  Job job({.threads = 2,
           .interrupted = [] { return ++interrupt_check_count > interrupt_check_limit; },
           .progress = {}});
  interrupt_check_limit = 20'000;
  EXPECT_NEAR(*measure_rule(db, rule, job).confidence(), 0.5, 0.01);
  interrupt_check_limit = interrupt_check_count.exchange(0) / 2;
  EXPECT_THROW(measure_rule(db, rule, job), Cancelled);
}

// Returns the ids of the blamed rows. The columns of `rows` are id, x and y.
std::set<Cell> find_blamed_ids(const std::vector<std::vector<Cell>>& rows, Op x_op, Op y_op) {
  Database db = make_database({{"r", {"id", "x", "y"}, rows}});
  db.tables[0].primary_key = {ColumnId{0}};
  Job job;
  const Rule rule = make_pair_rule({compare_rows(1, x_op)}, compare_rows(2, y_op));
  const std::vector<bool> blamed = measure_rows(db, rule, job).blamed;
  std::set<Cell> ids;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (blamed[row]) ids.insert(rows[row][0]);
  }
  return ids;
}

TEST(MonotoneExceptions, BlamesTheOutlierAndOtherwiseTheLaterRow) {
  EXPECT_EQ(find_blamed_ids({{1, 1, 1}, {2, 2, 99}, {3, 3, 3}, {4, 4, 4}}, Op::kLt, Op::kLe),
            std::set<Cell>{2});
  EXPECT_EQ(find_blamed_ids({{1, 1, 1}, {2, 2, 99}, {3, 3, 3}}, Op::kLt, Op::kLe),
            std::set<Cell>{3});
}

TEST(MonotoneExceptions, DoNotDependOnRowOrder) {
  std::vector<std::vector<Cell>> rows = make_uniform_table(600, {1, 25, 25}).rows;
  for (std::int64_t id = 0; auto& row : rows) row[0] = id++;
  TestRandom random(2);
  for (const Op x_op : {Op::kLt, Op::kLe, Op::kGt, Op::kGe}) {
    for (const Op y_op : {Op::kLt, Op::kLe, Op::kGt, Op::kGe}) {
      const std::set<Cell> expected = find_blamed_ids(rows, x_op, y_op);
      ASSERT_FALSE(expected.empty());
      random.shuffle(rows);
      EXPECT_EQ(find_blamed_ids(rows, x_op, y_op), expected);
    }
  }
}

}  // namespace
}  // namespace ree::test
