// Calls beside other calls, and beside writes to the tables that they read.
#include <gmock/gmock.h>

#include <list>
#include <string>
#include <vector>

#include "session.h"

namespace ree::test {
namespace {

using testing::Each;
using testing::StartsWith;

constexpr const char* kRuleIds =
    "SELECT array_agg(rule_id ORDER BY rule_id) FROM ree_discover('homes')";

class Concurrency : public ServerTest {
 protected:
  Concurrency() {
    first.run(R"(
        CREATE TABLE homes (id int, zip int, town int) PARTITION BY HASH (id);
        CREATE TABLE homes_0 PARTITION OF homes FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO homes SELECT i, i % 50, i % 10 FROM generate_series(1, 1000) i;
        CREATE TABLE zips AS SELECT DISTINCT zip, town FROM homes)");
  }
};

TEST_F(Concurrency, RunsOnOneRuleSetAgreeOnTheIds) {
  std::list<Session> sessions;
  for (int i = 0; i < 4; ++i) sessions.emplace_back(database);
  std::vector<std::string> ids;
  for (int round = 0; round < 10; ++round) {
    std::vector<std::future<std::string>> results;
    for (Session& session : sessions) results.push_back(session.start(kRuleIds));
    for (auto& result : results) ids.push_back(result.get());
  }
  EXPECT_THAT(ids, Each(first.run("SELECT array_agg(rule_id ORDER BY rule_id) FROM ree_rules")));
  EXPECT_THAT(ids[0], StartsWith("{"));
  EXPECT_EQ(first.run("SELECT count(*) FROM ree_runs"), "1");
}

TEST_F(Concurrency, ARuleSetChangesAllAtOnceAndBlocksNoOther) {
  const std::string before = first.run(kRuleIds);
  first.run("BEGIN; SELECT ree_discover('homes', columns => '{id}')");
  EXPECT_EQ(second.run("SELECT array_agg(rule_id ORDER BY rule_id) FROM ree_rules"), before);
  second.run("SELECT ree_discover('homes', ruleset => 'other')");
  second.run("UPDATE homes SET town = town");

  auto waiting = second.start(kRuleIds);
  EXPECT_TRUE(wait_until(second, "wait_event_type = 'Lock'"));
  first.run("COMMIT");
  const std::string last = waiting.get();
  EXPECT_EQ(first.run("SELECT array_agg(rule_id ORDER BY rule_id) FROM ree_rules "
                      "WHERE ruleset = 'homes'"),
            last);
}

TEST_F(Concurrency, ReplacingAModelWaitsOnlyForItsOwnUsers) {
  first.run("SELECT ree_create_model(name, 'edit') FROM unnest('{used,other}'::text[]) name");
  first.run("BEGIN; SELECT ree_match('used', 'a'::text, 'b'::text)");
  second.run("SET lock_timeout = 50; SELECT ree_create_model('other', 'trigram', replace => true)");
  EXPECT_THAT(second.run_in_subtransaction("SELECT ree_drop_model('used')"),
              testing::HasSubstr("lock timeout"));
}

TEST_F(Concurrency, AStaleSnapshotCannotReplaceARuleSet) {
  first.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  second.run(kRuleIds);
  EXPECT_THAT(first.run_in_subtransaction(kRuleIds),
              testing::HasSubstr("could not serialize access"));
}

TEST_F(Concurrency, AllTablesAreReadUnderOneSnapshot) {
  first.run(R"(
      CREATE FUNCTION pause() RETURNS boolean RETURN pg_advisory_xact_lock(1) IS NOT NULL;
      CREATE VIEW slow_homes AS SELECT * FROM homes WHERE pause())");
  second.run("BEGIN; SELECT pause(); UPDATE homes SET town = -1; UPDATE zips SET town = -1");
  auto result = first.start(
      "SELECT ree_measure('slow_homes t0, zips t1: t0.zip = t1.zip -> t0.town = t1.town')");
  EXPECT_TRUE(wait_until(first, "wait_event = 'advisory'"));
  second.run("COMMIT");
  EXPECT_EQ(result.get(), "(1000,0,1)");
}

TEST_F(Concurrency, AReloadedPartitionDoesNotLookEmpty) {
  second.run("BEGIN; TRUNCATE homes_0; INSERT INTO homes_0 SELECT 1, zip, town FROM zips");
  auto result =
      first.start("SELECT ree_measure('zips t0, homes t1: t0.zip = t1.zip -> t0.town = t1.town')");
  EXPECT_TRUE(wait_until(first, "wait_event_type = 'Lock'"));
  second.run("COMMIT");
  EXPECT_EQ(result.get(), "(50,0,1)");
}

}  // namespace
}  // namespace ree::test
