// Entity resolution on generated tables whose first column is the true entity.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "ree/matching/matcher_builder.h"
#include "ree/matching/resolution/resolve.h"
#include "support/memory_database.h"

namespace ree::match {
namespace {

using test::Cell;
using test::RawTable;
using RawRow = std::vector<Cell>;

class RecordGenerator {
 public:
  // Households of two, who differ in given name and phone only.
  RawRow make_person(std::int64_t entity) {
    if (entity % 2 == 0)
      shared_fields_ = {make_word(), number(3) + " " + make_word() + " street",
                        "town" + make_word(1)};
    return {entity,   make_word(), shared_fields_[0], shared_fields_[1], shared_fields_[2],
            number(8)};
  }

  // Lines of four, which differ in the last digit of the model number only.
  RawRow make_product(std::int64_t entity) {
    if (entity % 4 == 0)
      shared_fields_ = {make_word(2) + " " + make_word() + " camera " + make_word(1) + "-" +
                        number(3)};
    return {entity, shared_fields_[0] + std::to_string(entity % 4)};
  }

  RawRow add_typo(RawRow row) {
    std::string& text =
        std::get<std::string>(row[1 + random_() % std::min<std::size_t>(3, row.size() - 1)]);
    if (row.size() == 2) std::erase(text, '-');
    text.insert(text.find_first_not_of("0123456789 ") + 1, 1, char('a' + random_() % 26));
    return row;
  }

  std::string make_word(int syllables = 4) {
    std::string text;
    for (; syllables > 0; --syllables)
      (text += "bdfgklmnprst"[random_() % 12]) += "aeiou"[random_() % 5];
    return text;
  }

 private:
  std::string number(int digits) {
    std::string text;
    for (; digits > 0; --digits) text += char('1' + random_() % 9);
    return text;
  }

