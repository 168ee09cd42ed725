// Cancels, terminations and failed allocations at random points of every function that runs long.
// REE_FAULTS sets the number of faults for each function, and REE_FIRST_SEED tries other points.
#include <gmock/gmock.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <random>
#include <string>

#include "faults/fault.h"
#include "session.h"

namespace ree::test {
namespace {

constexpr int kFewFaults = 7;

struct LongCall {
  const char* name;
  const char* from;  // an item of a FROM list
  const char* settings = "";
  bool skips_tables = false;  // for lack of memory, with a warning
};

constexpr const char* kLittleMemory = "SET LOCAL ree.max_memory = '2MB';";

constexpr std::array kLongCalls = {
    LongCall{"Discover", "ree_discover('homes', related => '{zips}', min_confidence => 0.95)"},
    LongCall{"DiscoverEveryKind",
             "ree_discover('homes', columns => '{zip,town,rent,street}', max_predicates => 1, "
             "predicates => '{equal,unequal,order,null,unique,similar,near}')"},
    LongCall{"DiscoverSampled",
             "ree_discover('homes', sampling => 'walk', sample_ratio => 0.5, rounds => 2)"},
    LongCall{"DiscoverPruned", "ree_discover('bits', pruning => 'dqn', ruleset => 'pruned')"},
    LongCall{"DiscoverBeyondMemory", "ree_discover('many')", kLittleMemory},
    LongCall{"CheckBeyondMemory", "ree_check('by a', recent => 'a > 10')", kLittleMemory},
    LongCall{"ViolationsBeyondMemory",
             "ree_violations('many t0, many t1: t0.a = t1.a -> t0.b = t1.b', 5)", kLittleMemory},
    LongCall{"DiscoverSchema", "(SELECT rule FROM ree_discover_schema('shop'))", "", true},
    LongCall{"Watch", "(SELECT rule FROM ree_watch('homes', ruleset => 'other watch'))"},
    LongCall{"WatchSchema", "(SELECT rule FROM ree_watch_schema('shop'))", "", true},
    LongCall{"CheckWatch", "(SELECT rule, status FROM ree_check('watch'))"},
    LongCall{"Rediscover", "ree_rediscover('homes')"},
    LongCall{"Explain", "ree_explain('homes t0, homes t1: t0.rent = t1.rent -> t0.zip = t1.zip')"},
    LongCall{"Measure", "ree_measure('many t0, many t1: t0.a = t1.a -> t0.b = t1.b')"},
    LongCall{"AddRule", "(SELECT ree_add_rule('homes: rent > 3 -> town <> ''x''') > 0)"},
    LongCall{"Check", "ree_check('homes', recent => 'id > 300')"},
    LongCall{"Acknowledge", "ree_acknowledge('homes')"},
    LongCall{"Violations", "ree_violations(by_zip())"},
    LongCall{"Infer", "ree_infer('homes', ruleset => 'inferred')"},
    LongCall{"InferCells", "ree_infer_cells('homes')"},
    LongCall{"Errors", "ree_errors('homes', related => '{zips}')"},
    LongCall{"ErrorSummary", "ree_error_summary('homes')"},
    LongCall{"Repair", "ree_repair('homes', apply => true, min_probability => 0.5)"},
    LongCall{"Undo", "ree_undo(1)"},
    LongCall{"Resolve", "ree_resolve('people')"},
    LongCall{"Entities", "ree_entities('people')"},
    LongCall{"GoldenRecords", "ree_golden_records('people', save => true)"},
    LongCall{"CreateModel", "ree_create_model('other_person', 'record', 'people')"},
    LongCall{"Match",
             "(SELECT ree_match_score('person', ROW(name, city), ROW(city, name)), "
             "ree_match('near', id, 3) FROM people WHERE id < 20)"},
    LongCall{"Cosine",
             "ree_measure('points t0, points t1: ree_match(''cosine'', t0.v, t1.v) "
             "-> t0.side = t1.side')"},
    LongCall{"Export",
             "(SELECT ree_export('homes', format) "
             "FROM unnest('{json,sql,constraints,dbt,graphviz}'::text[]) format)"},
    LongCall{"ExportDbt", "ree_export_dbt('{homes}')"},
    LongCall{"Import", "ree_import(ree_export('homes'), replace => true, recount => true)"},
    LongCall{"Report", "(SELECT ree_report('homes', max_rules => 2) -> 'suspects')"}};

constexpr const char* kFaultTables = R"(
    CREATE TABLE zips AS SELECT i AS zip, 'town ' || i % 8 AS town FROM generate_series(0, 23) i;
    ALTER TABLE zips ADD PRIMARY KEY (zip);
    CREATE TABLE homes AS
    SELECT i AS id, i % 24 AS zip, 'town ' || CASE WHEN i % 199 = 0 THEN 7 ELSE i % 8 END AS town,
           i % 6 * 1.5 AS rent, nullif('street ' || md5((i % 48)::text), '') AS street
    FROM generate_series(1, 600) i;
    ALTER TABLE homes ADD PRIMARY KEY (id), ADD FOREIGN KEY (zip) REFERENCES zips;
    CREATE TABLE many AS
    SELECT i % 1000 AS a, 'b' || greatest(i % 10, 5 - i) AS b FROM generate_series(1, 180000) i;
    CREATE TABLE bits AS
    SELECT i % 2 a, i % 3 b, i % 5 c, i % 6 d, i % 7 e, i % 10 f, i / 50 g FROM generate_series(1, 400) i;
    CREATE TABLE people AS
    SELECT i AS id, left(md5((i % 50)::text), 12 - i / 50) AS name, 'city ' || i % 10 AS city
    FROM generate_series(1, 70) i;
    CREATE TABLE points AS SELECT ARRAY[sin(i), cos(i)] AS v, sin(i) > 0 AS side FROM generate_series(1, 99) i;
    ANALYZE zips, homes, many, bits, people, points;
    CREATE FUNCTION near(a int, b int) RETURNS boolean RETURN abs(a - b) < 2;
    SELECT ree_create_model('near', 'function', function => 'near');
    SELECT ree_create_model('person', 'record', 'people');
    SELECT ree_discover('homes');
    CREATE SCHEMA shop;
    CREATE TABLE shop.zips AS TABLE zips;
    CREATE TABLE shop.homes AS SELECT id, zip, town FROM homes WHERE id <= 200;
    SELECT ree_watch('shop.homes', ruleset => 'watch');
    INSERT INTO shop.homes SELECT id, zip, town FROM homes WHERE id > 550;
    SELECT ree_add_rule('homes t0, homes t1: t0.zip = t1.zip -> t0.town = t1.town');
    CREATE FUNCTION by_zip() RETURNS bigint
    RETURN (SELECT rule_id FROM ree_rules WHERE status = 'accepted' AND ruleset = 'homes');
    SELECT ree_add_rule('many t0, many t1: t0.a = t1.a -> t0.b = t1.b', 'by a');
    SELECT ree_add_exception(by_zip(), '{"id": 398}');
    SELECT ree_repair('homes', apply => true, cells =>
        '{"row_key": {"id": 1}, "column_name": "rent", "value": "1.5", "suggestion": "99"}'))";

constexpr const char* kTestedSettings =
    "SELECT ree_match('edit', 'a', 'a'); SET ree.threads = 3; SET jit = off; SET application_name "
    "= tested";

// All that a call could leave behind.
constexpr const char* kSessionState = R"(
    SELECT ROW(current_user, current_setting('search_path'), current_setting('DateStyle'),
               (SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()),
               (SELECT md5(string_agg(h::text, '' ORDER BY id)) FROM homes h),
               (SELECT md5(string_agg(query_to_xml('TABLE ' || oid::regclass, true, true, '')::text,
                                      '' ORDER BY oid))
                FROM pg_class WHERE relnamespace = 'ree_store'::regnamespace AND relkind = 'r')))";

