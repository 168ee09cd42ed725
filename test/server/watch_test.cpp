// A watched table beside other sessions, and across a restore.
#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "session.h"

namespace ree::test {
namespace {

class Watch : public ServerTest {
 protected:
  Watch() {
    first.run(R"(
        CREATE TYPE size AS ENUM ('small', 'large');
        CREATE TABLE parcels (id int, size size, weight numeric);
        CREATE PROCEDURE insert_parcels(row_count int, factor int) LANGUAGE sql AS $$
            INSERT INTO public.parcels
            SELECT id, (ARRAY['small', 'large'])[1 + id % 2]::public.size, factor * (1 + id * 37 % 101 / 10.0)
            FROM (SELECT count(*) FROM public.parcels) AS old, generate_series(count + 1, count + row_count) AS id $$;
        CALL insert_parcels(2000, 1);
        SELECT ree_watch('parcels'))");
  }

  static constexpr const char* kHundredfold = " (99[.0-9]*|100|101) times the usual";
  static constexpr const char* kLoadRows =
      "SELECT support FROM ree_check('parcels') WHERE rule LIKE '%usual_volume%'";
  static constexpr const char* kFirstFailure =
      "SELECT detail FROM ree_check('parcels') WHERE failed";
};

TEST_F(Watch, AnOpenCheckDoesNotBlockTheNext) {
  first.run("SET ree.check_history = 1; CALL insert_parcels(100, 1)");
  second.run("SET ree.check_history = 1; SET lock_timeout = '5s'; SELECT ree_check('parcels')");
  first.run("BEGIN; SELECT ree_check('parcels')");
  second.run("CALL insert_parcels(100, 100)");
  EXPECT_THAT(second.run(kFirstFailure), testing::ContainsRegex(kHundredfold));
  first.run("COMMIT");
  EXPECT_THAT(second.run(kFirstFailure), testing::ContainsRegex(kHundredfold));
}

TEST_F(Watch, TwoTransactionsThatCheckCanBothChangeTheSet) {
  first.run("BEGIN; SELECT ree_check('parcels')");
  second.run("BEGIN; SELECT ree_check('parcels')");
  first.run("SET LOCAL lock_timeout = '5s'");
  EXPECT_EQ(first.run("SELECT ree_acknowledge('parcels') > 0"), "t");
  first.run("COMMIT");
  EXPECT_EQ(second.run("SELECT ree_acknowledge('parcels') > 0"), "t");
  second.run("COMMIT");
}

TEST_F(Watch, KnownRowsAndOpenFailuresSurviveARestore) {
  first.run(
      "CALL insert_parcels(100, 100); SELECT ree_check('parcels'); CALL insert_parcels(90, 1)");
  first.run("VACUUM FULL parcels");
  const std::string copy = create_database();
  const std::string command =
      "pg_dump -Fc " + database + " | pg_restore --exit-on-error -d " + copy;
  ASSERT_EQ(std::system(command.c_str()), 0);
  Session restored(copy);
  EXPECT_EQ(restored.run(kLoadRows), "90");
  EXPECT_THAT(restored.run(kFirstFailure), testing::ContainsRegex(kHundredfold));
  restored.run("DELETE FROM parcels WHERE id BETWEEN 2001 AND 2100");
  EXPECT_EQ(restored.run(kFirstFailure), "");
}

TEST_F(Watch, ItsStateIsBounded) {
  const auto run_nights = [&] {
    first.run(R"(DO $$ BEGIN FOR night IN 1 .. 60 LOOP
                   CALL insert_parcels(20, 1); PERFORM ree_check('parcels'); END LOOP; END $$)");
    return std::stod(first.run("SELECT octet_length(state) FROM ree_store.watches"));
  };
  const double bytes = run_nights();
  EXPECT_NEAR(run_nights(), bytes, bytes / 50);
}

}  // namespace
}  // namespace ree::test
