#include "postgres/catalog/stored_names.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <ranges>

#include "postgres/types/sql_text.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <catalog/namespace.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

using NameParts = std::vector<std::string>;

// Returns 0 unless `text` is a decimal number.
unsigned parse_unsigned(std::string_view text) {
  unsigned number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  return end == text.end() ? number : 0;
}

// Needs no privilege and takes no lock.
Oid lookup_table_oid(const std::string& schema, const std::string& name) {
  return guarded([&] {
    const Oid schema_oid = LookupNamespaceNoError(schema.c_str());
    return schema_oid == InvalidOid ? InvalidOid : get_relname_relid(name.c_str(), schema_oid);
  });
}

AttrNumber find_column_number(Oid table, const std::string& name) {
  return std::max<AttrNumber>(0, guarded([&] { return get_attnum(table, name.c_str()); }));
}

// Returns an empty string if the column does not exist or has been dropped.
std::string get_existing_column_name(ColumnAddress address) {
  const char* name = guarded([&] { return get_attname(address.table, address.column, true); });
  return name != nullptr && find_column_number(address.table, name) > 0 ? name : "";
}

ColumnAddress get_column_address(const TableBinding& binding, std::size_t ordinal) {
  ColumnAddress address{binding.oid};
  if (ordinal == 0 || ordinal > binding.column_numbers.size()) return address;
  address.column = binding.column_numbers[ordinal - 1];
  if (get_existing_column_name(address).empty()) address.column = 0;
  return address;
}

bool is_identifier_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' ||
         IS_HIGHBIT_SET(c);
}

// Returns the offset after the quoted token or run of identifier characters at `start`. An
// unterminated quote extends to the end: unlike PostgreSQL's scanner, this must accept any text.
std::size_t find_token_end(const std::string& text, std::size_t start) {
  const bool is_escape_string = text.compare(start, 2, "E'") == 0;
  std::size_t end = is_escape_string ? start + 1 : start;
  const char quote = text[end];
  if (quote != '\'' && quote != '"') {
    while (end < text.size() && is_identifier_character(text[end])) ++end;
    return end;
  }
  for (++end; end < text.size(); ++end) {
    const bool is_escaped =
        text[end] == quote ? text[end + 1] == quote : is_escape_string && text[end] == '\\';
    if (is_escaped) {
      ++end;
    } else if (text[end] == quote) {
      return end + 1;
    }
  }
  return text.size();
}

// Calls `rename` on each dotted name in `text` that is not a function name, and replaces the name
// if `rename` changes its parts.
std::string replace_dotted_names(const std::string& text,
                                 const std::function<void(NameParts&)>& rename) {
  std::string result;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = find_token_end(text, start);
    const bool is_name = end > start && text[end - 1] != '\'';
    while (is_name && end + 1 < text.size() && text[end] == '.')
      end = find_token_end(text, end + 1);
    end = std::max(end, start + 1);
    std::string token = text.substr(start, end - start);
    const NameParts parts = is_name && text[end] != '(' ? split_identifiers(token) : NameParts();
    NameParts renamed = parts;
    if (!parts.empty()) rename(renamed);
    if (renamed != parts) {
      std::ranges::transform(renamed, renamed.begin(), quote_sql_identifier);
      token = join_strings(renamed, ".");
    }
    result += token;
  }
  return result;
}

std::string get_saved_table_name(const ReadEntry& entry) {
  return quote_qualified_name(entry.schema, entry.table);
}

StoredNames::Target get_target_argument(FunctionCallInfo fcinfo, int index) {
  return PG_GETARG_BOOL(index) ? StoredNames::Target::kOriginal : StoredNames::Target::kCurrent;
}

// get_owner_key(role_oid oid)
Datum get_owner_key_function(FunctionCallInfo fcinfo) {
  return parse_datum(NAMEOID, get_owner_key(PG_GETARG_OID(0)));
}

// get_owner_name(owner_key name)
Datum get_owner_name_function(FunctionCallInfo fcinfo) {
  return parse_datum(NAMEOID, get_owner_name(NameStr(*PG_GETARG_NAME(0))));
}

// get_table_name(reads text[], table_name text, original boolean)
Datum get_table_name_function(FunctionCallInfo fcinfo) {
  StoredNames names(PG_GETARG_DATUM(0), get_target_argument(fcinfo, 2));
  return SqlValue(names.resolve_name(get_text(PG_GETARG_DATUM(1)), "").table_name).datum;
}

