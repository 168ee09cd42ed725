#include "postgres/scan/table_info.h"

#include <algorithm>
#include <array>

#include "postgres/types/sql_text.h"

extern "C" {
#include <access/htup_details.h>
#include <access/relation.h>
#include <access/sysattr.h>
#include <catalog/namespace.h>
#include <catalog/pg_constraint.h>
#include <catalog/pg_inherits.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
#include <utils/rls.h>
#include <utils/syscache.h>
#include <utils/varlena.h>
}

namespace ree::pg {
namespace {

std::string get_attribute_name(Oid table, int number) {
  return guarded([&] { return get_attname(table, static_cast<AttrNumber>(number), false); });
}

std::vector<Attribute> read_attributes(Relation relation) {
  const Oid table = RelationGetRelid(relation);
  const bool all_readable =
      guarded([&] { return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK; });
  std::vector<Attribute> attributes;
  for (int i = 0; i < RelationGetNumberOfAttributes(relation); ++i) {
    const FormData_pg_attribute form = *TupleDescAttr(RelationGetDescr(relation), i);
    if (form.attisdropped) continue;
    const bool readable =
        all_readable || guarded([&] {
          return pg_attribute_aclcheck(table, form.attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
        });
    attributes.push_back({NameStr(form.attname), form.atttypid,
                          ValueType::lookup(form.atttypid, form.attcollation), readable,
                          form.atttypmod});
  }
  return attributes;
}

// A primary key is not enforced across inheritance children, whose rows a scan includes.
std::vector<std::string> read_primary_key(Oid table, char kind) {
  if (has_inheritance_children(table, kind)) return {};
  const Bitmapset* numbers = guarded([&] {
    Oid constraint = InvalidOid;
    return get_primary_key_attnos(table, true, &constraint);
  });
  std::vector<std::string> columns;
  for (int bit = bms_next_member(numbers, -1); bit >= 0; bit = bms_next_member(numbers, bit)) {
    columns.push_back(get_attribute_name(table, bit + FirstLowInvalidHeapAttributeNumber));
  }
  return columns;
}

bool has_foreign_inheritor(Oid table) {
  const List* parts = find_all_inheritors(table, NoLock, nullptr);
  for (int i = 1; i < list_length(parts); ++i) {
    if (get_rel_relkind(list_nth_oid(parts, i)) == RELKIND_FOREIGN_TABLE) return true;
  }
  return false;
}

// A PERIOD key tests its last column for range containment, so it is not an equality join.
bool is_period_key([[maybe_unused]] Oid constraint) {
#if PG_VERSION_NUM >= 180000
  return guarded([&] {
    HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
    if (tuple == nullptr) elog(ERROR, "cache lookup failed for constraint %u", constraint);
    const bool is_period = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple))->conperiod;
    ReleaseSysCache(tuple);
    return is_period;
  });
#else
  return false;
#endif
}

std::vector<ForeignKey> read_foreign_keys(Relation relation) {
  const auto* declared =
      static_cast<List*>(guarded([&] { return copyObjectImpl(RelationGetFKeyList(relation)); }));
  std::vector<ForeignKey> keys;
  for (int i = 0; i < list_length(declared); ++i) {
    const auto& info = *static_cast<ForeignKeyCacheInfo*>(list_nth(declared, i));
    if (is_period_key(info.conoid)) continue;
    ForeignKey& key = keys.emplace_back();
    key.target = info.confrelid;
    for (int part = 0; part < info.nkeys; ++part) {
      key.columns.push_back(get_attribute_name(info.conrelid, info.conkey[part]));
      key.target_columns.push_back(get_attribute_name(info.confrelid, info.confkey[part]));
    }
  }
  return keys;
}

}  // namespace

