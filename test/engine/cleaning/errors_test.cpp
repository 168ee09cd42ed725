// The error model, on tables with planted errors and planted true exceptions.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "ree/cleaning/detection/errors.h"
#include "ree/common/hash.h"
#include "support/memory_database.h"

namespace ree::test {
namespace {

using clean::Finding;
using testing::ElementsAre;
using testing::IsEmpty;

// A word that is no near spelling of the word for another number.
std::string make_word(std::size_t number) {
  std::string word;
  for (std::uint64_t bits = mix_bits(number + 1); word.size() < 9; bits /= 26) {
    word += static_cast<char>('a' + bits % 26);
  }
  return word;
}

enum AddressColumn { kAddressId, kZip, kCity, kCounty };

// The zip determines the city and the county.
RawTable make_addresses(std::size_t rows, std::size_t zips) {
  RawTable table{"t", {"id", "zip", "city", "county"}, {}};
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t zip = i % zips;
    table.rows.push_back(
        {std::int64_t(i), std::int64_t(zip), make_word(zip), make_word(1000 + zip % 7)});
  }
  return table;
}

clean::ErrorOptions make_options(const clean::KnownRule& rule, clean::ErrorOptions::Mode mode,
                                 std::optional<double> min_probability = {}) {
  clean::ErrorOptions options;
  options.rules = {rule};
  options.mode = mode;
  options.min_probability = min_probability;
  return options;
}

std::vector<Finding> detect_errors(const RawTable& table, const clean::ErrorOptions& options = {},
                                   int threads = 1) {
  Database db = make_database({table});
  db.tables[0].primary_key = {ColumnId(0)};
  JobSettings settings;
  settings.threads = threads;
  Job job(settings);
  return clean::find_errors(db, options, job);
}

// "id column suggestion" for each finding, in order.
std::vector<std::string> summarize(const RawTable& table, const std::vector<Finding>& findings) {
  std::vector<std::string> lines(findings.size());
  std::ranges::transform(findings, lines.begin(), [&](const Finding& finding) {
    return literal(table.rows[finding.row][0]) + " " + table.columns[finding.column] + " " +
           finding.suggestion.value_or("-");
  });
  std::ranges::sort(lines);
  return lines;
}

std::vector<std::string> summarize(const RawTable& table) {
  return summarize(table, detect_errors(table));
}

TEST(CleanErrors, FindsTheSameThreeErrorsAtEverySize) {
  for (const std::size_t rows : {20, 1100, 50'000}) {
    RawTable table{"t", {"id", "zip", "city"}, {}};
    for (std::size_t i = 0; i < rows; ++i) {
      table.rows.push_back({std::int64_t(i), std::int64_t(i % 3), make_word(i % 3)});
    }
    table.rows[3][kCity] = make_word(0) + "q";
    table.rows[4][kCity] = make_word(2);
    table.rows[5][kCity] = kNullCell;
    EXPECT_THAT(summarize(table), ElementsAre("3 city " + make_word(0), "4 city " + make_word(1),
                                              "5 city " + make_word(2)))
        << rows;
  }
}

TEST(CleanErrors, FindsNothingInCleanOrDegenerateTables) {
  for (const std::size_t rows : {0, 1, 2, 600})
    EXPECT_THAT(summarize(make_addresses(rows, 30)), IsEmpty());
  RawTable empty = make_addresses(100, 10);
  for (auto& row : empty.rows) row[kCity] = kNullCell;
  EXPECT_THAT(summarize(empty), IsEmpty());
}

TEST(CleanErrors, FindsNothingInIndependentColumns) {
  std::mt19937_64 random(1);
  RawTable table{"t", {"id", "a", "b", "c", "d", "e"}, {}};
  for (std::int64_t i = 0; i < 5000; ++i) {
    table.rows.push_back({i, std::int64_t(random() % 2), std::int64_t(random() % 50 == 0),
                          std::int64_t(random() % 40), std::int64_t(random() % 2000),
                          make_word(random() % 300)});
  }
  EXPECT_THAT(summarize(table), IsEmpty());
}

TEST(CleanErrors, BlamesThePreconditionWhenTheRestOfTheRowAgrees) {
  RawTable table = make_addresses(600, 30);
  table.rows[7][kZip] = 12;
  EXPECT_THAT(summarize(table), ElementsAre("7 zip 7"));
}

TEST(CleanErrors, BlamesAPreconditionThatNoRuleConcludes) {
  RawTable table = make_addresses(3000, 120);
  for (std::size_t i = 0; i < table.rows.size(); ++i) table.rows[i][kCity] = make_word(i % 120 / 6);
  std::vector<std::string> expected;
  for (const std::size_t row : {100, 411, 722, 933}) {
    table.rows[row][kZip] = std::int64_t((row + 31) % 120);
    expected.push_back(std::to_string(row) + " zip " + std::to_string(row % 120));
  }
  EXPECT_EQ(summarize(table), expected);
}

TEST(CleanErrors, AMoreExactRuleSupportsAMinority) {
  // Each region has one continent. One region of the first country lies apart.
  RawTable table{"t", {"id", "country", "region", "continent"}, {}};
  for (std::int64_t i = 0; i < 4000; ++i) {
    const std::int64_t region = i < 3 ? 200 : i % 200;
    table.rows.push_back({i, region % 20, region, make_word(i < 3 ? 1 : region % 20 % 5)});
  }
  table.rows[1002][3] = make_word(0);
  EXPECT_THAT(summarize(table), ElementsAre("1002 continent " + make_word(2)));
}

TEST(CleanErrors, TheRowsOfOneEntityAreOneObservation) {
  // Two shops share each zip. In the first zip, the small shop is in another city.
  RawTable table{"t", {"id", "shop", "zip", "city"}, {}};
  for (std::int64_t shop = 0; shop < 80; ++shop) {
    for (int i = 0; i < (shop == 1 ? 1 : 40); ++i) {
      table.rows.push_back(
          {std::int64_t(table.rows.size()), shop, shop / 2, make_word(shop == 1 ? 5 : shop / 4)});
    }
  }
  for (const Finding& finding : detect_errors(table)) {
    EXPECT_LT(finding.probability, 0.5) << finding.evidence;
    EXPECT_FALSE(finding.suggestion);
  }
}

TEST(CleanErrors, ATieGivesTheCompetingValuesAndNoSuggestion) {
  RawTable table = make_addresses(600, 30);
  table.rows.push_back({600, 77, "northside", make_word(1000)});
  table.rows.push_back({601, 77, "elsewhere", make_word(1000)});
  const std::vector<Finding> findings = detect_errors(table);
  EXPECT_THAT(summarize(table, findings), ElementsAre("600 city -", "601 city -"));
  for (const Finding& finding : findings) {
    EXPECT_THAT(finding.alternatives, ElementsAre("elsewhere", "northside"));
    EXPECT_LE(finding.probability, 0.5);
  }
}

TEST(CleanErrors, ANullIsAnErrorOnlyIfSimilarRowsHaveAValue) {
  RawTable table = make_addresses(1200, 30);
  table.columns.emplace_back("status");
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    table.rows[i].emplace_back(i % 11 == 0 ? "draft" : "final");
    if (i % 11 == 0) table.rows[i][kCounty] = kNullCell;
  }
  table.rows[5][kCounty] = kNullCell;
  table.rows[6][kCity] = "N/A";
  EXPECT_THAT(summarize(table),
              ElementsAre("5 county " + make_word(1005), "6 city " + make_word(6)));
}

TEST(CleanErrors, FindsVariantsOfACommonSpellingWithoutARule) {
  RawTable table{"t", {"id", "city"}, {}};
  for (std::int64_t i = 0; i < 2000; ++i)
    table.rows.push_back({i, i % 2 == 0 ? "Springfield" : "Unit 12"});
  const std::vector<std::string> variants{"SPRINGFIELD", " Springfield", "Sprnigfield",
                                          "Springfield Heights", "Unit 13"};
  for (std::size_t i = 0; i < variants.size(); ++i) table.rows[i][1] = variants[i];
  // The last two are no misspellings, but are outside the column's domain of two values.
  EXPECT_THAT(summarize(table), ElementsAre("0 city Springfield", "1 city Springfield",
                                            "2 city Springfield", "3 city -", "4 city -"));
}

TEST(CleanErrors, FindsErrorsUnderTwoColumnAndConditionalRules) {
  std::mt19937_64 random(2);
  RawTable table{"t", {"id", "a", "b", "price", "country", "zip", "street"}, {}};
  std::set<std::string> planted;
  for (std::int64_t i = 0; i < 6000; ++i) {
    const std::int64_t a = random() % 20, b = random() % 15, country = random() % 3,
                       zip = random() % 100;
    const auto price = [](std::int64_t key) { return std::int64_t(mix_bits(key) % 400); };
    table.rows.push_back({i, a, b, price(a * 15 + b), country, zip,
                          make_word(country == 0 ? zip / 2 : random() % 50)});
    if (i % 150 == 0) {
      table.rows[i][3] = price((a * 15 + b + 77) % 300);
      planted.insert(std::to_string(i) + " price " + std::to_string(price(a * 15 + b)));
    } else if (i % 50 == 1 && country == 0) {
      table.rows[i][6] = make_word((zip / 2 + 1 + random() % 49) % 50);
      planted.insert(std::to_string(i) + " street " + make_word(zip / 2));
    }
  }
  const std::vector<std::string> found = summarize(table);
  const auto hits =
      std::ranges::count_if(found, [&](const auto& line) { return planted.contains(line); });
  EXPECT_GE(2.0 * hits / double(found.size() + planted.size()), 0.85)
      << testing::PrintToString(found);
}

TEST(CleanErrors, TrustsReliableSourcesOverThoseThatCopyAnError) {
  // Three sources are right, three share errors in half the cells, and three err alone.
  std::mt19937_64 random(3);
  RawTable table{"t", {"id", "source", "subject", "start", "end"}, {}};
  std::set<std::string> planted;
  for (std::int64_t subject = 0; subject < 80; ++subject) {
    const std::array<bool, 2> copied{random() % 2 == 0, random() % 2 == 0};
    for (std::size_t source = 0; source < 9; ++source) {
      auto& row = table.rows.emplace_back(
          std::vector<Cell>{std::int64_t(table.rows.size()), make_word(source), subject});
      for (std::size_t i = 0; i < 2; ++i) {
        const std::int64_t truth = subject * 100 + std::int64_t(i);
        const bool is_wrong = source >= 6 ? random() % 3 == 0 : source >= 3 && copied[i];
        row.emplace_back(is_wrong ? truth + std::int64_t(std::max<std::size_t>(source, 5)) : truth);
        if (is_wrong)
          planted.insert(literal(row[0]) + " " + table.columns[3 + i] + " " +
                         std::to_string(truth));
      }
    }
  }
  const std::vector<std::string> found = summarize(table);
  EXPECT_EQ(std::set(found.begin(), found.end()), planted);
}

RawTable make_noisy_addresses(std::size_t rows) {
  RawTable table = make_addresses(rows, rows / 25);
  const RawTable clean = table;
  std::mt19937_64 random(4);
  for (auto& row : table.rows) {
    for (const std::size_t column : {kZip, kCity, kCounty}) {
      if (random() % 30 == 0)
        row[column] = random() % 2 == 0 ? Cell() : clean.rows[random() % rows][column];
    }
  }
  return table;
}

TEST(CleanErrors, FindsErrorsThatRepeatThemselvesEvenly) {
  for (const bool varies_by_group : {true, false}) {
    std::mt19937_64 random(4);
    RawTable table = make_addresses(8000, 40);
    std::set<std::string> planted;
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
      if (random() % 100 > 0) continue;
      table.rows[i][kCity] = make_word(500 + (varies_by_group ? i % 40 : random() % 2));
      planted.insert(std::to_string(i) + " city " + make_word(i % 40));
    }
    EXPECT_THAT(summarize(table), testing::UnorderedElementsAreArray(planted));
  }
}

