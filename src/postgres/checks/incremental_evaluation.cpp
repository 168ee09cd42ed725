// Evaluates saved rules on the recent rows of a large table, in memory that follows those rows.
//
// The recent rows are read once. If a rule compares rows, the older ones are then streamed past the
// keys of the recent ones. A plain dependency only counts them. For any other rule, the older rows
// that share a key join the recent rows in a small table, which the engine evaluates.
#include <algorithm>
#include <array>
#include <boost/container/vector.hpp>
#include <ranges>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/checks/recent_filter.h"
#include "postgres/cluster/work_order.h"
#include "postgres/runtime/settings.h"
#include "postgres/streaming/group_counter.h"
#include "postgres/streaming/row_hashes.h"
#include "postgres/types/datum_values.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <pgtime.h>
}

namespace ree::pg {
namespace {

bool is_same_table(const RuleVariable& left, const RuleVariable& right) {
  return left.schema == right.schema && left.table == right.table;
}

// The name of `a` if the predicate is `t.a = u.a` for two rows of the subject's table.
std::optional<std::string> get_agreed_column(const RuleTree& rule, const Expression& predicate) {
  if (!compares_column_with<ast::Column>(predicate) || get_predicate_operator(predicate) != Op::kEq)
    return std::nullopt;
  const auto& left = predicate.operands[0].get<ast::Column>();
  const auto& right = predicate.operands[1].get<ast::Column>();
  const RuleVariable& subject = rule.variables[rule.get_subject_variable()];
  const bool is_agreement = left.var != right.var && left.name == right.name &&
                            is_same_table(rule.variables[left.var], subject) &&
                            is_same_table(rule.variables[right.var], subject);
  return is_agreement ? std::optional(left.name) : std::nullopt;
}

// The columns on which two rows must agree to be compared: none if the rule compares no rows, and
// nullopt if it may compare any two.
std::optional<std::vector<std::string>> get_grouping_key(const RuleTree& rule) {
  const RuleVariable& subject = rule.variables[rule.get_subject_variable()];
  const auto variable_count = std::ranges::count_if(
      rule.variables, [&](const RuleVariable& other) { return is_same_table(other, subject); });
  const bool is_unique = get_predicate_operator(rule.consequence) == Op::kUnique;
  std::vector<std::string> key;
  if (is_unique && !rule.consequence.get<ast::Key>().are_nulls_equal) {
    for (const Expression& part : rule.consequence.operands[0].operands) {
      if (part.is<ast::Column>()) key.push_back(part.get<ast::Column>().name);
    }
  } else if (variable_count == 2) {
    for (const Expression& predicate : rule.precondition) {
      if (const auto name = get_agreed_column(rule, predicate)) key.push_back(*name);
    }
  }
  return key.empty() && (is_unique || variable_count > 1) ? std::nullopt : std::optional(key);
}

// The hashes of some columns for consecutive rows, with 0 for NULL. Hash tables are probed for a
// batch at a time, so that the cache misses overlap.
struct HashBatch {
  static constexpr std::size_t kMaxRows = 128;
  std::vector<std::size_t> indexes;  // of the columns that are filled in
  std::vector<std::array<std::uint64_t, kMaxRows>> columns;
  std::size_t row_count = 0;
};

// The hashes of the cells of one row, each computed on first use.
class CellHashes {
 public:
  explicit CellHashes(const ReadPlan::Entry& entry)
      : attributes_(entry.attributes()), hashes_(attributes_.size()) {}

  void set_row(const QueriedRow& row) {
    row_ = &row;
    ++row_number_;
  }
  [[nodiscard]] std::size_t find_index(const std::string& name) const {
    return std::ranges::find(attributes_, name, &Attribute::name) - attributes_.begin();
  }
  // Returns nullopt if any of the cells is NULL.
  std::optional<std::uint64_t> hash_cells(std::span<const std::size_t> indexes) {
    std::uint64_t hash = 0;
    for (const std::size_t index : indexes) {
      if (row_->nulls[index]) return std::nullopt;
      if (hashes_[index].first != row_number_) hashes_[index] = {row_number_, hash_cell(index)};
      hash = combine_hashes(hash, hashes_[index].second);
    }
    return hash;
  }
  void append_row(HashBatch& batch) {
    const std::size_t row = batch.row_count++;
    for (const std::size_t index : batch.indexes)
      batch.columns[index][row] = row_->nulls[index] ? 0 : hash_cell(index);
  }
  // `columns` are in the order of their names, each with whether it is in the primary key.
  [[nodiscard]] std::uint64_t compute_fingerprint(
      const std::vector<std::pair<std::size_t, bool>>& columns, FingerprintVersion version) const {
    const ScratchMemory scratch;
    FingerprintBuilder builder(version);
    for (const auto& [index, is_key] : columns)
      builder.add_cell(*attributes_[index]->type, detoast_cell(index), row_->nulls[index], is_key);
    return builder.get_fingerprint();
  }

