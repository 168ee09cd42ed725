#include "postgres/scan/read_plan.h"

#include <ranges>

#include "postgres/types/sql_text.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace ree::pg {

bool has_exact_image(const Attribute& attribute) {
  const ValueType& type = attribute.type.value();
  if (type.oid == NUMERICOID) return attribute.type_modifier >= 0;  // it fixes the scale
  return type.bytewise && type.oid != FLOAT4OID && type.oid != FLOAT8OID && type.oid != BPCHAROID;
}

std::vector<const Attribute*> ReadPlan::Entry::attributes() const {
  std::vector<const Attribute*> planned;
  for (const Attribute& attribute : info.attributes) {
    if (columns.contains(attribute.name)) planned.push_back(&attribute);
  }
  return planned;
}

std::vector<ColumnId> ReadPlan::Entry::get_inexact_inputs() const {
  std::vector<ColumnId> inputs;
  for (const auto& [index, attribute] : std::views::enumerate(attributes())) {
    if (expression_inputs.contains(attribute->name) && !has_exact_image(*attribute))
      inputs.emplace_back(index);
  }
  return inputs;
}

std::string ReadPlan::make_derived_column_name(TableId table, std::string key) const {
  while (info(table).find(key) != nullptr) key += ' ';
  return key;
}

std::optional<TableId> ReadPlan::find(Oid table) const {
  for (TableId id; id < entries_.size(); ++id) {
    if (info(id).oid == table) return id;
  }
  return std::nullopt;
}

TableId ReadPlan::get_table_id(const RuleVariable& variable) const {
  return find(find_table(variable.schema, variable.table)).value();
}

TableId ReadPlan::add_table(Oid table) {
  if (const std::optional<TableId> known = find(table)) return *known;
  entries_.push_back({TableInfo::open(table), {}});
  return TableId(entries_.size() - 1);
}

void ReadPlan::add_column(TableId table, const std::string& column) {
  Entry& entry = entries_[table];
  // entry.info has a type for an opaque column, so the error must come from a fresh copy.
  if (entry.opaque_columns.contains(column))
    std::ignore = TableInfo::open(entry.info.oid).require_column(column);
  entry.columns.insert(entry.info.require_column(column).name);
}

void ReadPlan::add_null_tested_column(TableId table, const std::string& column) {
  Entry& entry = entries_[table];
  const auto attribute = std::ranges::find(entry.info.attributes, column, &Attribute::name);
  if (attribute != entry.info.attributes.end() && attribute->readable && !attribute->type) {
    ValueType& type = attribute->type.emplace();
    type.bytewise = true;
    guarded([&] {
      type.oid = getBaseType(attribute->declared_type);
      type.collation = get_typcollation(type.oid);
      get_typlenbyval(type.oid, &type.length, &type.by_value);
    });
    entry.opaque_columns.insert(column);
  }
  entry.columns.insert(entry.info.require_column(column).name);
}

void ReadPlan::add_expression_input(TableId table, const std::string& column) {
  add_null_tested_column(table, column);
  entries_[table].expression_inputs.insert(column);
}

void ReadPlan::add_all_columns(TableId table, const std::set<std::string>& except) {
  for (const Attribute& attribute : info(table).attributes) {
    if (except.contains(attribute.name)) continue;
    if (attribute.usable() && !entries_[table].opaque_columns.contains(attribute.name)) {
      entries_[table].columns.insert(attribute.name);
      continue;
    }
    report_message(NOTICE,
                   "skipping column " + quote_for_message(attribute.name) + " of table " +
                       quote_for_message(info(table).name),
                   attribute.readable
                       ? "Type " + get_type_name(attribute.declared_type) + " has no equality."
                       : "You have no permission to read it.");
  }
}

bool ReadPlan::add_primary_key(TableId table) {
  const std::vector<std::string> key = info(table).get_usable_key();
  entries_[table].columns.insert(key.begin(), key.end());
  return !key.empty();
}

}  // namespace ree::pg
