// A dependency blames the rows outside the majority value of their group. If the most frequent
// values are tied, the query returns the rows of them all, and get_majority_rank decides here. For
// a monotone rule, the query returns the rows on either side of a violation, and the longest
// increasing subsequence is computed here.
#include "postgres/sqlgen/sql_violation_reader.h"

#include <algorithm>
#include <ranges>

#include "postgres/parser/expression_parser.h"
#include "postgres/runtime/settings.h"
#include "postgres/scan/memory_estimate.h"
#include "postgres/sqlgen/count_query_builder.h"
#include "postgres/sqlgen/rule_sql.h"
#include "postgres/types/datum_values.h"
#include "ree/common/loops.h"
#include "ree/evaluation/monotone.h"

namespace ree::pg {
namespace {

// The result columns of build_violating_rows_query. kTiedGroup is NULL unless the row has one of
// the tied values of its group.
enum ResultColumn : std::uint8_t {
  kConflicts,
  kIsMinority,
  kTiedGroup,
  kConsequenceValue,
  kFirstTableColumn
};

// For a monotone rule, two of those columns hold the position and the rank of the row instead.
constexpr ResultColumn kPosition = kTiedGroup;
constexpr ResultColumn kRank = kConsequenceValue;

Select join_rows_to_groups(CountQueryBuilder& builder, const RuleDeparser& rule,
                           const std::string& filter) {
  const SqlList keys = builder.add_value_counts();
  const std::string order = keys.empty() ? "" : "ORDER BY " + join_strings(keys, ", ");
  const std::string group = keys.empty() ? "()" : "(PARTITION BY " + join_strings(keys, ", ") + ")";
  builder.add_step("group_sizes", {{"*", "(sum(n) OVER " + group + ")::bigint AS size",
                                    "max(n) OVER " + group + " AS majority",
                                    "rank() OVER (" + order + ") AS number"},
                                   {"value_counts"}});
  builder.add_step(
      "value_verdicts",
      {{"*", "n - 1 AS supporting", "size - n AS violating", "n < majority AS is_minority",
        "CASE WHEN n = majority AND size >= 2 * n THEN number END AS tied_group"},
       {"group_sizes"}});
  Select rows = builder.make_dependency_rows();
  for (const auto& [index, column] : std::views::enumerate(builder.get_dependency_columns())) {
    rows.where.push_back(rule.format_equality(column, "v.k" + std::to_string(index + 1)));
  }
  rows.from.push_back("(SELECT * FROM value_verdicts WHERE " + filter + ") AS v");
  return rows;
}

Datum get_detoasted_datum(const QueriedRow& row, std::size_t index, const ValueType& type) {
  if (type.length >= 0 || row.nulls[index]) return row.datums[index];
  return guarded([&] { return PointerGetDatum(PG_DETOAST_DATUM_PACKED(row.datums[index])); });
}

}  // namespace

std::size_t estimate_blame_memory(std::size_t row_count) {
  // A fingerprint for the present, one for the baseline, one for their difference, and a tied
  // group.
  constexpr std::size_t kBytesPerBlamedRow = 64;
  return row_count * kBytesPerBlamedRow + static_cast<std::size_t>(kScan.working_bytes);
}

std::uint64_t SqlViolationReader::ViolatingRow::get_conflict_count() const {
  return row_.count(kConflicts);
}

std::uint64_t SqlViolationReader::ViolatingRow::get_fingerprint() const {
  FingerprintBuilder builder(reader_.rule_.get_stored_rule().fingerprint_version);
  for (std::size_t i = 0; i < reader_.columns_.size(); ++i) {
    const ValueType& type = *reader_.columns_[i].type;
    builder.add_cell(type, get_detoasted_datum(row_, kFirstTableColumn + i, type),
                     row_.nulls[kFirstTableColumn + i],
                     std::ranges::contains(reader_.key_indexes_, i));
  }
  return builder.get_fingerprint();
}

SqlValue SqlViolationReader::ViolatingRow::make_json(
    const std::vector<std::size_t>& indexes) const {
  std::vector<std::string> members;
  for (const std::size_t i : indexes) {
    const ValueType& type = *reader_.columns_[i].type;
    const Datum datum = get_detoasted_datum(row_, kFirstTableColumn + i, type);
    members.push_back(quote_json_string(reader_.columns_[i].name) + ":" +
                      (row_.nulls[kFirstTableColumn + i]
                           ? "null"
                           : format_json_value(type, format_value(type, datum))));
  }
  return SqlValue::object(members);
}

SqlViolationReader::SqlViolationReader(RuleDeparser rule)
    : rule_(std::move(rule)),
      is_dependency_(is_dependency(rule_)),
      is_monotone_(CountQueryBuilder(rule_).is_monotone()) {
  rule_.expose_all_columns();
  const Var subject = rule_.get_subject_variable();
  const TableInfo& table = rule_.get_table_info(subject);
  const std::set<std::string> rule_columns = rule_.get_source_rule().get_column_names(subject);
  const std::vector<std::string> key = table.get_usable_key();
  std::set<std::string> names = rule_columns;
  names.insert_range(key);
  const auto get_index = [&](const std::string& name) -> std::size_t {
    return std::distance(names.begin(), names.find(name));
  };
  for (const std::string& name : names) columns_.push_back(*table.find(name));
  for (const std::string& name : key) key_indexes_.push_back(get_index(name));
  for (const Attribute& attribute : table.attributes) {
    if (rule_columns.contains(attribute.name)) value_indexes_.push_back(get_index(attribute.name));
  }
  if (!is_dependency_) return;
  consequence_column_ = get_columns(rule_.get_lowered_rule().consequence)[0];
  consequence_type_ = rule_.get_type(consequence_column_).type;
}

std::string SqlViolationReader::build_query(const std::string& filter, const SqlList& columns,
                                            const SqlList& where) const {
  CountQueryBuilder builder(rule_);
  const Select rows = is_dependency_
                          ? join_rows_to_groups(builder, rule_, filter)
                          : builder.join_rows_to_verdicts(
                                filter, {"true AS is_minority", "NULL::bigint AS tied_group"});
  return builder.finish({columns, rows.from, rows.where + where});
}

Totals SqlViolationReader::count_matching_rows(const std::vector<Expression>& conditions) const {
  const std::string sql = build_query(
      "supporting + violating > 0",
      {format_sum("v.supporting", "support"), format_sum("v.violating", "violations"), "count(*)"},
      {rule_.format_conjunction(conditions, rule_.get_subject_variable())});
  Totals totals;
  rule_.with_rule_settings([&] {
    for_each_row(sql, [&](const QueriedRow& row) {
      totals = {{row.count(0), row.count(1)}, row.count(2)};
      return true;
    });
  });
  return totals;
}

std::string SqlViolationReader::build_violating_rows_query(const std::string& filter,
                                                           bool is_ordered) const {
  SqlList columns = {"v.violating", "v.is_minority", "v.tied_group",
                     is_dependency_ ? RuleDeparser::format_column(consequence_column_) : "NULL"};
  if (is_monotone_) columns = {"v.violating", "NULL", "v.position", "v.rank"};
  for (const Attribute& column : columns_) {
    columns.push_back(
        RuleDeparser::format_column(make_column(rule_.get_subject_variable(), column.name)));
  }
  SqlList order = {"1 DESC"};
  for (const std::size_t i : key_indexes_.empty() ? value_indexes_ : key_indexes_) {
    if (!key_indexes_.empty() || columns_[i].type->type_class != TypeClass::kOther) {
      order.push_back(columns[kFirstTableColumn + i]);
    }
  }
  const std::string order_by = is_ordered ? " ORDER BY " + join_strings(order, ", ") : "";
  if (!is_monotone_) return build_query("violating > 0 AND " + filter, columns) + order_by;
  CountQueryBuilder builder(rule_);
  const Select rows = builder.select_inverted_rows(
      columns_ | std::views::transform(&Attribute::name) | std::ranges::to<std::set>(),
      rule_.get_table_info(rule_.get_subject_variable()).get_usable_key());
  return builder.finish({columns, rows.from, rows.where + SqlList{filter}}) + order_by;
}

std::uint64_t SqlViolationReader::hash_consequence(const ViolatingRow& row) const {
  return hash_value(consequence_type_,
                    get_detoasted_datum(row.row_, kConsequenceValue, consequence_type_));
}

void SqlViolationReader::find_majority_values(const RowScan& scan) {
  scan([&](const ViolatingRow& row) {
    if (row.row_.nulls[kTiedGroup]) return true;
    const std::uint64_t hash = hash_consequence(row);
    std::uint64_t& majority =
        majority_hashes_.try_emplace(row.row_.count(kTiedGroup), hash).first->second;
    if (get_majority_rank(1, hash) > get_majority_rank(1, majority)) majority = hash;
    ++tied_row_count_;
    return true;
  });
}

void SqlViolationReader::find_removed_positions(const RowScan& scan) {
  const Job job({.interrupted = make_job_settings().interrupted, .progress = {}});
  std::vector<std::pair<std::uint64_t, std::uint64_t>> entries;  // position and rank
  scan([&](const ViolatingRow& row) {
    entries.emplace_back(row.row_.count(kPosition), row.row_.count(kRank));
    return true;
  });
  sort_checked(entries, job);
  const std::vector<bool> is_removed = find_subsequence_exceptions(
      entries | std::views::values | std::ranges::to<std::vector>(), true, job);
  removed_positions_.clear();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (is_removed[i]) removed_positions_.push_back(entries[i].first);
  }
}

