// Read-only encoded columns and the relational operations on them: recoding, gathering, composite
// keys, grouping and key lookup.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ree/common/job.h"
#include "ree/storage/table.h"

namespace ree {

// An immutable code per row, with shared ownership. Every code is less than limit().
class EncodedColumnView : public CodeView {
 public:
  EncodedColumnView() = default;
  EncodedColumnView(Codes codes, std::size_t limit);
  // Returns a column in which every row has code 1.
  static EncodedColumnView make_constant(std::size_t row_count) {
    return {Codes(row_count, Value{1}), 2};
  }
  // borrow() and from_column() do not copy: the argument must outlive the result.
  static EncodedColumnView borrow(const Codes& codes, std::size_t limit) {
    return {CodeView(codes), limit, {}};
  }
  static EncodedColumnView from_column(const Column& column) {
    return {column.codes.view(), column.value_limit(), {}};
  }

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] const CodeView& view() const { return *this; }

  // The results of pack(), recode() and gather_rows() use the smallest width for their limit.
  [[nodiscard]] EncodedColumnView pack() const;
  // Replaces each code c by new_code[c].
  [[nodiscard]] EncodedColumnView recode(const std::vector<Value>& new_code,
                                         std::size_t limit) const;
  // Returns the codes of `rows`, with kNull for kNoRow.
  [[nodiscard]] EncodedColumnView gather_rows(std::span<const Row> rows) const;

 private:
  EncodedColumnView(CodeView view, std::size_t limit, std::shared_ptr<const void> owner)
      : CodeView(view), owner_(std::move(owner)), limit_(limit) {}

  // Packs get_code(codes of this view, i) for each i in [0, size).
  template <class GetCode>
  EncodedColumnView transform(std::size_t size, std::size_t limit, GetCode get_code) const;

  std::shared_ptr<const void> owner_;
  std::size_t limit_ = 1;
};

inline constexpr Row kNoRow{UINT32_MAX};

// Returns the maximum code plus one.
inline std::size_t get_code_limit(const Codes& codes) {
  return codes.empty() ? 1 : std::ranges::max(codes) + std::size_t{1};
}

// Columns of two tables in one shared code space.
struct EncodedColumnPair {
  EncodedColumnView left;
  EncodedColumnView right;

  [[nodiscard]] std::size_t limit() const { return std::max(left.limit(), right.limit()); }
};

// Encodes the composite key (a, b). A row is kNull if `a` or `b` is.
EncodedColumnPair combine_codes(const EncodedColumnPair& a, const EncodedColumnPair& b,
                                const Job& job);
EncodedColumnView combine_codes(const EncodedColumnView& a, const EncodedColumnView& b,
                                const Job& job);

// One byte per row: 1 if the row is selected, otherwise 0.
using RowMask = std::vector<std::uint8_t>;

// The rows selected by `mask`, grouped by code, in ascending order. Rows with kNull are omitted.
class RowBuckets {
 public:
  RowBuckets() = default;
  RowBuckets(const EncodedColumnView& codes, const RowMask& mask, const Job& job);

  [[nodiscard]] std::size_t limit() const { return offsets_.size() - 1; }
  std::span<const Row> operator[](std::size_t code) const {
    if (code >= limit()) return {};
    return {rows_.data() + offsets_[code], rows_.data() + offsets_[code + 1]};
  }

 private:
  std::vector<std::uint32_t> offsets_{0};
  std::vector<Row> rows_;
};

// Returns, for each left row, the right row in `mask` with the same key, or kNoRow. Returns nullopt
// if the key is not unique among those right rows.
std::optional<std::vector<Row>> find_matching_rows(const EncodedColumnPair& key,
                                                   const RowMask& mask, const Job& job);

}  // namespace ree
