// From loading a table to checking its restored copy, with the nightly jobs run by the real pg_cron
// for a role that is no superuser.
//
// pg_cron must be preloaded, so each test has a server of its own. To avoid a wait for the next
// minute, jobs are scheduled for @reboot and the server is restarted. The bad load is a prepared
// transaction, whose lock lasts through the restart and holds the job back until someone listens.
// Run it from the checkout's top directory.
#include <gmock/gmock.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "session.h"

namespace ree::test {
namespace {

using testing::ElementsAre;

constexpr int kJobSeconds = 60;

constexpr const char* kLoadOrders = R"(
    CREATE TABLE zips AS SELECT 'z' || i AS zip FROM generate_series(0, 49) i;
    CREATE TABLE orders (id int PRIMARY KEY, zip text, city text, amount int);
    INSERT INTO orders
    SELECT i, 'z' || i % 50, 'city ' || i % 25, 1 + i * 7919 % 1009 FROM generate_series(1, 2000) i;
    UPDATE orders SET city = 'Twin town' WHERE id = 7)";

constexpr const char* kLoadBadRows = R"(
    BEGIN;
    LOCK orders;
    INSERT INTO orders VALUES (2001, 'z3', 'cty 3', 10), (2002, 'z4', 'city 4', -1),
                              (2003, 'z99', 'city 5', 10);
    PREPARE TRANSACTION 'load')";

constexpr const char* kStatuses = R"(
    SELECT concat_ws(' ', status, new_rows) FROM ree_check('orders', only_accepted => true)
    ORDER BY rule_id)";

constexpr const char* kCuration = R"(
    SELECT r::text FROM ree_rules r UNION ALL
    SELECT r::text FROM ree_exceptions r UNION ALL
    SELECT r::text FROM ree_baselines r UNION ALL SELECT r::text FROM ree_checks r UNION ALL
    SELECT r::text FROM ree_changes r ORDER BY 1)";

void run_command(const std::string& command) {
  if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
}

class Inbox : public pqxx::notification_receiver {
 public:
  explicit Inbox(pqxx::connection& connection) : notification_receiver(connection, "ree") {}

  void operator()(const std::string& payload, int /*sender*/) override { latest_ = payload; }

  std::string await() {
    conn().await_notification(kJobSeconds, 0);
    return latest_;
  }

 private:
  std::string latest_;
};

// The parameter is cron.use_background_workers.
class Story : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (Session("postgres")
            .run("SELECT 1 FROM pg_available_extensions WHERE name = 'pg_cron'")
            .empty()) {
      GTEST_SKIP() << "this PostgreSQL has no pg_cron";
    }
    std::string pattern = "/tmp/ree-story.XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    directory = pattern;
    restart();
    Session(as("postgres")).run(R"(
        CREATE EXTENSION ree;
        CREATE EXTENSION pg_cron;
        CREATE ROLE engineer LOGIN;
        GRANT CREATE ON SCHEMA public TO engineer;
        GRANT USAGE ON SCHEMA cron TO engineer)");
  }

  void TearDown() override {
    if (directory.empty()) return;
    run_command(cluster("stop"));
    std::filesystem::remove_all(directory);
  }

  [[nodiscard]] std::string socket() const { return directory + "/server"; }
  [[nodiscard]] std::string as(const std::string& role,
                               const std::string& database = "postgres") const {
    return database + " host=" + socket() + " port=5432 user=" + role;
  }
  [[nodiscard]] std::string cluster(const std::string& action) const {
    return "scripts/cluster " + action + " " + directory;
  }

  // cron.host keeps pg_cron's own connections on this server.
  void restart() const {
    run_command(cluster("stop") + " && " + cluster("start") +
                " shared_preload_libraries=pg_cron max_prepared_transactions=1 cron.host=" +
                socket() + " cron.use_background_workers=" + GetParam() + " >/dev/null");
  }

  // The outcome of each run, once there have been `runs`.
  static std::vector<std::string> await_jobs(Session& session, std::size_t runs) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(kJobSeconds);
    std::vector<std::string> outcomes;
    while (outcomes.size() < runs && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      outcomes = session.column(
          "SELECT CASE status WHEN 'failed' THEN return_message ELSE status END "
          "FROM cron.job_run_details WHERE status IN ('succeeded', 'failed') ORDER BY runid");
    }
    return outcomes;
  }

  std::string directory;
};