bool SqlViolationReader::is_blamed(const ViolatingRow& row) const {
  const QueriedRow& cells = row.row_;
  if (is_monotone_) return std::ranges::binary_search(removed_positions_, cells.count(kPosition));
  return cells.nulls[kTiedGroup]
             ? DatumGetBool(cells.datums[kIsMinority])
             : majority_hashes_.at(cells.count(kTiedGroup)) != hash_consequence(row);
}

void SqlViolationReader::with_blamed_rows(bool is_ordered,
                                          const std::function<void(const RowScan&)>& body) {
  const auto process_rows = [&](const StoredRowScan& scan_stored_rows) {
    const RowScan scan_candidates = [&](const Visitor& visit) {
      ScratchMemory scratch;
      scan_stored_rows([&](const QueriedRow& row) {
        const bool should_continue = visit({*this, row});
        scratch.reset();
        return should_continue;
      });
    };
    try {
      is_monotone_ ? find_removed_positions(scan_candidates)
                   : find_majority_values(scan_candidates);
      body([&](const Visitor& visit) {
        scan_candidates([&](const ViolatingRow& row) { return !is_blamed(row) || visit(row); });
      });
    } catch (const MemoryBudgetExceeded&) {
      majority_hashes_ = {};
      std::size_t row_count = 0;
      scan_stored_rows([&](const QueriedRow&) { return ++row_count > 0; });
      throw MemoryBudgetExceeded(estimate_blame_memory(row_count));
    }
  };
  const std::string sql = build_violating_rows_query(
      is_monotone_ ? "true" : "(is_minority OR tied_group IS NOT NULL)", is_ordered);
  rule_.with_rule_settings([&] { with_stored_rows(sql, process_rows); });
}