// get_column_name(reads text[], table_name text, column_name text, original boolean)
Datum get_column_name_function(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(2)) PG_RETURN_NULL();
  const std::string table = PG_ARGISNULL(1) ? "" : get_text(PG_GETARG_DATUM(1));
  const std::string column = get_text(PG_GETARG_DATUM(2));
  if (column.empty()) return PG_GETARG_DATUM(2);
  StoredNames names(PG_GETARG_DATUM(0), get_target_argument(fcinfo, 3));
  return SqlValue(names.resolve_name(table, column).column_name).datum;
}

// get_rule_text(reads text[], tables text[], rule text)
Datum get_rule_text_function(FunctionCallInfo fcinfo) {
  StoredNames names(PG_GETARG_DATUM(0));
  return SqlValue(
             names.translate_rule(get_text_array(PG_GETARG_DATUM(1)), get_text(PG_GETARG_DATUM(2))))
      .datum;
}

// get_argument_text(reads text[], source text, argument text)
Datum get_argument_text_function(FunctionCallInfo fcinfo) {
  StoredNames names(PG_GETARG_DATUM(0));
  return SqlValue(
             names.translate_argument(get_text(PG_GETARG_DATUM(1)), get_text(PG_GETARG_DATUM(2))))
      .datum;
}

// local_text(tables text[], rule text)
Datum local_text_function(FunctionCallInfo fcinfo) {
  return SqlValue(
             localize_rule_text(get_text_array(PG_GETARG_DATUM(0)), get_text(PG_GETARG_DATUM(1))))
      .datum;
}

}  // namespace

ReadEntry::Kind ReadEntry::get_kind() const {
  if (!schema.empty()) return owner.empty() ? Kind::kName : Kind::kColumn;
  if (!owner.empty()) return Kind::kAuthor;
  return column.empty() ? Kind::kAuthorOnly : Kind::kSetting;
}

StoredNames::StoredNames(Datum reads, Target target) : target_(target) {
  constexpr std::size_t kFieldCount = 5;
  const std::vector<std::string> fields = get_text_array(reads);
  for (std::size_t i = 0; i + kFieldCount <= fields.size(); i += kFieldCount) {
    entries_.push_back({fields[i], fields[i + 1], fields[i + 2], fields[i + 3], fields[i + 4]});
  }
}

ResolvedRead StoredNames::resolve_entry(const ReadEntry& entry) {
  ResolvedRead read{{}, {}, true, get_saved_table_name(entry), entry.column};
  const std::size_t dot = entry.stamp.find('.');
  if (dot == std::string::npos) return read;
  const std::string table_id = entry.stamp.substr(0, dot);
  const unsigned ordinal = parse_unsigned(entry.stamp.substr(dot + 1));

  // Until ALTER EXTENSION ree UPDATE, a stamp of 0.1.0 is oid.attnum.
  if (const Oid oid = parse_unsigned(table_id); oid != InvalidOid) {
    if (!get_qualified_table_name(oid).empty())
      read.original = read.current = {oid, static_cast<AttrNumber>(ordinal)};
    return read;
  }

  if (!identities_.contains(table_id)) identities_[table_id] = load_table_identity(table_id);
  const auto& [original, current] = identities_[table_id];
  read.original = get_column_address(original, ordinal);
  read.current = get_column_address(current, ordinal);
  read.is_restricted = current.is_restricted;
  if (read.current.column == 0) read.current.column = find_column_number(current.oid, entry.column);

  const bool uses_original = target_ == Target::kOriginal && original.oid != InvalidOid;
  const TableBinding& binding = uses_original ? original : current;
  const ColumnAddress address = uses_original ? read.original : read.current;
  if (!binding.name.empty()) read.table_name = binding.name;
  if (ordinal > 0 && ordinal <= binding.column_names.size())
    read.column_name = binding.column_names[ordinal - 1];
  if (std::string name = get_qualified_table_name(address.table); !name.empty())
    read.table_name = std::move(name);
  if (std::string name = get_existing_column_name(address); !name.empty())
    read.column_name = std::move(name);
  return read;
}

ResolvedRead StoredNames::resolve_name(const std::string& table, const std::string& column) {
  const NameParts parts = split_identifiers(table);
  ResolvedRead read{{}, {}, true, table, column};
  // ree_store.changes appends the entries of the newer run, and those must win.
  for (const ReadEntry& entry : entries_ | std::views::reverse) {
    const bool is_same_table =
        table.empty() || (parts.size() == 2 && parts[0] == entry.schema && parts[1] == entry.table);
    if (entry.schema.empty() || !is_same_table || (!column.empty() && column != entry.column))
      continue;
    read = resolve_entry(entry);
    if (read.current.table != InvalidOid) break;
  }
  return read;
}