TEST(CleanErrors, DistinguishesHeavyNoiseFromASoftRule) {
  for (const std::size_t wrong_values : {11, 2}) {
    std::mt19937_64 random(5);
    RawTable table{"t", {"id", "code", "label"}, {}};
    for (std::int64_t i = 0; i < 24'000; ++i) {
      const std::int64_t code = i % 24;
      const std::size_t shift = random() % 100 < 20 ? 1 + random() % wrong_values : 0;
      table.rows.push_back({i, code, make_word((code + shift) % 12)});
    }
    EXPECT_NEAR(double(detect_errors(table).size()), wrong_values == 2 ? 0 : 4800, 480);
  }
}

TEST(CleanErrors, ProbabilitiesAddUpToTheErrors) {
  const RawTable clean = make_addresses(5000, 200);
  const RawTable table = make_noisy_addresses(5000);
  double expected = 0;
  double wrong = 0;
  clean::ErrorOptions options;
  options.min_probability = 0.05;
  for (const Finding& finding : detect_errors(table, options)) {
    expected += finding.probability;
    wrong +=
        table.rows[finding.row][finding.column] != clean.rows[finding.row][finding.column] ? 1 : 0;
  }
  EXPECT_GT(wrong, 400);
  EXPECT_NEAR(expected / wrong, 1, 0.1);
}

