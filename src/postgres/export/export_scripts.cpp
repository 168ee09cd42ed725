// The helpers that the script formats share.
#include "postgres/export/export_scripts.h"

#include <algorithm>

#include "postgres/export/rule_description.h"
#include "postgres/runtime/subtransaction.h"

extern "C" {
#include <miscadmin.h>
}

namespace ree::pg {

std::string format_comment(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return "-- " + text + "\n";
}

std::string write_script_entry(const StoredRule& rule, const std::function<std::string()>& write,
                               std::size_t& omitted_count) {
  guarded([] { CHECK_FOR_INTERRUPTS(); });
  const ScratchMemory scratch;
  const std::string heading =
      "\n" + format_comment(describe_rule(rule.rule)) + format_comment(rule.text);
  std::string entry;
  std::optional<Failure> failure;
  // Any Failure omits the rule, whereas run_in_subtransaction() would rethrow some SQLSTATEs.
  const std::optional<Failure> server_failure = run_in_subtransaction([&] {
    try {
      entry = write();
    } catch (const Failure& own) {
      failure = own;
    }
  });
  if (server_failure) failure = server_failure;
  if (!failure) return heading + entry;
  ++omitted_count;
  return heading + format_comment(std::string("Left out: ") + failure->what() + ".");
}

void report_omitted_rules(int level, std::size_t omitted_count, std::size_t rule_count) {
  if (omitted_count == 0) return;
  report_message(
      level,
      "left out " + std::to_string(omitted_count) + " of " + std::to_string(rule_count) + " rules",
      "A comment in the place of each gives the reason.");
}

}  // namespace ree::pg