 private:
  [[nodiscard]] Datum detoast_cell(std::size_t index) const {
    const Datum datum = row_->datums[index];
    if (row_->nulls[index] || attributes_[index]->type->length >= 0) return datum;
    return guarded([&] { return PointerGetDatum(PG_DETOAST_DATUM_PACKED(datum)); });
  }
  std::uint64_t hash_cell(std::size_t index) {
    const ValueType& type = *attributes_[index]->type;
    const Datum datum = row_->datums[index];
    if (type.bytewise && type.by_value) return Dictionary::hash(type.get_word(datum));
    const auto hash_slowly = [&] {
      const ScratchMemory scratch;
      const Datum detoasted = detoast_cell(index);
      return make_identifying_hash(type, hash_value(type, detoasted), type.get_bytes(detoasted));
    };
    if (type.by_value) return hash_value(type, datum);
    std::uint64_t image_hash = 0;
    with_image(type, datum, [&](std::string_view bytes) { image_hash = Dictionary::hash(bytes); });
    if (type.bytewise) return image_hash;
    // A type's own hash function is slow, and a column in a rule on pairs repeats its values.
    constexpr std::size_t kMaxCachedValues = 1U << 16U;
    if (value_hashes_.size() > kMaxCachedValues) value_hashes_.clear();
    const auto [entry, is_new] = value_hashes_.try_emplace(image_hash + index);
    return is_new ? entry->second = hash_slowly() : entry->second;
  }

  std::vector<const Attribute*> attributes_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> hashes_;  // with the number of their row
  HashMap<std::uint64_t, std::uint64_t> value_hashes_;           // by binary image
  const QueriedRow* row_ = nullptr;
  std::uint64_t row_number_ = 0;
};

// Counts `key -> value` in the groups that have a recent row.
class DependencyCounter {
 public:
  DependencyCounter(std::vector<std::size_t> key, std::size_t value)
      : key_(std::move(key)), value_(value) {}

  // Add all the recent rows first.
  void add_rows(const HashBatch& batch, bool is_recent) {
    std::array<std::uint64_t, HashBatch::kMaxRows> groups = batch.columns[key_[0]];
    for (const std::size_t index : std::span(key_).subspan(1)) {
      for (std::size_t row = 0; row < batch.row_count; ++row) {
        const std::uint64_t hash = batch.columns[index][row];
        groups[row] = groups[row] == 0 || hash == 0 ? 0 : combine_hashes(groups[row], hash);
      }
    }
    const std::span values = batch.columns[value_];
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      if (groups[row] == 0 || values[row] == 0) continue;
      if (is_recent) {
        recent_groups_.insert(groups[row]);
      } else if (cells_.try_add_old_row(groups[row], values[row]) ||
                 !recent_groups_.contains(groups[row])) {
        continue;
      }
      cells_.add_row(groups[row], values[row], is_recent);
    }
  }

  // Returns whether the recent rows outvote any older ones.
  bool finish(CheckResult& result, const Job& job) {
    cells_.for_each_group(job, [&](const GroupSummary& group) { totals_.add_group(group); });
    result.counts = totals_.counts;
    result.coverage.covered_rows = totals_.covered_rows;
    return totals_.blames_old_rows;
  }

  // After finish(): whether the row is to blame, and would not be without the recent rows.
  bool is_blamed(CellHashes& row, bool is_recent) const {
    const auto hashes = hash_row(row);
    return hashes && totals_.is_blamed(hashes->first, hashes->second, is_recent);
  }

 private:
  using RowHashes = std::pair<std::uint64_t, std::uint64_t>;  // of the key and of the value

  std::optional<RowHashes> hash_row(CellHashes& row) const {
    const auto key = row.hash_cells(key_);
    const auto value = row.hash_cells({&value_, 1});
    return key && value ? std::optional(RowHashes(*key, *value)) : std::nullopt;
  }

