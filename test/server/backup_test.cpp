// Dumps and restores the catalog with pg_dump and pg_restore.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "session.h"

namespace ree::test {
namespace {

constexpr const char* kWholeCatalog = R"(
    SELECT r::text FROM ree_runs r UNION ALL
    SELECT r::text FROM ree_rules r UNION ALL
    SELECT r::text FROM ree_predicates r UNION ALL SELECT r::text FROM ree_tableaux r ORDER BY 1)";

class Backup : public ServerTest {
 public:
  Backup() {
    first.run(R"(
        CREATE TABLE homes AS
        SELECT 0 AS gone, i % 500 / 3.0::float8 AS "Zip code", E'O''Brien\t\\' || i % 10 AS town
        FROM generate_series(1, 5000) i;
        ALTER TABLE homes DROP gone;
        CREATE TABLE dropped AS TABLE homes)");
  }
  ~Backup() override { std::filesystem::remove_all(archive); }

 protected:
  static std::string build_discovery_query(const std::string& table) {
    return "SELECT array_agg(rule_id ORDER BY rule_id) FROM ree_discover('" + table +
           "', min_rows => 5, reduce => false, sampling => 'none', pruning => 'none')";
  }

  // The name of a new database that holds the restored dump.
  std::string dump_and_restore(const std::string& dump_options) {
    std::string copy = create_database();
    const std::string command = "pg_dump -Fc " + dump_options + " -f '" + archive + "' " +
                                database + " && pg_restore -j2 --exit-on-error -d " + copy + " '" +
                                archive + "'";
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    return copy;
  }

  const std::string archive = testing::TempDir() + database + ".dump";
};

TEST_F(Backup, RestoresTheWholeCatalog) {
  const std::string ids = first.run(build_discovery_query("homes"));
  first.run(build_discovery_query("dropped"));
  first.run("DROP TABLE dropped");
  const std::vector<std::string> catalog = first.column(kWholeCatalog);
  ASSERT_GT(catalog.size(), 1000U);

  Session copy(dump_and_restore(""));
  EXPECT_EQ(copy.column(kWholeCatalog), catalog);
  EXPECT_EQ(copy.run("SELECT bool_and(m.support = r.support) FROM ree_rules r, "
                     "ree_measure(r.rule_id) m WHERE ruleset = 'homes'"),
            "t");
  EXPECT_EQ(copy.run(build_discovery_query("homes")), ids);
  EXPECT_EQ(copy.run("SELECT min(rule_id) > " + first.run("SELECT max(rule_id) FROM ree_rules") +
                     " FROM ree_discover('homes', ruleset => 'new')"),
            "t");
}

TEST_F(Backup, RestoresModels) {
  first.run(R"(
      CREATE TABLE twins AS SELECT i AS a, md5(i::text) AS b FROM generate_series(1, 5000) i;
      CREATE FUNCTION is_odd(n int) RETURNS boolean RETURN n % 2 = 1;
      SELECT ree_create_model('twins', 'pairs', pairs => 'twins');
      SELECT ree_create_model('odd', 'function', function => 'is_odd'))");
  Session copy(dump_and_restore(""));
  EXPECT_EQ(copy.run("SELECT count(*) FROM twins WHERE ree_match('twins', a, b) AND "
                     "ree_match('odd', a)"),
            "2500");
}

TEST_F(Backup, RestoresTheRulesOfADroppedRole) {
  const std::string role = database + "_gone";
  first.run("CREATE ROLE " + role + "; GRANT SELECT ON homes TO PUBLIC; SET ROLE " + role);
  first.run("SELECT ree_add_rule('homes: -> UNIQUE (town)'); RESET ROLE; DROP ROLE " + role);
  EXPECT_EQ(Session(dump_and_restore("")).run("SELECT owner FROM ree_rules"), role);
}

TEST_F(Backup, AnUnprivilegedRoleDumpsTheRowsVisibleToIt) {
  const std::string role = database + "_owner";
  first.run(build_discovery_query("dropped"));
  first.run("DROP TABLE dropped; CREATE ROLE " + role + "; ALTER TABLE homes OWNER TO " + role);
  first.run("SET ROLE " + role);
  first.run(build_discovery_query("homes"));
  {
    Session copy(dump_and_restore("--role=" + role));
    EXPECT_EQ(copy.column(kWholeCatalog), first.column(kWholeCatalog));
    EXPECT_THAT(copy.column("SELECT ruleset FROM ree_runs"), testing::ElementsAre("homes"));
    copy.run("DROP OWNED BY " + role);
  }
  first.run("RESET ROLE; DROP OWNED BY " + role + "; DROP ROLE " + role);
}

}  // namespace
}  // namespace ree::test
