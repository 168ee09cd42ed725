#include "postgres/runtime/guard.h"

#include <new>

#include "postgres/runtime/catalog_version.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/scoped_override.h"
#include "postgres/runtime/settings.h"

extern "C" {
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <utils/guc.h>
#include <utils/memutils.h>
}

namespace ree::pg {
namespace {

// Holds the ErrorData of the current call. It has reserved space, for out-of-memory errors.
MemoryContext error_context = nullptr;
bool is_inside_call = false;

void reset_error_context() {
  if (error_context != nullptr) return MemoryContextReset(error_context);
  constexpr Size kReservedBytes = Size{32} << 10U;
  error_context = AllocSetContextCreateInternal(TopMemoryContext, "ree errors", kReservedBytes,
                                                kReservedBytes, kReservedBytes);
}

int get_sqlstate(const Error& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->sqlstate();
  switch (error.kind()) {
    case Error::Kind::kSyntax:
      return ERRCODE_SYNTAX_ERROR;
    case Error::Kind::kLimitExceeded:
      return ERRCODE_PROGRAM_LIMIT_EXCEEDED;
    case Error::Kind::kInvalidData:
      return ERRCODE_DATA_EXCEPTION;
    case Error::Kind::kUnsupported:
      return ERRCODE_FEATURE_NOT_SUPPORTED;
    default:
      return ERRCODE_INVALID_PARAMETER_VALUE;
  }
}

void send_report(int level, int sqlstate, const char* message, const char* detail = "",
                 const char* hint = "") {
  guarded([&] {
    ereport(level, (errcode(sqlstate), errmsg_internal("%s", message),
                    *detail != '\0' ? errdetail_internal("%s", detail) : 0,
                    *hint != '\0' ? errhint("%s", hint) : 0));
  });
}

// Converts the current exception to a ServerError.
void rethrow_as_server_error() {
  try {
    throw;
  } catch (const ServerError&) {
    throw;
  } catch (const Error& error) {
    send_report(ERROR, get_sqlstate(error), error.what(), error.detail().c_str(),
                error.hint().c_str());
  } catch (const Cancelled&) {
    guarded([] { CHECK_FOR_INTERRUPTS(); });
    send_report(ERROR, ERRCODE_QUERY_CANCELED, "canceling statement");
  } catch (const DeadlineExceeded& error) {
    send_report(ERROR, ERRCODE_QUERY_CANCELED, error.what());
  } catch (const MemoryBudgetExceeded& error) {
    const Failure failure = make_memory_error(error.get_required_bytes());
    send_report(ERROR, failure.sqlstate(), failure.what(), failure.detail().c_str(),
                failure.hint().c_str());
  } catch (const std::bad_alloc&) {
    send_report(ERROR, ERRCODE_OUT_OF_MEMORY, "out of memory", "",
                "Lower ree.max_memory to what the server can spare.");
  } catch (const std::exception& error) {
    send_report(ERROR, ERRCODE_INTERNAL_ERROR, "internal error in ree", error.what());
  } catch (...) {
    send_report(ERROR, ERRCODE_INTERNAL_ERROR, "internal error in ree");
  }
}

}  // namespace

Failure make_memory_error(std::size_t required_bytes, const std::string& reason) {
  constexpr std::size_t kMegabyte = std::size_t{1} << 20U;
  const std::string budget =
      guarded([] { return GetConfigOptionByName("ree.max_memory", nullptr, false); });
  const std::string detail = required_bytes > get_max_memory_bytes()
                                 ? "The call needs about " +
                                       std::to_string(required_bytes / kMegabyte + 1) +
                                       "MB, and may use " + budget + "."
                                 : "The call needs more than the " + budget + " that it may use.";
  return {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "ree.max_memory exceeded",
          reason.empty() ? detail : reason + " " + detail,
          "Raise ree.max_memory, or use fewer columns or rows."};
}

void run_guarded(void (*body)(void*), void* argument) {
  MemoryContext context = CurrentMemoryContext;
  std::exception_ptr exception;
  ErrorData* volatile server_error = nullptr;
  PG_TRY();
  {
    try {
      body(argument);
    } catch (...) {
      exception = std::current_exception();
    }
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(error_context);
    server_error = CopyErrorData();
    FlushErrorState();
    MemoryContextSwitchTo(context);
  }
  PG_END_TRY();
  if (server_error != nullptr) throw ServerError(server_error);
  if (exception) std::rethrow_exception(exception);
}

Datum run_sql_function(FunctionCallInfo call, Datum (*body)(FunctionCallInfo)) {
  if (!is_inside_call) reset_error_context();
  ErrorData* server_error = nullptr;
  try {
    const ScopedOverride call_scope(is_inside_call, true);
    try {
      const MemoryBudget budget(get_max_memory_bytes());
      require_current_catalog(call);
      return body(call);
    } catch (...) {
      rethrow_as_server_error();
    }
  } catch (const ServerError& error) {
    server_error = error.data();
  }
  ReThrowError(server_error);
}

void set_error_location(SourceLocation location, const ServerError& error) {
  if (location.offset < 0) return;
  guarded([&] {
    MemoryContext context = MemoryContextSwitchTo(CurTransactionContext);
    error.data()->internalquery = pnstrdup(location.text.data(), location.text.size());
    error.data()->internalpos =
        pg_mbstrlen_with_len(error.data()->internalquery, location.offset) + 1;
    error.data()->cursorpos = 0;
    MemoryContextSwitchTo(context);
  });
}

void throw_at_location(SourceLocation location, const Failure& failure) {
  if (location.offset >= 0) {
    try {
      send_report(ERROR, failure.sqlstate(), failure.what(), failure.detail().c_str(),
                  failure.hint().c_str());
    } catch (const ServerError& error) {
      set_error_location(location, error);
      throw;
    }
  }
  throw failure;
}

void report_message(int level, const std::string& message, const std::string& detail,
                    const std::string& hint) {
  send_report(level, level == WARNING ? ERRCODE_WARNING : ERRCODE_SUCCESSFUL_COMPLETION,
              message.c_str(), detail.c_str(), hint.c_str());
}

}  // namespace ree::pg