TEST(CleanErrors, DependsOnNeitherThreadsNorScanOrder) {
  RawTable table = make_noisy_addresses(30'000);
  const auto report = [&](int threads) {
    std::vector<std::string> lines;
    for (const Finding& finding : detect_errors(table, {}, threads)) {
      lines.push_back(summarize(table, {finding})[0] + std::to_string(finding.probability) +
                      finding.evidence);
    }
    return lines;
  };
  const std::vector<std::string> first = report(1);
  ASSERT_GT(first.size(), 1000U);
  std::shuffle(table.rows.begin(), table.rows.end(), std::mt19937_64(5));
  EXPECT_TRUE(report(3) == first);
}

TEST(CleanErrors, TheOrderOfAGivenRulesPredicatesMakesNoDifference) {
  RawTable table = make_addresses(600, 30);
  table.rows[1][kCounty] = make_word(1002);
  table.rows[31][kZip] = 2;
  const auto detect_with_order = [&](std::size_t first, std::size_t second) {
    const Database db = make_database({table});
    const auto make_row_constant = [&](std::size_t column) {
      return Predicate::with_constant({Var(0), ColumnId(column)}, Op::kEq,
                                      db.tables[0].columns[column].codes[2]);
    };
    const clean::KnownRule rule{{{TableId(0)},
                                 {make_row_constant(first), make_row_constant(second)},
                                 make_row_constant(kCity),
                                 {}},
                                clean::KnownRule::Use::kAccepted};
    std::vector<std::tuple<Row, ColumnId, double>> found;
    for (const Finding& finding :
         detect_errors(table, make_options(rule, clean::ErrorOptions::Mode::kRepair, 0.01)))
      found.emplace_back(finding.row, finding.column, finding.probability);
    return found;
  };
  table.rows[31][kCounty] = table.rows[2][kCounty];
  EXPECT_THAT(detect_with_order(kZip, kCounty), testing::Not(IsEmpty()));
  EXPECT_EQ(detect_with_order(kCounty, kZip), detect_with_order(kZip, kCounty));
}

TEST(CleanErrors, UsesOnlyTheGivenRulesAndNoRejectedOne) {
  RawTable table = make_addresses(600, 30);
  table.rows[1][kCity] = make_word(500);
  table.rows[2][kCounty] = make_word(501);
  const auto equal = [](std::size_t column) {
    return Predicate::terms({Var(0), ColumnId(column)}, Op::kEq, {Var(1), ColumnId(column)});
  };
  clean::KnownRule zip_city;
  zip_city.rule = {{TableId(0), TableId(0)}, {equal(kZip)}, equal(kCity), {}};
  const std::vector<Finding> given =
      detect_errors(table, make_options(zip_city, clean::ErrorOptions::Mode::kKnownRules));
  EXPECT_THAT(summarize(table, given), ElementsAre("1 city " + make_word(1)));
  EXPECT_EQ(given.at(0).known_rule, 0U);

  zip_city.use = clean::KnownRule::Use::kRejected;
  std::vector<Finding> by_rules =
      detect_errors(table, make_options(zip_city, clean::ErrorOptions::Mode::kDetect));
  std::erase_if(by_rules, [](const Finding& finding) { return finding.rule.empty(); });
  EXPECT_THAT(summarize(table, by_rules), ElementsAre("2 county " + make_word(1002)));
}

}  // namespace
}  // namespace ree::test
