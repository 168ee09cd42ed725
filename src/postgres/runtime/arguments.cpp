#include "postgres/runtime/arguments.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "postgres/runtime/error_prefix.h"
#include "postgres/types/sql_text.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_type.h>
#include <funcapi.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
#include <utils/timestamp.h>
#include <utils/varlena.h>
}

namespace ree::pg {
namespace {

std::string format_argument(const SqlValue& value) {
  if (value.is_null) throw Failure(ERRCODE_NULL_VALUE_NOT_ALLOWED, "array must not contain nulls");
  if (value.type == BOOLOID) return DatumGetBool(value.datum) ? "true" : "false";
  if (value.type != REGCLASSOID) return format_datum(value.type, value.datum);
  const Oid table = DatumGetObjectId(value.datum);
  const char* name = guarded([&] { return get_rel_name(table); });
  if (name == nullptr) {
    throw Failure(ERRCODE_UNDEFINED_TABLE,
                  "relation with OID " + std::to_string(table) + " does not exist");
  }
  return quote_qualified_name(
      guarded([&] { return get_namespace_name_or_temp(get_rel_namespace(table)); }), name);
}

// Looks `name` up again after waiting for the lock, so a call that waited for a swap gets the new
// table.
Oid lock_table_by_name(const std::string& name) {
  return guarded([&] {
    RangeVar* table =
        makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name.c_str())));
    return RangeVarGetRelid(table, AccessShareLock, false);
  });
}

}  // namespace

Arguments::Arguments(FunctionCallInfo call) {
  Oid* types = nullptr;
  char** names = nullptr;
  guarded([&] {
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->flinfo->fn_oid));
    char* modes = nullptr;
    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
  });
  for (int i = 0; i < call->nargs; ++i) {
    if (call->args[i].isnull) continue;
    const SqlValue value(types[i], call->args[i].value);
    Entry& entry = entries_[names[i]];
    entry.is_list = guarded([&] { return type_is_array(value.type); });
    entry.is_json_string = value.type != BOOLOID && value.type != INT4OID &&
                           value.type != INT8OID &&
                           (value.type != FLOAT8OID || !std::isfinite(DatumGetFloat8(value.datum)));
    with_argument_context(names[i], [&] {
      for (const SqlValue& item :
           entry.is_list ? get_array_elements(value.datum) : std::vector{value}) {
        // The array literal '{equal,null}' parses the predicate kind "null" as NULL.
        const bool is_null_keyword = item.is_null && std::string_view(names[i]) == "predicates";
        entry.items.push_back(is_null_keyword ? "null" : format_argument(item));
      }
    });
  }
}

void Arguments::set(const std::string& name, std::vector<std::string> items) {
  const bool is_list = items.size() != 1;
  entries_[name] = {std::move(items), is_list};
}

std::string Arguments::to_json() const {
  std::vector<std::string> members;
  for (const auto& [name, entry] : entries_) {
    std::vector<std::string> items = entry.items;
    if (entry.is_json_string) std::ranges::transform(items, items.begin(), quote_json_string);
    members.push_back(quote_json_string(name) + ":" +
                      (entry.is_list ? "[" + join_strings(items, ",") + "]" : items[0]));
  }
  return "{" + join_strings(members, ",") + "}";
}

std::vector<std::string> Arguments::get_names() const {
  return entries_ | std::views::keys | std::ranges::to<std::vector>();
}

std::vector<std::string> Arguments::get_list(const std::string& name) const {
  return has(name) ? entries_.at(name).items : std::vector<std::string>();
}

std::optional<std::string> Arguments::get_text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return entries_.at(name).items.at(0);
}

std::string Arguments::get_required(const std::string& name) const {
  if (has(name)) return *get_text(name);
  throw Failure(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                "argument " + quote_for_message(name) + " must not be null");
}

std::optional<bool> Arguments::get_flag(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return get_text(name) == "true";
}

std::optional<double> Arguments::get_number(const std::string& name, double min, double max,
                                            const std::string& hint) const {
  if (!has(name)) return std::nullopt;
  const double value = DatumGetFloat8(parse_datum(FLOAT8OID, get_required(name)));
  if (value >= min && value <= max) return value;
  reject_argument(name, get_required(name), hint);
}

std::optional<std::size_t> Arguments::get_choice(const std::string& name,
                                                 const std::vector<std::string>& choices) const {
  if (!has(name)) return std::nullopt;
  const auto found = std::ranges::find(choices, normalize_keyword(get_required(name)));
  if (found != choices.end()) return found - choices.begin();
  reject_argument(name, quote_for_message(get_required(name)),
                  "Use one of: " + join_strings(choices, ", ") + ".");
}

std::optional<Clock::duration> Arguments::get_duration(const std::string& name) const {
  constexpr double kMaxSeconds = 1e9;  // keeps a deadline within the range of Clock::time_point
  if (!has(name)) return std::nullopt;
  const Interval& interval = *DatumGetIntervalP(parse_datum(INTERVALOID, get_required(name)));
  const double days = interval.day + static_cast<double>(interval.month) * DAYS_PER_MONTH;
  const double seconds = static_cast<double>(interval.time) / 1e6 + days * SECS_PER_DAY;
  if (seconds <= 0)
    reject_argument(name, get_required(name), "Give a positive interval, such as '30 s'.");
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(std::min(seconds, kMaxSeconds)));
}

Oid Arguments::get_table(const std::string& name) const {
  return lock_table_by_name(get_required(name));
}

std::vector<Oid> Arguments::get_tables(const std::string& name) const {
  std::vector<Oid> found;
  for (const std::string& table : get_list(name)) {
    found.push_back(lock_table_by_name(table));
  }
  return found;
}

std::string normalize_keyword(const std::string& text) {
  constexpr const char* kWhitespace = " \t\r\n";
  std::string keyword = text.substr(0, text.find_last_not_of(kWhitespace) + 1);
  keyword.erase(0, keyword.find_first_not_of(kWhitespace));
  std::ranges::transform(keyword, keyword.begin(), pg_ascii_tolower);
  return keyword;
}

void reject_argument(const std::string& name, const std::string& value, const std::string& hint) {
  throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                "invalid value for argument " + quote_for_message(name) + ": " + value, "", hint);
}

void with_argument_context(const std::string& name, const std::function<void()>& body) {
  with_error_prefix("argument " + quote_for_message(name) + ": ", body);
}

}  // namespace ree::pg
