// Datums are radix sorted by a 64-bit key that never contradicts their order. PostgreSQL's
// comparator then sorts only the runs of equal keys, and only if the key does not decide equality.
#include "postgres/types/datum_ranking.h"

#include <bit>
#include <cmath>

#include "ree/common/radix_sort.h"

extern "C" {
#include <catalog/pg_type.h>
#include <miscadmin.h>
#include <utils/sortsupport.h>
}

namespace ree::pg {
namespace {

struct SortEntry {
  std::uint64_t key;
  std::size_t index;
};

std::uint64_t to_sort_key(std::int64_t value) {
  return static_cast<std::uint64_t>(value) ^ (std::uint64_t{1} << 63U);
}

// In SQL, all NaNs are equal and above infinity, and -0 equals 0.
std::uint64_t to_sort_key(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
  return to_sort_key(value < 0 ? -magnitude : magnitude);
}

// Returns a key with exactly the order of `type`, or nullopt for a type that has none.
std::optional<std::uint64_t> get_exact_sort_key(Oid type, Datum datum) {
  switch (type) {
    case INT2OID:
      return to_sort_key(std::int64_t{DatumGetInt16(datum)});
    case INT4OID:
    case DATEOID:
      return to_sort_key(std::int64_t{DatumGetInt32(datum)});
    case INT8OID:
    case MONEYOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
      return to_sort_key(std::int64_t{DatumGetInt64(datum)});
    case FLOAT4OID:
      return to_sort_key(double{DatumGetFloat4(datum)});
    case FLOAT8OID:
      return to_sort_key(DatumGetFloat8(datum));
    default:
      return std::nullopt;
  }
}

struct EntryOrder {
  const Datum* datums;
  SortSupportData support;
};

int compare_entries(const void* left, const void* right, void* argument) {
  auto& order = *static_cast<EntryOrder*>(argument);
  return ApplySortComparator(order.datums[static_cast<const SortEntry*>(left)->index], false,
                             order.datums[static_cast<const SortEntry*>(right)->index], false,
                             &order.support);
}

}  // namespace

std::vector<Value> rank_datums(std::span<const Datum> datums, Oid type, Oid less_operator,
                               Oid collation, const Job& job) {
  std::vector<SortEntry> entries(datums.size());
  EntryOrder order{datums.data(), {}};
  const bool is_key_exact = !datums.empty() && get_exact_sort_key(type, datums[0]).has_value();
  guarded([&] {
    order.support.ssup_cxt = CurrentMemoryContext;
    order.support.ssup_collation = collation;
    order.support.abbreviate = type == NUMERICOID;
    PrepareSortSupportFromOrderingOp(less_operator, &order.support);
    const auto abbreviate = order.support.abbrev_converter;
    for (std::size_t i = 0; i < datums.size(); ++i) {
      CHECK_FOR_INTERRUPTS();
      // The abbreviated key of a numeric is a signed integer in reverse order.
      entries[i] = {
          abbreviate != nullptr
              ? ~to_sort_key(static_cast<std::int64_t>(abbreviate(datums[i], &order.support)))
              : get_exact_sort_key(type, datums[i]).value_or(0),
          i};
    }
    if (abbreviate != nullptr) order.support.comparator = order.support.abbrev_full_comparator;
  });
  radix_sort(std::span(entries), job, [](const SortEntry& entry) { return entry.key; });

  std::vector<Value> ranks(entries.size());
  guarded([&] {
    Value rank;
    for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
      while (end < entries.size() && entries[end].key == entries[begin].key) ++end;
      if (!is_key_exact && end - begin > 1) {
        qsort_interruptible(&entries[begin], end - begin, sizeof(SortEntry), compare_entries,
                            &order);
      }
      for (std::size_t i = begin; i < end; ++i) {
        CHECK_FOR_INTERRUPTS();
        if (i == begin ||
            (!is_key_exact && compare_entries(&entries[i - 1], &entries[i], &order) != 0)) {
          ++rank;
        }
        ranks[entries[i].index] = rank;
      }
    }
  });
  return ranks;
}

}  // namespace ree::pg
