// Models that release 0.1.0 stored must load and return the scores that it returned.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "ree/matching/model.h"

namespace ree::match {
namespace {

double score_with_released_model(const std::string& kind, const Tuple& left, const Tuple& right) {
  std::ostringstream bytes;
  bytes << std::ifstream("test/releases/0.1.0/models/" + kind + ".bin", std::ios::binary).rdbuf();
  Job job;
  return load_model(bytes.str(), job)->score(left, right, 0, job);
}

TEST(StoredModels, Release010ModelsReturnTheSameScores) {
  EXPECT_EQ(score_with_released_model("pairs", {"4"}, {"5"}), 1);
  EXPECT_EQ(score_with_released_model("pairs", {"4"}, {"9"}), 0);
  EXPECT_NEAR(score_with_released_model("tfidf", {"product red"}, {"product blue"}),
              0.0796852277867214, 1e-12);
  const std::string name = "c81e728d9d4c2f636f067f89cc14862c";
  EXPECT_NEAR(score_with_released_model("record", {name, "2"}, {name, "3"}), 0.4766122130008486,
              1e-12);
  EXPECT_NEAR(score_with_released_model("record", {name, "2"}, {"other", "2"}),
              5.035679609539999e-06, 1e-15);
}

}  // namespace
}  // namespace ree::match
