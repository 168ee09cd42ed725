// ree_check beside other sessions, and across a restore.
#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "session.h"

namespace ree::test {
namespace {

class Check : public ServerTest {
 protected:
  Check() {
    first.run(R"(
        CREATE TYPE size AS ENUM ('small', 'large');
        CREATE TABLE parcels AS
        SELECT i % 20 AS box, (CASE WHEN i % 20 < 10 OR i = 15 THEN 'small' ELSE 'large' END)::size
        FROM generate_series(1, 1000) i;
        SELECT ree_accept(rule_id) FROM ree_discover('parcels', predicates => '{equal}'))");
  }

  static constexpr const char* kStatus = "SELECT status FROM ree_check('parcels')";
};

TEST_F(Check, WaitsForADiscoveryOfItsSet) {
  first.run("BEGIN; SELECT ree_rediscover('parcels')");
  auto status = second.start(kStatus);
  ASSERT_TRUE(wait_until(second, "wait_event_type = 'Lock'"));
  first.run("COMMIT");
  EXPECT_EQ(status.get(), "known");
}

TEST_F(Check, KeepsNoHistoryOfConcurrentlyDeletedRule) {
  first.run("BEGIN; SELECT ree_delete_rule(rule_id) FROM ree_rules");
  auto status = second.start(kStatus);
  ASSERT_TRUE(wait_until(second, "wait_event_type = 'Lock'"));
  first.run("COMMIT");
  EXPECT_EQ(status.get(), "known");
  EXPECT_EQ(first.run("SELECT count(*) FROM ree_store.checks"), "0");
}

TEST_F(Check, ATimeoutIsAnErrorAndNotAStatus) {
  first.run("BEGIN; LOCK parcels");
  second.run("SET statement_timeout = '100ms'");
  EXPECT_THAT(second.run_in_subtransaction(kStatus), testing::HasSubstr("statement timeout"));
  first.run("COMMIT");
  second.run("RESET statement_timeout");
  EXPECT_EQ(second.run("SELECT count(*) FROM ree_checks"), "0");
  EXPECT_EQ(second.run(kStatus), "known");
}

// A restore gives the values of an enum other OIDs.
TEST_F(Check, KnownViolationsAreStillKnownAfterARestore) {
  const std::string copy = create_database();
  const std::string command =
      "pg_dump -Fc " + database + " | pg_restore --exit-on-error -d " + copy;
  ASSERT_EQ(std::system(command.c_str()), 0);
  EXPECT_EQ(Session(copy).run(kStatus), "known");
}

}  // namespace
}  // namespace ree::test