int get_environment_number(const char* name, int default_value) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? default_value : std::stoi(text);
}

std::string build_digest_query(const LongCall& call) {
  return "SELECT md5(string_agg((jsonb_build_array(one) #- '{0,rule_id}' #- "
         "'{0,repair_id}')::text, '')) FROM " +
         std::string(call.from) + " AS one";
}

std::string build_injection(Fault fault, bool in_server, std::int64_t at) {
  return "SELECT inject(" + std::to_string(static_cast<int>(fault)) +
         (in_server ? ", true, " : ", false, ") + std::to_string(at) + ");";
}

class Faults : public ServerTest {
 public:
  Faults() {
    // The server's account may not reach the build directory.
    const auto program = std::filesystem::read_symlink("/proc/self/exe");
    std::filesystem::copy_file(program.parent_path() / "libinjector.so", library_);
    std::filesystem::permissions(library_, std::filesystem::perms::others_read,
                                 std::filesystem::perm_options::add);
    for (const char* function :
         {"inject(int, boolean, bigint) RETURNS bigint", "held_bytes() RETURNS bigint",
          "limit_threads(int) RETURNS bool"}) {
      first.run("CREATE FUNCTION " + std::string(function) + " LANGUAGE c AS '" + library_ + "'");
    }
    first.run(kFaultTables);
    tested->run(kTestedSettings);
  }
  ~Faults() override { std::filesystem::remove(library_); }

