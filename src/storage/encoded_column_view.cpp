#include "ree/storage/encoded_column_view.h"

#include <array>
#include <numeric>
#include <utility>

#include "ree/common/assert.h"
#include "ree/common/hash.h"

namespace ree {
namespace {

// Assigns codes to pairs of codes in order of first occurrence, through an array if the product of
// the limits is small and otherwise through a hash table.
class PairEncoder {
 public:
  PairEncoder(std::size_t limit_a, std::size_t limit_b, std::size_t rows) : width_(limit_b) {
    if (limit_a * limit_b <= 4 * rows) dense_.resize(limit_a * limit_b);
  }

  Codes encode(const CodeView a, const CodeView b, const Job& job) {
    REE_ASSERT(a.size() == b.size());
    Codes codes(a.size());
    for (std::size_t row = 0; row < codes.size(); ++row) {
      job.check_interrupts(row);
      if (a[row] == kNull || b[row] == kNull) continue;
      Value& code =
          dense_.empty() ? sparse_[pack_codes(a[row], b[row])] : dense_[a[row] * width_ + b[row]];
      if (code == kNull) code = Value(limit_++);
      codes[row] = code;
    }
    return codes;
  }

  [[nodiscard]] std::size_t limit() const { return limit_; }

 private:
  std::size_t width_;
  std::size_t limit_ = 1;
  std::vector<Value> dense_;
  HashMap<std::uint64_t, Value> sparse_;
};

}  // namespace

// The base class keeps pointing at the elements, because moving a vector does not relocate them.
EncodedColumnView::EncodedColumnView(Codes codes, std::size_t limit)
    : CodeView(codes), owner_(std::make_shared<const Codes>(std::move(codes))), limit_(limit) {}

template <class GetCode>
EncodedColumnView EncodedColumnView::transform(std::size_t size, std::size_t limit,
                                               GetCode get_code) const {
  const auto result = std::make_shared<PackedCodes>();
  result->append({}, limit);
  result->reserve(size);
  std::array<Value, 1024> block;
  for (std::size_t first = 0; first < size; first += block.size()) {
    const std::size_t count = std::min(block.size(), size - first);
    visit([&](const auto* codes) {
      for (std::size_t i = 0; i < count; ++i) block[i] = Value(get_code(codes, first + i));
    });
    result->append({block.data(), count}, limit);
  }
  return {result->view(), limit, result};
}

EncodedColumnView EncodedColumnView::pack() const {
  return transform(size(), limit_, [](const auto* codes, std::size_t row) { return codes[row]; });
}

EncodedColumnView EncodedColumnView::recode(const std::vector<Value>& new_code,
                                            std::size_t limit) const {
  return transform(size(), limit,
                   [&](const auto* codes, std::size_t row) { return new_code[codes[row]]; });
}

EncodedColumnView EncodedColumnView::gather_rows(std::span<const Row> rows) const {
  return transform(rows.size(), limit_, [&](const auto* codes, std::size_t i) {
    return rows[i] != kNoRow ? Value(codes[rows[i]]) : kNull;
  });
}

EncodedColumnView combine_codes(const EncodedColumnView& a, const EncodedColumnView& b,
                                const Job& job) {
  PairEncoder encoder(a.limit(), b.limit(), a.size());
  Codes codes = encoder.encode(a.view(), b.view(), job);
  return {std::move(codes), encoder.limit()};
}

EncodedColumnPair combine_codes(const EncodedColumnPair& a, const EncodedColumnPair& b,
                                const Job& job) {
  if (a.left.shares_codes(a.right) && b.left.shares_codes(b.right)) {
    const EncodedColumnView both = combine_codes(a.left, b.left, job);
    return {both, both};
  }
  PairEncoder encoder(a.limit(), b.limit(), a.left.size() + a.right.size());
  Codes left = encoder.encode(a.left.view(), b.left.view(), job);
  Codes right = encoder.encode(a.right.view(), b.right.view(), job);
  return {{std::move(left), encoder.limit()}, {std::move(right), encoder.limit()}};
}

RowBuckets::RowBuckets(const EncodedColumnView& codes, const RowMask& mask, const Job& job)
    : offsets_(codes.limit() + 1) {
  REE_ASSERT(mask.size() == codes.size());
  for (std::size_t row = 0; row < codes.size(); ++row) {
    job.check_interrupts(row);
    offsets_[codes[row]] += mask[row] != 0 ? 1 : 0;
  }
  offsets_[kNull] = 0;
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  rows_.resize(offsets_.back());
  for (std::size_t row = codes.size(); row-- > 0;) {
    job.check_interrupts(row);
    if (mask[row] != 0 && codes[row] != kNull) rows_[--offsets_[codes[row]]] = Row(row);
  }
}

std::optional<std::vector<Row>> find_matching_rows(const EncodedColumnPair& key,
                                                   const RowMask& mask, const Job& job) {
  std::vector<Row> row_by_key(key.limit(), kNoRow);
  for (Row row; row < key.right.size(); ++row) {
    job.check_interrupts(row);
    if (mask[row] == 0 || key.right[row] == kNull) continue;
    if (row_by_key[key.right[row]] != kNoRow) return std::nullopt;
    row_by_key[key.right[row]] = row;
  }
  std::vector<Row> matches(key.left.size());
  for (std::size_t row = 0; row < matches.size(); ++row) matches[row] = row_by_key[key.left[row]];
  return matches;
}

}  // namespace ree
