// A statement runs on a separate thread. The main thread converts signals to cancel requests, and
// polls the backend's application_name through a second connection for the progress bar.
#include "connection.h"

#include <libpq-fe.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <pqxx/pqxx>
#include <pqxx/version>

#include "progress_bar.h"

namespace ree::cli {
namespace {

using Parameters = std::map<std::string, std::string>;

constexpr std::chrono::milliseconds kPollInterval(100);

std::atomic<bool> stop_requested = false;

// While an instance exists, the first signal sets stop_requested. A second terminates the process.
class ScopedSignalHandler {
 public:
  ScopedSignalHandler() { set_handler(request_stop); }
  ~ScopedSignalHandler() { set_handler(SIG_DFL); }
  ScopedSignalHandler(const ScopedSignalHandler&) = delete;
  ScopedSignalHandler& operator=(const ScopedSignalHandler&) = delete;

 private:
  static void set_handler(void (*handler)(int)) {
    std::signal(SIGINT, handler);
    std::signal(SIGTERM, handler);
  }
  static void request_stop(int /*signal*/) {
    stop_requested = true;
    set_handler(SIG_DFL);
  }
};

// As in psql, a connection string overrides the other options.
Parameters build_parameters(const ConnectionOptions& options) {
  const std::string& database = options.database;
  Parameters parameters = {{"host", options.host},
                           {"port", options.port},
                           {"user", options.user},
                           {"fallback_application_name", "ree"}};
  if (database.find('=') == std::string::npos && !database.starts_with("postgresql://") &&
      !database.starts_with("postgres://")) {
    parameters["dbname"] = database;
  } else {
    char* error = nullptr;
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
        PQconninfoParse(database.c_str(), &error), PQconninfoFree);
    const std::unique_ptr<char, decltype(&PQfreemem)> message(error, PQfreemem);
    if (!parsed) throw std::runtime_error(message ? message.get() : "out of memory");
    for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
      if (option->val != nullptr) parameters[option->keyword] = option->val;
    }
  }
  parameters["client_encoding"] = "UTF8";
  return parameters;
}

std::unique_ptr<pqxx::connection> open_connection(const Parameters& parameters) {
  std::string text;
  for (const auto& [keyword, value] : parameters) {
    if (value.empty()) continue;
    text += keyword + "='";
    for (const char c : value)
      text += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    text += "' ";
  }
  return std::make_unique<pqxx::connection>(text);
}

std::unique_ptr<pqxx::connection> connect_with_password(const ConnectionOptions& options,
                                                        Parameters& parameters) {
  if (!options.ask_password) {
    try {
      return open_connection(parameters);
    } catch (const pqxx::broken_connection& error) {
      const bool needs_password =
          std::string_view(error.what()).find("no password supplied") != std::string_view::npos;
      if (!needs_password || options.never_ask_password || isatty(STDIN_FILENO) == 0) throw;
    }
  }
  const char* password = getpass("Password: ");
  parameters["password"] = password != nullptr ? password : "";
  return open_connection(parameters);
}

Result copy_result(const pqxx::result& fetched) {
  Result result;
  for (int i = 0; i < static_cast<int>(fetched.columns()); ++i) {
    result.columns.emplace_back(fetched.column_name(i));
  }
  result.rows.reserve(fetched.size());
  for (const auto& row : fetched) {
    Result::Row& values = result.rows.emplace_back(result.columns.size());
    for (int i = 0; i < std::ssize(values); ++i) {
      const auto field = row[i];
      if (!field.is_null()) values[i].emplace(field.c_str(), field.size());
    }
  }
  return result;
}

using NoticeHandler = std::function<void(const std::string&)>;

// Forwards the server's notices to a NoticeHandler. libpqxx 7.10 replaced errorhandler.
#if PQXX_VERSION_MAJOR * 100 + PQXX_VERSION_MINOR >= 710
struct NoticePrinter {
  NoticePrinter(pqxx::connection& connection, const NoticeHandler& handler) {
    connection.set_notice_handler([handler](pqxx::zview message) { handler(message.c_str()); });
  }
};
#else
class NoticePrinter : public pqxx::errorhandler {
 public:
  NoticePrinter(pqxx::connection& connection, NoticeHandler handler)
      : errorhandler(connection), handler_(std::move(handler)) {}

  bool operator()(const char* message) noexcept override {
    handler_(message);
    return true;
  }

 private:
  NoticeHandler handler_;
};
#endif

