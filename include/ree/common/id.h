// Strongly typed indexes for rows, tables, columns, variables and dictionary codes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ree {

// An index that converts implicitly to Int, but only explicitly from an integer or another Id.
template <class Tag, class Int = std::uint32_t>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(std::size_t index) : index_(static_cast<Int>(index)) {}

  constexpr operator Int() const { return index_; }  // NOLINT(google-explicit-constructor)
  constexpr Id& operator++() {
    ++index_;
    return *this;
  }
  friend constexpr std::size_t hash_value(Id id) { return id.index_; }

 private:
  Int index_ = 0;
};

using Row = Id<struct RowTag>;
using TableId = Id<struct TableTag, std::uint16_t>;
using ColumnId = Id<struct ColumnTag, std::uint16_t>;
using MatcherId = Id<struct MatcherTag, std::uint16_t>;

// A tuple variable of a rule: t0, t1, ...
using Var = Id<struct VarTag, std::uint8_t>;

// The dictionary code of a distinct value of one column. Codes start at 1; 0 is NULL.
using Value = Id<struct ValueTag>;
inline constexpr Value kNull{0};

}  // namespace ree
