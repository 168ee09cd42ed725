#include "postgres/models/match_input.h"

#include <algorithm>
#include <map>

#include "postgres/types/sql_text.h"
#include "ree/matching/text.h"

namespace ree::pg {
namespace {

// Matches names such as "id", "paper_id" and "Row Key".
bool has_id_name(const std::string& name) {
  const std::string folded = match::fold_text(name);
  const std::string last = folded.substr(folded.find_last_of(" -") + 1);
  return last == "id" || last == "key" || last == "uuid" || name.ends_with("Id") ||
         name.ends_with("ID");
}

// The columns to read from one of the two tables.
struct MatchSide {
  TableId table;
  Names key;  // empty if rows are identified by all their columns
  Names columns;
};

// Returns false for surrogate keys, arrays, documents and vectors.
bool is_descriptive_column(const Attribute& attribute, const Names& key) {
  if (!attribute.usable()) return false;
  const ValueType& type = *attribute.type;
  if (type.type_class == TypeClass::kOther && type.length < 0) return false;
  return !std::ranges::contains(key, attribute.name) ||
         (type.type_class == TypeClass::kText && !has_id_name(attribute.name));
}

MatchSide plan_side(ReadPlan& plan, Oid table, const std::optional<Names>& requested,
                    const Names& excluded) {
  MatchSide side{plan.add_table(table), {}, {}};
  const TableInfo info = plan.info(side.table);
  side.key = choose_key(info);
  if (requested) {
    std::ranges::copy_if(*requested, std::back_inserter(side.columns),
                         [&](const std::string& name) { return info.find(name) != nullptr; });
  } else {
    for (const Attribute& attribute : info.attributes) {
      if (is_descriptive_column(attribute, side.key)) side.columns.push_back(attribute.name);
    }
  }
  std::erase_if(side.columns,
                [&](const std::string& name) { return std::ranges::contains(excluded, name); });
  for (const std::string& name : side.key) plan.add_column(side.table, name);
  for (const std::string& name : side.columns) plan.add_column(side.table, name);
  return side;
}

// Throws unless each of `names` is a column of `first` or `second`.
void check_names(const Names& names, const TableInfo& first, const TableInfo& second) {
  for (const std::string& name : names) {
    if (first.find(name) == nullptr && second.find(name) == nullptr)
      (void)first.require_column(name);
  }
}

// Maps each key to its row. Throws if a key is not unique.
std::map<match::Tuple, std::uint32_t> index_rows_by_key(const Database& db,
                                                        const std::vector<ColumnRef>& key,
                                                        Job& job) {
  const match::DistinctInputs keys = match::get_distinct_inputs(db, key, job);
  std::map<match::Tuple, std::uint32_t> rows;
  for (std::uint32_t row = 0; row < keys.codes.size(); ++row) {
    job.check_interrupts(row);
    if (keys.codes[row] == kNull) continue;
    if (rows.emplace(keys.inputs.tuple(keys.codes[row] - 1), row).second) continue;
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "known pairs need a key that names one row",
                  "Column " + quote_for_message(db.column(key[0]).name) + " of " +
                      db.tables[key[0].table].sql_name + " has repeated values.");
  }
  return rows;
}

}  // namespace

Names choose_key(const TableInfo& info) {
  if (Names key = info.get_usable_key(); !key.empty() || info.attributes.empty()) return key;
  const Attribute& first = info.attributes[0];
  return first.usable() && has_id_name(first.name) ? Names{first.name} : Names{};
}

void add_readable_columns(ReadPlan& plan, TableId table) {
  for (const Attribute& attribute : std::vector(plan.info(table).attributes)) {
    if (attribute.readable) plan.add_null_tested_column(table, attribute.name);
  }
}

MatchRequest parse_match_request(const Arguments& arguments) {
  MatchRequest request;
  if (arguments.has("source")) request.source = arguments.get_table("source");
  if (arguments.has("other")) request.other = arguments.get_table("other");
  if (arguments.has("columns")) request.columns = arguments.get_list("columns");
  if (arguments.has("other_columns")) request.other_columns = arguments.get_list("other_columns");
  request.excluded = arguments.get_list("exclude_columns");
  return request;
}