  std::mt19937 random_{7};
  std::vector<std::string> shared_fields_;
};

RawTable make_people_table(const std::string& name) {
  return {name, {"entity", "given_name", "family_name", "address", "town", "phone"}, {}};
}

// `copies(entity)` mistyped copies of each person go into the second table.
template <class Copies>
test::RawTables make_people_tables(std::int64_t count, Copies copies) {
  RecordGenerator generator;
  test::RawTables tables{make_people_table("a"), make_people_table("b")};
  for (std::int64_t entity = 0; entity < count; ++entity) {
    const RawRow row = tables[0].rows.emplace_back(generator.make_person(entity));
    for (int n = copies(entity); n > 0; --n) tables[1].rows.push_back(generator.add_typo(row));
  }
  return tables;
}

test::RawTables merge_tables(test::RawTables tables) {
  tables[0].rows.insert(tables[0].rows.end(), tables[1].rows.begin(), tables[1].rows.end());
  return {tables[0]};
}

MatchTask task_for(const Database& db) {
  MatchTask task;
  for (TableId table; table < db.tables.size(); ++table) {
    for (ColumnId id{1}; id < db.tables[table].columns.size(); ++id) {
      (table == 0 ? task.left : task.right).push_back({table, id});
    }
  }
  return task;
}

Resolution resolve_tables(const test::RawTables& tables, int threads = 2) {
  const Database db = test::make_database(tables);
  Job job({.threads = threads, .progress = {}});
  return resolve(db, task_for(db), job);
}

double compute_f1(const test::RawTables& tables, const Resolution& result) {
  std::multiset<Cell> rights;
  for (const RawRow& row : tables.back().rows) rights.insert(row[0]);
  double truth = 0;
  for (const RawRow& row : tables[0].rows) {
    const auto partners = static_cast<double>(rights.count(row[0]));
    truth += tables.size() == 1 ? (partners - 1) / 2 : partners;
  }
  double right = 0;
  for (const ResolvedPair& pair : result.pairs) {
    right += tables[0].rows[pair.rows.left][0] == tables.back().rows[pair.rows.right][0] ? 1 : 0;
  }
  return 2 * right / (truth + static_cast<double>(result.pairs.size()));
}

TEST(MatchResolve, InfersOneToOneCardinality) {
  const auto single = make_people_tables(400, [](auto entity) { return entity % 3 == 0 ? 0 : 1; });
  const Resolution one = resolve_tables(single);
  EXPECT_TRUE(one.cardinality.is_left_unique && one.cardinality.is_right_unique);
  EXPECT_GT(compute_f1(single, one), 0.99);

  const auto several = make_people_tables(400, [](auto entity) { return int(entity % 4); });
  const Resolution many = resolve_tables(several);
  EXPECT_TRUE(!many.cardinality.is_left_unique && many.cardinality.is_right_unique);
  EXPECT_GT(compute_f1(several, many), 0.99);
}

TEST(MatchResolve, SeparatesHouseholdMembers) {
  EXPECT_THAT(resolve_tables(merge_tables(make_people_tables(600, [](auto) { return 0; }))).pairs,
              testing::IsEmpty());
  const auto few =
      merge_tables(make_people_tables(600, [](auto entity) { return entity % 50 == 0; }));
  EXPECT_GT(compute_f1(few, resolve_tables(few)), 0.95);
}

TEST(MatchResolve, FindsLargeGroupsAndExplainsThem) {
  const auto tables =
      merge_tables(make_people_tables(200, [](auto n) { return n % 20 == 0 ? 60 : 0; }));
  const Resolution result = resolve_tables(tables);
  EXPECT_GT(compute_f1(tables, result), 0.99);
  EXPECT_EQ(result.explanations.at(result.pairs.at(0).explanation), "t0.phone = t1.phone");
}

TEST(MatchResolve, DistinguishesModelNumbers) {
  RecordGenerator generator;
  RawTable table{"products", {"entity", "title"}, {}};
  for (std::int64_t entity = 0; entity < 600; ++entity) {
    const RawRow row = table.rows.emplace_back(generator.make_product(entity));
    if (entity % 3 == 0) table.rows.push_back(generator.add_typo(row));
  }
  EXPECT_GT(compute_f1({table}, resolve_tables({table})), 0.98);
}

TEST(MatchResolve, DependsOnNeitherThreadsNorRowOrder) {
  auto tables = merge_tables(make_people_tables(300, [](auto entity) { return int(entity % 3); }));
  const auto summary = [&](int threads) {
    std::multiset<std::tuple<RawRow, RawRow, float, std::string>> pairs;
    const Resolution result = resolve_tables(tables, threads);
    for (const ResolvedPair& pair : result.pairs) {
      pairs.emplace(tables[0].rows[pair.rows.left], tables[0].rows[pair.rows.right], pair.score,
                    result.explanations[pair.explanation]);
    }
    return pairs;
  };
  const auto expected = summary(1);
  std::shuffle(tables[0].rows.begin(), tables[0].rows.end(), std::mt19937(1));
  EXPECT_TRUE(summary(8) == expected);
}

TEST(MatchResolve, RespectsLabeledPairs) {
  const Database db = test::make_database(make_people_tables(100, [](auto) { return 1; }));
  MatchTask task = task_for(db);
  task.matches = {{0, 50}};
  task.non_matches = {{1, 1}};
  Job job;
  std::set<Link> pairs;
  for (const ResolvedPair& pair : resolve(db, task, job).pairs) pairs.insert(pair.rows);
  EXPECT_TRUE(pairs.contains({0, 50}));
  EXPECT_FALSE(pairs.contains({0, 0}));
  EXPECT_FALSE(pairs.contains({1, 1}));
  EXPECT_TRUE(pairs.contains({2, 2}));
}

TEST(MatchResolve, ListsAHugeEntityInLinearSpace) {
  RawTable table{"t", {"entity", "name"}, std::vector<RawRow>(5000, {1, "Acme Corporation"})};
  table.rows.push_back({2, "Globex"});
  const Resolution result = resolve_tables({table});
  EXPECT_EQ(result.pairs.size(), 4999);
  EXPECT_EQ(result.truncated_entity_count, 1);
}

TEST(MatchResolve, AcceptsEmptyTables) {
  for (const std::vector<RawRow>& rows :
       std::vector<std::vector<RawRow>>{{},
                                        {{1, "x"}},
                                        {{1, test::kNullCell}, {2, test::kNullCell}},
                                        {{1, ""}, {2, ""}, {3, "?"}}}) {
    EXPECT_THAT(resolve_tables({{"t", {"entity", "name"}, rows}}).pairs, testing::IsEmpty());
    EXPECT_THAT(
        resolve_tables({{"t", {"entity", "name"}, rows}, {"u", {"entity", "name"}, {}}}).pairs,
        testing::IsEmpty());
  }
}

// The pairs of rows that a stored model accepts, which its join and its scores must agree on.
std::set<Link> find_accepted_rows(const Database& db, const MatchTask& task) {
  Job job;
  const auto model = load_model(train_record_model(db, task, job), job);
  MatcherBuilder builder(db, job);
  const Matcher matcher = builder.build(*model, {task.left, task.right}, {0.5})[0];
  std::set<Link> pairs;
  for (std::uint32_t i = 0; i < matcher.left.size(); ++i) {
    const auto first = matcher.edges.begin() + std::ptrdiff_t(matcher.offsets[matcher.left[i]]);
    const auto last = matcher.edges.begin() + std::ptrdiff_t(matcher.offsets[matcher.left[i] + 1]);
    for (std::uint32_t j = 0; j < matcher.right.size(); ++j) {
      const double score =
          model->score(builder.inputs(task.left).inputs.tuple(matcher.left[i] - 1),
                       builder.inputs(task.right).inputs.tuple(matcher.right[j] - 1), 0, job);
      EXPECT_EQ(score >= 0.5, std::binary_search(first, last, matcher.right[j]));
      if (score >= 0.5) pairs.insert({i, j});
    }
  }
  return pairs;
}

TEST(MatchResolve, StoredMatcherFindsMatches) {
  const Database db = test::make_database(make_people_tables(80, [](auto) { return 1; }));
  std::set<Link> expected;
  for (std::uint32_t row = 0; row < 80; ++row) expected.insert({row, row});
  EXPECT_TRUE(find_accepted_rows(db, task_for(db)) == expected);
}

TEST(MatchResolve, LinkPredictorFindsUnlabeledLinks) {
  RecordGenerator generator;
  RawTable staff{"staff", {"entity", "name", "email"}, {}};
  RawTable firms{"firms", {"entity", "firm", "trade"}, {}};
  std::set<Link> expected;
  for (std::uint32_t firm = 0; firm < 40; ++firm) {
    const std::string name = generator.make_word();
    firms.rows.push_back({firm, name + " Ltd", generator.make_word(1)});
    for (int n = 0; n < 4; ++n) {
      expected.insert({static_cast<std::uint32_t>(staff.rows.size()), firm});
      const std::string person = generator.make_word();
      staff.rows.push_back({firm, person, person + "@" + name + ".example"});
    }
  }
  const Database db = test::make_database({staff, firms});
  MatchTask task = task_for(db);
  task.is_link_prediction = true;
  task.matches.assign(expected.begin(), std::next(expected.begin(), 60));
  EXPECT_TRUE(find_accepted_rows(db, task) == expected);
}

}  // namespace
}  // namespace ree::match
