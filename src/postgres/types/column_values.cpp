#include "postgres/types/column_values.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "postgres/types/comparison.h"
#include "postgres/types/datum_values.h"
#include "postgres/types/sql_text.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <catalog/pg_type.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

std::size_t get_datum_size(const ValueType& type, std::string_view image) {
  return image.size() + (type.length < 0 ? VARHDRSZ : 0);
}

Datum write_datum(const ValueType& type, std::string_view image, void* memory) {
  const std::size_t size = get_datum_size(type, image);
  if (type.length < 0) SET_VARSIZE(memory, size);
  std::memcpy(static_cast<char*>(memory) + size - image.size(), image.data(), image.size());
  return PointerGetDatum(memory);
}

// Returns the entry for `hash` that satisfies `matches`. If there is none, inserts `value` unless
// it is kNull, and returns it. Collisions are resolved by linear probing on the key.
template <class Matches>
Value find_or_insert(HashMap<std::uint64_t, Value>& index, std::uint64_t hash, Value value,
                     Matches matches) {
  for (;; ++hash) {
    const auto found = index.find(hash);
    if (found == index.end()) break;
    if (matches(found->second)) return found->second;
  }
  if (value != kNull) index.emplace(hash, value);
  return value;
}

}  // namespace

ColumnValues::ColumnValues(const ValueType& type, Dictionary dictionary, Column& column, Job& job)
    : type_(type), dictionary_(std::move(dictionary)), column_(&column), job_(&job) {
  if (!type.bytewise) merge_equal_values();
}

Datum ColumnValues::datum(Value value) const {
  if (type_.by_value) return dictionary_.word(value);
  void* memory = guarded([&] { return palloc(get_datum_size(type_, bytes(value))); });
  return write_datum(type_, bytes(value), memory);
}

std::vector<Datum> ColumnValues::materialize_datums(std::vector<std::uint64_t>& storage) const {
  const auto count_words = [&](Value value) {
    return (get_datum_size(type_, bytes(value)) + 7) / 8;
  };
  std::size_t size = 0;
  for (Value value(1); !type_.by_value && value < column_->value_limit(); ++value) {
    job_->check_interrupts(value);
    size += count_words(value);
  }
  storage.reserve(size);
  std::vector<Datum> datums;
  datums.reserve(column_->value_limit());
  for (Value value(1); value < column_->value_limit(); ++value) {
    job_->check_interrupts(value);
    if (type_.by_value) {
      datums.push_back(dictionary_.word(value));
    } else {
      storage.resize(storage.size() + count_words(value));
      datums.push_back(
          write_datum(type_, bytes(value), &storage[storage.size() - count_words(value)]));
    }
  }
  return datums;
}

std::string ColumnValues::text(Value value) const {
  if (type_.oid == TEXTOID || type_.oid == VARCHAROID) return std::string(bytes(value));
  return format_value(type_, datum(value));
}

// A real is quoted, because SQL would compare it with an unquoted number as double precision. A
// cast is added where `=` is declared on record or oid, which would otherwise parse the literal.
std::string ColumnValues::literal(Value value) const {
  std::string unquoted = text(value);
  if (is_unquoted_literal(type_, unquoted)) return unquoted;
  const bool needs_cast = type_.type_class == TypeClass::kOther && guarded([&] {
                            const Oid equality =
                                lookup_type_cache(type_.oid, TYPECACHE_EQ_OPR)->eq_opr;
                            Oid left = InvalidOid;
                            Oid right = InvalidOid;
                            op_input_types(equality, &left, &right);
                            return left == RECORDOID || (left == OIDOID && type_.oid != OIDOID);
                          });
  return quote_sql_literal(unquoted) + (needs_cast ? "::" + get_type_name(type_.oid) : "");
}

std::string ColumnValues::json(Value value) const { return format_json_value(type_, text(value)); }

bool ColumnValues::equal(Value value, Datum datum) const {
  return type_.equal(this->datum(value), datum);
}

bool ColumnValues::equal(Value value, const ColumnValues& other, Value other_value) const {
  if (!type_.bytewise) {
    const ScratchMemory scratch;
    return equal(value, other.datum(other_value));
  }
  return type_.by_value ? dictionary_.word(value) == other.dictionary_.word(other_value)
                        : bytes(value) == other.bytes(other_value);
}

bool ColumnValues::is_better_representative(Value value, Value other) const {
  const std::vector<std::uint32_t>& counts = column_->counts;
  if (counts[value] != counts[other]) return counts[value] > counts[other];
  if (type_.by_value) return dictionary_.word(value) < dictionary_.word(other);
  return bytes(value) < bytes(other);
}

