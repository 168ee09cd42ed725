#include "postgres/checks/fingerprints.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "postgres/catalog/exemptions.h"
#include "postgres/types/datum_values.h"

extern "C" {
#include <parser/parse_coerce.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

// Whether a value of type `declared` can contain an enum or an OID alias such as regclass.
bool contains_oids(Oid declared) {
  const Oid type = getBaseType(declared);
  for (const Oid part :
       {get_element_type(type), get_range_subtype(type), get_multirange_range(type)}) {
    if (part != InvalidOid) return contains_oids(part);
  }
  if (!type_is_rowtype(type)) {
    return type_is_enum(type) || (type != INT4OID && IsBinaryCoercible(type, OIDOID));
  }
  TupleDesc fields = lookup_rowtype_tupdesc(type, -1);
  bool found = false;
  for (int i = 0; i < fields->natts; ++i) {
    found |= !TupleDescAttr(fields, i)->attisdropped &&
             contains_oids(TupleDescAttr(fields, i)->atttypid);
  }
  ReleaseTupleDesc(fields);
  return found;
}

}  // namespace

bool is_hashed_as_text(const ValueType& type) {
  if (type.type_class != TypeClass::kOther || type.oid == UUIDOID || type.oid == BYTEAOID)
    return false;
  return type.bytewise || !type.hashable || guarded([&] { return contains_oids(type.oid); });
}

void FingerprintBuilder::add_cell_hash(std::uint64_t cell_hash, bool is_key) {
  has_key_ |= is_key;
  if (version_ == FingerprintVersion::kNameOrder) {
    hash_ = mix_bits(hash_ + 1) ^ cell_hash;
  } else {
    // Addition is commutative, so renaming or reordering columns does not change the result.
    hash_ += mix_bits(cell_hash + (is_key ? 2 : 1));
  }
}

void FingerprintBuilder::add_cell(const ValueType& type, Datum datum, bool is_null, bool is_key) {
  if (is_null) return add_cell_hash(0, is_key);
  add_cell_hash(is_hashed_as_text(type) ? Dictionary::hash(format_value(type, datum))
                                        : hash_value(type, datum),
                is_key);
}

std::uint64_t FingerprintBuilder::get_fingerprint() const {
  return mix_bits(hash_) << 1U | (has_key_ ? 1 : 0);
}

std::vector<ColumnRef> get_checked_columns(const RuleTree& rule, const Dataset& dataset) {
  const TableId table = get_subject_table(rule, dataset.plan());
  std::set<ColumnRef> columns;
  for (const std::string& name : rule.get_column_names(rule.get_subject_variable())) {
    columns.insert(dataset.column(table, name));
  }
  return {columns.begin(), columns.end()};
}

std::vector<Row> get_marked_rows(const std::vector<bool>& marks) {
  std::vector<Row> rows;
  const auto begin = marks.begin();
  const auto end = marks.end();
  for (auto mark = std::find(begin, end, true); mark != end; mark = std::find(++mark, end, true)) {
    rows.emplace_back(mark - begin);
  }
  return rows;
}

RowHasher::RowHasher(const StoredRule& rule, const Dataset& dataset)
    : version_(rule.fingerprint_version), job_(&dataset.job()) {
  const TableId table = get_subject_table(rule.rule, dataset.plan());
  const auto& key = dataset.db().tables[table].primary_key;
  std::vector<ColumnRef> references = get_checked_columns(rule.rule, dataset);
  for (const ColumnId id : key) references.push_back({table, id});
  std::map<std::string, ColumnRef> by_name;
  for (const ColumnRef ref : references) by_name[dataset.db().column(ref).name] = ref;

  ScratchMemory scratch;
  for (const auto& [name, ref] : by_name) {
    HashedColumn& hashed =
        columns_.emplace_back(&dataset.db().column(ref), std::ranges::contains(key, ref.column));
    const ColumnValues& values = dataset.values(ref);
    if (!is_hashed_as_text(values.type())) continue;
    hashed.text_hashes.resize(hashed.column->value_limit());
    for (Value value(1); value < hashed.text_hashes.size(); ++value) {
      job_->check_interrupts(value);
      hashed.text_hashes[value] = Dictionary::hash(values.text(value));
      scratch.reset();
    }
  }
}

std::uint64_t RowHasher::hash_row(std::size_t row) const {
  FingerprintBuilder builder(version_);
  for (const auto& [column, is_key, text_hashes] : columns_) {
    const auto& hashes = text_hashes.empty() ? column->hashes : text_hashes;
    builder.add_cell_hash(hashes[column->codes[row]], is_key);
  }
  return builder.get_fingerprint();
}

Fingerprints RowHasher::hash_rows(const std::vector<Row>& rows) const {
  Fingerprints fingerprints(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    job_->check_interrupts(i);
    fingerprints[i] = hash_row(rows[i]);
  }
  std::ranges::sort(fingerprints);
  return fingerprints;
}

bool are_comparable(const Fingerprints& current, const Fingerprints& known) {
  return current.empty() || known.empty() || current[0] % 2 == known[0] % 2;
}

Fingerprints subtract_fingerprints(const Fingerprints& current, const Fingerprints& known) {
  Fingerprints difference;
  std::ranges::set_difference(current, known, std::back_inserter(difference));
  return difference;
}

}  // namespace ree::pg
