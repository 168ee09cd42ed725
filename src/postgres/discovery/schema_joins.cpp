#include "postgres/discovery/schema_joins.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "postgres/parser/joins.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/scan/dataset.h"
#include "postgres/types/sql_text.h"
#include "ree/discovery/foreign_keys.h"

namespace ree::pg {
namespace {

// Rules through longer paths are rare, and each further table is read in full.
constexpr int kMaxLookupDepth = 2;
constexpr std::size_t kMaxRelatedTablesPerSource = 12;

std::vector<TableInfo> open_schema_tables(Oid schema) {
  std::vector<Oid> oids;
  for_each_row(
      std::format(
          "SELECT oid FROM pg_catalog.pg_class WHERE relnamespace OPERATOR(pg_catalog.=) '{}' "
          "AND relkind OPERATOR(pg_catalog.=) ANY ('{{r,p,m}}') AND NOT relispartition "
          "AND relispopulated AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend "
          "WHERE objid OPERATOR(pg_catalog.=) oid AND deptype OPERATOR(pg_catalog.=) 'e') ORDER BY "
          "relname",
          schema),
      [&](const QueriedRow& row) {
        oids.push_back(DatumGetObjectId(row.datums[0]));
        return true;
      });
  std::vector<TableInfo> tables;
  for (const Oid oid : oids) {
    if (const auto error = run_in_subtransaction([&] { tables.push_back(TableInfo::open(oid)); })) {
      report_message(WARNING, std::string("skipping a table: ") + error->what(), error->detail());
    }
  }
  return tables;
}

void add_declared_keys(SchemaGraph& graph) {
  for (const auto& [index, table] : graph.tables | std::views::enumerate) {
    for (const ForeignKey& key : table.foreign_keys) {
      const auto target = std::ranges::find(graph.tables, key.target, &TableInfo::oid);
      if (target != graph.tables.end()) {
        graph.joins.push_back({static_cast<std::size_t>(index),
                               static_cast<std::size_t>(target - graph.tables.begin()),
                               {}});
      }
    }
  }
}

// A declared foreign key is not also inferred, and nor is any other from its columns.
void add_inferred_keys(SchemaGraph& graph) {
  ReadPlan plan;
  for (const TableInfo& info : graph.tables) {
    const TableId table = plan.add_table(info.oid);
    for (const Attribute& attribute : info.attributes) {
      if (attribute.usable() && attribute.type->type_class != TypeClass::kBoolean)
        plan.add_column(table, attribute.name);
    }
  }
  Job job(make_job_settings());
  const Dataset dataset(plan, job);
  DiscoverOptions options;
  for (const NamedJoin& join : get_declared_joins(plan, false))
    options.joins.push_back(bind_join(join, dataset));
  for (const Join& join : infer_foreign_keys(dataset.db(), options, job)) {
    if (std::ranges::contains(options.joins, join)) continue;
    std::vector<std::string> equalities;
    const auto print_column = [&](ColumnRef ref) {
      return dataset.info(ref.table).qualified_name() + "." + dataset.db().column(ref).sql_name;
    };
    for (const auto [left, right] : std::views::zip(join.left, join.right))
      equalities.push_back(print_column(left) + " = " + print_column(right));
    graph.joins.push_back(
        {join.left[0].table, join.right[0].table, join_strings(equalities, " AND ")});
  }
}

}  // namespace

SchemaGraph build_schema_graph(Oid schema) {
  SchemaGraph graph{open_schema_tables(schema), {}};
  add_declared_keys(graph);
  if (graph.tables.size() < 2) return graph;
  try {
    if (const auto error = run_in_subtransaction([&] { add_inferred_keys(graph); })) {
      report_message(WARNING, "following only declared foreign keys", error->what());
    }
  } catch (const MemoryBudgetExceeded&) {
    report_message(WARNING, "following only declared foreign keys",
                   "The schema's tables do not fit in ree.max_memory together.",
                   "Raise ree.max_memory to have undeclared ones found too.");
  }
  return graph;
}

std::vector<std::size_t> choose_related_tables(const SchemaGraph& graph, std::size_t source) {
  std::vector<std::size_t> tables{source};
  const auto add_table = [&](std::size_t table) {
    if (tables.size() <= kMaxRelatedTablesPerSource && !std::ranges::contains(tables, table))
      tables.push_back(table);
  };
  for (int depth = 0; depth < kMaxLookupDepth; ++depth) {
    const std::size_t reached_count = tables.size();
    for (const SchemaJoin& join : graph.joins) {
      if (std::ranges::contains(std::span(tables).first(reached_count), join.table))
        add_table(join.referenced_table);
    }
  }
  for (const SchemaJoin& join : graph.joins) {
    if (join.referenced_table == source) add_table(join.table);
  }
  return tables;
}

bool search_schema_table(const SchemaGraph& graph, std::size_t source,
                         const std::function<void(const std::vector<std::size_t>&)>& search) {
  const auto try_search = [&](const std::vector<std::size_t>& tables) -> std::optional<Failure> {
    try {
      return run_in_subtransaction([&] { search(tables); });
    } catch (const Failure& failure) {
      const int category = ERRCODE_TO_CATEGORY(failure.sqlstate());
      if (category != ERRCODE_INSUFFICIENT_RESOURCES &&
          category != ERRCODE_PROGRAM_LIMIT_EXCEEDED &&
          failure.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE) {
        throw;
      }
      return failure;
    }
  };
  const std::vector<std::size_t> tables = choose_related_tables(graph, source);
  const std::optional<Failure> error = try_search(tables);
  if (!error) return true;
  // A table that is too large does not fail those that it is related to.
  const bool is_searched_alone = tables.size() > 1 && !try_search({source});
  const std::string& name = graph.tables[source].sql_name;
  report_message(WARNING,
                 is_searched_alone ? std::format("searched table {} without its related tables: {}",
                                                 name, error->what())
                                   : std::format("skipping table {}: {}", name, error->what()),
                 error->detail(), error->hint());
  return is_searched_alone;
}

std::vector<std::string> get_related_names(const SchemaGraph& graph,
                                           const std::vector<std::size_t>& tables) {
  std::vector<std::string> related;
  for (const std::size_t table : tables | std::views::drop(1))
    related.push_back(graph.tables[table].qualified_name());
  return related;
}

std::vector<std::string> get_inferred_joins(const SchemaGraph& graph,
                                            const std::vector<std::size_t>& tables) {
  std::vector<std::string> joins;
  for (const SchemaJoin& join : graph.joins) {
    if (!join.condition.empty() && std::ranges::contains(tables, join.table) &&
        std::ranges::contains(tables, join.referenced_table)) {
      joins.push_back(join.condition);
    }
  }
  return joins;
}

std::vector<std::string> format_relation_arguments(const SchemaGraph& graph,
                                                   const std::vector<std::size_t>& tables,
                                                   bool with_joins) {
  std::vector<std::string> items{"child_rules => false"};
  const auto add_list = [&](const std::string& name, const std::vector<std::string>& values) {
    if (!values.empty()) items.push_back(name + " => " + quote_sql_literal(format_array(values)));
  };
  add_list("related", get_related_names(graph, tables));
  if (with_joins) add_list("joins", get_inferred_joins(graph, tables));
  return items;
}

}  // namespace ree::pg
