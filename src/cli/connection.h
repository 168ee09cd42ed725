// The client's database connection. It follows psql's conventions for options and passwords, and
// changes no session state, so it is safe behind a transaction pooler.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ree::cli {

struct ConnectionOptions {
  std::string database;  // a name, a connection string or a URI
  std::string host;
  std::string port;
  std::string user;
  bool never_ask_password = false;
  bool ask_password = false;
  bool quiet = false;  // no progress bar, and no notices below WARNING
  // Applied to the server's errors and notices before they are shown. It may be empty.
  std::function<std::string(std::string)> rewrite_message{};
};

struct Result {
  using Row = std::vector<std::optional<std::string>>;

  std::vector<std::string> columns;
  std::vector<Row> rows;

  // Returns the first value of the first row.
  [[nodiscard]] const std::string& value() const { return rows.at(0).at(0).value(); }
  // Returns the first column, in which no value may be NULL.
  [[nodiscard]] std::vector<std::string> get_first_column() const {
    std::vector<std::string> values;
    values.reserve(rows.size());
    for (const Row& row : rows) values.push_back(row.at(0).value());
    return values;
  }
};

// Thrown after SIGINT or SIGTERM has cancelled the statement on the server.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("cancelled") {}
};

// The server has rejected a statement. The connection remains usable.
class QueryError : public std::runtime_error {
 public:
  QueryError(const std::string& message, std::string code)
      : std::runtime_error(message), sqlstate(std::move(code)) {}

  std::string sqlstate;
};

class Connection {
 public:
  // Throws unless the database has the extension. Text is UTF-8, except that the bytes of a
  // SQL_ASCII database are passed unchanged.
  explicit Connection(const ConnectionOptions& options);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Runs one statement in its own transaction, with a progress bar if stderr is a terminal. Throws
  // QueryError if it fails, and Interrupted after SIGINT or SIGTERM.
  Result run(const std::string& sql, const std::string& notice_prefix = "");

  [[nodiscard]] std::string quote_literal(const std::string& text) const;
  // Returns the name of one of the extension's objects with its schema.
  [[nodiscard]] std::string qualify_name(const std::string& name) const {
    return schema_ + "." + name;
  }
  // Returns a schema-qualified call of `function`. `arguments` maps names to SQL expressions.
  [[nodiscard]] std::string format_call(const std::string& function,
                                        const std::map<std::string, std::string>& arguments) const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
  std::string schema_;
};

}  // namespace ree::cli
