#include "postgres/sqlgen/query_batch.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "postgres/runtime/memory_budget.h"
#include "postgres/sqlgen/sql_select.h"

extern "C" {
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

// These affect time and memory, and no result.
struct BatchParameters {
  // A batch takes further columns only while its GROUP BY stays much smaller than the table.
  double max_shared_groups = 250'000;
  double min_rows_per_shared_group = 20;
  // Bounds the time to plan one statement.
  std::size_t max_queries = 64;
  // Bounds the planner calls for one query, since each candidate batch needs an estimate.
  std::size_t max_candidate_batches = 32;
  // An entry of a hash aggregate with a few key columns.
  double bytes_per_group = 150;
  // The share of the unused memory that the hash tables of one statement may take.
  double max_memory_share = 0.75;
  // A statement has several hash tables, of twice work_mem each, in each of several processes.
  std::size_t work_mems_per_budget = 24;
};
constexpr BatchParameters kBatching;

using ColumnSet = std::set<std::string>;

struct Batch {
  const TableInfo* table;
  ColumnSet columns;
  double group_count = 0;
  std::vector<RuleQuery*> queries{};
};

Select make_group_by(const TableInfo& table, const ColumnSet& columns) {
  SqlList keys;
  for (const std::string& column : columns) keys.push_back("t." + quote_sql_identifier(column));
  return {keys, {table.qualified_name() + " t"}, {}, keys};
}

class BatchPlanner {
 public:
  void add_query(RuleQuery& query) {
    const ReadPlan::Entry& entry = query.rule.get_subject_entry();
    Batch* batch = find_covering_batch(query.rule);
    if (batch == nullptr) batch = extend_batch(query.rule);
    if (batch == nullptr) {
      const double group_count =
          query.rule.can_read_groups() ? estimate_groups(entry.info, entry.columns) : 0;
      batch = &batches_.emplace_back(&entry.info, entry.columns, group_count);
    }
    batch->queries.push_back(&query);
  }

  [[nodiscard]] const std::vector<Batch>& get_batches() const { return batches_; }

 private:
  // With no column, estimates the number of rows.
  double estimate_groups(const TableInfo& table, const ColumnSet& columns) {
    const auto [entry, is_new] = estimates_.try_emplace({table.oid, columns});
    if (is_new) entry->second = estimate_query(make_group_by(table, columns).format()).rows;
    return entry->second;
  }

  // Each query of a statement keeps its two hash tables until the statement ends.
  static bool can_add(const Batch& batch, const RuleDeparser& rule, double group_count) {
    const RuleDeparser& first = batch.queries[0]->rule;
    const double bytes_per_query = 2 * std::min(group_count * kBatching.bytes_per_group,
                                                static_cast<double>(get_hash_memory_limit()));
    return batch.table->oid == rule.get_subject_entry().info.oid &&
           batch.queries.size() < kBatching.max_queries && rule.can_read_groups() &&
           first.can_read_groups() &&
           rule.get_required_time_zone() == first.get_required_time_zone() &&
           bytes_per_query * static_cast<double>(batch.queries.size() + 1) <
               static_cast<double>(MemoryBudget::get_unused_bytes()) * kBatching.max_memory_share;
  }

  // Returns the batch with the fewest groups that has all the rule's columns, or null.
  Batch* find_covering_batch(const RuleDeparser& rule) {
    Batch* best = nullptr;
    for (Batch& batch : batches_) {
      if (can_add(batch, rule, batch.group_count) &&
          std::ranges::includes(batch.columns, rule.get_subject_entry().columns) &&
          (best == nullptr || batch.group_count < best->group_count)) {
        best = &batch;
      }
    }
    return best;
  }

  // Adds the rule's columns to a recent batch and returns it, or returns null.
  Batch* extend_batch(const RuleDeparser& rule) {
    if (!rule.can_read_groups()) return nullptr;
    const ReadPlan::Entry& entry = rule.get_subject_entry();
    const double max_groups =
        std::min(kBatching.max_shared_groups,
                 estimate_groups(entry.info, {}) / kBatching.min_rows_per_shared_group);
    const double own_groups = estimate_groups(entry.info, entry.columns);
    for (Batch& batch :
         std::span(batches_).last(std::min(batches_.size(), kBatching.max_candidate_batches))) {
      const double min_groups = std::max(batch.group_count, own_groups);
      if (!can_add(batch, rule, min_groups)) continue;
      ColumnSet columns = batch.columns;
      columns.insert_range(entry.columns);
      if (columns != entry.columns &&
          (min_groups > max_groups || estimate_groups(entry.info, columns) > max_groups)) {
        continue;
      }
      if (!can_add(batch, rule, estimate_groups(entry.info, columns))) continue;
      batch.group_count = estimate_groups(entry.info, columns);
      batch.columns = std::move(columns);
      return &batch;
    }
    return nullptr;
  }

  std::vector<Batch> batches_;
  std::map<std::pair<Oid, ColumnSet>, double> estimates_;
};

// The first column of the result is the index of the query in the batch.
std::string build_batch_sql(const Batch& batch) {
  const std::string weight = batch.queries[0]->rule.make_new_column_name("group_size");
  SqlList parts;
  for (RuleQuery* query : batch.queries) {
    if (batch.queries.size() > 1) query->rule.read_from_groups("shared", weight);
    parts.push_back(std::format("SELECT {}::bigint, * FROM ({}) AS part", parts.size(),
                                query->build_sql(query->rule)));
  }
  if (parts.size() == 1) return parts[0];
  Select shared = make_group_by(*batch.table, batch.columns);
  shared.columns.push_back("count(*) AS " + weight);
  return "WITH shared AS MATERIALIZED (" + shared.format() + ")\n" +
         join_strings(parts, "\nUNION ALL\n");
}

}  // namespace

void run_batched(std::vector<RuleQuery>& queries, const Job& job) {
  BatchPlanner planner;
  for (RuleQuery& query : queries) {
    job.check_interrupts();
    planner.add_query(query);
  }
  const std::vector<Batch>& batches = planner.get_batches();
  for (const auto& [index, batch] : std::views::enumerate(batches)) {
    job.check_interrupts();
    job.report_progress("count", static_cast<double>(index) / static_cast<double>(batches.size()));
    batch.queries[0]->rule.with_rule_settings([&] {
      for_each_row(build_batch_sql(batch), [&](const QueriedRow& row) {
        batch.queries.at(row.count(0))->receive_row({row.datums + 1, row.nulls + 1});
        return true;
      });
    });
    for (RuleQuery* query : batch.queries) query->is_done = true;
  }
}

// JIT compilation of a statement with many queries takes longer than it saves, and cannot be
// cancelled. A WITH step has no statistics, so the planner may pick a nested loop over a large one.
void with_counting_plans(const std::function<void()>& body) {
  MemoryBudget::release_to_system();
  const std::string kilobytes = std::to_string(std::max<std::size_t>(
      work_mem, MemoryBudget::get_unused_bytes() / kBatching.work_mems_per_budget / 1024));
  with_settings({{"work_mem", kilobytes.c_str()},
                 {"jit", "off"},
                 {"enable_nestloop", "off"},
                 {"enable_partitionwise_aggregate", "on"}},
                body);
}

}  // namespace ree::pg