 protected:
  std::string run_and_roll_back(const std::string& sql) {
    tested->run("BEGIN");
    std::string result = tested->run_in_subtransaction(sql);
    tested->run("ROLLBACK");
    return result;
  }

  std::int64_t get_held_bytes() { return std::stoll(tested->run("SELECT held_bytes()")); }

  // A thread that has been joined may be listed for a moment longer.
  bool wait_for_threads() {
    return wait_until(*tested, "(SELECT count(*) = 1 FROM pg_ls_dir('/proc/' || pid || '/task'))");
  }

  void inject_faults(const LongCall& call, int count, std::mt19937_64& random) {
    const std::string sql = build_digest_query(call);
    const std::string expected = run_and_roll_back(call.settings + sql);
    ASSERT_THAT(expected, testing::MatchesRegex("[0-9a-f]{32}"));
    const std::string state = tested->run(kSessionState);
    std::array<std::int64_t, 2> allocations{};
    for (const bool in_server : {false, true}) {
      allocations.at(in_server ? 1 : 0) =
          std::stoll(run_and_roll_back(call.settings + build_injection(Fault::kNone, in_server, 0) +
                                       sql + ";" + build_injection(Fault::kNone, false, 0)));
    }
    int failed_count = 0;
    for (int i = 0; i < count; ++i) {
      const Fault fault = i % 7 == 6 ? Fault::kTerminate : static_cast<Fault>(1 + i % 3);
      const bool in_server = random() % 3 == 0;
      const auto at = static_cast<std::int64_t>(1 + random() % allocations.at(in_server ? 1 : 0));
      SCOPED_TRACE(build_injection(fault, in_server, at));
      const std::string faulty =
          build_injection(fault, in_server, at) + "SELECT digest FROM (" + sql +
          " OFFSET 0) AS call (digest) WHERE inject(0, false, length(digest)) >= 0";
      if (fault == Fault::kTerminate) {
        expect_no_crash(call.settings + faulty);
        continue;
      }
      tested->run("BEGIN; SAVEPOINT before;" + std::string(call.settings));
      const std::string result = tested->run_in_subtransaction(faulty);
      failed_count += result != expected ? 1 : 0;
      // In a few places, PostgreSQL itself ends the session for lack of memory.
      if (in_server && fault != Fault::kCancel && result.find("connect") != std::string::npos) {
        ASSERT_EQ(first.run_in_subtransaction("SELECT 'alive'"), "alive");
        tested.emplace(database).run(kTestedSettings);
        continue;
      }
      const char* message = fault == Fault::kCancel ? "canceling statement" : "out of memory";
      // That is how PostgreSQL reports a lack of memory for a setting.
      const bool in_setting =
          in_server && result.find("invalid value for parameter") != std::string::npos;
      if (!in_setting && (!call.skips_tables || fault == Fault::kCancel)) {
        ASSERT_THAT(result, testing::AnyOf(expected, testing::HasSubstr(message)));
      }
      tested->run_in_subtransaction("SELECT 1");  // takes a cancel that came late
      tested->run("ROLLBACK TO before; COMMIT");
      ASSERT_EQ(tested->run(kSessionState), state);
      ASSERT_TRUE(wait_for_threads());
    }
    EXPECT_GE(failed_count, count / 3);
    EXPECT_EQ(run_and_roll_back(call.settings + sql), expected);
  }

  std::optional<Session> tested{database};

 private:
  // In a session of its own. A crash would make the server end all the others.
  void expect_no_crash(const std::string& sql) {
    const std::string command = "psql -X " + database + " >/dev/null 2>&1";
    FILE* psql = popen(command.c_str(), "w");
    std::fputs((kTestedSettings + ("; BEGIN;" + sql + ";")).c_str(), psql);
    pclose(psql);
    EXPECT_EQ(tested->run_in_subtransaction("SELECT 'alive'"), "alive");
  }

  const std::string library_ = "/tmp/" + database + ".so";
};

