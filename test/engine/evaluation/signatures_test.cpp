// Tests the majority vote and the pair comparison of Signatures.
#include "ree/evaluation/templates/signatures.h"

#include <gtest/gtest.h>

#include "ree/common/error.h"

namespace ree::test {
namespace {

// Returns a space with one consequence per column.
PredicateSpace make_space(const std::vector<EncodedColumnView>& columns) {
  PredicateSpace space;
  Shape& shape = space.shapes.emplace_back();
  for (const EncodedColumnView& column : columns) {
    shape.consequences.push_back({.attribute = AttributeId(space.attributes.size())});
    space.attributes.emplace_back(column, nullptr);
  }
  return space;
}

TEST(Signatures, CountsAllRowsOfALargeGroupAndCanBeCancelled) {
  constexpr std::size_t kRows = 300'000;
  Codes codes(kRows, Value{1});
  for (std::size_t row = 5; row < kRows; row += 10) codes[row] = Value{2};
  const std::vector columns{EncodedColumnView(std::move(codes), 3)};
  const PredicateSpace space = make_space(columns);
  Job job;
  const auto signatures = Signatures::from_codes(space, SignatureLanes(space), columns, kRows, job);
  const Pli pli = Pli::make_single_group(kRows);
  const MajorityVote vote = signatures.count_votes(0, pli.rows(pli.groups()[0]), job);
  EXPECT_EQ(vote.non_null_rows[0], kRows);
  EXPECT_EQ(vote.mode_rows[0], kRows / 10 * 9);
  EXPECT_EQ(vote.differing_pairs[0], kRows / 10);

  const Job cancelled({.interrupted = [] { return true; }, .progress = {}});
  std::array<Lanes<float>, 1> slack{};
  EXPECT_THROW(signatures.compute_slack(0, pli, pli.groups(), {}, slack, cancelled), Cancelled);
}

TEST(Signatures, ComparesPairsInEveryBlock) {
  // Column c is NULL in the first c rows, 2 in the last 50 rows, and 1 in the others.
  constexpr std::size_t kRows = 400;
  std::vector<EncodedColumnView> columns;
  for (std::size_t c = 0; c < kLanes + 8; ++c) {
    Codes codes(kRows, Value{1});
    std::fill_n(codes.begin(), c, kNull);
    std::fill_n(codes.rbegin(), 50, Value{2});
    columns.emplace_back(std::move(codes), 3);
  }
  const PredicateSpace space = make_space(columns);
  const SignatureLanes lanes(space);
  std::vector<Row> rows;
  std::vector<std::pair<Row, Row>> pairs;
  for (Row row; row < kRows; ++row) {
    if (row > 0) pairs.emplace_back(rows.back(), row);
    rows.push_back(row);
  }
  Job job;
  PairSampleCounts counts;
  counts.reset(lanes);
  Signatures::from_values(space, lanes, rows, job).compare_pairs(pairs, counts);
  for (AttributeId c; c < columns.size(); ++c) {
    EXPECT_EQ(counts.get_non_null(lanes.get_lane(c)), kRows - 1 - c);
    EXPECT_EQ(counts.get_agreeing(lanes.get_lane(c)), kRows - 2 - c);
    EXPECT_EQ(counts.get_on_majority(lanes.get_lane(c)), kRows - 51 - c);
  }
}

}  // namespace
}  // namespace ree::test
