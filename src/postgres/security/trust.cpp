// A SELECT runs code of the table's owner: the query of a view, a policy, and functions that the
// planner or a cast calls. A superuser who checks another role's rules has not chosen their tables,
// so those tables must contain no code that a less privileged role owns.
#include "postgres/security/trust.h"

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/identities.h"

extern "C" {
#include <miscadmin.h>
#include <utils/acl.h>
}

namespace ree::pg {
namespace {

// `used` is the table with its partitions, indexes, constraints, statistics, types and casts, and
// what those call. The check of a domain runs only where it is `nested` in an array, row or range.
constexpr const char* kSelectUntrustedCode = R"(
  WITH RECURSIVE used (class, id, nested) AS (
    SELECT 'pg_class'::regclass::oid, $1, false
    UNION
    SELECT next.*, nested OR class = 'pg_type'::regclass
                             AND (SELECT typtype <> 'd' FROM pg_type WHERE oid = used.id)
    FROM used, LATERAL (
      SELECT classid, objid FROM pg_depend
      WHERE (refclassid, refobjid) = (class, used.id)
        AND (classid = 'pg_cast'::regclass AND class = 'pg_type'::regclass OR deptype = 'a'
             AND classid = ANY ('{pg_class,pg_constraint,pg_statistic_ext}'::regclass[]::oid[]))
      UNION ALL
      SELECT refclassid, refobjid FROM pg_depend
      WHERE (classid, objid) = (class, used.id)
        AND refclassid = ANY ('{pg_type,pg_proc,pg_operator}'::regclass[]::oid[])
      UNION ALL
      SELECT class, inhrelid FROM pg_inherits
      WHERE class = 'pg_class'::regclass AND inhparent = used.id
      UNION ALL
      SELECT 'pg_class'::regclass, typrelid FROM pg_type
      WHERE class = 'pg_type'::regclass AND oid = used.id AND typrelid <> 0) AS next)
  SELECT pg_describe_object(class, used.id, 0), pg_get_userbyid(author)::text
  FROM used, LATERAL (
    SELECT proowner FROM pg_proc WHERE class = 'pg_proc'::regclass AND oid = used.id
    UNION ALL
    SELECT relowner FROM pg_class
    WHERE class = 'pg_class'::regclass AND oid = used.id
      AND (relkind IN ('v', 'f') OR oid = $1 AND $3)
    UNION ALL
    SELECT typowner FROM pg_type
    WHERE class = 'pg_type'::regclass AND oid = used.id AND typtype = 'd' AND nested) AS code (author)
  WHERE NOT pg_has_role(author, $2, 'USAGE')
  ORDER BY 1 LIMIT 1)";

// A dropped role counts as less privileged.
bool is_less_privileged_role(const std::string& owner_key) {
  const Oid role = find_owner_role(owner_key);
  return guarded([&] {
    return role == InvalidOid ||
           (has_privs_of_role(GetUserId(), role) && !has_privs_of_role(role, GetUserId()));
  });
}

}  // namespace

void require_trust(const StoredRule& stored, const ReadPlan& plan) {
  if (stored.owner.empty() || !is_less_privileged_role(stored.owner)) return;
  for (const RuleVariable& variable : stored.rule.variables) {
    const Oid table = find_table(variable.schema, variable.table);
    if (plan.find(table)) continue;
    const std::vector<QueryRow> code =
        run_catalog_query(kSelectUntrustedCode, {{OIDOID, ObjectIdGetDatum(table)},
                                                 {OIDOID, ObjectIdGetDatum(GetUserId())},
                                                 TableInfo::open(table).row_security});
    if (code.empty()) continue;
    throw Failure(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        "refusing to read " + quote_for_message(variable.table) + " for another role's rule",
        "The code of " + get_text(code[0][0].datum) + " would run with rights that its owner, " +
            get_text(code[0][1].datum) + ", does not have.",
        "Connect as the owner of the rule, or add the rule to a set of your own.");
  }
}

}  // namespace ree::pg
