#include "postgres/runtime/time_zone.h"

#include <map>

#include "postgres/runtime/query.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <pgtime.h>
}

namespace ree::pg {
namespace {

// These zones observe daylight saving time, but AT TIME ZONE reads their names as abbreviations for
// a fixed offset. The replacements are their links in the tz database.
std::string get_unambiguous_zone_name(const std::string& time_zone) {
  const std::map<std::string, std::string> links = {{"CET", "Europe/Brussels"},
                                                    {"EET", "Europe/Athens"},
                                                    {"MET", "Europe/Brussels"},
                                                    {"WET", "Europe/Lisbon"}};
  return links.contains(time_zone) ? links.at(time_zone) : time_zone;
}

}  // namespace

void with_time_zone(const std::string& time_zone, const std::function<void()>& body) {
  if (time_zone.empty() || time_zone == pg_get_timezone_name(session_timezone)) return body();
  with_settings({{"TimeZone", time_zone.c_str()}}, body);
}

Expression convert_to_time_zone(Expression operand, Oid type, const std::string& time_zone) {
  if (time_zone.empty() || (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)) {
    return operand;
  }
  // Without the cast, a date would first be converted to timestamptz in the session's time zone.
  if (type == DATEOID) operand = {ast::Cast{"timestamp"}, {operand}};
  return {ast::Function{"timezone"},
          {make_string_constant(get_unambiguous_zone_name(time_zone)), operand}};
}

}  // namespace ree::pg
