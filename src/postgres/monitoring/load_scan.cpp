#include "postgres/monitoring/load_scan.h"

#include <algorithm>

#include "postgres/checks/fingerprints.h"
#include "postgres/cluster/work_order.h"
#include "postgres/monitoring/parameters.h"
#include "postgres/runtime/settings.h"
#include "postgres/scan/dataset_numbers.h"
#include "postgres/types/datum_values.h"
#include "postgres/types/sql_text.h"
#include "ree/rule/rule_tree.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_attribute.h>
#include <catalog/pg_class.h>
#include <miscadmin.h>
#include <pgtime.h>
#include <utils/acl.h>
#include <utils/fmgrprotos.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
#include <utils/timestamp.h>
}

namespace ree::pg {
namespace {

using Unit = monitoring::SampleColumn::Unit;

Unit get_unit(NumberType type) {
  switch (type) {
    case NumberType::kSmallint:
    case NumberType::kInteger:
    case NumberType::kBigint:
      return Unit::kInteger;
    case NumberType::kDecimal:
    case NumberType::kFloat:
      return Unit::kDecimal;
    case NumberType::kDate:
      return Unit::kDate;
    case NumberType::kTimestamp:
    case NumberType::kZonedTimestamp:
      return Unit::kTimestamp;
    case NumberType::kNone:
    case NumberType::kTimeOfDay:
      break;
  }
  return Unit::kNone;
}

bool is_declared_not_null(Oid table, const std::string& column) {
  return guarded([&] {
    HeapTuple tuple = SearchSysCacheAttName(table, column.c_str());
    if (tuple == nullptr) return false;
    const bool is_not_null = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(tuple))->attnotnull;
    ReleaseSysCache(tuple);
    return is_not_null;
  });
}

// A grant on columns does not cover ctid.
bool has_readable_ctid(const TableInfo& table) {
  return table.kind != RELKIND_VIEW && table.kind != RELKIND_FOREIGN_TABLE &&
         !table.has_foreign_descendant &&
         guarded([&] { return pg_class_aclcheck(table.oid, GetUserId(), ACL_SELECT); }) ==
             ACLCHECK_OK;
}

// In days since 2000-01-01.
double get_local_time() {
  const Timestamp now = DatumGetTimestamp(guarded([] {
    return DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(GetCurrentTimestamp()));
  }));
  return static_cast<double>(now) / USECS_PER_DAY;
}

}  // namespace

LoadScan::LoadScan(const StoredWatch& watch, Oid table, Job& job) : watch_(watch), job_(job) {
  const TableId id = plan_.add_table(table);
  for (const std::string& name : watch.columns) plan_.add_null_tested_column(id, name);
  const std::vector<const Attribute*> attributes = get_entry().attributes();
  const std::vector<std::string>& key = get_entry().info.primary_key;
  for (const std::string& name : watch.columns) {
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    const ValueType& type = *(*found)->type;
    hashed_columns_.push_back({type, static_cast<std::size_t>(found - attributes.begin()),
                               key == std::vector{name}, is_hashed_as_text(type)});
  }
}

// A value counts by its binary image where that is the same after a restore. So a row in which 1.0
// becomes 1.00 has changed, which costs nothing but a look at that row.
std::uint64_t LoadScan::hash_row(const QueriedRow& row) {
  std::uint64_t row_hash = 0;
  content_hash_ = 0;
  for (HashedColumn& column : hashed_columns_) {
    const Datum datum = row.datums[column.index];
    std::uint64_t cell_hash = 0;
    if (row.nulls[column.index]) {
      ++column.totals.null_count;
    } else if (column.is_hashed_as_text) {
      const ScratchMemory scratch;
      cell_hash = Dictionary::hash(format_value(column.type, datum));
    } else if (column.type.by_value) {
      cell_hash = Dictionary::hash(column.type.get_word(datum));
    } else {
      with_image(column.type, datum,
                 [&](std::string_view bytes) { cell_hash = Dictionary::hash(bytes); });
    }
    column.totals.digest += cell_hash;
    row_hash = std::rotl(row_hash, 23) * 0x9e3779b97f4a7c15ULL + cell_hash;
    if (!column.is_surrogate_key)
      content_hash_ = std::rotl(content_hash_, 23) * 0x9e3779b97f4a7c15ULL + cell_hash;
  }
  content_hash_ = mix_bits(content_hash_);
  return mix_bits(row_hash) >> (64 - kWatch.row_hash_bits);
}

