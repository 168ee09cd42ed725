// The candidates and the model of constant rules.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "ree/cleaning/inference/infer.h"
#include "ree/rule/deparse.h"
#include "support/memory_database.h"

namespace ree::test {
namespace {

struct Inferred {
  std::set<std::string> rules;                           // one for each pattern
  std::set<std::pair<std::int64_t, std::size_t>> cells;  // by the value in the first column
};

Inferred run_inference(const RawTable& table, const clean::InferOptions& options, int threads = 1) {
  const Database db = make_database({table});
  JobSettings settings;
  settings.threads = threads;
  Job job(settings);
  const clean::Inference inference = clean::infer_rules(db, options, job);
  Inferred inferred;
  for (const FoundRule& found : inference.discovery.rules) {
    EXPECT_EQ(found.total.counts, measure_rule(db, found.rule, job));
    for (const Pattern& pattern : found.rule.tableau) {
      inferred.rules.insert(deparse_rule(db, instantiate(found.rule, pattern)));
    }
  }
  for (const clean::DirtyCell& cell : inference.cells) {
    inferred.cells.emplace(std::get<std::int64_t>(table.rows[cell.row][0]), cell.column);
  }
  return inferred;
}

// `kind` determines `group`, which takes a wrong value in a share of the rows.
RawTable make_noisy_kinds(double noise, Inferred& truth) {
  std::mt19937_64 random(1);
  RawTable table{"t", {"id", "kind", "grp", "x", "y"}, {}};
  for (std::int64_t i = 0; i < 4000; ++i) {
    const std::int64_t kind = random() % 12;
    const bool dirty = static_cast<double>(random() % 1000) < 1000 * noise;
    const std::int64_t group = (kind + (dirty ? 1 + random() % 3 : 0)) % 4;
    table.rows.push_back(
        {i, kind, group, std::int64_t(random() % 3), std::int64_t(random() % 5 == 0)});
    if (dirty) truth.cells.emplace(i, 2);
    truth.rules.insert("t t0: t0.kind = " + std::to_string(kind) +
                       " -> t0.grp = " + std::to_string(kind % 4));
  }
  return table;
}

TEST(CleanInfer, KeepsThePlantedRulesAtAnyNoise) {
  for (const double noise : {0.0, 0.05, 0.2}) {
    Inferred truth;
    const RawTable table = make_noisy_kinds(noise, truth);
    const Inferred model = run_inference(table, {});
    EXPECT_EQ(model.rules, truth.rules) << noise;
    EXPECT_EQ(model.cells, truth.cells) << noise;
    clean::InferOptions all;
    all.reduce = false;
    EXPECT_GT(run_inference(table, all).rules.size(), 4 * model.rules.size());
  }
}

TEST(CleanInfer, FindsTheNoiseOfOneColumnBesideExactOnes) {
  RawTable table{"t", {"id", "a", "b", "c", "d"}, {}};
  for (std::int64_t i = 0; i < 3000; ++i)
    table.rows.push_back({i, i % 10, (i + (i < 150 ? 1 + i / 10 % 9 : 0)) % 10, i % 10, i % 10});
  const Inferred inferred = run_inference(table, {});
  EXPECT_EQ(inferred.cells.size(), 150);
  EXPECT_THAT(inferred.cells, testing::Each(testing::Pair(testing::Lt(150), 2)));
}

TEST(CleanInfer, SamplesEqualRowsOneByOne) {
  RawTable table{"t", {"zip", "city"}, {}};
  for (std::int64_t i = 0; i < 300'000; ++i) table.rows.push_back({i % 20, 100 + i % 20 / 2});
  EXPECT_EQ(run_inference(table, {}).rules.size(), 20);
}

TEST(CleanInfer, LeavesExcludedColumnsOut) {
  Inferred truth;
  clean::InferOptions options;
  options.excluded = {{TableId(0), ColumnId(2)}};
  options.dependencies = true;
  const Inferred inferred = run_inference(make_noisy_kinds(0.05, truth), options);
  EXPECT_THAT(inferred.rules, testing::IsEmpty());
  EXPECT_THAT(inferred.cells, testing::IsEmpty());
}

TEST(CleanInfer, AnExcludedColumnHidesNoDependency) {
  std::mt19937_64 random(1);
  RawTable table{"t", {"sale", "a", "b", "x"}, {}};
  for (std::int64_t sale = 0; sale < 1000; ++sale) {
    const std::int64_t a = random() % 9;
    const std::int64_t b = random() % 9;
    table.rows.insert(table.rows.end(), 6, {sale, a, b, (a + b) % 9});
  }
  const Database db = make_database({table});
  Job job;
  const clean::InferOptions options{
      .min_rows = 1000, .max_predicates = {}, .dependencies = true, .excluded = {ColumnRef{}}};
  std::vector<std::string> texts;
  for (const FoundRule& found : clean::infer_rules(db, options, job).discovery.rules)
    texts.push_back(deparse_rule(db, found.rule));
  EXPECT_THAT(texts, testing::Contains("t t0, t t1: t0.a = t1.a AND t0.b = t1.b -> t0.x = t1.x"));
}

TEST(CleanInfer, AShareOfTheRowsIsNotRoundedUp) {
  clean::InferOptions options;
  options.min_rows = 0.07;
  Job job;
  const Database db = make_database({{"t", {"a"}, std::vector(100, std::vector<Cell>{1})}});
  EXPECT_EQ(clean::infer_rules(db, options, job).discovery.min_rows, 7);
}

TEST(CleanInfer, DependsOnNeitherThreadsNorScanOrder) {
  Inferred truth;
  RawTable table = make_noisy_kinds(0.1, truth);
  table.columns.emplace_back("twin");
  for (auto& row : table.rows) row.push_back(row[1]);
  const Inferred first = run_inference(table, {});
  std::shuffle(table.rows.begin(), table.rows.end(), std::mt19937_64(2));
  const Inferred second = run_inference(table, {}, 3);
  EXPECT_EQ(first.rules, second.rules);
  EXPECT_EQ(first.cells, second.cells);
}

// Every rule from a generator, by trying each set of columns on each row.
std::set<std::string> enumerate_association_rules(const RawTable& table, std::size_t min_rows,
                                                  double confidence) {
  const std::size_t width = table.columns.size();
  const auto matching = [&](const std::vector<Cell>& example, unsigned set, unsigned present) {
    return static_cast<std::size_t>(std::ranges::count_if(table.rows, [&](const auto& row) {
      for (std::size_t c = 0; c < width; ++c) {
        if (((set | present) >> c & 1U) != 0 && is_null(row[c])) return false;
        if ((set >> c & 1U) != 0 && row[c] != example[c]) return false;
      }
      return true;
    }));
  };
  std::set<std::string> rules;
  for (const auto& row : table.rows) {
    const auto item = [&](std::size_t c) {
      return "t0." + table.columns[c] + " = " + literal(row[c]);
    };
    for (unsigned set = 1; set < 1U << width; ++set) {
      std::string precondition;
      bool generator = true;
      for (std::size_t c = 0; c < width; ++c) {
        if ((set >> c & 1U) == 0) continue;
        precondition += (precondition.empty() ? "" : " AND ") + item(c);
        generator &= matching(row, set & ~(1U << c), 0) > matching(row, set, 0);
      }
      for (std::size_t c = 0; generator && c < width; ++c) {
        const std::size_t support = matching(row, set | 1U << c, 0);
        if ((set >> c & 1U) == 0 && support >= min_rows &&
            double(support) / double(matching(row, set, 1U << c)) >= confidence) {
          rules.insert("t t0: " + precondition + " -> " + item(c));
        }
      }
    }
  }
  return rules;
}

TEST(CleanInfer, CandidatesAreTheRulesFromGenerators) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937_64 random(seed);
    RawTable table{"t", {"a", "b", "c", "d"}, {}};
    for (int i = 0; i < 40; ++i) {
      const std::int64_t a = random() % 4;
      table.rows.push_back({a, a / 2, random() % 6 == 0 ? Cell() : Cell(std::int64_t(random() % 2)),
                            std::int64_t(random() % 3)});
    }
    const std::set<std::string> expected = enumerate_association_rules(table, 3, 0.6);
    EXPECT_THAT(expected, testing::Not(testing::IsEmpty()));
    EXPECT_EQ(run_inference(table, {3, 0.6, 3, false, false}).rules, expected) << seed;
  }
}

}  // namespace
}  // namespace ree::test
