// The batched similarity join that verifies explanations.
#include "matching/resolution/compared_columns.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>

#include "support/memory_database.h"

namespace ree::match {
namespace {

TEST(ComparedColumns, VisitsEachSimilarPairOnceAcrossBatches) {
  constexpr std::uint32_t kRowCount = 300;
  test::RawTable table{"r", {"a", "b"}, {}};
  for (std::uint32_t row = 0; row < kRowCount; ++row) {
    table.rows.push_back(
        {std::format("item{} {}", row % 60, row % 290), std::format("item{}", row)});
  }
  const Database db = test::make_database({table});
  Job job;
  for (const char* right : {"a", "b"}) {
    const ComparedColumns columns(db, test::find_column(db, "a"), test::find_column(db, right));
    Links expected;
    for (std::uint32_t i = 0; i < kRowCount * kRowCount; ++i) {
      const Link rows{i / kRowCount, i % kRowCount};
      if (columns.get_similarities({rows}, job)[0] >= 0.5) expected.push_back(rows);
    }
    Links visited;
    columns.for_each_similar(0.5, job, [&](Link rows) {
      visited.push_back(rows);
      return true;
    });
    std::ranges::sort(visited);
    EXPECT_GT(expected.size(), kRowCount);
    EXPECT_EQ(visited, expected);
  }
}

}  // namespace
}  // namespace ree::match
