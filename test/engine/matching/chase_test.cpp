// The chase against a naive fixpoint over all valuations, on random tables and rules.
#include "ree/matching/entities/chase.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <set>

#include "support/memory_database.h"

namespace ree::match {
namespace {

constexpr std::uint32_t kChaseRowCount = 14;
constexpr ColumnId kIdColumn{0};
constexpr ColumnId kParentColumn{1};  // refers to kIdColumn

// A row's id is its index. A parent may be NULL or name no row.
test::RawTable make_chase_table(std::mt19937& random) {
  test::RawTable table{"nodes", {"id", "parent", "a", "b"}, {}};
  const auto draw_cell = [&](std::uint32_t limit) {
    return random() % 6 == 0 ? test::Cell() : test::Cell(std::int64_t(random() % limit));
  };
  table.rows.resize(kChaseRowCount);
  for (std::int64_t id = 0; auto& row : table.rows)
    row = {id++, draw_cell(kChaseRowCount + 2), draw_cell(12), draw_cell(5)};
  return table;
}

ChaseRule make_chase_rule(std::mt19937& random) {
  const std::size_t variable_count = 2 + random() % 2;
  ChaseRule rule{{std::vector<TableId>(variable_count), {}, {}, {}}, Var{0}, Var{1}};
  for (std::size_t count = variable_count + random() % 2; count > 0; --count) {
    const Var left{random() % variable_count};
    const Var right{(left + 1 + random() % (variable_count - 1)) % variable_count};
    const ColumnId column{1 + random() % 3};
    const bool is_join = column == kParentColumn && random() % 3 == 0;
    const Op op = std::array{Op::kEq, Op::kEq, Op::kEq, Op::kEq, Op::kNe, Op::kLt}[random() % 6];
    rule.rule.precondition.push_back(
        Predicate::terms({left, column}, op, {right, is_join ? kIdColumn : column}));
  }
  return rule;
}

// Returns the lowest row of the entity of each row.
std::vector<std::int64_t> chase_naively(const test::RawTable& table,
                                        const std::vector<ChaseRule>& rules) {
  std::vector<std::int64_t> entities(kChaseRowCount);
  std::iota(entities.begin(), entities.end(), 0);
  std::array<std::size_t, 3> rows{};
  const auto holds = [&](const Predicate& predicate) {
    const test::Cell& left = table.rows[rows[predicate.left.var]][predicate.left.column];
    const test::Cell& right = table.rows[rows[predicate.right.var]][predicate.right.column];
    if (test::is_null(left) || test::is_null(right)) return false;
    if (predicate.op != Op::kEq) return predicate.op == Op::kNe ? left != right : left < right;
    const auto resolve_key = [&](const test::Cell& cell) {
      const std::int64_t key = std::get<std::int64_t>(cell);
      return predicate.left.column == kParentColumn && key < kChaseRowCount ? entities[key] : key;
    };
    return resolve_key(left) == resolve_key(right);
  };
  for (std::vector<std::int64_t> previous; previous != entities;) {
    previous = entities;
    for (std::size_t n = 0; n < std::size_t{kChaseRowCount} * kChaseRowCount * kChaseRowCount;
         ++n) {
      rows = {n % kChaseRowCount, n / kChaseRowCount % kChaseRowCount,
              n / kChaseRowCount / kChaseRowCount};
      for (const ChaseRule& rule : rules) {
        if (!std::ranges::all_of(rule.rule.precondition, holds)) continue;
        const auto [low, high] = std::minmax({entities[rows[0]], entities[rows[1]]});
        std::ranges::replace(entities, high, low);
      }
    }
  }
  return entities;
}

TEST(MatchChase, EqualsNaiveFixpoint) {
  std::set<std::size_t> entity_counts;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const test::RawTable table = make_chase_table(random);
    const ColumnRef key{TableId{0}, kIdColumn};
    const ChaseTask task{{make_chase_rule(random), make_chase_rule(random)},
                         {{key}},
                         {{{key.table, kParentColumn}, key}},
                         key.table,
                         key.table};
    Job job;
    const EntityRows entities = chase_entities(test::make_database({table}), task, job);
    std::vector<std::int64_t> actual(kChaseRowCount);
    for (std::size_t entity = 0; entity < entities.size(); ++entity) {
      for (const std::uint32_t row : entities[entity]) actual[row] = entities[entity][0];
    }
    ASSERT_EQ(actual, chase_naively(table, task.rules)) << "seed " << seed;
    entity_counts.insert(entities.size());
  }
  EXPECT_GE(entity_counts.size(), 10) << "the random rules should merge few, some and most rows";
}

}  // namespace
}  // namespace ree::match
