#include "postgres/repair/suggestions.h"

#include <algorithm>
#include <boost/container/vector.hpp>
#include <map>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/fingerprints.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/types/sql_text.h"
#include "ree/evaluation/measure.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

using FindingPointers = std::vector<clean::Finding*>;

// The rows of the trial table for each suggestion.
enum TrialRow : std::uint8_t { kOriginal, kRepaired, kWithOtherChanges, kTrialRowCount };
constexpr double kLikelyChange = 0.5;  // more probable than not

// Whether the column would store the suggestion without rounding or truncating it.
bool fits_column(const Dataset& dataset, const clean::Finding& finding) {
  const Attribute& attribute =
      dataset.info({}).require_column(dataset.db().column({{}, finding.column}).name);
  const ValueType& type = *attribute.type;
  int32 modifier = attribute.type_modifier;
  guarded([&] { getBaseTypeAndTypmod(attribute.declared_type, &modifier); });
  if (modifier < 0 && !finding.is_from_other_column) return true;
  const ScratchMemory scratch;
  bool same = false;
  run_in_subtransaction([&] {
    const Datum given = parse_datum(type.oid, *finding.suggestion);
    const Datum stored = parse_datum(type.oid, *finding.suggestion, modifier);
    same = type.equal(given, stored);
  });
  return same;
}

// Removes the suggestions that their column cannot store, and returns the findings that have one.
FindingPointers filter_storable_suggestions(std::vector<clean::Finding>& findings,
                                            const Dataset& dataset) {
  FindingPointers suggestions;
  std::map<std::pair<ColumnId, std::string>, bool> fit_cache;
  for (clean::Finding& finding : findings) {
    dataset.job().check_interrupts();
    if (!finding.suggestion) continue;
    const auto [fits, is_new] = fit_cache.try_emplace({finding.column, *finding.suggestion});
    if (is_new) fits->second = fits_column(dataset, finding);
    if (fits->second) {
      suggestions.push_back(&finding);
    } else {
      finding.suggestion.reset();
    }
  }
  return suggestions;
}

// A buffer for one row of the dataset, as the Datums that a scan would produce.
struct RowBuffer {
  RowBuffer(const Dataset& dataset, const ReadPlan::Entry& entry) : dataset(dataset) {
    const TableId table = dataset.plan().find(entry.info.oid).value();
    for (const Attribute* attribute : entry.attributes())
      columns.push_back(dataset.column(table, attribute->name));
    datums.resize(columns.size());
    nulls.resize(columns.size());
  }

  void load_row(Row row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Value value = dataset.db().column(columns[i]).codes[row];
      nulls[i] = value == kNull;
      if (value != kNull) datums[i] = dataset.values(columns[i]).datum(value);
    }
  }
  void emit_row(const RowVisitor& add) { add({datums.data(), nulls.data()}); }

  const Dataset& dataset;
  std::vector<ColumnRef> columns;
  std::vector<Datum> datums;
  boost::container::vector<bool> nulls;
};

void add_trial_rows(RowBuffer values, const FindingPointers& suggestions, const RowVisitor& add) {
  const Dataset& dataset = values.dataset;
  std::map<Row, FindingPointers> likely_changes;
  for (clean::Finding* finding : suggestions) {
    if (finding->probability > kLikelyChange) likely_changes[finding->row].push_back(finding);
  }
  const auto apply_suggestion = [&](const clean::Finding* finding) {
    values.nulls[finding->column] = false;
    values.datums[finding->column] =
        parse_datum(dataset.values({{}, finding->column}).type().oid, *finding->suggestion);
  };
  for (const clean::Finding* finding : suggestions) {
    dataset.job().check_interrupts();
    const ScratchMemory scratch;
    values.load_row(finding->row);
    values.emit_row(add);
    apply_suggestion(finding);
    values.emit_row(add);
    if (finding->probability > kLikelyChange)
      std::ranges::for_each(likely_changes[finding->row], apply_suggestion);
    values.emit_row(add);
  }
}

// The other tables are copied, since reading them again would take a later snapshot.
std::vector<ScannedTable> build_trial_tables(const ReadPlan& plan, const Dataset& dataset,
                                             const FindingPointers& suggestions) {
  std::vector<ScannedTable> tables;
  tables.push_back(encode_table(plan.entries()[0], 0, dataset.job(), [&](const RowVisitor& add) {
    add_trial_rows({dataset, plan.entries()[0]}, suggestions, add);
  }));
  for (const ReadPlan::Entry& entry : std::span(plan.entries()).subspan(1)) {
    const std::size_t rows = dataset.db().tables[dataset.plan().find(entry.info.oid).value()].rows;
    tables.push_back(encode_table(entry, rows, dataset.job(), [&](const RowVisitor& add) {
      RowBuffer values(dataset, entry);
      ScratchMemory scratch;
      for (Row row; row < rows; ++row) {
        dataset.job().check_interrupts(row);
        values.load_row(row);
        values.emit_row(add);
        scratch.reset();
      }
    }));
  }
  return tables;
}

}  // namespace

bool is_row_constraint(const RuleTree& rule) {
  const auto is_first_table = [&](const RuleVariable& variable) {
    return variable.schema == rule.variables[0].schema && variable.table == rule.variables[0].table;
  };
  return get_predicate_operator(rule.consequence) != Op::kUnique &&
         rule.get_subject_variable() == 0 &&
         std::ranges::count_if(rule.variables, is_first_table) == 1;
}

void remove_invalid_suggestions(const std::vector<StoredRule>& rules, const Dataset& dataset,
                                std::vector<clean::Finding>& findings) {
  const FindingPointers suggestions = filter_storable_suggestions(findings, dataset);
  if (rules.empty() || suggestions.empty()) return;
  ReadPlan plan;
  const TableId source = plan.add_table(dataset.info({}).oid);
  for (const std::string& column : dataset.plan().entries()[0].columns)
    plan.add_column(source, column);
  for (const StoredRule& rule : rules) plan_saved_rule(rule, plan);
  Dataset trial(plan, build_trial_tables(plan, dataset, suggestions), dataset.job());
  std::vector<std::optional<Rule>> bound(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    run_in_subtransaction([&] {
      with_time_zone(rules[i].time_zone, [&] { bound[i] = bind_saved_rule(rules[i], trial); });
    });
  }
  for (std::size_t r = 0; r < rules.size(); ++r) {
    if (!bound[r]) continue;
    std::vector<bool> blamed;
    with_time_zone(rules[r].time_zone,
                   [&] { blamed = measure_rows(trial.db(), *bound[r], trial.job()).blamed; });
    const std::vector<ColumnRef> mentioned = get_checked_columns(rules[r].rule, trial);
    for (std::size_t i = 0; i < suggestions.size(); ++i) {
      const ColumnId column = suggestions[i]->column;
      const auto violates = [&](TrialRow row) { return blamed[kTrialRowCount * i + row]; };
      const bool is_violated =
          violates(kOriginal)
              ? column == bound[r]->consequence.left.column && violates(kWithOtherChanges)
              : violates(kRepaired) || violates(kWithOtherChanges);
      if (is_violated && std::ranges::count(mentioned, ColumnRef{source, column}) > 0)
        suggestions[i]->suggestion.reset();
    }
  }
}

}  // namespace ree::pg