TEST_F(Faults, LeaveNothingBehind) {
  const int count = get_environment_number("REE_FAULTS", kFewFaults);
  std::mt19937_64 random(get_environment_number("REE_FIRST_SEED", 0));
  for (const LongCall& call : kLongCalls) {
    SCOPED_TRACE(call.name);
    ASSERT_NO_FATAL_FAILURE(inject_faults(call, count, random));
  }
}

// The workers are further sessions of the same server.
TEST_F(Faults, LeaveNothingBehindWithWorkers) {
  if (first.run("SELECT 1 FROM pg_available_extensions WHERE name = 'plproxy'").empty()) {
    GTEST_SKIP() << "this PostgreSQL has no PL/Proxy";
  }
  first.run(R"(
      CREATE EXTENSION ree_workers CASCADE;
      DO $$ BEGIN
          EXECUTE format('CREATE SERVER own FOREIGN DATA WRAPPER plproxy OPTIONS (p0 %1$L, p1 %1$L)',
                         format('host=%s port=%s dbname=%s', current_setting('unix_socket_directories'),
                                current_setting('port'), current_database()));
      END $$;
      CREATE USER MAPPING FOR CURRENT_USER SERVER own)");
  std::mt19937_64 random(get_environment_number("REE_FIRST_SEED", 0));
  inject_faults({"Workers", "ree_discover('homes', workers => 'own')"},
                get_environment_number("REE_FAULTS", kFewFaults), random);
}

// Of the first call, or of each if REE_FAULTS asks for a long test.
TEST_F(Faults, MemoryStaysFlatOver200Runs) {
  // The server plans a query anew for its first runs, and then keeps a plan.
  constexpr int kRunsToSettle = 10;
  constexpr std::int64_t kSlackBytes = 16 << 10;
  for (const LongCall& call : kLongCalls) {
    const std::string sql = call.settings + build_digest_query(call);
    for (int i = 0; i < kRunsToSettle; ++i) run_and_roll_back(sql);
    const auto growth = [&] {
      const std::int64_t before = get_held_bytes();
      for (int i = 0; i < 200; ++i) run_and_roll_back(sql);
      return get_held_bytes() - before;
    };
    // A cache may grow once. A leak grows each time.
    if (growth() >= kSlackBytes) {
      EXPECT_LT(growth(), kSlackBytes) << call.name;
    }
    if (get_environment_number("REE_FAULTS", kFewFaults) == kFewFaults) break;
  }
}

TEST_F(Faults, EigenStartsNoThreadsOfItsOwn) {
  tested->run(R"(
      CREATE TABLE wide AS SELECT array_fill(i::real, '{300}') || 1::real AS v FROM generate_series(1, 600) i;
      SET ree.threads = 1;
      SELECT ree_measure('wide t0, wide t1: ree_match(''cosine'', t0.v, t1.v) -> t0.v = t1.v'))");
  EXPECT_EQ(tested->run("SELECT count(*) FROM pg_ls_dir('/proc/self/task')"), "1");
}

TEST_F(Faults, ACallDoesWithoutTheThreadsThatTheSystemRefuses) {
  const std::string sql = build_digest_query(kLongCalls[0]);
  const std::string expected = run_and_roll_back(sql);
  for (int limit = 1; limit < 40; ++limit) {
    ASSERT_EQ(tested->run("SELECT limit_threads(" + std::to_string(limit) + ")"), "t");
    ASSERT_EQ(run_and_roll_back(sql), expected);
  }
}

TEST_F(Faults, CallsWithinCallsAddNoThreads) {
  tested->run(R"(
      CREATE FUNCTION threads_within(depth int) RETURNS bigint LANGUAGE plpgsql AS $$
      BEGIN
          IF depth = 0 THEN
              PERFORM set_config('test.threads', count(*)::text, false) FROM pg_ls_dir('/proc/self/task');
          ELSE
              PERFORM ree_measure(format('level%s: true -> a > 0', depth));
          END IF;
          RETURN 1;
      END $$;
      CREATE VIEW level1 AS SELECT a FROM many UNION ALL SELECT threads_within(0);
      CREATE VIEW level2 AS SELECT a FROM many UNION ALL SELECT threads_within(1);
      SET max_parallel_workers_per_gather = 0;
      SELECT threads_within(2))");
  EXPECT_EQ(tested->run("SHOW test.threads"), "3");
}

}  // namespace
}  // namespace ree::test
