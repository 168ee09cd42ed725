#include "postgres/types/sql_value.h"

#include "postgres/types/sql_text.h"

#include <stdexcept>

extern "C" {
#include <catalog/pg_type.h>
#include <funcapi.h>
#include <miscadmin.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/tuplestore.h>
}

namespace ree::pg {
namespace {

struct DatumArrays {
  Datum* datums;
  bool* nulls;
};

DatumArrays split_values(std::span<const SqlValue> values) {
  const DatumArrays arrays{static_cast<Datum*>(palloc(values.size() * sizeof(Datum))),
                           static_cast<bool*>(palloc(values.size()))};
  for (std::size_t i = 0; i < values.size(); ++i) {
    arrays.datums[i] = values[i].datum;
    arrays.nulls[i] = values[i].is_null;
  }
  return arrays;
}

// Verifies the column types, because the library may be newer than the installed SQL script.
HeapTuple form_row(TupleDesc descriptor, std::span<const SqlValue> row) {
  bool matches_declaration = std::cmp_equal(descriptor->natts, row.size());
  for (int i = 0; matches_declaration && i < descriptor->natts; ++i) {
    matches_declaration = TupleDescAttr(descriptor, i)->atttypid == row[i].type;
  }
  if (!matches_declaration)
    throw std::logic_error("the result does not match the function's declaration");
  const DatumArrays arrays = split_values(row);
  return heap_form_tuple(descriptor, arrays.datums, arrays.nulls);
}

}  // namespace

ScratchMemory::ScratchMemory()
    : scratch_(guarded([] {
        return AllocSetContextCreateInternal(CurrentMemoryContext, "ree", ALLOCSET_DEFAULT_SIZES);
      })),
      outer_(MemoryContextSwitchTo(scratch_)) {}

// During unwinding the server may still reference the context, so it is freed with its parent.
ScratchMemory::~ScratchMemory() {
  MemoryContextSwitchTo(outer_);
  if (std::uncaught_exceptions() == 0) MemoryContextDelete(scratch_);
}

void ScratchMemory::reset() { MemoryContextReset(scratch_); }

SqlValue::SqlValue(bool value) : SqlValue(BOOLOID, BoolGetDatum(value)) {}
SqlValue::SqlValue(int value) : SqlValue(INT4OID, Int32GetDatum(value)) {}
SqlValue::SqlValue(std::int64_t value) : SqlValue(INT8OID, Int64GetDatum(value)) {}
SqlValue::SqlValue(std::uint64_t value) : SqlValue(static_cast<std::int64_t>(value)) {}
SqlValue::SqlValue(double value) : SqlValue(FLOAT8OID, Float8GetDatum(value)) {}
SqlValue::SqlValue(std::string_view value)
    : SqlValue(TEXTOID, guarded([&] {
                 return PointerGetDatum(
                     cstring_to_text_with_len(value.data(), static_cast<int>(value.size())));
               })) {}

SqlValue SqlValue::array(Oid element_type, std::span<const SqlValue> elements) {
  return guarded([&] {
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(element_type, &length, &by_value, &alignment);
    const DatumArrays arrays = split_values(elements);
    int size = static_cast<int>(elements.size());
    int first = 1;
    return SqlValue(get_array_type(element_type), PointerGetDatum(construct_md_array(
                                                      arrays.datums, arrays.nulls, 1, &size, &first,
                                                      element_type, length, by_value, alignment)));
  });
}

SqlValue SqlValue::jsonb(const std::string& json) {
  return {JSONBOID,
          guarded([&] { return DirectFunctionCall1(jsonb_in, CStringGetDatum(json.c_str())); })};
}

SqlValue SqlValue::object(const std::vector<std::string>& members) {
  SqlValue value = jsonb("{" + join_strings(members, ",") + "}");
  value.is_null = members.empty();
  return value;
}

ResultSet::ResultSet(FunctionCallInfo call) : call_(call) {
  guarded([&] { InitMaterializedSRF(call, 0); });
}

void ResultSet::add(std::initializer_list<SqlValue> row) {
  guarded([&] {
    CHECK_FOR_INTERRUPTS();
    auto* result = reinterpret_cast<ReturnSetInfo*>(call_->resultinfo);
    tuplestore_puttuple(result->setResult, form_row(result->setDesc, row));
  });
}

Datum make_result_row(FunctionCallInfo call, std::initializer_list<SqlValue> row) {
  return guarded([&] {
    TupleDesc descriptor = nullptr;
    get_call_result_type(call, nullptr, &descriptor);
    return HeapTupleGetDatum(form_row(BlessTupleDesc(descriptor), row));
  });
}

std::string get_text(Datum datum) {
  const auto* detoasted = guarded([&] { return DatumGetTextPP(datum); });
  return {VARDATA_ANY(detoasted), VARSIZE_ANY_EXHDR(detoasted)};
}

std::vector<SqlValue> get_array_elements(Datum array) {
  std::vector<SqlValue> elements;
  guarded([&] {
    ArrayType* detoasted = DatumGetArrayTypeP(array);
    ArrayIterator iterator = array_create_iterator(detoasted, 0, nullptr);
    SqlValue element(ARR_ELEMTYPE(detoasted), 0);
    while (array_iterate(iterator, &element.datum, &element.is_null)) elements.push_back(element);
    array_free_iterator(iterator);
  });
  return elements;
}

std::vector<std::string> get_text_array(Datum array) {
  std::vector<std::string> texts;
  for (const SqlValue& element : get_array_elements(array)) {
    if (element.is_null) {
      throw Failure(ERRCODE_NULL_VALUE_NOT_ALLOWED, "array must not contain nulls");
    }
    texts.push_back(get_text(element.datum));
  }
  return texts;
}

}  // namespace ree::pg
