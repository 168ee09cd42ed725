// The coordinator with workers in this process.
#include "ree/discovery/distributed/prminer.h"

#include <gmock/gmock.h>

#include <deque>

#include "ree/common/error.h"
#include "ree/discovery/distributed/row_sketch.h"
#include "ree/rule/deparse.h"
#include "support/generated.h"

namespace ree::test {
namespace {

class InProcessWorkers final : public Workers {
 public:
  InProcessWorkers(const std::vector<const Database*>& copies, const DiscoverOptions& options) {
    for (const Database* copy : copies)
      active_workers.push_back(&all_.emplace_back(*copy, options, job_));
  }

  [[nodiscard]] std::size_t size() const override { return active_workers.size(); }
  std::vector<std::optional<std::string>> exchange(
      const std::vector<std::string>& requests) override {
    std::vector<std::optional<std::string>> answers;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      answers.push_back(active_workers[i]->answer(requests[i]));
      if (!answers[i]) active_workers[i] = nullptr;
      sent.push_back(requests[i]);
    }
    std::erase(active_workers, nullptr);
    return answers;
  }

  std::vector<Worker*> active_workers;
  std::vector<std::string> sent;

 private:
  Job job_;
  std::deque<Worker> all_;
};

std::vector<std::string> discover_rule_texts(const Database& db, const DiscoverOptions& options,
                                             Workers* workers) {
  Job job;
  std::vector<std::string> lines;
  for (const FoundRule& found : discover(db, options, job, workers).rules) {
    lines.push_back(deparse_rule(db, found.rule) + testing::PrintToString(found.rule.tableau) +
                    std::to_string(found.total.counts.support) + " " +
                    std::to_string(found.total.score));
  }
  return lines;
}

DiscoverOptions make_random_options(TestRandom& random) {
  DiscoverOptions options;
  options.kinds.unequal = random.draw_percent(25);
  options.kinds.one_sided = random.draw_percent(25);
  options.kinds.null = random.draw_percent(50);
  options.max_predicates = options.kinds.unequal || options.kinds.one_sided ? 2 : 3;
  options.reduce = random.draw_percent(50);
  options.sampling = random.draw_percent(30) ? Sampling::kGroups : Sampling::kNone;
  options.min_rows = 12;
  return options;
}

// Deletes, inserts and updates `change_count` rows each, and shuffles the rows.
RawTable change_rows(RawTable table, std::size_t change_count, TestRandom& random) {
  for (std::size_t i = 0; i < change_count; ++i) {
    random.shuffle(table.rows);
    table.rows.back() = random.draw_from(table.rows);
    const std::size_t column = random.draw_below(table.rows[0].size());
    table.rows[0][column] = random.draw_from(table.rows)[column];
  }
  return table;
}

TEST(PRMiner, MatchesALocalSearchAndExcludesOnlyWorkersWithMostlyOtherRows) {
  std::size_t rules = 0;
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + 25; ++seed) {
    TestRandom random(seed);
    RawTable table = make_random_table(random, "r", 150, 6);
    const Database db = make_database({table});
    const Database changed = make_database({change_rows(table, 1, random)});
    table.rows.resize(30);
    const Database truncated = make_database({table});
    const DiscoverOptions options = make_random_options(random);
    std::vector<const Database*> copies(random.draw_below(3), &db);
    copies.insert(copies.end(), random.draw_below(3), &changed);
    copies.push_back(&truncated);
    random.shuffle(copies);

    InProcessWorkers workers(copies, options);
    const std::vector<std::string> expected = discover_rule_texts(db, options, nullptr);
    EXPECT_EQ(discover_rule_texts(db, options, &workers), expected) << "seed " << seed;
    if (!expected.empty()) {
      EXPECT_EQ(workers.size(), copies.size() - 1) << "seed " << seed;
    }
    rules += expected.size();
  }
  EXPECT_GT(rules, 100U);
}

// On the worker, kind 0 is short of min_rows, kind 1 is short of min_confidence, and kind 2 has a
// size that the coordinator lacks.
TEST(PRMiner, ScreeningKeepsRulesThatFailOnTheRowsOfTheWorker) {
  const auto make_table = [](bool is_worker) {
    return generate("kind size", 4000, [&](std::size_t row) {
      const std::size_t kind = is_worker && row == 0 ? 3 : std::min<std::size_t>(row / 100, 3);
      const bool is_violation =
          (kind < 2 && row % 100 >= (is_worker && kind == 1 ? 89 : 90)) || kind == 3;
      if (is_worker && row == 200) return std::vector<std::size_t>{kind, 99};
      return std::vector{kind, is_violation ? 200 + row % 9 : 100 + kind};
    });
  };
  const Database db = make_table(false);
  const Database copy = make_table(true);
  DiscoverOptions options;
  options.kinds = {.constant = true};
  options.reduce = false;
  options.min_rows = 90;
  const std::vector<std::string> expected = discover_rule_texts(db, options, nullptr);
  ASSERT_NE(discover_rule_texts(copy, options, nullptr), expected);
  InProcessWorkers workers({&copy}, options);
  EXPECT_EQ(discover_rule_texts(db, options, &workers), expected);
  EXPECT_EQ(workers.size(), 1);
}

TEST(RowSketch, EstimatesTheFractionOfRowsThatDiffer) {
  Job job;
  const auto make_sketch = [&](std::size_t first_id) {
    return RowSketch(
        generate("id", 20'000, [&](std::size_t row) { return std::vector{first_id + row}; }), job);
  };
  const RowSketch sketch = make_sketch(0);
  for (const std::size_t shift : {0, 5, 50, 2000}) {
    const double expected = 2.0 * static_cast<double>(shift) / 20'000;
    EXPECT_NEAR(sketch.estimate_drift(make_sketch(shift)), expected, expected / 5);
  }
}

TEST(PRMiner, WorkerAnswersOrRejectsACorruptRequest) {
  std::size_t refused = 0;
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + 10; ++seed) {
    TestRandom random(seed);
    const RawTable table = make_random_table(random, "r", 60, 5);
    const Database db = make_database({table});
    const Database changed = make_database({change_rows(table, 1, random)});
    const DiscoverOptions options = make_random_options(random);
    InProcessWorkers workers({seed % 2 == 0 ? &db : &changed}, options);
    discover_rule_texts(db, options, &workers);
    for (int trial = 0; trial < 200 && !workers.sent.empty(); ++trial) {
      std::string request = random.draw_from(workers.sent);
      // The time limit and the fingerprint come first, and the batch comes last.
      const std::size_t offset = random.draw_below(std::min(request.size() - 16, 500UZ));
      request[request.size() - 1 - offset] = static_cast<char>(random.draw_below(6));
      if (random.draw_percent(10)) request.resize(random.draw_below(request.size()));
      try {
        EXPECT_NE(workers.active_workers[0]->answer(request), "");
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 500U);
}

}  // namespace
}  // namespace ree::test
