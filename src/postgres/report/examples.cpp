#include "postgres/report/examples.h"

#include <algorithm>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/exemptions.h"
#include "postgres/expressions/lowering.h"
#include "postgres/report/expected_values.h"
#include "postgres/report/parameters.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/sqlgen/sql_violation_reader.h"
#include "postgres/types/datum_values.h"
#include "ree/evaluation/dependency.h"

namespace ree::pg {
namespace {

// Empty if the table has a primary key that the caller may read.
std::vector<std::string> choose_identifying_columns(const TableInfo& table) {
  std::vector<std::string> names;
  if (!table.get_usable_key().empty()) return names;
  for (const Attribute& column : table.attributes) {
    if (column.usable() && names.size() < kReport.identifying_column_count)
      names.push_back(column.name);
  }
  return names;
}

RowTexts get_member_texts(const SqlValue& object) {
  RowTexts texts;
  if (object.is_null) return texts;
  for (const QueryRow& row : run_catalog_query("SELECT * FROM jsonb_each_text($1)", {object}))
    texts[get_text(row[0].datum)] =
        row[1].is_null ? std::nullopt : std::optional(get_text(row[1].datum));
  return texts;
}

// Tells the new offenders of a rule from the known ones.
class NewRowFilter {
 public:
  NewRowFilter(StoredRule stored, const CheckResult& result) {
    for (const auto& [id, baseline] : load_baselines({&stored, 1})) {
      if (are_comparable(result.blamed, baseline.blamed))
        new_fingerprints_ = subtract_fingerprints(result.blamed, baseline.blamed);
    }
  }

  // Returns nullopt without a comparable baseline.
  [[nodiscard]] std::optional<bool> is_new(std::uint64_t fingerprint) const {
    if (!new_fingerprints_) return std::nullopt;
    return std::ranges::binary_search(*new_fingerprints_, fingerprint);
  }

  // For each pass over the offenders, whether it selects the new ones.
  [[nodiscard]] std::vector<bool> get_passes() const {
    if (new_fingerprints_ && !new_fingerprints_->empty()) return {true, false};
    return {false};
  }

 private:
  std::optional<Fingerprints> new_fingerprints_;
};

std::optional<std::string> get_cell_text(const Dataset& dataset, ColumnRef column, Row row) {
  const Value value = dataset.db().column(column).codes[row];
  return value == kNull ? std::nullopt : std::optional(dataset.values(column).text(value));
}

template <class Names>
RowTexts read_encoded_cells(const Dataset& dataset, TableId table, const Names& names, Row row) {
  RowTexts texts;
  for (const std::string& name : names)
    texts[name] = get_cell_text(dataset, dataset.column(table, name), row);
  return texts;
}

// In a dependency, the rows of a group that are not blamed have its majority value.
std::optional<Row> find_majority_row(const EncodedColumnView& groups,
                                     const std::vector<Row>& blamed_rows, Row offender,
                                     std::size_t row_count) {
  const Value group = groups[offender];
  for (Row row; row < row_count; ++row) {
    if (groups[row] == group && !std::ranges::binary_search(blamed_rows, row)) return row;
  }
  return std::nullopt;
}

std::vector<ExampleRow> find_examples_by_sql(const CheckedRule& rule, std::size_t max_count) {
  const RuleDeparser deparser(rule.stored);
  const ReadPlan& plan = deparser.get_scope().plan;
  std::vector<ExampleRow> rows;
  if (!rule.status.failed && !requires_sql(rule.stored.rule, plan)) return rows;
  const NewRowFilter filter(rule.stored, rule.result);
  with_counting_snapshot(plan, [&] {
    SqlViolationReader(deparser).with_blamed_rows(true, [&](const auto& scan) {
      for (const bool selects_new_rows : filter.get_passes()) {
        if (rows.size() == max_count) break;
        scan([&](const SqlViolationReader::ViolatingRow& row) {
          const std::optional<bool> is_new = filter.is_new(row.get_fingerprint());
          if (is_new.value_or(false) == selects_new_rows)
            rows.push_back(
                {get_member_texts(row.get_key()), get_member_texts(row.get_values()), {}, is_new});
          return rows.size() < max_count;
        });
      }
    });
  });
  return rows;
}

RowTexts read_cells(const ReadPlan::Entry& entry, const QueriedRow& row,
                    const std::vector<std::string>& names) {
  RowTexts texts;
  const std::vector<const Attribute*> columns = entry.attributes();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!std::ranges::contains(names, columns[i]->name)) continue;
    std::optional<std::string>& text = texts[columns[i]->name];
    if (!row.nulls[i]) text = format_datum(columns[i]->type->oid, row.datums[i]);
  }
  return texts;
}

