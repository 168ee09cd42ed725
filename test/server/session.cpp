#include "session.h"

#include <chrono>
#include <thread>

namespace ree::test {

Session::Session(const std::string& database)
    : connection_("dbname=" + database + " options='-c client_min_messages=error'"),
      pid_(std::to_string(connection_.backendpid())) {}

std::vector<std::string> Session::column(const std::string& sql) {
  std::vector<std::string> values;
  for (const auto& row : pqxx::nontransaction(connection_).exec(sql)) {
    values.emplace_back(row[0].c_str());
  }
  return values;
}

std::string Session::run(const std::string& sql) {
  const std::vector<std::string> values = column(sql);
  return values.empty() ? "" : values[0];
}

std::string Session::run_in_subtransaction(const std::string& sql) {
  try {
    return run(sql);
  } catch (const pqxx::failure& error) {
    return error.what();
  }
}

std::future<std::string> Session::start(const std::string& sql) {
  return std::async(std::launch::async, [this, sql] { return run_in_subtransaction(sql); });
}

ServerTest::ServerTest() { first.run("CREATE EXTENSION ree"); }

ServerTest::~ServerTest() {
  for (const std::string& name : databases_) {
    EXPECT_EQ(admin_.run_in_subtransaction("DROP DATABASE " + name + " WITH (FORCE)"), "");
  }
}

std::string ServerTest::create_database() {
  std::string name = "ree_test_" + admin_.pid() + "_" + std::to_string(databases_.size());
  admin_.run("CREATE DATABASE " + name);
  databases_.push_back(name);
  return name;
}

bool ServerTest::wait_until(const Session& session, const std::string& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (std::chrono::steady_clock::now() < deadline) {
    if (admin_.run("SELECT " + condition + " FROM pg_stat_activity WHERE pid = " + session.pid()) ==
        "t") {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

}  // namespace ree::test