// A SQL_ASCII server converts nothing, but would reject any text that is not valid UTF-8.
std::unique_ptr<pqxx::connection> connect_with_encoding(const ConnectionOptions& options,
                                                        Parameters& parameters) {
  std::unique_ptr<pqxx::connection> connection = connect_with_password(options, parameters);
  const pqxx::result encoding = pqxx::nontransaction(*connection).exec("SHOW server_encoding");
  if (std::string_view(encoding[0][0].c_str()) != "SQL_ASCII") return connection;
  connection.reset();
  parameters["client_encoding"] = "SQL_ASCII";
  return open_connection(parameters);
}

}  // namespace

class Connection::Implementation {
 public:
  explicit Implementation(const ConnectionOptions& options)
      : parameters_(build_parameters(options)),
        connection_(connect_with_encoding(options, parameters_)),
        rewrite_message_(options.rewrite_message ? options.rewrite_message : std::identity()),
        is_quiet_(options.quiet),
        shows_progress_(!options.quiet && isatty(STDERR_FILENO) != 0) {
    const pqxx::result pid = execute("SELECT pg_catalog.pg_backend_pid()");
    pid_ = pid[0][0].c_str();
  }

  [[nodiscard]] std::string quote(const std::string& text) const {
    return connection_->quote(text);
  }

  Result run(const std::string& sql, const std::string& notice_prefix) {
    // The previous statement may have ended before its cancel request arrived.
    if (stop_requested) throw Interrupted();
    const ScopedSignalHandler signal_handler;
    bar_.restart();
    notice_prefix_ = notice_prefix;
    std::future<pqxx::result> running =
        std::async(std::launch::async, [&] { return execute(sql); });
    while (running.wait_for(kPollInterval) != std::future_status::ready) {
      // Repeated, because the server ignores a cancel request that precedes the statement.
      if (stop_requested) connection_->cancel_query();
      if (shows_progress_) show_progress();
    }
    bar_.clear();
    try {
      return copy_result(running.get());
    } catch (const pqxx::sql_error& error) {
      if (stop_requested) throw Interrupted();
      throw QueryError(rewrite_message_(error.what()), error.sqlstate());
    }
  }

 private:
  pqxx::result execute(const std::string& sql) {
    // Statements in one query string share a transaction, which is the scope of SET LOCAL.
    const std::string prefix = is_quiet_ ? "SET LOCAL client_min_messages = warning; " : "";
    return pqxx::nontransaction(*connection_).exec(prefix + sql);
  }

  void show_progress() {
    try {
      if (!monitor_connection_) monitor_connection_ = open_connection(parameters_);
      const pqxx::result activity =
          pqxx::nontransaction(*monitor_connection_)
              .exec("SELECT application_name FROM pg_catalog.pg_stat_activity WHERE pid = " + pid_);
      if (!activity.empty()) bar_.show(activity[0][0].c_str());
    } catch (const pqxx::failure&) {
      shows_progress_ = false;  // The server's notices still report progress.
    }
  }

  Parameters parameters_;
  std::unique_ptr<pqxx::connection> connection_;
  std::unique_ptr<pqxx::connection> monitor_connection_;
  std::string pid_;
  std::string notice_prefix_;
  std::function<std::string(std::string)> rewrite_message_;
  bool is_quiet_;
  bool shows_progress_;
  ProgressBar bar_;
  NoticePrinter printer_{*connection_, [this](const std::string& message) {
                           bar_.print_above(notice_prefix_ + rewrite_message_(message));
                         }};
};

Connection::Connection(const ConnectionOptions& options)
    : implementation_(std::make_unique<Implementation>(options)) {
  const Result found = run(R"(
      SELECT current_database(), (SELECT extnamespace::regnamespace FROM pg_catalog.pg_extension
                                  WHERE extname = 'ree'))");
  if (!found.rows[0][1]) {
    throw std::runtime_error(
        "database \"" + found.value() +
        "\" does not have the extension\nHINT:  Run CREATE EXTENSION ree in it, "
        "or choose another database with --dbname.");
  }
  schema_ = *found.rows[0][1];
}

Connection::~Connection() = default;

Result Connection::run(const std::string& sql, const std::string& notice_prefix) {
  return implementation_->run(sql, notice_prefix);
}

std::string Connection::quote_literal(const std::string& text) const {
  if (text.find('\0') != std::string::npos) throw std::runtime_error("the input is not UTF-8 text");
  try {
    return implementation_->quote(text);
  } catch (const pqxx::argument_error&) {
    throw std::runtime_error("the input is not UTF-8 text");
  }
}

std::string Connection::format_call(const std::string& function,
                                    const std::map<std::string, std::string>& arguments) const {
  std::string list;
  for (const auto& [name, sql] : arguments)
    list += (list.empty() ? "" : ", ") + name + " => " + sql;
  return qualify_name(function) + "(" + list + ")";
}

}  // namespace ree::cli