TEST_P(Story, FromDiscoveryToARestoredCheck) {
  std::optional<Session> user(as("engineer"));
  user->run(kLoadOrders);
  const std::string dependency = user->run(
      "SELECT rule_id FROM ree_discover('orders') "
      "WHERE rule = 'orders t0, orders t1: t0.zip = t1.zip -> t0.city = t1.city'");
  user->run("SELECT ree_accept(" + dependency + "), ree_set_tolerance(" + dependency + ", 0)");
  user->run("SELECT ree_add_exception(" + dependency + R"(, '{"id": 7}', 'on the border'))");
  const std::string positive = user->run("SELECT ree_add_rule('orders: -> amount > 0')");
  const std::string known_zip =
      user->run("SELECT ree_add_rule('orders: zip REFERENCES zips (zip)')");
  EXPECT_THAT(user->column(kStatuses), ElementsAre("ok 0", "ok 0", "ok 0"));

  user->run(
      "SELECT cron.schedule('check', '@reboot', $$SELECT ree_check('orders', only_accepted => "
      "true)$$)");
  user->run(kLoadBadRows);
  restart();
  user.emplace(as("engineer"));
  {
    pqxx::connection listener("dbname=" + as("engineer"));
    Inbox inbox(listener);
    user->run("COMMIT PREPARED 'load'");
    EXPECT_EQ(inbox.await(), R"({"ruleset": "orders", "failed": 3, "rule_ids": [)" + dependency +
                                 ", " + positive + ", " + known_zip + "]}");
  }
  EXPECT_THAT(await_jobs(*user, 1), ElementsAre("succeeded"));
  EXPECT_EQ(user->run("SELECT count(*) FROM ree_checks WHERE failed"), "3");
  EXPECT_THAT(user->column("SELECT o.id FROM ree_checks c, ree_violations(c.rule_id) v "
                           "JOIN orders o ON o.id = (v.row_key ->> 'id')::int "
                           "WHERE c.failed AND v.is_new ORDER BY 1"),
              ElementsAre("2001", "2002", "2003"));

  user->run("SELECT cron.unschedule('check')");
  user->run(
      "SELECT cron.schedule('repair', '@reboot', $$SELECT ree_repair('orders', apply => true)$$)");
  user->run("SELECT cron.schedule('rediscover', '@reboot', $$SELECT ree_rediscover('orders')$$)");
  const std::string first_run = user->run("SELECT run_id FROM ree_runs");
  restart();
  user.emplace(as("engineer"));
  EXPECT_THAT(await_jobs(*user, 3), ElementsAre("succeeded", "succeeded", "succeeded"));
  EXPECT_NE(user->run("SELECT run_id FROM ree_runs"), first_run);
  const std::string cities = "SELECT city FROM orders WHERE id IN (7, 2001) ORDER BY id";
  EXPECT_THAT(user->column(cities), ElementsAre("Twin town", "city 3"));
  EXPECT_THAT(user->column(kStatuses), ElementsAre("ok 0", "new 1", "new 1"));

  user->run("SELECT ree_undo((SELECT max(repair_id) FROM ree_repairs))");
  EXPECT_THAT(user->column(cities), ElementsAre("Twin town", "cty 3"));
  user->run("SELECT ree_acknowledge(" + positive + ")");

  // pg_cron can be in only one database of a server, so its objects stay out of the copy.
  Session admin(as("postgres"));
  admin.run("CREATE DATABASE copy");
  run_command("pg_dump -Fc -e ree -N cron -f " + directory + "/dump 'dbname=" + as("postgres") +
              "' && pg_restore --exit-on-error -d 'dbname=" + as("postgres", "copy") + "' " +
              directory + "/dump");
  Session copy(as("engineer", "copy"));
  EXPECT_EQ(copy.column(kCuration), user->column(kCuration));
  EXPECT_THAT(copy.column(kStatuses), ElementsAre("new 1", "known 0", "new 1"));
}

INSTANTIATE_TEST_SUITE_P(BackgroundWorkers, Story, testing::Values("off", "on"),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace ree::test