std::string StoredNames::translate_rule(const std::vector<std::string>& tables,
                                        const std::string& rule) {
  const std::string from_list = format_from_list(tables);
  if (!rule.starts_with(from_list)) return rule;
  std::vector<std::string> current_tables;
  current_tables.reserve(tables.size());
  for (const std::string& table : tables)
    current_tables.push_back(resolve_name(table, "").table_name);
  const auto rename_column = [&](NameParts& parts) {
    for (std::size_t variable = 0; variable < tables.size() && parts.size() == 2; ++variable) {
      if (parts[0] == "t" + std::to_string(variable))
        parts[1] = resolve_name(tables[variable], parts[1]).column_name;
    }
  };
  return format_from_list(current_tables) +
         replace_dotted_names(rule.substr(from_list.size()), rename_column);
}

std::string StoredNames::translate_argument(const std::string& source,
                                            const std::string& argument) {
  const auto rename_column = [&](NameParts& parts) {
    const NameParts qualifier(parts.begin(), parts.end() - 1);
    const auto names_table = [&](const ReadEntry& entry) {
      return qualifier == NameParts{entry.table} ||
             qualifier == NameParts{entry.schema, entry.table};
    };
    // Without a table name, a column of the source is preferred, as in a call.
    const bool has_table_name = std::ranges::any_of(entries_, names_table);
    const ReadEntry* match = nullptr;
    for (const ReadEntry& entry : entries_) {
      if (entry.schema.empty() || entry.column != parts.back() ||
          (has_table_name && !names_table(entry)))
        continue;
      if (match == nullptr || get_saved_table_name(entry) == source) match = &entry;
    }
    if (match == nullptr) return;
    const ResolvedRead read = resolve_entry(*match);
    const auto [schema, table] = split_qualified_name(read.table_name);
    parts.back() = read.column_name;
    if (has_table_name) parts[parts.size() - 2] = table;
    if (has_table_name && parts.size() == 3) parts[0] = schema;
  };
  // A column may be written without the quotes that SQL would need, alone or after its table.
  for (const ReadEntry& entry : entries_) {
    if (entry.schema.empty() || entry.column.empty()) continue;
    if (argument != entry.column && argument != entry.table + "." + entry.column) continue;
    NameParts parts{entry.column};
    if (argument != entry.column) parts.insert(parts.begin(), entry.table);
    rename_column(parts);
    return join_strings(parts, ".");
  }
  return replace_dotted_names(argument, rename_column);
}

std::vector<ReadEntry> StoredNames::translate_entries() {
  std::vector<ReadEntry> entries = entries_;
  for (ReadEntry& entry : entries) {
    if (entry.schema.empty()) continue;
    const ResolvedRead read = resolve_entry(entry);
    std::tie(entry.schema, entry.table) = split_qualified_name(read.table_name);
    entry.column = read.column_name;
  }
  return entries;
}

std::string format_read_entries(const std::vector<ReadEntry>& entries) {
  std::vector<std::string> rows;
  rows.reserve(entries.size());
  for (const ReadEntry& entry : entries) {
    rows.push_back(
        format_array({entry.schema, entry.table, entry.owner, entry.column, entry.stamp}));
  }
  return "{" + join_strings(rows, ",") + "}";
}

std::string format_from_list(const std::vector<std::string>& tables) {
  std::vector<std::string> entries = tables;
  for (std::size_t variable = 0; variable < tables.size(); ++variable)
    entries[variable] += " t" + std::to_string(variable);
  return join_strings(entries, ", ");
}

std::string localize_rule_text(std::vector<std::string> tables, const std::string& rule) {
  const std::string qualified = format_from_list(tables);
  if (!rule.starts_with(qualified)) return rule;
  for (std::string& name : tables) {
    const auto [schema, table] = split_qualified_name(name);
    const Oid oid = lookup_table_oid(schema, table);
    if (oid != InvalidOid) name = format_datum(REGCLASSOID, ObjectIdGetDatum(oid));
  }
  return format_from_list(tables) + rule.substr(qualified.size());
}

std::pair<std::string, std::string> split_qualified_name(const std::string& name) {
  const NameParts parts = split_identifiers(name);
  if (parts.size() != 2) throw Failure(ERRCODE_INVALID_NAME, "invalid table name " + name);
  return {parts[0], parts[1]};
}

}  // namespace ree::pg

REE_FUNCTION(ree_get_owner_key, ree::pg::get_owner_key_function)
REE_FUNCTION(ree_get_owner_name, ree::pg::get_owner_name_function)
REE_FUNCTION(ree_get_table_name, ree::pg::get_table_name_function)
REE_FUNCTION(ree_get_column_name, ree::pg::get_column_name_function)
REE_FUNCTION(ree_get_rule_text, ree::pg::get_rule_text_function)
REE_FUNCTION(ree_get_argument_text, ree::pg::get_argument_text_function)
REE_FUNCTION(ree_local_text, ree::pg::local_text_function)
