#include "postgres/cluster/remote_discovery.h"

#include <algorithm>
#include <ctime>
#include <format>
#include <limits>
#include <utility>

#include "postgres/cluster/work_order.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/parser/binding.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/scoped_override.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "ree/discovery/distributed/prminer.h"
#include "ree/discovery/distributed/row_sketch.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

constexpr double kMaxNumber = std::numeric_limits<double>::max();

struct RemoteResult {
  Oid source = InvalidOid;
  std::string_view bytes;
};

RemoteResult& get_remote_result() {
  static RemoteResult result;
  return result;
}

void write_rule_tree(BinaryWriter& writer, const RuleTree& rule) {
  writer.write_string(deparse_rule(rule));
  for (const RuleVariable& variable : rule.variables) {
    for (const std::string* name : {&variable.schema, &variable.table, &variable.sql_name})
      writer.write_string(*name);
  }
}

// The rule passes the same type and privilege checks as one that the caller types.
RuleTree read_rule_tree(BinaryReader& reader, ReadPlan& plan) {
  RuleTree rule = parse_concrete_rule(read_verified_string(reader));
  for (RuleVariable& variable : rule.variables) {
    for (std::string* name : {&variable.schema, &variable.table, &variable.sql_name})
      *name = read_verified_string(reader);
  }
  plan_rule(rule, plan);
  return rule;
}

// Writes what ree_runs shows of a discovery.
void write_statistics(BinaryWriter& writer, const Discovery& discovery) {
  for (const std::uint64_t number :
       {discovery.min_support, discovery.min_rows, discovery.max_variables,
        discovery.candidates_counted, discovery.candidates_pruned})
    writer.write_varint(number);
  write_sample_plan(writer, discovery.sample);
  writer.write_varint(std::to_underlying(discovery.pruning));
  writer.write_varint(discovery.timed_out ? 1 : 0);
  writer.write_varint(discovery.exhaustive ? 1 : 0);
  writer.write_string(discovery.empty_detail);
  writer.write_string(discovery.empty_hint);
  writer.write_varint(discovery.joins.size());
  for (const Join& join : discovery.joins) {
    writer.write_varint(join.left.size());
    for (const auto* side : {&join.left, &join.right}) {
      for (const ColumnRef column : *side) {
        writer.write_varint(column.table);
        writer.write_varint(column.column);
      }
    }
  }
}

Discovery read_statistics(BinaryReader& reader, const Database& db) {
  Discovery discovery;
  for (std::uint64_t* number :
       {&discovery.min_support, &discovery.min_rows, &discovery.max_variables,
        &discovery.candidates_counted, &discovery.candidates_pruned})
    *number = reader.read_varint(INT64_MAX);
  discovery.sample = read_sample_plan(reader);
  discovery.pruning = Pruning(reader.read_varint(pruning_names().size() - 1));
  discovery.timed_out = reader.read_varint(1) != 0;
  discovery.exhaustive = reader.read_varint(1) != 0;
  discovery.empty_detail = read_verified_string(reader);
  discovery.empty_hint = read_verified_string(reader);
  for (std::size_t join_count = reader.read_length(); join_count > 0; --join_count) {
    Join& join = discovery.joins.emplace_back();
    const std::size_t column_count = reader.read_length();
    for (auto* side : {&join.left, &join.right}) {
      for (std::size_t i = 0; i < column_count; ++i) {
        const TableId table(reader.read_varint(db.tables.size() - 1));
        side->push_back({table, ColumnId(reader.read_varint(UINT16_MAX))});
        reader.require(side->back().column < db.tables[table].columns.size());
      }
    }
  }
  return discovery;
}

// Each pattern of a tableau is written as a rule of its own.
void write_rules(BinaryWriter& writer, const Database& db, const Discovery& discovery) {
  writer.write_varint(discovery.rules.size());
  for (const FoundRule& found : discovery.rules) {
    const std::vector<Pattern>& tableau = found.rule.tableau;
    writer.write_double(found.total.score);
    writer.write_varint(std::max(tableau.size(), 1UZ));
    for (std::size_t i = 0; i < std::max(tableau.size(), 1UZ); ++i) {
      write_rule_tree(
          writer,
          decompile_rule(db, tableau.empty() ? found.rule : instantiate(found.rule, tableau[i])));
      writer.write_double(tableau.empty() ? found.total.score : found.patterns[i].score);
    }
  }
  writer.write_varint(discovery.proposals.size());
  for (const ProposedRule& proposal : discovery.proposals) {
    write_rule_tree(writer, proposal.rule);
    writer.write_double(proposal.total.score);
    writer.write_double(proposal.max_exception_rate);
    writer.write_varint(proposal.is_declared ? 1 : 0);
  }
}

// One pattern of the rule with the index `rule_index` in Discovery::rules.
struct RemotePattern {
  std::size_t rule_index;
  Rule rule;
  ScoredCounts scored;
};