// Returns a class id for each non-null value, and replaces the image hashes with the type's hashes.
std::vector<Value> ColumnValues::find_equivalence_classes() {
  ScratchMemory scratch;
  std::vector<std::uint64_t>& hashes = column_->hashes;
  for (Value value(1); value < hashes.size(); ++value) {
    job_->check_interrupts(std::size_t{value} * 64);
    if (value % 64 == 0) scratch.reset();
    hashes[value] = hash_value(type_, datum(value));
  }
  HashIndex index;
  index.reserve(hashes.size());
  std::vector<Value> classes;
  classes.reserve(hashes.size());
  for (Value value(1); value < hashes.size(); ++value) {
    job_->check_interrupts(std::size_t{value} * 64);
    classes.push_back(find_or_insert(index, hashes[value], value,
                                     [&](Value other) { return equal(value, *this, other); }));
  }
  return classes;
}

void ColumnValues::merge_equal_values() {
  std::vector<Value> classes;
  if (type_.hashable) {
    classes = find_equivalence_classes();
  } else {
    const ScratchMemory scratch;
    std::vector<std::uint64_t> storage;
    classes = Comparison(type_, type_).compute_ranks(materialize_datums(storage), {}, *job_);
  }
  classes.insert(classes.begin(), kNull);
  std::vector<Value> representatives(classes.size());
  for (Value value(1); value < classes.size(); ++value) {
    job_->check_interrupts(value);
    Value& representative = representatives[classes[value]];
    if (representative == kNull || is_better_representative(value, representative))
      representative = value;
  }
  for (Value& entry : classes) entry = representatives[entry];
  dictionary_.merge(classes, *column_, *job_);
}

Value ColumnValues::intern(Datum datum) {
  constexpr std::size_t kScansBeforeIndex = 8;
  const ScratchMemory scratch;
  if (type_.length < 0) datum = guarded([&] { return PointerGetDatum(PG_DETOAST_DATUM(datum)); });
  std::vector<std::uint64_t>& hashes = column_->hashes;
  const std::uint64_t hash = hash_value(type_, datum);
  const bool can_hash = type_.bytewise || type_.hashable;
  const Value next(hashes.size());

  if (can_hash && ++intern_call_count_ > kScansBeforeIndex) {
    for (Value value(index_.size() + 1); value < next; ++value) {
      job_->check_interrupts(value);
      find_or_insert(index_, hashes[value], value, [](Value) { return false; });
    }
    const Value found =
        find_or_insert(index_, hash, kNull, [&](Value value) { return equal(value, datum); });
    if (found != kNull) return found;
  } else {
    for (Value value(1); value < next; ++value) {
      job_->check_interrupts(value);
      if ((!can_hash || hashes[value] == hash) && equal(value, datum)) return value;
    }
  }
  type_.by_value ? dictionary_.add(type_.get_word(datum)) : dictionary_.add(type_.get_bytes(datum));
  hashes.push_back(hash);
  column_->counts.push_back(0);
  return next;
}

Value ColumnValues::intern(const std::string& text) {
  const ScratchMemory scratch;
  return intern(parse_datum(type_.oid, text));
}

// The left values keep their codes. Values that occur only on the right get the following codes.
Alignment ColumnValues::align_by_hash(const ColumnValues& right) const {
  Alignment alignment{std::vector<Value>(column_->value_limit()), {}};
  std::iota(alignment.left.begin(), alignment.left.end(), kNull);
  if (this == &right) return {alignment.left, alignment.left};
  HashIndex index;
  index.reserve(column_->value_limit());
  for (Value value(1); value < column_->value_limit(); ++value) {
    job_->check_interrupts(value);
    find_or_insert(index, column_->hashes[value], value, [](Value) { return false; });
  }
  alignment.right.resize(right.column_->value_limit());
  std::size_t next = column_->value_limit();
  for (Value value(1); value < alignment.right.size(); ++value) {
    job_->check_interrupts(value);
    const Value match = find_or_insert(index, right.column_->hashes[value], kNull,
                                       [&](Value own) { return equal(own, right, value); });
    alignment.right[value] = match != kNull ? match : Value(next++);
  }
  return alignment;
}

Alignment ColumnValues::align(const ColumnValues& right, bool ordered) const {
  if (!ordered && column_->domain == right.column_->domain) {
    if (column_->value_limit() <= right.column_->value_limit()) return align_by_hash(right);
    Alignment swapped = right.align_by_hash(*this);
    return {std::move(swapped.right), std::move(swapped.left)};
  }
  const Comparison comparison(type_, right.type_);
  const ScratchMemory scratch;
  std::vector<std::uint64_t> left_storage;
  std::vector<std::uint64_t> right_storage;
  const std::vector<Value> ranks = comparison.compute_ranks(
      materialize_datums(left_storage),
      this == &right ? std::vector<Datum>() : right.materialize_datums(right_storage), *job_);
  const auto middle = ranks.begin() + static_cast<std::ptrdiff_t>(column_->value_limit() - 1);
  Alignment alignment{{kNull}, {kNull}};
  alignment.left.insert(alignment.left.end(), ranks.begin(), middle);
  alignment.right.insert(alignment.right.end(), this == &right ? ranks.begin() : middle,
                         ranks.end());
  return alignment;
}

}  // namespace ree::pg