TableInfo TableInfo::open(Oid table) {
  Relation relation = guarded([&] { return try_relation_open(table, AccessShareLock); });
  if (relation == nullptr) {
    throw Failure(ERRCODE_UNDEFINED_TABLE,
                  "relation with OID " + std::to_string(table) + " does not exist");
  }
  TableInfo info;
  info.oid = table;
  info.name = RelationGetRelationName(relation);
  info.kind = relation->rd_rel->relkind;
  info.sql_name = format_datum(REGCLASSOID, ObjectIdGetDatum(table));
  guarded([&] {
    info.schema = get_namespace_name_or_temp(RelationGetNamespace(relation));
    info.owner = GetUserNameFromId(relation->rd_rel->relowner, false);
    info.row_security = check_enable_rls(table, InvalidOid, true) == RLS_ENABLED;
    info.has_foreign_descendant = has_foreign_inheritor(table);
  });
  info.attributes = read_attributes(relation);
  info.primary_key = read_primary_key(table, info.kind);
  info.foreign_keys = read_foreign_keys(relation);
  guarded([&] { relation_close(relation, NoLock); });

  constexpr std::array kSupportedKinds = {RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW,
                                          RELKIND_MATVIEW, RELKIND_FOREIGN_TABLE};
  if (!std::ranges::contains(kSupportedKinds, info.kind)) {
    throw Failure(ERRCODE_WRONG_OBJECT_TYPE,
                  quote_for_message(info.name) + " is not a table or a view");
  }
  if (!info.attributes.empty() && std::ranges::none_of(info.attributes, &Attribute::readable)) {
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for table " + info.name);
  }
  return info;
}

std::string TableInfo::qualified_name() const { return quote_qualified_name(schema, name); }

bool has_inheritance_children(Oid table, char kind) {
  return kind == RELKIND_RELATION &&
         guarded([&] { return find_inheritance_children(table, NoLock); }) != NIL;
}

std::vector<std::string> TableInfo::get_usable_key() const {
  const auto usable = [&](const std::string& column) { return find(column)->usable(); };
  return std::ranges::all_of(primary_key, usable) ? primary_key : std::vector<std::string>();
}

const Attribute* TableInfo::find(const std::string& column) const {
  const auto found = std::ranges::find(attributes, column, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

const Attribute& TableInfo::require_column(const std::string& column) const {
  const Attribute* attribute = find(column);
  if (attribute != nullptr && attribute->usable()) return *attribute;
  const std::string subject =
      "column " + quote_for_message(column) + " of table " + quote_for_message(name);
  if (attribute == nullptr) {
    throw Failure(ERRCODE_UNDEFINED_COLUMN, subject + " does not exist", "",
                  suggest_column(column));
  }
  if (!attribute->readable) {
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for " + subject);
  }
  throw Failure(ERRCODE_UNDEFINED_FUNCTION, subject + " cannot be used in a rule",
                "Type " + get_type_name(attribute->declared_type) + " has no equality.",
                "Cast the column, for example to jsonb or text.");
}

std::string TableInfo::suggest_column(const std::string& column) const {
  if (column.size() >= NAMEDATALEN) return {};
  std::string hint;
  int min_distance = static_cast<int>(column.size()) / 2 + 1;
  for (const Attribute& attribute : attributes) {
    const int distance = guarded([&] {
      if (pg_strcasecmp(column.c_str(), attribute.name.c_str()) == 0) return 0;
      return varstr_levenshtein(column.data(), static_cast<int>(column.size()),
                                attribute.name.data(), static_cast<int>(attribute.name.size()), 1,
                                1, 1, true);
    });
    if (distance >= min_distance) continue;
    min_distance = distance;
    hint = "Perhaps you meant the column " + quote_for_message(attribute.name) + ".";
  }
  return hint;
}

Oid find_table(const std::string& schema, const std::string& name) {
  const Oid table = guarded([&] {
    RangeVar* range_var =
        makeRangeVar(schema.empty() ? nullptr : pstrdup(schema.c_str()), pstrdup(name.c_str()), -1);
    return RangeVarGetRelid(range_var, AccessShareLock, true);
  });
  if (table != InvalidOid) return table;
  throw Failure(ERRCODE_UNDEFINED_TABLE,
                "relation " + quote_for_message(schema.empty() ? name : schema + "." + name) +
                    " does not exist");
}

}  // namespace ree::pg