void LoadScan::for_each_hashed_row(
    const std::function<bool(std::uint64_t, const QueriedRow&)>& visit,
    const std::string& clauses) {
  const std::vector<monitoring::Finding>& findings = watch_.state.open_findings;
  // For each hash, the findings that have it, and how many of its rows they have yet to see.
  HashMap<std::uint64_t, std::map<std::size_t, std::uint32_t>> open_rows;
  if (clauses.empty()) {
    remaining_counts_.assign(findings.size(), 0);
    for (std::size_t i = 0; i < findings.size(); ++i) {
      for (const std::uint64_t hash : findings[i].row_hashes) ++open_rows[hash][i];
    }
  }
  std::vector<std::string> items;
  for (const Attribute* column : get_entry().attributes())
    items.push_back(quote_sql_identifier(column->name));
  if (load_location_) items.emplace_back("ctid");
  const std::string select =
      "SELECT " + join_strings(items, ", ") + " FROM " + get_entry().info.qualified_name();
  with_stable_scans([&] {
    for_each_row(select + " t0" + clauses, [&](const QueriedRow& row) {
      const std::uint64_t hash = hash_row(row);
      if (const auto found = open_rows.find(hash); found != open_rows.end()) {
        for (auto& [finding, unseen_count] : found->second) {
          remaining_counts_[finding] += unseen_count > 0 ? 1 : 0;
          unseen_count -= unseen_count > 0 ? 1 : 0;
        }
      }
      return visit(hash, row);
    });
  });
}

void LoadScan::read_sample(const std::vector<std::pair<std::string, RowClassifier>>& queries) {
  // A decoded cell takes up to 60 bytes, and rows that drop out of the sample stay in memory.
  constexpr double kBudgetBytesPerCell = 128;
  const double max_cells = std::min(
      kWatch.max_sample_cells, static_cast<double>(get_max_memory_bytes()) / kBudgetBytesPerCell);
  const double max_rows =
      std::min(kWatch.max_sample_rows, max_cells / static_cast<double>(hashed_columns_.size()));
  HashSampler load(max_rows);
  HashSampler reference(std::min(kWatch.max_reference_rows, max_rows));
  std::vector<bool> is_in_load;
  std::vector<std::uint64_t> sampling_keys;
  // Equal rows get different keys, or a table with few distinct rows could not be sampled.
  HashMap<std::uint64_t, std::uint64_t> repeat_counts;
  const auto make_sampling_key = [&](std::uint64_t hash) {
    constexpr std::uint64_t kBucketCount = 4096;
    return mix_bits(hash + ++repeat_counts[hash % kBucketCount]);
  };
  std::vector<ScannedTable> tables;
  with_snapshot(plan_, [&] {
    tables.push_back(encode_table(get_entry(), 0, job_, [&](const RowVisitor& add_row) {
      for (const auto& [clauses, classify] : queries) {
        const auto visit = [&](std::uint64_t hash, const QueriedRow& row) {
          const RowUse use = classify(hash, row);
          if (use == RowUse::kNone) return true;
          const std::uint64_t key = make_sampling_key(hash);
          if (!(use == RowUse::kLoad ? load : reference).offer(key)) return true;
          is_in_load.push_back(use == RowUse::kLoad);
          sampling_keys.push_back(key);
          row_hashes_.push_back(hash);
          return add_row(row);
        };
        for_each_hashed_row(visit, clauses);
      }
    }));
  });
  for (Row row; row < row_hashes_.size(); ++row) {
    if ((is_in_load[row] ? load : reference).contains(sampling_keys[row]))
      (is_in_load[row] ? sample_.rows : sample_.reference_rows).push_back(row);
  }
  sample_.weight = load.get_weight();
  change_.added_rows = load.get_count();
  dataset_.emplace(plan_, std::move(tables), job_);
  for (const std::string& name : watch_.columns) {
    if (name == watch_.arrival) sample_.arrival = sample_.columns.size();
    sample_.columns.push_back(decode_column(name));
  }
}