// `metrics` have failed, and have offending rows.
void find_metric_examples(const MetricCheck& check, const std::vector<const CheckedRule*>& metrics,
                          std::size_t max_count, std::map<std::int64_t, RuleExamples>& examples) {
  struct MetricSearch {
    const CheckedRule* metric;
    const std::vector<std::uint64_t>* row_hashes;  // of its latest finding
    std::vector<std::string> columns;
  };
  std::vector<MetricSearch> searches;
  for (const CheckedRule* metric : metrics) {
    const auto findings = check.get_findings(*get_metric_call(metric->stored.rule));
    if (!findings.empty())
      searches.push_back(
          {metric, &findings[0]->row_hashes, check.get_outcome(metric->stored).columns});
  }
  Job job(make_job_settings());
  const TableInfo table = open_watched_table(metrics.at(0)->stored);
  LoadScan scan(*check.get_watch(), table.oid, job);
  with_new_snapshot([&] {
    scan.for_each_hashed_row([&](std::uint64_t hash, const QueriedRow& row) {
      std::erase_if(searches, [&](const MetricSearch& search) {
        if (!std::ranges::binary_search(*search.row_hashes, hash)) return false;
        const ScratchMemory scratch;
        std::vector<ExampleRow>& rows = examples[search.metric->stored.id].rows;
        rows.push_back({read_cells(scan.get_entry(), row, table.get_usable_key()),
                        read_cells(scan.get_entry(), row, search.columns),
                        read_cells(scan.get_entry(), row, choose_identifying_columns(table)),
                        true});
        return rows.size() == max_count;
      });
      return !searches.empty();
    });
  });
}

}  // namespace

void ExampleCollector::add_columns(ReadPlan& plan, TableId table) {
  for (const std::string& name : choose_identifying_columns(plan.info(table)))
    plan.add_column(table, name);
}

void ExampleCollector::visit_rule(const StoredRule& stored, const CheckResult& result,
                                  const Rule& rule, const std::vector<Row>& blamed_rows,
                                  const Dataset& dataset) {
  const ScratchMemory scratch;
  const TableId table = get_subject_table(stored.rule, dataset.plan());
  const TableInfo& info = dataset.info(table);
  const NewRowFilter filter(stored, result);
  const RowHasher hasher(stored, dataset);
  std::optional<EncodedColumnView> groups;
  if (get_predicate_operator(stored.rule.consequence) == Op::kEq)
    groups = get_dependency_groups(dataset.db(), rule, dataset.job());
  std::vector<ExampleRow> rows;
  for (const bool selects_new_rows : filter.get_passes()) {
    // The last rows of the table are the likeliest to be of the last load.
    for (std::size_t i = blamed_rows.size(); i-- > 0 && rows.size() < max_count_;) {
      dataset.job().check_interrupts(i);
      const Row row = blamed_rows[i];
      const std::optional<bool> is_new = filter.is_new(hasher.hash_row(row));
      if (is_new.value_or(false) != selects_new_rows) continue;
      rows.push_back(
          {read_encoded_cells(dataset, table, info.get_usable_key(), row),
           read_encoded_cells(dataset, table,
                              stored.rule.get_column_names(stored.rule.get_subject_variable()),
                              row),
           read_encoded_cells(dataset, table, choose_identifying_columns(info), row), is_new});
      if (!groups) continue;
      dataset.job().check_interrupts();
      if (const auto majority =
              find_majority_row(*groups, blamed_rows, row, dataset.db().tables[table].rows))
        rows.back().expected =
            get_cell_text(dataset, rule.column(rule.consequence.left), *majority);
    }
  }
  examples_[stored.id].rows = std::move(rows);
}

std::map<std::int64_t, RuleExamples> ExampleCollector::finish(
    const SetCheck& check, const std::vector<const CheckedRule*>& rules) {
  std::vector<const CheckedRule*> metrics;
  for (const CheckedRule* rule : rules) {
    if (rule->result.counts.exceptions == 0 || max_count_ == 0) continue;
    if (rule->stored.origin == kMetricOrigin) {
      metrics.push_back(rule);
      continue;
    }
    const ScratchMemory scratch;
    RuleExamples& examples = examples_[rule->stored.id];
    // An error, as in an expression on a joined row, only leaves the examples incomplete.
    run_in_subtransaction([&] {
      with_time_zone(rule->stored.time_zone, [&] {
        if (examples.rows.empty()) examples.rows = find_examples_by_sql(*rule, max_count_);
        if (!examples.rows.empty()) add_expected_values(rule->stored, examples);
      });
    });
  }
  if (!metrics.empty()) {
    const MetricCheck& metric_check = *check.get_metric_check();
    with_time_zone(metric_check.get_watch()->time_zone,
                   [&] { find_metric_examples(metric_check, metrics, max_count_, examples_); });
  }
  return std::move(examples_);
}

}  // namespace ree::pg
