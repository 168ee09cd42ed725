#include "postgres/scan/dataset.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "postgres/models/model_text.h"
#include "postgres/types/sql_text.h"
#include "ree/common/assert.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <catalog/pg_collation.h>
}

namespace ree::pg {
namespace {

class DatasetValues : public ValueSource {
 public:
  explicit DatasetValues(const Dataset& dataset) : dataset_(dataset) {}

  [[nodiscard]] std::string text(ColumnRef column, Value value) const override {
    return dataset_.values(column).text(value);
  }
  [[nodiscard]] std::string model_text(ColumnRef column, Value value) const override {
    return pg::model_text(dataset_.values(column), value);
  }
  [[nodiscard]] std::string literal(ColumnRef column, Value value) const override {
    return dataset_.values(column).literal(value);
  }
  [[nodiscard]] Alignment align(ColumnRef left, ColumnRef right, bool ordered) const override {
    return dataset_.values(left).align(dataset_.values(right), ordered);
  }

 private:
  const Dataset& dataset_;
};

// See Column::scale. A timestamptz has none, since its order against a date depends on TimeZone.
std::uint8_t get_scale(const ValueType& type) {
  const Oid oid = type.oid;
  if (oid == DATEOID || oid == TIMESTAMPOID) return 1;
  const bool is_number = type.type_class == TypeClass::kInteger || oid == NUMERICOID ||
                         oid == FLOAT4OID || oid == FLOAT8OID;
  return is_number ? 2 : 0;
}

}  // namespace

Dataset::Dataset(const ReadPlan& plan, Job& job) : Dataset(plan, scan_tables(plan, job), job) {}

Dataset::Dataset(ReadPlan plan, std::vector<ScannedTable> scanned, Job& job)
    : plan_(std::move(plan)), job_(job) {
  db_.values = std::make_unique<DatasetValues>(*this);
  db_.tables.resize(scanned.size());
  values_.resize(scanned.size());
  for (TableId id; id < scanned.size(); ++id) {
    const ReadPlan::Entry& entry = plan_.entries()[id];
    Table& table = db_.tables[id];
    table.sql_name = entry.info.sql_name;
    table.schema = entry.info.schema;
    table.name = entry.info.name;
    table.rows = scanned[id].rows;
    table.columns.reserve(entry.columns.size());
    auto encoded = scanned[id].columns.begin();
    for (const Attribute* attribute : entry.attributes()) {
      add_column(id, attribute->name, *attribute->type, std::move(*encoded++)).sql_name =
          quote_sql_identifier(attribute->name);
    }
    for (const ColumnId input : entry.get_inexact_inputs())
      unmerged_columns_[{id, input}] = std::move(*encoded++);
    const std::vector<std::string>& key = entry.info.primary_key;
    if (std::ranges::all_of(key, [&](const auto& name) { return entry.columns.contains(name); })) {
      for (const std::string& name : key) table.primary_key.push_back(column(id, name).column);
    }
  }
}

Column& Dataset::add_column(TableId table, const std::string& name, const ValueType& type,
                            EncodedColumn encoded) {
  std::vector<Column>& columns = db_.tables[table].columns;
  const Column* old_storage = columns.data();
  Column& column = columns.emplace_back(std::move(encoded.column));
  if (columns.data() != old_storage) {
    for (auto&& [values, moved] : std::views::zip(values_[table], columns))
      values.set_column(moved);
  }
  column.name = name;
  column.type = type.type_class;
  column.domain = assign_domain(type);
  column.scale = get_scale(type);
  try {
    values_[table].emplace_back(type, std::move(encoded.dictionary), column, job_);
  } catch (...) {
    columns.pop_back();
    throw;
  }
  return column;
}

// Types get the same number if their values can be compared with each other and hash alike.
std::uint32_t Dataset::assign_domain(const ValueType& type) {
  if (!type.bytewise && !type.hashable) return domain_count_++;
  Oid family = type.oid == VARCHAROID ? TEXTOID : type.oid;
  if (type.type_class == TypeClass::kInteger) family = INT8OID;
  // SQL can compare the default collation with any other, but no two others. So only the first
  // other one with bytewise equality shares the domain of the default.
  Oid collation = type.collation;
  if (type.bytewise && collation != InvalidOid && collation != DEFAULT_COLLATION_OID &&
      first_special_collations_.try_emplace(family, collation).first->second == collation) {
    collation = DEFAULT_COLLATION_OID;
  }
  const auto [entry, is_new] = domains_.try_emplace({family, collation}, domain_count_);
  if (is_new) ++domain_count_;
  return entry->second;
}

ExactColumn Dataset::get_exact_column(TableId table, const std::string& name) const {
  const ColumnRef ref = column(table, name);
  const auto unmerged = unmerged_columns_.find(ref);
  const bool is_unmerged = unmerged != unmerged_columns_.end();
  const Column& encoded = is_unmerged ? unmerged->second.column : db_.column(ref);
  return {values(ref).type(), encoded.codes.view(), encoded.value_limit(),
          is_unmerged ? &unmerged->second.dictionary : &values(ref).dictionary()};
}

const DerivedColumn* Dataset::find_derived_column(TableId table, const std::string& key) const {
  const auto found = derived_columns_.find({table, key});
  return found == derived_columns_.end() ? nullptr : &found->second;
}

const DerivedColumn& Dataset::add_derived_column(TableId table, const std::string& key,
                                                 Expression definition, const ValueType& type,
                                                 EncodedColumn encoded,
                                                 std::vector<Row> failed_rows) {
  const std::size_t index = db_.tables[table].columns.size();
  if (index > UINT16_MAX) {
    throw Failure(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                  "too many expressions on table " + quote_for_message(info(table).name),
                  "The limit is " + std::to_string(UINT16_MAX) + ".");
  }
  Column& column =
      add_column(table, plan_.make_derived_column_name(table, key), type, std::move(encoded));
  column.sql_name = deparse_operand(definition);
  column.definition = std::make_shared<const Expression>(std::move(definition));
  return derived_columns_[{table, key}] = {{table, ColumnId(index)}, std::move(failed_rows)};
}

ColumnRef Dataset::column(TableId table, const std::string& name) const {
  const std::vector<Column>& columns = db_.tables[table].columns;
  const auto found = std::ranges::find(columns, name, &Column::name);
  REE_ASSERT(found != columns.end());
  return {table, ColumnId(found - columns.begin())};
}

SqlValue Dataset::row_key(TableId table, Row row) const {
  std::vector<ColumnRef> key;
  for (const ColumnId id : db_.tables[table].primary_key) key.push_back({table, id});
  return row_values(key, row);
}

SqlValue Dataset::row_values(const std::vector<ColumnRef>& columns, Row row) const {
  std::vector<std::string> members;
  for (const ColumnRef ref : columns) {
    const Value value = db_.column(ref).codes[row];
    members.push_back(quote_json_string(db_.column(ref).name) + ":" +
                      (value == kNull ? "null" : values(ref).json(value)));
  }
  return SqlValue::object(members);
}

MatcherId Dataset::add_matcher(const std::string& model, Matcher matcher) {
  matcher.model_name = model;
  db_.matchers.push_back(std::move(matcher));
  return MatcherId(db_.matchers.size() - 1);
}

}  // namespace ree::pg
