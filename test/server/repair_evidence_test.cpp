// ree_repair verifies its evidence after it has waited for a row lock.
#include <gmock/gmock.h>

#include <string>

#include "session.h"

namespace ree::test {
namespace {

class RepairEvidence : public ServerTest {
 protected:
  RepairEvidence() {
    first.run(R"(
        CREATE TABLE homes (id int PRIMARY KEY, zip int, town int, note text);
        INSERT INTO homes SELECT i, i % 20, i % 10 FROM generate_series(1, 400) i;
        CREATE TABLE zips AS SELECT DISTINCT zip, town FROM homes;
        UPDATE homes SET town = 5 WHERE id = 101)");
  }

  // Returns the status of row 101 in a repair that waits for a transaction that runs `change`.
  std::string repair_during(const std::string& change, const std::string& arguments = "") {
    first.run("BEGIN; SELECT FROM homes WHERE id = 101 FOR UPDATE; " + change);
    auto status = second.start("SELECT status FROM ree_repair('homes', apply => true" + arguments +
                               ") WHERE row_key ->> 'id' = '101'");
    EXPECT_TRUE(wait_until(second, "wait_event_type = 'Lock'"));
    first.run("COMMIT");
    const std::string result = status.get();
    return result + ", town " + first.run("SELECT town FROM homes WHERE id = 101");
  }

  void add_dependency() {
    first.run("SELECT ree_add_rule('homes a, homes b: a.zip = b.zip -> a.town = b.town')");
  }

  static constexpr const char* kSkipped = "skipped: the evidence has changed, town 5";
};

TEST_F(RepairEvidence, SkipsARowWhosePreconditionChanged) {
  add_dependency();
  EXPECT_EQ(repair_during("UPDATE homes SET zip = 5 WHERE id = 101"), kSkipped);
}

TEST_F(RepairEvidence, SkipsARowWhoseGroupChanged) {
  add_dependency();
  EXPECT_EQ(repair_during("UPDATE homes SET town = 5 WHERE zip = 1"), kSkipped);
}

TEST_F(RepairEvidence, SkipsARowWhoseLookupChanged) {
  first.run("SELECT ree_add_rule('homes h, zips z: h.zip = z.zip -> h.town = z.town')");
  EXPECT_EQ(repair_during("UPDATE zips SET town = 5 WHERE zip = 1"), kSkipped);
}

TEST_F(RepairEvidence, SkipsAGivenCellWhoseRowChanged) {
  add_dependency();
  EXPECT_EQ(repair_during("UPDATE homes SET zip = 5 WHERE id = 101",
                          ", cells => (SELECT jsonb_agg(e) FROM ree_errors('homes') e)"),
            kSkipped);
}

TEST_F(RepairEvidence, RepairsDespiteAnUnrelatedChange) {
  add_dependency();
  EXPECT_EQ(repair_during("UPDATE homes SET note = 'seen' WHERE id = 101"), "repaired, town 1");
}

}  // namespace
}  // namespace ree::test
