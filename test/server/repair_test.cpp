// Repairs beside other writers, and their log through a backup.
#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "session.h"

namespace ree::test {
namespace {

using testing::HasSubstr;

constexpr const char* kRepair =
    "SELECT string_agg(status, ', ') FROM ree_repair('homes', apply => true)";
constexpr const char* kUndo = "SELECT string_agg(status, ', ') FROM ree_undo(1)";
constexpr const char* kTowns = "SELECT array_agg(town ORDER BY id) FROM homes WHERE id IN (1, 2)";

class Repair : public ServerTest {
 protected:
  Repair() {
    first.run(R"(
        CREATE TABLE homes (id int PRIMARY KEY, zip int, town int);
        INSERT INTO homes SELECT i, i % 20, i % 10 FROM generate_series(1, 400) i;
        UPDATE homes SET town = town + 4 WHERE id IN (1, 2);
        SELECT ree_add_rule('homes t0, homes t1: t0.zip = t1.zip -> t0.town = t1.town'))");
  }

  // Runs `sql` in the second session, where it has to wait for the first one's commit.
  std::string after_waiting(const std::string& sql) {
    auto result = second.start(sql);
    EXPECT_TRUE(wait_until(second, "wait_event_type = 'Lock'"));
    first.run("COMMIT");
    return result.get();
  }
};

TEST_F(Repair, LeavesACellThatChangedAfterItWasJudged) {
  first.run("BEGIN; UPDATE homes SET town = 99 WHERE id = 1");
  EXPECT_EQ(after_waiting(kRepair), "skipped: the cell has changed, repaired");
  EXPECT_EQ(first.run(kTowns), "{99,2}");
  EXPECT_EQ(first.run("SELECT count(*) FROM ree_repairs"), "1");
}

TEST_F(Repair, SkipsARowThatWasDeleted) {
  first.run("BEGIN; DELETE FROM homes WHERE id = 2");
  EXPECT_EQ(after_waiting(kRepair), "repaired, skipped: no such row");
}

TEST_F(Repair, TwoAtOnceChangeEachCellOnce) {
  first.run("BEGIN");
  EXPECT_EQ(first.run(kRepair), "repaired, repaired");
  EXPECT_EQ(after_waiting(kRepair), "skipped: the cell has changed, skipped: the cell has changed");
  EXPECT_EQ(first.run("SELECT count(*) FROM ree_repairs"), "2");
}

TEST_F(Repair, ADryRunWaitsForNoOne) {
  first.run("BEGIN; UPDATE homes SET town = 99 WHERE id = 1");
  EXPECT_EQ(second.run("SELECT count(*) FROM ree_repair('homes') WHERE status = 'would repair'"),
            "2");
  first.run("ROLLBACK");
}

TEST_F(Repair, AStaleSnapshotChangesNothing) {
  second.run("SET default_transaction_isolation = 'repeatable read'");
  first.run("BEGIN; UPDATE homes SET town = 99 WHERE id = 2");
  EXPECT_THAT(after_waiting(kRepair), HasSubstr("could not serialize"));
  EXPECT_EQ(first.run(kTowns), "{5,99}");
}

TEST_F(Repair, UndoLeavesACellThatIsChangedMeanwhile) {
  first.run(kRepair);
  first.run("BEGIN; UPDATE homes SET town = 99 WHERE id = 2");
  EXPECT_EQ(after_waiting(kUndo), "restored, skipped: the cell has changed");
  EXPECT_EQ(first.run(kTowns), "{5,99}");
}

TEST_F(Repair, TwoUndosAtOnceRestoreOnce) {
  first.run(kRepair);
  first.run("BEGIN");
  first.run(kUndo);
  first.run("UPDATE homes SET town = 1 WHERE id = 1");
  EXPECT_EQ(after_waiting(kUndo), "");
  EXPECT_EQ(first.run(kTowns), "{1,6}");
}

TEST_F(Repair, CanBeUndoneInARestoredBackup) {
  first.run(kRepair);
  const std::string name = create_database();
  const std::string command =
      "pg_dump -Fc " + database + " | pg_restore --exit-on-error -d " + name;
  ASSERT_EQ(std::system(command.c_str()), 0);
  Session copy(name);
  const std::string log = "SELECT to_jsonb(r) FROM ree_repairs r ORDER BY 1";
  EXPECT_EQ(copy.column(log), first.column(log));
  EXPECT_EQ(copy.run(kUndo), "restored, restored");
  EXPECT_EQ(copy.run(kTowns), "{5,6}");
  EXPECT_EQ(copy.run("SELECT max(repair_id) FROM ree_repair('homes', true)"), "2");
}

}  // namespace
}  // namespace ree::test