Fingerprints SqlViolationReader::collect_fingerprints(const RowScan& scan) {
  Fingerprints fingerprints;
  scan([&](const ViolatingRow& row) {
    fingerprints.push_back(row.get_fingerprint());
    return true;
  });
  std::ranges::sort(fingerprints);
  return fingerprints;
}

Fingerprints SqlViolationReader::get_blamed_fingerprints() {
  Fingerprints fingerprints;
  with_blamed_rows(false, [&](const RowScan& scan) { fingerprints = collect_fingerprints(scan); });
  return fingerprints;
}

std::uint64_t SqlViolationReader::count_blamed_rows() {
  std::uint64_t row_count = 0;
  with_blamed_rows(false, [&](const RowScan& scan) {
    scan([&](const ViolatingRow&) { return ++row_count > 0; });
  });
  return row_count;
}

void SqlViolationReader::for_each_unblamed_row(double max_rows, const Visitor& visit) const {
  if (!is_dependency_ && !is_monotone_) return;
  const auto max_skipped_rows = static_cast<double>(tied_row_count_ + removed_positions_.size());
  const double limit = std::min<double>(max_rows + max_skipped_rows, 1e18);
  const std::string sql =
      build_violating_rows_query(is_monotone_ ? "v.violating > 0" : "NOT is_minority", true) +
      " LIMIT " + std::to_string(static_cast<std::uint64_t>(limit));
  rule_.with_rule_settings([&] {
    for_each_row(sql, [&](const QueriedRow& cells) {
      const ScratchMemory scratch;
      const ViolatingRow row(*this, cells);
      return is_blamed(row) || visit(row);
    });
  });
}

}  // namespace ree::pg
