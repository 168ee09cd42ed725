// The tables of a schema and the foreign keys between them, declared or not.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "postgres/scan/table_info.h"

namespace ree::pg {

struct SchemaJoin {
  std::size_t table;  // indexes into SchemaGraph::tables
  std::size_t referenced_table;
  std::string condition;  // as the argument `joins` takes it; empty for a declared foreign key
};

struct SchemaGraph {
  std::vector<TableInfo> tables;
  std::vector<SchemaJoin> joins;
};

// Takes the tables, partitioned tables and materialized views of `schema`, by name, and warns of
// each that the caller cannot read.
SchemaGraph build_schema_graph(Oid schema);

// `source`, the tables that it refers to, the nearest first, and those that refer to it directly.
std::vector<std::size_t> choose_related_tables(const SchemaGraph& graph, std::size_t source);

// Runs `search` in a subtransaction on `source` and its related tables, or if that fails on
// `source` alone. Warns of each failure that concerns only this table, and returns whether a search
// succeeded.
bool search_schema_table(const SchemaGraph& graph, std::size_t source,
                         const std::function<void(const std::vector<std::size_t>&)>& search);

// The values of the arguments `related` and `joins` that search tables[0] beside the others.
std::vector<std::string> get_related_names(const SchemaGraph& graph,
                                           const std::vector<std::size_t>& tables);
std::vector<std::string> get_inferred_joins(const SchemaGraph& graph,
                                            const std::vector<std::size_t>& tables);

// The arguments of ree_discover, each as `name => value`, that search tables[0] beside the others.
std::vector<std::string> format_relation_arguments(const SchemaGraph& graph,
                                                   const std::vector<std::size_t>& tables,
                                                   bool with_joins);

}  // namespace ree::pg
