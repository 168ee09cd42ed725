// The passes that collect Pipeline::joins: the given joins, and the undeclared foreign keys that
// value containment and column names indicate (docs/output.md, "Joins by overlap").
#include <algorithm>
#include <cctype>
#include <ranges>
#include <string>

#include "discovery/parameters.h"
#include "discovery/pipeline.h"
#include "ree/common/hash.h"
#include "ree/discovery/foreign_keys.h"

namespace ree {
namespace {

bool is_unique(const Column& column) {
  return std::ranges::all_of(column.counts | std::views::drop(1),
                             [](std::uint32_t rows) { return rows <= 1; });
}

bool is_primary_key(const Database& db, ColumnRef ref) {
  return db.tables[ref.table].primary_key == std::vector{ref.column};
}

// Returns the unqualified name in lower case, without ASCII punctuation.
std::string normalize_name(const std::string& name) {
  std::string normalized;
  for (const unsigned char c : name.substr(name.rfind('.') + 1)) {
    if (std::isalnum(c) != 0 || c >= 0x80) normalized += static_cast<char>(std::tolower(c));
  }
  return normalized;
}

// Also drops a prefix that abbreviates the table's name, as in l_custkey.
std::string get_column_stem(const Column& column) {
  const std::size_t separator = column.name.find('_');
  return normalize_name(column.name.substr(separator <= 2 ? separator : 0));
}

// What suggests that a column refers to a key, in order of decreasing strength.
enum class JoinEvidence : std::uint8_t {
  kTableName,  // customer_id and customers.id
  kKeyName,    // tailnum and planes.tailnum, or parent_id and the key of its own table
  kValues,
};

JoinEvidence classify_join(const Database& db, ColumnRef ref, ColumnRef key_ref) {
  const Column& column = db.column(ref);
  const std::string name = normalize_name(column.name);
  const std::string key_name = normalize_name(db.column(key_ref).name);
  std::string stem = normalize_name(db.tables[key_ref.table].sql_name);
  for (const std::string_view plural_suffix : {"ies", "es", "s"}) {
    if (!stem.ends_with(plural_suffix)) continue;
    stem.resize(stem.size() - plural_suffix.size());
    break;
  }
  if (ref.table == key_ref.table) {
    const auto starts_name = [&](const char* word) { return name.starts_with(word); };
    return std::ranges::any_of(std::array{"parent", "manager", "supervisor", "reportsto"},
                               starts_name) &&
                   !is_unique(column)
               ? JoinEvidence::kKeyName
               : JoinEvidence::kValues;
  }
  if (stem.size() >= kDiscovery.min_table_stem_length && name.contains(stem) &&
      (name.ends_with(key_name) || name.ends_with("id") || name.ends_with("ref") ||
       name.size() <= stem.size() + 1)) {
    return JoinEvidence::kTableName;
  }
  const std::string key_stem = get_column_stem(db.column(key_ref));
  const bool has_key_name =
      (name == key_name && name != "id") ||
      (key_stem.size() >= kDiscovery.min_table_stem_length + 2 && name.ends_with(key_stem));
  return has_key_name && !is_unique(column) ? JoinEvidence::kKeyName : JoinEvidence::kValues;
}

// Returns about one in `stride` of the column's distinct integers, chosen by hash.
HashSet<std::uint64_t> sample_integers(const Database& db, ColumnRef ref, std::size_t stride,
                                       const Job& job) {
  HashSet<std::uint64_t> integers;
  for (Value value{1}; value < db.column(ref).value_limit(); ++value) {
    job.check_interrupts(value);
    if (mix_bits(db.column(ref).hashes[value]) % stride == 0)
      integers.insert(static_cast<std::uint64_t>(std::stoll(db.values->text(ref, value))));
  }
  return integers;
}

// Whether the integers adjacent to those of `column` are often keys too, so that containment in
// `keys` is no evidence.
bool is_dense_key(const Database& db, ColumnRef column, const HashSet<std::uint64_t>& keys,
                  const Job& job) {
  const HashSet<std::uint64_t> integers = sample_integers(
      db, column, 1 + db.column(column).value_limit() / kDiscovery.density_sample_size, job);
  std::size_t adjacent_count = 0;
  for (const std::uint64_t n : integers) adjacent_count += keys.count(n - 1) + keys.count(n + 1);
  return adjacent_count * 2 > integers.size();
}

// Whether `key_hashes` contains enough of the column's distinct values and of its rows.
bool is_contained(const Column& column, const HashSet<std::uint64_t>& key_hashes, bool by_name,
                  const Job& job) {
  const double fraction = by_name ? kDiscovery.min_containment_by_name : kDiscovery.min_containment;
  const std::size_t value_count = column.value_limit() - 1;
  std::size_t missing_count = 0;
  std::uint64_t contained_rows = 0;
  for (Value value{1}; value < column.value_limit(); ++value) {
    job.check_interrupts(value);
    if (key_hashes.contains(column.hashes[value])) {
      contained_rows += column.counts[value];
    } else if (static_cast<double>(++missing_count) >
               (1 - fraction) * static_cast<double>(value_count)) {
      return false;
    }
  }
  const std::size_t non_null_rows = column.codes.size() - column.counts[kNull];
  return value_count - missing_count >= (by_name ? 1 : kDiscovery.min_contained_values) &&
         static_cast<double>(contained_rows) >= fraction * static_cast<double>(non_null_rows);
}

// Appends `join`, unless it is present in either direction or in another column order.
void add_join(std::vector<Join>& joins, const Join& join) {
  const auto has_same_pairs = [&](const Join& other) {
    return std::ranges::is_permutation(std::views::zip(join.left, join.right),
                                       std::views::zip(other.left, other.right));
  };
  if (std::ranges::none_of(joins, [&](const Join& other) {
        return has_same_pairs(other) || has_same_pairs(other.reversed());
      }))
    joins.push_back(join);
}

// A column refers to one key. Unless its name says so, two joined tables are joined again only on
// the same key, as an origin and a destination are. Other overlapping columns are copies, which
// discovery reports as rules.
bool conflicts_with_join(const Join& join, ColumnRef column, ColumnRef key, JoinEvidence evidence) {
  if (join.left == std::vector{column}) return true;
  if (std::minmax(join.left[0].table, join.right[0].table) != std::minmax(column.table, key.table))
    return false;
  const bool is_opposite = evidence == JoinEvidence::kTableName && join.left[0].table == key.table;
  return !is_opposite && join.right != std::vector{key} && join.left != std::vector{key};
}

// Joins a composite primary key to the columns of the same names, if most rows find a match.
void infer_composite_join(Pipeline& pipeline, TableId table, TableId key_table) {
  const Database& db = pipeline.problem.db;
  if (table == key_table || db.tables[key_table].primary_key.size() < 2) return;
  const std::vector<Column>& columns = db.tables[table].columns;
  Join join;
  for (const ColumnId id : db.tables[key_table].primary_key) {
    const Column& key = db.column(join.right.emplace_back(key_table, id));
    const auto column = std::ranges::find(columns, get_column_stem(key), get_column_stem);
    if (column == columns.end() || column->domain != key.domain) return;
    join.left.push_back({table, ColumnId(static_cast<std::size_t>(column - columns.begin()))});
  }
  const auto rows = resolve_key_join(db, join, pipeline.job);
  if (rows && 2 * static_cast<std::size_t>(std::ranges::count(*rows, kNoRow)) < rows->size())
    add_join(pipeline.joins, join);
}

// Joins two tables that have no join yet on two columns that both have, if those are a key of one.
void infer_shared_column_join(Pipeline& pipeline, TableId table, TableId key_table) {
  const Database& db = pipeline.problem.db;
  const auto links_tables = [&](const Join& join) {
    return std::minmax(join.left[0].table, join.right[0].table) == std::minmax(table, key_table);
  };
  if (table == key_table || std::ranges::any_of(pipeline.joins, links_tables)) return;
  std::vector<std::pair<ColumnRef, ColumnRef>> shared;
  const std::vector<Column>& columns = db.tables[table].columns;
  for (ColumnRef key{key_table, {}}; key.column < db.tables[key_table].columns.size();
       ++key.column) {
    const auto column = std::ranges::find(columns, db.column(key).name, &Column::name);
    if (column != columns.end() && column->domain == db.column(key).domain &&
        column->type != TypeClass::kNumber && column->value_limit() > 2 &&
        !is_unique(db.column(key)) && shared.size() < kDiscovery.max_shared_columns) {
      shared.emplace_back(ColumnRef{table, ColumnId(column - columns.begin())}, key);
    }
  }
  std::optional<Join> best;
  double min_match_count = kDiscovery.min_containment * static_cast<double>(db.tables[table].rows);
  for (const auto& [first, second] : std::views::cartesian_product(shared, shared)) {
    if (first >= second ||
        db.column(first.second).value_limit() * db.column(second.second).value_limit() <
            db.tables[key_table].rows)
      continue;
    const Join join{{first.first, second.first}, {first.second, second.second}};
    const auto rows = resolve_key_join(db, join, pipeline.job);
    const double match_count =
        rows ? static_cast<double>(rows->size() - std::ranges::count(*rows, kNoRow)) : 0;
    if (match_count <= min_match_count) continue;
    min_match_count = match_count;
    best = join;
  }
  if (best) add_join(pipeline.joins, *best);
}

// Tests the columns whose strongest evidence is `evidence`.
void infer_joins_to_key(Pipeline& pipeline, ColumnRef key_ref, JoinEvidence evidence) {
  const bool by_name = evidence != JoinEvidence::kValues;
  const Database& db = pipeline.problem.db;
  const Column& key = db.column(key_ref);
  if (key.type == TypeClass::kNumber || key.type == TypeClass::kBoolean || !is_unique(key)) return;
  HashSet<std::uint64_t> key_hashes;  // both are built on first use
  HashSet<std::uint64_t> key_integers;
  for (TableId table; table < db.tables.size(); ++table) {
    if (table == key_ref.table && !(by_name && is_primary_key(db, key_ref))) continue;
    for (ColumnRef ref{table, {}}; ref.column < db.tables[table].columns.size(); ++ref.column) {
      const Column& column = db.column(ref);
      const auto conflicts = [&](const Join& join) {
        return conflicts_with_join(join, ref, key_ref, evidence);
      };
      if (column.domain != key.domain || column.value_limit() > 2 * key.value_limit() ||
          std::ranges::any_of(pipeline.joins, conflicts) ||
          classify_join(db, ref, key_ref) != evidence)
        continue;
      if (key_hashes.empty()) {
        for (Value value{1}; value < key.value_limit(); ++value) {
          pipeline.job.check_interrupts(value);
          key_hashes.insert(key.hashes[value]);
        }
      }
      if (!is_contained(column, key_hashes, by_name, pipeline.job)) continue;
      if (!by_name && column.type == TypeClass::kInteger) {
        if (key_integers.empty()) key_integers = sample_integers(db, key_ref, 1, pipeline.job);
        if (is_dense_key(db, ref, key_integers, pipeline.job)) continue;
      }
      add_join(pipeline.joins, {{ref}, {key_ref}});
    }
  }
}

}  // namespace

void add_given_joins(Pipeline& pipeline) {
  for (const Join& join : pipeline.problem.options.joins) add_join(pipeline.joins, join);
}

// In order of decreasing evidence, since an earlier join can exclude a later one.
void infer_joins(Pipeline& pipeline) {
  const std::vector<Table>& tables = pipeline.problem.db.tables;
  if (tables.size() == 1) return;
  for (TableId key_table; key_table < tables.size(); ++key_table) {
    for (TableId table; table < tables.size(); ++table)
      infer_composite_join(pipeline, table, key_table);
  }
  std::vector<ColumnRef> keys;
  for (TableId table; table < tables.size(); ++table) {
    for (ColumnId key; key < tables[table].columns.size(); ++key) keys.emplace_back(table, key);
  }
  std::ranges::stable_partition(
      keys, [&](ColumnRef key) { return is_primary_key(pipeline.problem.db, key); });
  for (const JoinEvidence evidence :
       {JoinEvidence::kTableName, JoinEvidence::kKeyName, JoinEvidence::kValues}) {
    for (const ColumnRef key : keys) infer_joins_to_key(pipeline, key, evidence);
  }
  for (TableId key_table; key_table < tables.size(); ++key_table) {
    for (TableId table; table < tables.size(); ++table)
      infer_shared_column_join(pipeline, table, key_table);
  }
}

std::vector<Join> infer_foreign_keys(const Database& db, const DiscoverOptions& options, Job& job) {
  Pipeline pipeline(db, options, job);
  add_given_joins(pipeline);
  const std::ptrdiff_t given_count = std::ssize(pipeline.joins);
  infer_joins(pipeline);
  // Tables with the same columns, such as monthly copies, share keys but do not refer to each
  // other.
  const auto joins_copies = [&](const Join& join) {
    const auto [left, right] = std::pair(join.left[0].table, join.right[0].table);
    return left != right &&
           std::ranges::equal(db.tables[left].columns, db.tables[right].columns, {}, &Column::name,
                              &Column::name) &&
           classify_join(db, join.left[0], join.right[0]) != JoinEvidence::kTableName;
  };
  std::vector<Join>& joins = pipeline.joins;
  joins.erase(std::remove_if(joins.begin() + given_count, joins.end(), joins_copies), joins.end());
  return joins;
}

}  // namespace ree