// Appends the rules and the proposals to `discovery`, the rules with only their score.
std::vector<RemotePattern> read_rules(BinaryReader& reader, Dataset& dataset,
                                      Discovery& discovery) {
  ReadPlan plan = dataset.plan();
  std::vector<RemotePattern> patterns;
  dataset.clear_alignments();
  for (std::size_t rule_count = reader.read_length(); rule_count > 0; --rule_count) {
    discovery.rules.emplace_back().total.score = reader.read_double(0, 1);
    for (std::size_t pattern_count = reader.read_length(); pattern_count > 0; --pattern_count) {
      dataset.job().check_interrupts();
      Rule rule = bind_rule(read_rule_tree(reader, plan), dataset, true);
      patterns.push_back(
          {discovery.rules.size() - 1, std::move(rule), {{}, reader.read_double(0, 1)}});
    }
  }
  for (std::size_t count = reader.read_length(); count > 0; --count) {
    discovery.proposals.push_back({read_rule_tree(reader, plan),
                                   {{}, reader.read_double(0, 1)},
                                   reader.read_double(0, kMaxNumber),
                                   reader.read_varint(1) != 0});
  }
  return patterns;
}

// Counts the patterns, and merges those that meet the thresholds into the rules of `discovery`.
void confirm_patterns(std::vector<RemotePattern>& patterns, Dataset& dataset, double min_confidence,
                      Discovery& discovery) {
  const Database& db = dataset.db();
  for (const RemotePattern& pattern : patterns) prepare_alignments(db, pattern.rule);
  dataset.job().parallel_for(patterns.size(), [&](std::size_t i) {
    patterns[i].scored.counts = measure_rule(db, patterns[i].rule, dataset.job());
  });
  for (const auto& [rule_index, rule, scored] : patterns) {
    const std::uint64_t min_support = rule.on_key()                   ? 1
                                      : rule.consequence.on_one_row() ? discovery.min_rows
                                                                      : discovery.min_support;
    if (scored.counts.support < min_support || scored.counts.confidence() < min_confidence)
      continue;
    FoundRule& found = discovery.rules[rule_index];
    Rule generalized = generalize(rule);
    if (!generalized.tableau.empty()) found.patterns.push_back(scored);
    if (found.rule.variables.empty()) {
      found.rule = std::move(generalized);
    } else {
      make_message_reader({}).require(generalized.precondition == found.rule.precondition &&
                                      generalized.consequence == found.rule.consequence);
      found.rule.tableau.append_range(generalized.tableau);
    }
    found.total.counts.support += scored.counts.support;
    found.total.counts.violations += scored.counts.violations;
    found.total.counts.exceptions += scored.counts.exceptions;
  }
  std::erase_if(discovery.rules,
                [](const FoundRule& found) { return found.rule.variables.empty(); });
}

}  // namespace

// The bytes grow with the columns, and the search with their square.
double estimate_discovery_cost(const TableInfo& table) {
  double byte_count = 1;
  for_each_row(std::format("SELECT pg_catalog.pg_relation_size(relid) FROM (SELECT relid FROM "
                           "pg_catalog.pg_partition_tree('{0}') UNION SELECT '{0}') AS parts",
                           table.oid),
               [&](const QueriedRow& row) {
                 if (!row.nulls[0]) byte_count += static_cast<double>(DatumGetInt64(row.datums[0]));
                 return true;
               });
  return byte_count * static_cast<double>(table.attributes.size() + 1);
}

std::string discover_for_coordinator(const Arguments& arguments) {
  BinaryWriter writer;
  const auto write_discovery = [&] {
    const std::clock_t start = std::clock();
    const DiscoveryRequest request(arguments);
    Job job({make_job_settings().threads, make_job_settings().interrupted, {}});
    job.set_deadline(request.deadline());
    Dataset dataset(request.plan(), job);
    job.set_deadline(std::nullopt);
    const DiscoverOptions options = request.bind(dataset, true);
    const Discovery discovery = discover(dataset.db(), options, job);
    RowSketch(dataset.db(), job).write_to(writer);
    writer.write_double(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    write_statistics(writer, discovery);
    write_rules(writer, dataset.db(), discovery);
  };
  // The coordinator searches such a table itself, and reports whatever error it meets.
  try {
    return run_in_subtransaction(write_discovery) ? std::string() : writer.bytes();
  } catch (const MemoryBudgetExceeded&) {
    return {};
  } catch (const DeadlineExceeded&) {
    return {};
  }
}

void with_remote_discovery(Oid source, std::string_view result, const std::function<void()>& body) {
  const ScopedOverride scope(get_remote_result(), RemoteResult{source, result});
  body();
}

std::optional<Discovery> confirm_remote_discovery(Dataset& dataset,
                                                  const DiscoverOptions& options) {
  RemoteResult& remote = get_remote_result();
  if (remote.source != dataset.info(TableId(0)).oid || remote.bytes.empty()) return std::nullopt;
  const Clock::time_point start = Clock::now();
  BinaryReader reader = make_message_reader(std::exchange(remote.bytes, {}));
  const double drift = RowSketch(reader).estimate_drift(RowSketch(dataset.db(), dataset.job()));
  if (drift > kMaxDrift) return std::nullopt;
  const double worker_seconds = reader.read_double(0, kMaxNumber);
  Discovery discovery = read_statistics(reader, dataset.db());
  std::vector<RemotePattern> patterns = read_rules(reader, dataset, discovery);
  confirm_patterns(patterns, dataset, options.min_confidence, discovery);
  discovery.source_rows = dataset.db().tables[0].rows;
  discovery.max_rules = options.max_rules;
  discovery.exhaustive = discovery.exhaustive && drift == 0;
  discovery.phases = {{"all_workers", worker_seconds},
                      {"confirm", std::chrono::duration<double>(Clock::now() - start).count()}};
  return discovery;
}

}  // namespace ree::pg
