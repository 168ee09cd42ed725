// Connections to the server that the PG* variables name, in a database of the test's own.
#pragma once

#include <gtest/gtest.h>

#include <future>
#include <pqxx/pqxx>
#include <string>
#include <vector>

namespace ree::test {

class Session {
 public:
  explicit Session(const std::string& database);

  // The first value of the result, or "" if there is none. Throws pqxx::sql_error.
  std::string run(const std::string& sql);
  // The first column of the result.
  std::vector<std::string> column(const std::string& sql);
  // The same as run(), but an error gives its message.
  std::string run_in_subtransaction(const std::string& sql);
  // run_in_subtransaction() on another thread. Use the session for nothing else until the result is
  // there.
  std::future<std::string> start(const std::string& sql);

  [[nodiscard]] const std::string& pid() const { return pid_; }

 private:
  pqxx::connection connection_;
  std::string pid_;
};

// Has a new database with the extension, and drops it afterwards.
class ServerTest : public testing::Test {
 public:
  ServerTest();
  ~ServerTest() override;

 protected:
  // An empty database that is dropped with the first.
  std::string create_database();
  // Waits until `condition` is true of the session's row in pg_stat_activity.
  bool wait_until(const Session& session, const std::string& condition);

 private:
  Session admin_{"postgres"};
  std::vector<std::string> databases_;

 protected:
  const std::string database = create_database();
  Session first{database};
  Session second{database};
};

}  // namespace ree::test
