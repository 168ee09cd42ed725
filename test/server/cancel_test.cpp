// Stopping a call. None of these calls would end by itself within the life of a test.
#include <gmock/gmock.h>

#include <string>

#include "session.h"

namespace ree::test {
namespace {

using testing::HasSubstr;

constexpr const char* kEndlessSearch =
    "SELECT count(*) FROM ree_discover('noise', max_predicates => 8, min_support => 1, "
    "min_rows => 1, min_confidence => 1, reduce => false, sampling => 'none', pruning => 'none'";

class Cancel : public ServerTest {
 protected:
  Cancel() {
    std::string columns = "i % 10 AS a, i % 5 AS b";
    for (int n = 0; n < 60; ++n) {
      columns += ", hashint4(i * 64 + " + std::to_string(n) + ") & 1 AS c" + std::to_string(n);
    }
    first.run("CREATE TABLE noise AS SELECT " + columns + " FROM generate_series(1, 20000) i");
    first.run("CREATE VIEW endless AS SELECT generate_series(1, 1e9::int) % 7 AS a, 'x' AS b");
    first.run("SET application_name = 'nightly'; SET ree.threads = 4");
  }

  void expect_back_to_normal() {
    EXPECT_TRUE(wait_until(first, "application_name = 'nightly'"));
    EXPECT_EQ(first.run("SELECT count(*) FROM pg_ls_dir('/proc/self/task')"), "1");
    EXPECT_EQ(first.run("SELECT support FROM ree_measure('noise t0: t0.a = 0 -> t0.b = 0')"),
              "2000");
  }
};

TEST_F(Cancel, StopsTheSearchAndLeavesTheCatalogAlone) {
  first.run("SELECT ree_discover('noise', columns => '{a,b}')");
  const auto before = first.column("SELECT r::text FROM ree_rules r ORDER BY rule_id");
  ASSERT_FALSE(before.empty());
  auto result = first.start(std::string(kEndlessSearch) + ")");
  EXPECT_TRUE(wait_until(first, "application_name LIKE 'ree: search %'"));
  second.run("SELECT pg_cancel_backend(" + first.pid() + ")");
  EXPECT_THAT(result.get(), HasSubstr("due to user request"));
  EXPECT_EQ(first.column("SELECT r::text FROM ree_rules r ORDER BY rule_id"), before);
  expect_back_to_normal();
}

TEST_F(Cancel, WorkersAreFewAndTakeNoSignal) {
  EXPECT_EQ(
      second.run(
          "SELECT ree_match('edit', 'a', 'a'); SELECT count(*) FROM pg_ls_dir('/proc/self/task')"),
      "1");
  auto result = first.start(std::string(kEndlessSearch) + ")");
  EXPECT_TRUE(wait_until(first, "application_name LIKE 'ree: search %'"));
  // The bits of SIGINT, SIGUSR1, SIGALRM and SIGTERM in each thread's mask.
  EXPECT_THAT(second.column(R"(
      SELECT to_hex(('x' || substring(pg_read_file(format('%s/%s/status', tasks, task)) FROM 'SigBlk:.(\w+)')
                    )::bit(64)::bigint & x'6202'::int)
      FROM format('/proc/%s/task', )" +
                            first.pid() + R"() tasks, pg_ls_dir(tasks) task ORDER BY 1)"),
              testing::ElementsAre("0", "6202", "6202", "6202"));
  second.run("SELECT pg_cancel_backend(" + first.pid() + ")");
  EXPECT_THAT(result.get(), HasSubstr("due to user request"));
}

TEST_F(Cancel, AHarmlessInterruptStopsNothing) {
  auto result =
      first.start(std::string(kEndlessSearch) + ", time_limit => '500 ms') WHERE support < 0");
  while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    second.run("SELECT pg_log_backend_memory_contexts(" + first.pid() + ")");
  }
  EXPECT_EQ(result.get(), "0");
}

TEST_F(Cancel, StopsTheReading) {
  auto result = first.start("SELECT ree_measure('endless t0: t0.a = 1 -> t0.b = ''x''')");
  EXPECT_TRUE(wait_until(first, "application_name LIKE 'ree: read %'"));
  second.run("SELECT pg_cancel_backend(" + first.pid() + ")");
  EXPECT_THAT(result.get(), HasSubstr("due to user request"));
  expect_back_to_normal();
}

TEST_F(Cancel, StatementTimeoutActsAtAnyMoment) {
  for (int milliseconds = 1; milliseconds < 300; milliseconds += 1 + milliseconds / 3) {
    EXPECT_THAT(
        first.run_in_subtransaction("SET LOCAL statement_timeout = " +
                                    std::to_string(milliseconds) + "; " + kEndlessSearch + ")"),
        HasSubstr("due to statement timeout"));
  }
  expect_back_to_normal();
}

TEST_F(Cancel, TerminatingOneBackendSparesTheOthers) {
  auto result = first.start(std::string(kEndlessSearch) + ")");
  EXPECT_TRUE(wait_until(first, "application_name LIKE 'ree: search %'"));
  EXPECT_EQ(second.run("SELECT pg_terminate_backend(" + first.pid() + ", 60000)"), "t");
  EXPECT_THAT(result.get(), HasSubstr("connect"));
  EXPECT_EQ(second.run("SELECT count(*) FROM ree_runs"), "0");
}

TEST_F(Cancel, TimeLimitKeepsTheRulesSoFar) {
  std::string rules = "0";
  for (int milliseconds = 250; rules == "0" && milliseconds < 60000; milliseconds *= 2) {
    rules = first.run(std::string(kEndlessSearch) + ", predicates => '{equal,constant}', " +
                      "time_limit => '" + std::to_string(milliseconds) + " ms')");
  }
  EXPECT_NE(rules, "0");
  EXPECT_EQ(first.run("SELECT timed_out AND NOT exhaustive FROM ree_runs"), "t");
  expect_back_to_normal();
}

TEST_F(Cancel, RunningOutOfMemoryAtAnyPointIsAnError) {
  for (int kilobytes = 1024; kilobytes < 20000; kilobytes += kilobytes / 3) {
    EXPECT_THAT(
        first.run_in_subtransaction("SET LOCAL ree.max_memory = " + std::to_string(kilobytes) +
                                    "; " + kEndlessSearch + ")"),
        HasSubstr("ree.max_memory"));
  }
  expect_back_to_normal();
}

}  // namespace
}  // namespace ree::test
