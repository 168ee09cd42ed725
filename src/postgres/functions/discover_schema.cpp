// ree_discover_schema: a discovery for each table of a schema, along the foreign keys between them.
#include <algorithm>
#include <format>
#include <utility>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/extension_schema.h"
#include "postgres/cluster/remote_discovery.h"
#include "postgres/cluster/replicas.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/discovery/schema_joins.h"
#include "postgres/runtime/query.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

constexpr std::array<Oid, 10> kDiscoverResultTypes{INT8OID, TEXTOID,   INT8OID, INT8OID, FLOAT8OID,
                                                   INT8OID, FLOAT8OID, INT4OID, TEXTOID, TEXTOID};

// An ordinary call, so that its saved run can be repeated by ree_rediscover.
std::string build_discovery_query(const Arguments& arguments, const SchemaGraph& graph,
                                  const std::vector<std::size_t>& tables) {
  std::vector<std::string> items{quote_sql_literal(graph.tables[tables[0]].qualified_name())};
  const auto add_item = [&](const std::string& name, const std::string& value) {
    items.push_back(name + " => " + quote_sql_literal(value));
  };
  for (const std::string& name : arguments.get_names()) {
    if (name != "source" && name != "workers")
      add_item(name, name == "predicates" ? format_array(arguments.get_list(name))
                                          : arguments.get_required(name));
  }
  const DiscoverOptions options = parse_discovery_options(arguments);
  items.append_range(format_relation_arguments(graph, tables, options.uses_joins()));
  // References need only the columns of the joins, which are read whatever `columns` names.
  const std::vector<Attribute>& attributes = graph.tables[tables[0]].attributes;
  const auto first = std::ranges::find_if(attributes, &Attribute::usable);
  if (options.kinds.references && arguments.get_list("predicates").size() == 1 &&
      first != attributes.end()) {
    add_item("columns", format_array({graph.tables[tables[0]].qualified_name() + "." +
                                      quote_sql_identifier(first->name)}));
  }
  return std::format("SELECT * FROM {}({})", qualify_extension_object("ree_discover"),
                     join_strings(items, ", "));
}

// Appends the query's rows behind `table`.
void run_discovery_query(const std::string& query, Oid table, ResultSet& result) {
  const auto add_row = [&](const QueriedRow& row) {
    const auto get = [&](std::size_t column) {
      SqlValue value(kDiscoverResultTypes[column], row.datums[column]);
      value.is_null = row.nulls[column];
      return value;
    };
    result.add({SqlValue(REGCLASSOID, ObjectIdGetDatum(table)), get(0), get(1), get(2), get(3),
                get(4), get(5), get(6), get(7), get(8), get(9)});
    return true;
  };
  with_new_snapshot([&] { for_each_row(query, add_row); });
}

// Returns the result of a worker for each table, or an empty string where there is none.
std::vector<std::string> discover_on_workers(const Arguments& arguments, const SchemaGraph& graph) {
  if (!arguments.has("workers")) return std::vector<std::string>(graph.tables.size());
  std::vector<Arguments> discoveries;
  std::vector<double> costs;
  for (std::size_t source = 0; source < graph.tables.size(); ++source) {
    const std::vector<std::size_t> tables = choose_related_tables(graph, source);
    Arguments& discovery = discoveries.emplace_back(arguments);
    discovery.set("source", {graph.tables[source].qualified_name()});
    discovery.set("child_rules", {"false"});
    discovery.set("related", get_related_names(graph, tables));
    if (parse_discovery_options(arguments).uses_joins())
      discovery.set("joins", get_inferred_joins(graph, tables));
    costs.push_back(estimate_discovery_cost(graph.tables[source]));
  }
  return Replicas(arguments).run_discoveries(discoveries, costs);
}

Datum execute_discover_schema(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  if (call->args[0].isnull) reject_argument("source", "NULL", "Name a schema.");
  // An invalid argument fails the call, and not each table.
  std::ignore = parse_discovery_options(arguments);
  if (arguments.get_flag("save").value_or(true)) require_writable("Use save => false.");
  const SchemaGraph graph = build_schema_graph(DatumGetObjectId(call->args[0].value));
  if (graph.tables.empty()) report_message(NOTICE, "the schema has no table that you may read");
  const std::vector<std::string> remote_results = discover_on_workers(arguments, graph);
  for (std::size_t source = 0; source < graph.tables.size(); ++source) {
    const TableInfo& table = graph.tables[source];
    std::string remote_result = remote_results[source];  // of the search with related tables
    search_schema_table(graph, source, [&](const std::vector<std::size_t>& tables) {
      with_remote_discovery(table.oid, std::exchange(remote_result, {}), [&] {
        run_discovery_query(build_discovery_query(arguments, graph, tables), table.oid, result);
      });
    });
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_discover_schema, ree::pg::execute_discover_schema)
