// Word boundaries, and the comparison of records by model numbers.
#include "matching/records/model_numbers.h"

#include <gtest/gtest.h>

#include "ree/matching/text.h"

namespace ree::match {
namespace {

// Each record is a title and a part number.
Level compare_listings(const Tuple& left, const Tuple& right, bool is_strict = false) {
  Job job;
  Records records(Inputs::from_tuples({left, right}), WordBoundaries::kUnicode, job);
  records.assign_weights({.records = 1000, .counts = {}}, job);
  const Comparisons comparisons{{Comparison::Kind::kWords, 0, 0, true},
                                {Comparison::Kind::kIdentifiers, 1, 1}};
  return compare_model_numbers({records, records}, comparisons, {0, 1}, is_strict);
}

TEST(MatchModelNumbers, AreFoundInAnyColumn) {
  EXPECT_EQ(compare_listings({"Acme KX-TG1032 phone", {}}, {"Cordless phone", "kxtg1032"}), kSame);
  EXPECT_EQ(compare_listings({"Acme KX-TG1032 phone", {}}, {"Cordless phone", {}}), kMissing);
}

TEST(MatchModelNumbers, ConflictInOneDigit) {
  EXPECT_TRUE(is_conflict(compare_listings({"Acme KX1032", {}}, {"Acme KX1033", {}})));
  EXPECT_TRUE(is_conflict(compare_listings({"Acme KX1032", {}}, {"Acme KX10325", {}})));
}

TEST(MatchModelNumbers, SuffixConflictsOnlyWithinOneTable) {
  EXPECT_EQ(compare_listings({"Acme KX1032", {}}, {"Acme KX1032B", {}}), kClose);
  EXPECT_TRUE(is_conflict(compare_listings({"Acme KX1032", {}}, {"Acme KX1032B", {}}, true)));
}

TEST(MatchModelNumbers, ExcludeQuantities) {
  const Tuple listing{"2009 camera 1080p 64GB f/2.8", {}};
  EXPECT_EQ(compare_listings(listing, listing), kMissing);
}

TEST(MatchWordBoundaries, SeparateOnlyScriptsWithoutSpaces) {
  EXPECT_EQ(separate_words("KX-TG10 Téléphone"), "KX-TG10 Téléphone");
  EXPECT_EQ(separate_words("1984年KX-10"), "1984 年 KX-10");
  EXPECT_EQ(separate_words("ภาษาไทย"), "ภาษา ไทย");
}

}  // namespace
}  // namespace ree::match
