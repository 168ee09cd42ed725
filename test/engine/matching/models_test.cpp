// Compares each model's join with its scores on all pairs, and scores with reference
// implementations.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "ree/common/error.h"
#include "ree/matching/matcher_builder.h"
#include "ree/matching/text.h"
#include "support/memory_database.h"

namespace ree::match {
namespace {

double get_score(const Model& model, const std::string& a, const std::string& b) {
  Job job;
  return model.score({a}, {b}, 0, job);
}

std::size_t compute_levenshtein(const std::u32string& a, const std::u32string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char32_t c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

// Families of strings that are a few edits apart, with lengths on both sides of a 64-bit word.
std::vector<Tuple> make_similar_strings(unsigned seed, std::size_t count) {
  const std::vector<std::string> letters{"a", "b", "c", "d", "A", " ", " ", "é", "中", "1", "-"};
  std::mt19937 random(seed);
  std::vector<Tuple> strings;
  std::vector<std::size_t> word;
  while (strings.size() < count) {
    if (random() % 5 == 0) {
      word.resize(random() % (random() % 4 == 0 ? 150 : 12));
      for (std::size_t& letter : word) letter = random() % letters.size();
    }
    for (std::size_t edits = random() % (2 + word.size() / 6); edits > 0; --edits) {
      if (!word.empty() && random() % 2 == 0) word.erase(word.begin() + random() % word.size());
      if (random() % 2 == 0) word.insert(word.begin() + random() % (word.size() + 1), random() % 4);
    }
    std::string text;
    for (const std::size_t letter : word) text += letters[letter];
    strings.push_back({text});
  }
  return strings;
}

Inputs inputs_of(const std::vector<Tuple>& tuples, std::size_t blocks) {
  Inputs inputs = Inputs::from_tuples(tuples);
  for (std::size_t i = 0; blocks > 1 && i < tuples.size(); ++i)
    inputs.blocks.push_back(i * blocks / tuples.size());
  return inputs;
}

void expect_exact_joins(const Model& model, const std::vector<Tuple>& tuples,
                        std::size_t blocks = 1) {
  Job job({.threads = 2, .progress = {}});
  std::vector<Tuple> others;
  for (std::size_t i = 1; i < tuples.size(); i += 2) others.push_back(tuples[i]);
  const Inputs left = inputs_of(tuples, blocks);
  const Inputs other = inputs_of(others, blocks);
  for (const Inputs* right : {&left, &other}) {
    std::vector<ScoredLink> all;
    for (std::uint32_t i = 0; i < left.size(); ++i) {
      for (std::uint32_t j = 0; j < right->size(); ++j) {
        if (left.block(i) != right->block(j)) continue;
        all.push_back({{i, j}, model.score(left.tuple(i), right->tuple(j), 0, job)});
      }
    }
    for (const double threshold : {0.05, 1.0 / 3, 0.5, 0.7, 0.8, 0.9, 1.0}) {
      std::vector<std::pair<Link, double>> expected;
      std::vector<std::pair<Link, double>> found;
      for (const ScoredLink& s : all) {
        if (s.score >= threshold) expected.emplace_back(s.link, s.score);
      }
      for (const ScoredLink& s : model.join(left, *right, threshold, job)) {
        ASSERT_GE(s.score, threshold);
        if (left.block(s.link.left) == right->block(s.link.right))
          found.emplace_back(s.link, s.score);
      }
      std::sort(found.begin(), found.end());
      ASSERT_FALSE(expected.empty());
      ASSERT_EQ(found.size(), expected.size()) << "at " << threshold;
      ASSERT_TRUE(found == expected) << "at " << threshold;
    }
  }
}

TEST(MatchModels, EditSimilarityIsLevenshtein) {
  const std::vector<Tuple> strings = make_similar_strings(1, 400);
  for (std::size_t i = 2; i < strings.size(); ++i) {
    const std::u32string a = decode_utf8(*strings[i][0]);
    const std::u32string b = decode_utf8(*strings[i - 2][0]);
    const auto length = static_cast<double>(std::max(a.size(), b.size()));
    const double expected = length == 0 ? 1 : (length - double(compute_levenshtein(a, b))) / length;
    ASSERT_EQ(get_score(*make_edit_model(), *strings[i][0], *strings[i - 2][0]), expected) << i;
  }
}

TEST(MatchModels, StringJoinsAreExact) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<Tuple> strings = make_similar_strings(seed, 110);
    Job job;
    const DistinctInputs documents{Inputs::from_tuples(strings),
                                   {Value{1}, Value{2}, Value{2}, Value{9}}};
    expect_exact_joins(*make_edit_model(), strings);
    expect_exact_joins(*make_trigram_model(), strings);
    expect_exact_joins(*make_edit_model(), strings, 7);
    expect_exact_joins(*make_trigram_model(), strings, 7);
    expect_exact_joins(*load_model(serialize_tfidf_model({documents}, job), job), strings);
  }
}

// The many strings of length 10 use the segment index, and the few of length 8 use SIMD batches.
TEST(MatchModels, TheEditJoinOfManyShortStringsIsExact) {
  std::mt19937 random(1);
  std::vector<Tuple> strings;
  while (strings.size() < 1300) {
    std::string text(random() % 10 == 0 ? 8 : 10, 'a');
    for (char& c : text) c = static_cast<char>('a' + random() % 2);
    strings.push_back({text});
  }
  Job job;
  const auto model = make_edit_model();
  const Inputs inputs = Inputs::from_tuples(strings);
  std::vector<std::size_t> matches(strings.size());
  for (const ScoredLink& found : model->join(inputs, inputs, 0.8, job)) ++matches[found.link.left];
  for (std::size_t i = 0; i < 100; ++i) {
    const auto is_match = [&](const Tuple& other) {
      return model->score(strings[i], other, 0, job) >= 0.8;
    };
    ASSERT_EQ(matches[i], std::ranges::count_if(strings, is_match)) << i;
  }
}

TEST(MatchModels, VectorJoinIsExact) {
  std::mt19937 random(1);
  std::vector<Tuple> vectors;
  for (int i = 0; i < 200; ++i) {
    std::string text = "{";
    for (int d = 0; d < 4; ++d) text += std::to_string(int(random() % 5) - 2) + (d < 3 ? "," : "}");
    vectors.push_back({text});
  }
  expect_exact_joins(*make_cosine_model(), vectors);
  expect_exact_joins(*make_cosine_model(), vectors, 7);
}

TEST(MatchModels, RejectsInvalidVectors) {
  EXPECT_DOUBLE_EQ(get_score(*make_cosine_model(), "[3,4]", "[0:1]={4,3}"), 0.96);
  EXPECT_EQ(get_score(*make_cosine_model(), "{0,0}", "{0,0}"), 0);
  for (const char* bad : {"{1,2,3}", "{}", "{1,NULL}", "{1,NaN}", "{{1},{2}}", "", "{", "words"}) {
    EXPECT_THROW(get_score(*make_cosine_model(), "{1,2}", bad), Error) << bad;
  }
}

TEST(MatchModels, TextsWithoutWordsMatchOnlyThemselves) {
  for (const auto& model : {make_edit_model(), make_trigram_model(), make_tfidf_model()}) {
    EXPECT_EQ(get_score(*model, "", ""), 1);
    EXPECT_EQ(get_score(*model, "?", "?"), 1);
    EXPECT_EQ(get_score(*model, "?", "!"), 0);
    EXPECT_EQ(get_score(*model, "", "word"), 0);
  }
}

TEST(MatchModels, FoldingIgnoresCaseAccentsAndWidth) {
  EXPECT_EQ(fold_text("KX-TG10 Téléphone"), " kx-tg-10 telephone");
  EXPECT_EQ(fold_text("Te\u0301le\u0301phone ＡＢ１ Straße O’Brien"),
            " telephone ab-1 strasse obrien");
  EXPECT_EQ(fold_text("МОСКВА 東京都"), " москва 東-京-都");
  EXPECT_EQ(fold_text("\xff\xc3"), "");
}

TEST(MatchModels, ComparesOrRejectsLongValues) {
  const std::string text(1'000'000, 'a');
  EXPECT_GT(get_score(*make_edit_model(), text + "x" + text, text + "y" + text), 0.999);
  EXPECT_THROW(get_score(*make_edit_model(), text, std::string(1'000'000, 'b')), Error);
  EXPECT_EQ(get_score(*make_trigram_model(), text, text + "a"), 1);
  EXPECT_THROW(get_score(*make_trigram_model(), text, std::string(5'000'000, 'a')), Error);
}

TEST(MatchModels, RejectsCorruptModels) {
  Job job;
  const Inputs inputs = Inputs::from_tuples({{"a"}, {"b"}});
  const std::string bytes = serialize_pairs_model(inputs, inputs, {{0, 1}}, false, job);
  EXPECT_EQ(get_score(*load_model(bytes, job), "a", "b"), 1);
  EXPECT_EQ(get_score(*load_model(bytes, job), "b", "a"), 0);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 4;
    EXPECT_THROW(load_model(changed, job), Error) << i;
    EXPECT_THROW(load_model(bytes.substr(0, i), job), Error) << i;
  }
}

TEST(MatchModels, MatchersAreNullOnlyWhereAllFieldsAre) {
  using test::kNullCell;
  const Database db = test::make_database(
      {{"t", {"a", "b"}, {{"ab", "c"}, {"ab c", kNullCell}, {kNullCell, kNullCell}, {"x", "y"}}}});
  const std::vector columns{test::find_column(db, "a"), test::find_column(db, "b")};
  Job job;
  const Matcher matcher =
      MatcherBuilder(db, job).build(*make_edit_model(), {columns, columns}, {1})[0];
  EXPECT_EQ(matcher.left[2], kNull);
  const auto degree = [&](std::size_t row) {
    return matcher.offsets[matcher.left[row] + 1] - matcher.offsets[matcher.left[row]];
  };
  EXPECT_THAT((std::vector{degree(0), degree(1), degree(3)}), testing::ElementsAre(2, 2, 1));
}

}  // namespace
}  // namespace ree::match