MatchInput::MatchInput(const MatchRequest& request, Job& job) {
  const bool two_tables = request.other != InvalidOid && request.other != request.source;
  ReadPlan plan;
  const MatchSide left = plan_side(plan, request.source, request.columns, request.excluded);
  const MatchSide right =
      two_tables ? plan_side(plan, request.other,
                             request.other_columns ? request.other_columns : request.columns,
                             request.excluded)
                 : left;
  const TableInfo& left_info = plan.info(left.table);
  const TableInfo& right_info = plan.info(right.table);
  check_names(request.columns.value_or(Names{}), left_info,
              request.other_columns ? left_info : right_info);
  check_names(request.other_columns.value_or(Names{}), right_info, right_info);
  check_names(request.excluded, left_info, right_info);
  for (const MatchSide* side : {&left, &right}) {
    const std::string name = quote_for_message(plan.info(side->table).name);
    if (side->columns.empty()) {
      throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "table " + name + " has no columns to compare",
                    "Keys, arrays and columns that you may not read are left out.",
                    "Name the columns with the argument \"columns\".");
    }
    if (request.known != InvalidOid && side->key.empty()) {
      throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                    "table " + name + " has no key for known pairs to refer to", {},
                    "Add a primary key, or use a view whose first column is called \"id\".");
    }
  }
  if (request.reads_all_columns) add_readable_columns(plan, left.table);
  std::optional<PairTable> known;
  if (request.known != InvalidOid) {
    known = PairTable::open(plan, request.known, {left_info.oid, left.key},
                            {right_info.oid, right.key});
  }

  data_.emplace(std::move(plan), job);
  task.left = get_column_refs(*data_, left.table, left.columns);
  task.left_key = get_column_refs(*data_, left.table, left.key.empty() ? left.columns : left.key);
  task.right_key =
      get_column_refs(*data_, right.table, right.key.empty() ? right.columns : right.key);
  if (two_tables) task.right = get_column_refs(*data_, right.table, right.columns);
  if (known) add_known_pairs(*known);
}

void MatchInput::add_known_pairs(const PairTable& pairs) {
  const Database& db = data_->db();
  Job& job = data_->job();
  const auto find_rows = [&](const Names& columns, const std::vector<ColumnRef>& key) {
    const auto rows = index_rows_by_key(db, key, job);
    const auto named =
        match::get_distinct_inputs(db, get_column_refs(*data_, pairs.table, columns), job);
    std::vector<std::optional<std::uint32_t>> found(named.codes.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      job.check_interrupts(i);
      if (named.codes[i] == kNull) continue;
      const auto row = rows.find(named.inputs.tuple(named.codes[i] - 1));
      if (row != rows.end()) found[i] = row->second;
    }
    return found;
  };
  const auto lefts = find_rows(pairs.left, task.left_key);
  const auto rights = find_rows(pairs.right, task.right_key);
  std::size_t dangling_count = 0;
  for (std::size_t i = 0; i < lefts.size(); ++i) {
    if (!lefts[i] || !rights[i]) {
      ++dangling_count;
    } else if (const std::optional<bool> label = pairs.get_label(*data_, i)) {
      (*label ? task.matches : task.non_matches).push_back({*lefts[i], *rights[i]});
    }
  }
  if (dangling_count == 0) return;
  const std::string name = quote_for_message(data_->info(pairs.table).name);
  const std::string detail = "Its left keys were taken from " + join_strings(pairs.left, ", ") +
                             ", and its right keys from " + join_strings(pairs.right, ", ") + ".";
  if (dangling_count == lefts.size()) {
    throw Failure(ERRCODE_DATA_EXCEPTION, "no pair in " + name + " names two rows that exist",
                  detail, "Put the key of the source first.");
  }
  report_message(NOTICE,
                 "ignoring " + std::to_string(dangling_count) + " of the pairs in " + name +
                     ", which name rows that do not exist",
                 detail);
}

}  // namespace ree::pg