monitoring::SampleColumn LoadScan::decode_column(const std::string& name) {
  const TableInfo& table = get_entry().info;
  const ColumnRef ref = dataset_->column(TableId(0), name);
  const ColumnValues& values = dataset_->values(ref);
  const DatasetNumbers numbers(*dataset_);
  monitoring::SampleColumn column{&dataset_->db().column(ref), get_unit(numbers.get_type(ref))};
  column.is_key = table.primary_key == std::vector{name} ||
                  std::ranges::any_of(table.foreign_keys, [&](const ForeignKey& key) {
                    return std::ranges::contains(key.columns, name);
                  });
  column.is_required = is_declared_not_null(table.oid, name);
  column.make_constant = [this, ref](Value value) {
    return make_constant_expression(dataset_->db(), ref, value);
  };
  if (get_entry().opaque_columns.contains(name)) return column;
  const std::size_t value_limit = column.encoded->value_limit();
  const bool is_text = column.encoded->type == TypeClass::kText;
  const bool is_enum = guarded([&] { return type_is_enum(values.type().oid); });
  const bool needs_text = is_enum || is_hashed_as_text(values.type());
  column.hashes = column.encoded->hashes;
  if (column.unit != Unit::kNone) column.numbers.assign(value_limit, NAN);
  if (is_text || is_enum) column.texts.resize(value_limit);
  ScratchMemory scratch;
  for (Value value{1}; value < value_limit; ++value) {
    job_.check_interrupts(value);
    if (column.unit != Unit::kNone) {
      column.numbers[value] =
          numbers.get_number(ref, value) / (column.unit == Unit::kTimestamp ? SECS_PER_DAY : 1);
    }
    if (is_text && !is_enum) column.texts[value] = values.bytes(value);
    if (!needs_text) continue;
    const std::string text = values.text(value);
    column.hashes[value] = Dictionary::hash(text);
    if (is_enum) column.texts[value] = texts_.emplace_back(text);
    scratch.reset();
  }
  return column;
}

void LoadScan::read_new_rows(const std::string& known_rows) {
  RowTracker& tracker = tracker_.emplace(known_rows);
  read_sample({{"", [&](std::uint64_t hash, const QueriedRow& /*row*/) {
                  const RowTracker::RowState state = tracker.add_row(hash, content_hash_);
                  return state == RowTracker::RowState::kNew     ? RowUse::kLoad
                         : state == RowTracker::RowState::kKnown ? RowUse::kReference
                                                                 : RowUse::kNone;
                }}});
  sample_.weight *= tracker.get_weight();
  change_ = tracker.summarize_change();
  for (const HashedColumn& column : hashed_columns_) change_.totals.push_back(column.totals);
  change_.time = get_local_time();
}

void LoadScan::read_recent_rows(const std::string& condition, bool with_reference_rows) {
  std::uint64_t digest = 0;
  std::vector<std::pair<std::string, RowClassifier>> queries;
  const TableInfo& table = get_entry().info;
  if (has_readable_ctid(table))
    load_location_ = {table.oid, pg_get_timezone_name(session_timezone), MaxBlockNumber};
  queries.emplace_back(" WHERE " + condition, [&](std::uint64_t hash, const QueriedRow& row) {
    if (load_location_) {
      const auto* ctid = reinterpret_cast<ItemPointer>(row.datums[get_entry().columns.size()]);
      load_location_->first_block =
          std::min(load_location_->first_block, ItemPointerGetBlockNumberNoCheck(ctid));
    }
    digest += mix_bits(hash);
    return RowUse::kLoad;
  });
  if (with_reference_rows) {
    queries.emplace_back(" WHERE (" + condition + ") IS NOT TRUE",
                         [](std::uint64_t, const QueriedRow&) { return RowUse::kReference; });
  }
  read_sample(queries);
  change_.is_recent = true;
  change_.digest = digest;
  change_.time = get_local_time();
}

std::vector<std::uint64_t> LoadScan::get_hashes(const monitoring::Rows& rows) const {
  std::vector<std::uint64_t> hashes;
  hashes.reserve(rows.size());
  for (const Row row : rows) hashes.push_back(row_hashes_[row]);
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace ree::pg
