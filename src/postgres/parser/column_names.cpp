#include "postgres/parser/column_names.h"

#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

struct QualifiedName {
  std::vector<std::string> qualifier;
  std::string column;
};

bool matches_qualifier(const std::vector<std::string>& qualifier, const ReadPlan& plan,
                       TableId id) {
  const TableInfo& table = plan.info(id);
  if (qualifier.size() != 1) {
    return qualifier.empty() || qualifier == std::vector{table.schema, table.name};
  }
  const std::string& name = qualifier[0];
  for (const ReadPlan::Entry& entry : plan.entries()) {
    if (entry.info.name == name) return table.name == name;
  }
  return name == "t0" ? id == 0 : name == "t1" || name == "t2" || name == "t3";
}

std::vector<NamedColumn> match_columns(const ReadPlan& plan, const QualifiedName& name) {
  std::vector<NamedColumn> columns;
  for (TableId id; id < plan.entries().size(); ++id) {
    if (matches_qualifier(name.qualifier, plan, id) && plan.info(id).find(name.column) != nullptr) {
      columns.push_back({id, name.column});
    }
  }
  return columns;
}

// Takes `name` verbatim if it is not a valid SQL name.
QualifiedName parse_column_name(const std::string& name) {
  const std::vector<std::string> parts = split_identifiers(name);
  if (parts.empty()) return {{}, name};
  return {{parts.begin(), parts.end() - 1}, parts.back()};
}

[[noreturn]] void reject_column(const ReadPlan& plan, const QualifiedName& name) {
  std::vector<std::string> tables;
  std::string hint;
  for (TableId id; id < plan.entries().size(); ++id) {
    if (!matches_qualifier(name.qualifier, plan, id)) continue;
    tables.push_back(quote_for_message(plan.info(id).name));
    if (hint.empty()) hint = plan.info(id).suggest_column(name.column);
  }
  if (tables.empty()) {
    throw Failure(ERRCODE_UNDEFINED_TABLE,
                  "table " + quote_for_message(join_strings(name.qualifier, ".")) +
                      " is not part of this call",
                  "", "Name the source or a table in \"related\".");
  }
  throw Failure(ERRCODE_UNDEFINED_COLUMN,
                "column " + quote_for_message(name.column) + " does not exist in " +
                    join_strings(tables, " or "),
                "", hint.empty() ? "Give each column as an array element of its own." : hint);
}

}  // namespace

std::vector<NamedColumn> find_columns(const ReadPlan& plan, const std::string& name) {
  const std::size_t dot = name.find('.');
  std::vector<NamedColumn> columns = match_columns(plan, {{}, name});
  if (columns.empty() && dot != std::string::npos) {
    columns = match_columns(plan, {{name.substr(0, dot)}, name.substr(dot + 1)});
  }
  return columns.empty() ? match_columns(plan, parse_column_name(name)) : columns;
}

std::vector<NamedColumn> require_columns(const ReadPlan& plan, const std::string& name) {
  std::vector<NamedColumn> columns = find_columns(plan, name);
  if (columns.empty()) reject_column(plan, parse_column_name(name));
  return columns;
}

std::vector<NamedColumn> require_columns(const ReadPlan& plan, const ast::Column& column) {
  const QualifiedName name{column.qualifier, column.name};
  std::vector<NamedColumn> columns = match_columns(plan, name);
  if (columns.empty()) reject_column(plan, name);
  if (name.qualifier.empty() && columns[0].table == 0) columns.resize(1);
  return columns;
}

}  // namespace ree::pg
