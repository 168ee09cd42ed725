// Many calls at once, on tables that pgbench writes to.
#include <gmock/gmock.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "session.h"

namespace ree::test {
namespace {

using Load = ServerTest;

// Each gives "t". The two discoveries find different rules, so rules come and go under the checks.
constexpr std::array kCallsUnderLoad = {
    "SELECT count(*) > 0 FROM ree_discover('pgbench_tellers', reduce => false, "
    "ruleset => 'bank', min_support => 1, min_rows => 1)",
    "SELECT count(*) > 0 FROM ree_discover('pgbench_accounts', columns => '{bid,filler}', "
    "related => '{pgbench_branches}', reduce => false, ruleset => 'bank')",
    "SELECT count(*) >= 0 FROM ree_discover('pgbench_history', ruleset => 'own' || "
    "pg_backend_pid())",
    "SELECT count(*) >= 0 FROM ree_rediscover('bank')",
    "SELECT bool_and(status <> 'error') FROM ree_check('bank')",
    "SELECT ree_acknowledge('bank') > 0",
    "BEGIN; SELECT ree_check('bank'); SELECT ree_rediscover('bank'); COMMIT; SELECT true",
    "SELECT ree_import(ree_export('bank'), 'copy', replace => true) > 0"};

TEST_F(Load, EightSessionsNeitherDeadlockNorBlockAWriter) {
  ASSERT_EQ(std::system(("pgbench -iq --foreign-keys " + database + " 2>/dev/null").c_str()), 0);
  for (const std::string table : {"accounts", "branches", "tellers", "history"}) {
    first.run("ALTER TABLE pgbench_" + table + " SET (autovacuum_enabled = false)");
  }
  first.run("SELECT ree_add_rule('pgbench_accounts: -> UNIQUE (aid)', 'bank')");
  first.run(kCallsUnderLoad[1]);

  // The one writer could wait only for our locks, and gives up at once if it does.
  std::future<int> writer = std::async(std::launch::async, [&] {
    return std::system(
        ("PGOPTIONS='-c lock_timeout=1' pgbench -n -T 5 " + database + " >/dev/null").c_str());
  });
  const std::shared_future<int> written = writer.share();
  const auto call_until_written = [this, written](int seed) {
    Session session(database);
    session.run("SET ree.threads = 2");
    std::mt19937 random(seed);
    std::vector<std::string> results;
    do {
      const char* sql = kCallsUnderLoad.at(random() % kCallsUnderLoad.size());
      const std::string result = session.run_in_subtransaction(sql);
      results.push_back(result == "t" ? result : result + " from " + sql);
    } while (results.back() == "t" &&
             written.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
    return results;
  };
  std::array<std::future<std::vector<std::string>>, 8> sessions;
  int seed = 0;
  for (auto& session : sessions)
    session = std::async(std::launch::async, call_until_written, ++seed);
  for (auto& session : sessions) EXPECT_EQ(session.get().back(), "t");
  EXPECT_EQ(written.get(), 0);
  EXPECT_NE(first.run("SELECT count(*) FROM pgbench_history"), "0");
  EXPECT_EQ(first.run(R"(
      SELECT count(*) FROM (SELECT rule_id FROM ree_store.predicates UNION
                            SELECT rule_id FROM ree_store.baselines UNION
                            SELECT rule_id FROM ree_store.checks) AS parts
      FULL JOIN ree_store.rules r ON r.rule_id = parts.rule_id
      WHERE r.rule_id IS NULL OR parts.rule_id IS NULL)"),
            "0");
}

}  // namespace
}  // namespace ree::test
