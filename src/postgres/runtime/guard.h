// Translates errors between PostgreSQL and C++. ereport() longjmps past destructors, and an
// exception must not unwind through a PostgreSQL frame. So every call into the server goes through
// guarded(), and every SQL function is defined with REE_FUNCTION.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "postgres/runtime/server.h"
#include "ree/common/error.h"

namespace ree::pg {

// An error raised by PostgreSQL. The (sub)transaction must abort, so only run_sql_function() and
// run_in_subtransaction() may handle it.
class ServerError : public std::exception {
 public:
  explicit ServerError(ErrorData* data) : data_(data) {}

  [[nodiscard]] const char* what() const noexcept override { return data_->message; }
  [[nodiscard]] ErrorData* data() const { return data_; }

 private:
  ErrorData* data_;
};

// An error raised by the extension, with a SQLSTATE. Unlike a ServerError, any caller may handle
// it.
class Failure : public Error {
 public:
  Failure(int sqlstate, const std::string& message, std::string detail = {}, std::string hint = {})
      : Error(Kind::kInvalidArgument, message, std::move(detail), std::move(hint)),
        sqlstate_(sqlstate) {}

  [[nodiscard]] int sqlstate() const { return sqlstate_; }

 private:
  int sqlstate_;
};

// Returns the error for exceeding ree.max_memory. `required_bytes` is an estimate, or 0 if unknown.
// `reason` is a sentence that starts the DETAIL.
Failure make_memory_error(std::size_t required_bytes, const std::string& reason = {});

// A position in user input, which the client shows as an error cursor.
struct SourceLocation {
  std::string_view text;
  int offset = -1;  // in bytes; negative if unknown
};

// Sets the cursor of `error` to `location`.
void set_error_location(SourceLocation location, const ServerError& error);
// Throws `failure`, as a ServerError with a cursor if `location` has an offset.
[[noreturn]] void throw_at_location(SourceLocation location, const Failure& failure);

// Runs `body`, and sets the cursor of any error except a cancellation to `location`.
template <class Body>
auto with_error_location(SourceLocation location, Body body) {
  try {
    return body();
  } catch (const Failure& failure) {
    throw_at_location(location, failure);
  } catch (const ServerError& error) {
    if (error.data()->sqlerrcode != ERRCODE_QUERY_CANCELED) set_error_location(location, error);
    throw;
  }
}

// The implementation of guarded().
void run_guarded(void (*body)(void*), void* argument);

// Runs `body`, and converts an error raised by PostgreSQL to ServerError. During a call into
// PostgreSQL, `body` must own no object with a destructor, temporaries included.
template <class Body>
auto guarded(Body body) {
  using Result = std::invoke_result_t<Body>;
  if constexpr (std::is_void_v<Result>) {
    run_guarded([](void* self) { (*static_cast<Body*>(self))(); }, static_cast<void*>(&body));
  } else {
    std::optional<Result> result;
    guarded([&] { result.emplace(body()); });
    return *std::move(result);
  }
}

// Runs `body` under the budget ree.max_memory, and converts any exception to a PostgreSQL error.
Datum run_sql_function(FunctionCallInfo call, Datum (*body)(FunctionCallInfo));

// Sends a message to the client. `level` is NOTICE or WARNING.
void report_message(int level, const std::string& message, const std::string& detail = {},
                    const std::string& hint = {});

// Returns `name` in double quotes, following PostgreSQL's message style.
inline std::string quote_for_message(std::string_view name) {
  return '"' + std::string(name) + '"';
}

}  // namespace ree::pg

// Defines the symbol of an SQL function. Its name must start with ree_ to be exported.
#define REE_FUNCTION(name, body)                                                   \
  extern "C" {                                                                     \
  PG_FUNCTION_INFO_V1(name);                                                       \
  Datum name(PG_FUNCTION_ARGS) { return ree::pg::run_sql_function(fcinfo, body); } \
  }