  std::vector<std::size_t> key_;
  std::size_t value_;
  HashSet<std::uint64_t> recent_groups_;
  GroupCounter cells_;
  GroupTotals totals_;
};

class IncrementalEvaluator {
 public:
  IncrementalEvaluator(const EvaluationPlan& plan, std::vector<CheckResult> results)
      : plan_(plan),
        results_(std::move(results)),
        table_(plan.recent_filters.begin()->first),
        entry_(plan.reads.entries()[table_]),
        condition_(format_recent_condition(plan.recent_filters.begin()->second)),
        row_(entry_) {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (!results_[i].error) plan_rule_rows(i);
    }
  }

  std::vector<CheckResult> run() {
    // The engine skips a rule that has an error.
    std::vector<CheckResult> pending = results_;
    for (const auto& entry : counters_)
      pending[entry.first].error = Failure(ERRCODE_INTERNAL_ERROR, "");
    pending =
        evaluate_in_memory(plan_, std::move(pending), [&](Job& job) { return read_tables(job); });
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (!counters_.contains(i)) results_[i] = std::move(pending[i]);
      results_[i].has_totals = false;
    }
    return std::move(results_);
  }

 private:
  void plan_rule_rows(std::size_t index) {
    const StoredRule& stored = plan_.rules[index];
    const RuleTree& rule = stored.rule;
    std::vector<std::size_t> key;
    for (const std::string& name : get_grouping_key(rule).value())
      key.push_back(row_.find_index(name));
    if (key.empty()) return;
    const std::optional<std::string> value = get_agreed_column(rule, rule.consequence);
    const bool is_dependency =
        value && rule.variables.size() == 2 && key.size() == rule.precondition.size() &&
        stored.exemptions.empty() &&
        std::ranges::all_of(rule.get_column_names(Var(0)), [&](const std::string& name) {
          return has_identifying_hash(*entry_.info.find(name)->type);
        });
    if (is_dependency) {
      counters_.try_emplace(index, key, row_.find_index(*value));
      batch_.columns.resize(entry_.columns.size());
      for (const std::string& name : rule.get_column_names(Var(0))) {
        if (!std::ranges::contains(batch_.indexes, row_.find_index(name)))
          batch_.indexes.push_back(row_.find_index(name));
      }
    } else {
      recent_keys_[key];
    }
    for_each_rule_node<ast::Column>(
        rule, [&](const ast::Column& column) { streamed_columns_.insert(column.name); });
    if (is_dependency) return;
    streamed_columns_.insert_range(entry_.info.get_usable_key());
    streamed_columns_.insert_range(plan_.recent_filters.begin()->second.get_column_names(Var(0)));
    for (const Exemption& exemption : stored.exemptions)
      streamed_columns_.insert_range(std::views::keys(exemption));
  }

  // The columns outside `columns` are NULL, so that they need not be read.
  void for_each_old_row(const std::set<std::string>& columns, const RowVisitor& visit) {
    std::vector<std::string> items;
    std::vector<std::size_t> indexes;
    for (const std::string& name : columns) {
      if (!entry_.columns.contains(name)) continue;  // it is of another table
      items.push_back(quote_sql_identifier(name));
      indexes.push_back(row_.find_index(name));
    }
    std::vector<Datum> datums(entry_.columns.size());
    boost::container::vector<bool> nulls(datums.size(), true);
    const QueriedRow expanded{datums.data(), nulls.data()};
    with_stable_scans([&] {
      for_each_row(std::format("SELECT {} FROM {} t0 WHERE ({}) IS NOT TRUE",
                               join_strings(items, ", "), entry_.info.qualified_name(), condition_),
                   [&](const QueriedRow& row) {
                     for (std::size_t i = 0; i < indexes.size(); ++i) {
                       datums[indexes[i]] = row.datums[i];
                       nulls[indexes[i]] = row.nulls[i];
                     }
                     row_.set_row(expanded);
                     return visit(expanded);
                   });
    });
  }

  void count_batch(bool is_recent) {
    for (auto& entry : counters_) entry.second.add_rows(batch_, is_recent);
    batch_.row_count = 0;
  }

  // Returns whether the engine needs the row.
  bool add_current_row(bool is_recent) {
    row_.append_row(batch_);
    if (batch_.row_count == HashBatch::kMaxRows) count_batch(is_recent);
    bool is_needed = is_recent;
    for (auto& [key, hashes] : recent_keys_) {
      const std::optional<std::uint64_t> hash = row_.hash_cells(key);
      if (hash && is_recent) hashes.insert(*hash);
      is_needed |= hash && hashes.contains(*hash);
    }
    return is_needed;
  }

  ScannedTable read_subject_table(const StoredRowScan& scan_recent_rows, Job& job) {
    std::uint64_t recent_row_count = 0;
    ScannedTable table = encode_table(entry_, 0, job, [&](const RowVisitor& encode_row) {
      scan_recent_rows([&](const QueriedRow& row) {
        row_.set_row(row);
        ++recent_row_count;
        return add_current_row(true) && encode_row(row);
      });
      count_batch(true);
      if (recent_row_count == 0 || streamed_columns_.empty()) return;
      for_each_old_row(streamed_columns_, [&](const QueriedRow& row) {
        return !add_current_row(false) || encode_row(row);
      });
      count_batch(false);
    });
    finish_dependencies(scan_recent_rows, recent_row_count, job);
    return table;
  }

  void finish_dependencies(const StoredRowScan& scan_recent_rows, std::uint64_t recent_row_count,
                           const Job& job) {
    if (counters_.empty()) return;
    bool has_outvoted_rows = false;
    std::map<std::size_t, std::vector<std::pair<std::size_t, bool>>> hashed_columns;
    const std::vector<std::string> key = entry_.info.get_usable_key();
    for (auto& [index, counter] : counters_) {
      results_[index].only_recent = true;
      results_[index].coverage.row_count = recent_row_count;
      has_outvoted_rows |= counter.finish(results_[index], job);
      std::set<std::string> names = plan_.rules[index].rule.get_column_names(Var(0));
      names.insert_range(key);
      for (const std::string& name : names)
        hashed_columns[index].emplace_back(row_.find_index(name), std::ranges::contains(key, name));
    }
    const auto blame_row = [&](const QueriedRow& row, bool is_recent) {
      row_.set_row(row);
      for (const auto& [index, counter] : counters_) {
        if (!counter.is_blamed(row_, is_recent)) continue;
        results_[index].blamed.push_back(row_.compute_fingerprint(
            hashed_columns[index], plan_.rules[index].fingerprint_version));
      }
      return true;
    };
    scan_recent_rows([&](const QueriedRow& row) { return blame_row(row, true); });
    if (has_outvoted_rows)
      for_each_old_row(entry_.columns,
                       [&](const QueriedRow& row) { return blame_row(row, false); });
    for (const auto& entry : counters_) std::ranges::sort(results_[entry.first].blamed);
  }

  // A row that a concurrent transaction puts on an earlier page is missed, as if it had been
  // committed after the check.
  [[nodiscard]] std::string format_page_condition() const {
    const std::optional<LoadLocation>& location = plan_.load_location;
    if (!location || location->table != entry_.info.oid ||
        location->time_zone != pg_get_timezone_name(session_timezone))
      return "";
    return std::format(" AND t0.ctid >= '({},0)'", location->first_block);
  }

  std::vector<ScannedTable> read_tables(Job& job) {
    std::vector<ScannedTable> tables;
    with_snapshot(plan_.reads, [&] {
      for (const ReadPlan::Entry& entry : plan_.reads.entries()) {
        if (&entry != &entry_) {
          tables.push_back(scan_table(entry, estimate_query(build_select_sql(entry)).rows, job));
          continue;
        }
        with_stored_rows(
            build_select_sql(entry) + " t0 WHERE " + condition_ + format_page_condition(),
            [&](const StoredRowScan& scan) { tables.push_back(read_subject_table(scan, job)); });
      }
    });
    return tables;
  }

  const EvaluationPlan& plan_;
  std::vector<CheckResult> results_;
  TableId table_;
  const ReadPlan::Entry& entry_;
  std::string condition_;
  CellHashes row_;
  HashBatch batch_;
  std::map<std::size_t, DependencyCounter> counters_;                       // by rule
  std::map<std::vector<std::size_t>, HashSet<std::uint64_t>> recent_keys_;  // by their columns
  std::set<std::string> streamed_columns_;
};

}  // namespace

bool is_incremental_rule(const RuleTree& rule) {
  return !rule.has_model() && get_grouping_key(rule).has_value();
}

std::vector<CheckResult> evaluate_incrementally(const EvaluationPlan& plan,
                                                std::vector<CheckResult> results) {
  return IncrementalEvaluator(plan, std::move(results)).run();
}

}  // namespace ree::pg
