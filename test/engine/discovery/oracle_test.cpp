// Exact discovery against the oracle, which counts every admissible rule by brute force.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <set>

#include "oracle/minimal_rules.h"
#include "ree/discovery/discover.h"
#include "ree/rule/deparse.h"
#include "support/memory_database.h"
#include "support/random_tables.h"

namespace ree::test {
namespace {

using Shape = oracle::Frame::Shape;

constexpr PredicateKinds kLatticeKinds{true, true, true, true, true, true, true};

struct TestCase {
  RawTables tables;
  DiscoverOptions options;
  // Called for each Database, whose Values follow the order of the rows.
  std::function<void(Database&, DiscoverOptions&)> add_selectors;
  std::vector<oracle::Model> models;  // each on one column of the source
};

TestCase make_single_table_case(TestRandom& random, PredicateKinds kinds, std::size_t max_rows,
                                std::size_t max_columns) {
  TestCase test_case;
  const std::size_t rows =
      random.draw_percent(4) ? random.draw_below(3) : random.draw_between(6, max_rows);
  test_case.tables = {make_random_table(random, "r", rows, random.draw_between(3, max_columns))};
  DiscoverOptions& options = test_case.options;
  options.kinds = kinds;
  options.reduce = false;
  options.disabled_passes = {Pass::kInferredJoins};
  options.min_support = random.draw_from<double>({1, 2, 4, 8, 20});
  options.min_rows = random.draw_from<double>({1, 2, 3, 5});
  // Small counts often meet these fractions exactly.
  options.min_confidence = random.draw_from<double>({0.3, 0.5, 0.6, 0.75, 0.8, 0.9, 0.9, 1, 1});
  options.max_predicates = random.draw_from<std::size_t>({1, 2, 3, 3, 3});
  return test_case;
}

void add_join(TestRandom& random, TestCase& test_case, const std::vector<std::string>& from,
              const std::vector<std::string>& to) {
  const Database db = make_database(test_case.tables);
  Join join;
  for (const std::string& name : from) join.left.push_back(find_column(db, name));
  for (const std::string& name : to) join.right.push_back(find_column(db, name));
  if (random.draw_percent(50)) std::swap(join.left, join.right);
  test_case.options.joins.push_back(join);
}

// Adds a table with a key, and a reference to it from tables[from].
void add_parent(TestRandom& random, TestCase& test_case, std::size_t from,
                const std::string& name) {
  RawTable parent = make_random_table(random, name, random.draw_between(3, 6), 2);
  add_key(parent, "id");
  add_reference(random, test_case.tables[from], name + "_id", parent.rows.size());
  test_case.tables.push_back(parent);
  add_join(random, test_case, {test_case.tables[from].name + "." + name + "_id"}, {name + ".id"});
}

// Adds a table whose rows each meet one row of the source, or several.
void add_to_many_table(TestRandom& random, TestCase& test_case) {
  RawTable joined_table = make_random_table(random, "p", random.draw_between(6, 14), 2);
  if (random.draw_percent(50)) {
    add_key(test_case.tables[0], "k");
  } else {
    add_reference(random, test_case.tables[0], "k", 4);
  }
  add_reference(random, joined_table, "k", 5);
  test_case.tables.push_back(joined_table);
  add_join(random, test_case, {"p.k"}, {"r.k"});
}

Selector draw_selector(TestRandom& random, Database& db) {
  enum class Kind { kColumn, kPair, kConstant, kNullTest, kTwoColumns };
  const std::size_t width = db.tables[0].columns.size();
  const auto kind = random.draw_from<Kind>({Kind::kColumn, Kind::kColumn, Kind::kPair,
                                            Kind::kConstant, Kind::kNullTest, Kind::kTwoColumns});
  const ColumnRef column{TableId(0), ColumnId{random.draw_below(width)}};
  Op op = random.draw_percent(70) ? Op::kEq : Op::kNe;
  const bool is_text = db.column(column).type == TypeClass::kText;
  if (kind == Kind::kColumn) return column;
  if (kind == Kind::kPair) return PredicateSelector::comparison(column, op, column);
  if (kind == Kind::kNullTest)
    return PredicateSelector::null_test(column,
                                        random.draw_percent(50) ? Op::kIsNull : Op::kIsNotNull);
  if (kind == Kind::kConstant) {
    return PredicateSelector::with_constant(
        column, op,
        random.draw_percent(50) ? intern(db, column, is_text ? Cell{"x"} : Cell{1}) : kWildcard);
  }
  const ColumnRef other{TableId(0), ColumnId{(column.column + 1U) % width}};
  if (!is_text && random.draw_percent(50)) op = Op::kLe;
  if (db.column(other).type != db.column(column).type) return draw_selector(random, db);
  return PredicateSelector::comparison(column, op, other);
}

// A model that is true of random pairs of a column's values, at one threshold or two.
void add_model(TestRandom& random, TestCase& test_case) {
  const std::size_t column = random.draw_below(test_case.tables[0].columns.size());
  std::set<Cell> cells;
  for (const auto& row : test_case.tables[0].rows) cells.insert(row[column]);
  cells.erase(kNullCell);
  oracle::Model loose{column, column, {}};
  oracle::Model strict{column, column, {}, test_case.models.size()};
  for (const Cell& a : cells) {
    for (const Cell& b : cells) {
      if (b < a || !random.draw_percent(a == b ? 90 : 40)) continue;
      loose.accepted.insert({{a, b}, {b, a}});
      if (random.draw_percent(70)) strict.accepted.insert({{a, b}, {b, a}});
    }
  }
  test_case.models.push_back(loose);
  if (random.draw_percent(50)) test_case.models.push_back(strict);
}

void add_matcher(Database& db, const oracle::Model& model) {
  const ColumnRef column{TableId{0}, ColumnId{model.left_column}};
  const Column& values = db.column(column);
  const Codes codes = values.codes.view().unpack();
  const std::string name = "'m" + std::to_string(model.weaker.value_or(db.matchers.size())) + "'";
  Matcher matcher{name, model.weaker ? 0.9 : 0.5, {column}, {column}, codes, codes, {0, 0}, {}};
  for (Value a{1}; a < values.value_limit(); ++a) {
    for (Value b{1}; b < values.value_limit(); ++b) {
      if (model.accepted.contains({get_cell(db, column, a), get_cell(db, column, b)}))
        matcher.edges.push_back(b);
    }
    matcher.offsets.push_back(matcher.edges.size());
  }
  db.matchers.push_back(std::move(matcher));
}

// The encoded tables of a test case, and the rules discovered in them.
struct TestResult {
  TestResult(const TestCase& test_case, int threads)
      : db(make_database(test_case.tables)), options(test_case.options) {
    for (const oracle::Model& model : test_case.models) add_matcher(db, model);
    if (test_case.add_selectors) test_case.add_selectors(db, options);
    Job job({.threads = threads, .interrupted = nullptr, .progress = {}});
    rules = discover(db, options, job).rules;
  }

  // All that a user sees, in order.
  [[nodiscard]] std::vector<std::string> expected_lines() const {
    std::vector<std::string> lines;
    const auto add = [&](const Rule& rule, const ScoredCounts& scored) {
      const Counts& counts = scored.counts;
      lines.push_back(deparse_rule(db, rule) +
                      testing::PrintToString(std::tuple{counts.support, counts.violations,
                                                        counts.exceptions, scored.score}));
    };
    for (const FoundRule& found : rules) {
      add(found.rule, found.total);
      for (std::size_t i = 0; i < found.rule.tableau.size(); ++i) {
        add(instantiate(found.rule, found.rule.tableau[i]), found.patterns.at(i));
      }
    }
    return lines;
  }

  Database db;
  DiscoverOptions options;
  std::vector<FoundRule> rules;
};

std::string describe(const TestCase& test_case) {
  const DiscoverOptions& options = test_case.options;
  return "min_support, min_rows, min_confidence, max_predicates, max_variables: " +
         testing::PrintToString(std::tuple{options.min_support, options.min_rows,
                                           options.min_confidence, options.max_predicates,
                                           options.max_variables}) +
         "\n" + test::describe(test_case.tables);
}

// The same text for rules that differ only in their constants.
std::string get_template_key(const RawTables& tables, const Rule& rule,
                             oracle::Statement statement) {
  for (std::size_t i = 0; i < rule.precondition.size(); ++i) {
    // A condition on both rows is another template than two one-sided constants.
    statement.precondition[i].constant = std::ranges::count_if(rule.precondition, [&](auto& other) {
      return other.is_wildcard() && other.slot == rule.precondition[i].slot;
    });
  }
  statement.consequence.constant = kNullCell;
  return oracle::get_normal_form(tables, statement);
}

// One line for each way in which the engine's rules differ from the oracle's.
std::vector<std::string> list_differences(const oracle::Dataset& dataset, const TestResult& result,
                                          std::map<std::string, Shape> expected) {
  std::vector<std::string> lines;
  const auto check_counts = [&](const std::vector<oracle::Statement>& patterns, Counts counts,
                                const std::string& text) {
    const oracle::Tally tally = oracle::count_valuations(dataset, patterns);
    std::uint64_t blamed = 0;
    for (const std::vector<bool>& rows : oracle::find_exception_rows(dataset, patterns)) {
      blamed = std::ranges::count(rows, true);
      if (counts == Counts{tally.support, tally.violations, blamed}) return;
    }
    lines.push_back(
        "miscounted " + text + " as " +
        testing::PrintToString(std::tuple{counts.support, counts.violations, counts.exceptions}) +
        ", not " + testing::PrintToString(std::tuple{tally.support, tally.violations, blamed}));
  };
  std::set<std::string> templates;
  for (const FoundRule& found : result.rules) {
    const auto patterns = oracle::convert_to_statements(result.db, found.rule);
    const std::string text = deparse_rule(result.db, found.rule);
    check_counts(patterns, found.total.counts, text);
    if (!templates.insert(get_template_key(dataset.tables, found.rule, patterns[0])).second) {
      lines.push_back("listed twice " + text);
    }
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      const std::string form = oracle::get_normal_form(dataset.tables, patterns[i]);
      if (expected.erase(form) == 0) lines.push_back("extra " + form);
      if (!found.rule.tableau.empty())
        check_counts({patterns[i]}, found.patterns.at(i).counts, form);
    }
  }
  for (const auto& [form, shape] : expected) lines.push_back("missing " + form);
  return lines;
}

void expect_reproducible(TestCase test_case, TestRandom& random) {
  const std::vector<std::string> expected_lines = TestResult(test_case, 1).expected_lines();
  ASSERT_THAT(TestResult(test_case, 2).expected_lines(), testing::ContainerEq(expected_lines))
      << "with 2 threads";
  ASSERT_THAT(TestResult(test_case, 8).expected_lines(), testing::ContainerEq(expected_lines))
      << "with 8 threads";
  for (RawTable& table : test_case.tables) random.shuffle(table.rows);
  ASSERT_THAT(TestResult(test_case, 1).expected_lines(), testing::ContainerEq(expected_lines))
      << "with shuffled rows";
}

// `shapes` must each occur among the expected rules, so that the test covers them.
void expect_oracle_rules(std::uint64_t seeds, std::set<Shape> shapes,
                         const std::function<TestCase(TestRandom&)>& make_test_case) {
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + seeds; ++seed) {
    TestRandom random(seed);
    TestCase test_case = make_test_case(random);
    SCOPED_TRACE("seed " + std::to_string(seed) + ", " + describe(test_case));
    const oracle::Dataset dataset{test_case.tables, test_case.models};
    const TestResult result(test_case, 1);
    const auto expected = oracle::find_minimal_rules(dataset, result.db, result.options);
    for (const auto& [form, shape] : expected) shapes.erase(shape);

    const std::vector<std::string> lines = list_differences(dataset, result, expected);
    std::string shown;
    for (std::size_t i = 0; i < lines.size(); i += 1 + lines.size() / 8) shown += "\n" + lines[i];
    ASSERT_EQ(lines.size(), 0) << "among " << expected.size() << " minimal rules:" << shown;

    ASSERT_NO_FATAL_FAILURE(expect_reproducible(test_case, random));
    SCOPED_TRACE("with reduce");
    test_case.options.reduce = true;
    ASSERT_NO_FATAL_FAILURE(expect_reproducible(test_case, random));
  }
  EXPECT_TRUE(shapes.empty());
}

void expect_oracle_rules_with(PredicateKinds kinds, std::size_t max_rows, std::size_t max_columns) {
  expect_oracle_rules(40, {Shape::kRow, Shape::kPair}, [&](TestRandom& random) {
    return make_single_table_case(random, kinds, max_rows, max_columns);
  });
}

TEST(DiscoverOracle, Models) {
  expect_oracle_rules(60, {Shape::kPair}, [](TestRandom& random) {
    TestCase test_case =
        make_single_table_case(random, {.equal = true, .constant = random.draw_percent(60)}, 24, 4);
    for (std::size_t left = random.draw_between(1, 2); left > 0; --left)
      add_model(random, test_case);
    return test_case;
  });
}

TEST(DiscoverOracle, Dependencies) {
  expect_oracle_rules(60, {Shape::kPair}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, {.equal = true}, 70, 7);
    test_case.options.max_predicates = random.draw_between(1, 5);
    return test_case;
  });
}

TEST(DiscoverOracle, LongTables) {
  expect_oracle_rules(3, {Shape::kPair}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, {.equal = true, .constant = true}, 6, 3);
    test_case.tables = {make_random_table(random, "r", random.draw_between(260, 300), 3)};
    add_reference(random, test_case.tables[0], "e", 10);
    test_case.options.min_rows = 20;
    test_case.options.max_predicates = 2;
    return test_case;
  });
}

TEST(DiscoverOracle, WideTables) {
  for (const std::size_t columns : {17, 33, 65}) {
    expect_oracle_rules(1, {Shape::kPair}, [&](TestRandom& random) {
      TestCase test_case =
          make_single_table_case(random, {.equal = true, .constant = columns < 20}, 6, 3);
      test_case.tables = {make_random_table(random, "r", 12, columns)};
      test_case.options.max_predicates = columns < 40 ? 2 : 1;
      return test_case;
    });
  }
}

TEST(DiscoverOracle, Constants) {
  expect_oracle_rules_with({.equal = true, .constant = true}, 40, 5);
}

TEST(DiscoverOracle, ConstantsAlone) {
  expect_oracle_rules(30, {Shape::kRow}, [](TestRandom& random) {
    return make_single_table_case(random, {.constant = true}, 80, 4);
  });
}

TEST(DiscoverOracle, Unequal) {
  expect_oracle_rules_with({.equal = true, .constant = true, .unequal = true}, 20, 4);
}

TEST(DiscoverOracle, Nulls) {
  expect_oracle_rules_with({.equal = true, .constant = true, .null = true}, 24, 4);
}

TEST(DiscoverOracle, Order) {
  expect_oracle_rules_with({.equal = true, .constant = true, .order = true}, 24, 4);
}

TEST(DiscoverOracle, OneSided) {
  expect_oracle_rules_with({.equal = true, .constant = true, .one_sided = true}, 18, 4);
}

TEST(DiscoverOracle, ColumnsOfOneRow) {
  expect_oracle_rules_with({.equal = true, .constant = true, .join = true}, 24, 5);
}

TEST(DiscoverOracle, EveryKind) { expect_oracle_rules_with(kLatticeKinds, 12, 4); }

TEST(DiscoverOracle, Lookups) {
  expect_oracle_rules(40, {Shape::kRow, Shape::kPair}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, DiscoverOptions{}.kinds, 16, 3);
    test_case.options.kinds.unequal = random.draw_percent(25);
    test_case.options.max_predicates = random.draw_between(1, 4);
    add_parent(random, test_case, 0, "s");
    return test_case;
  });
}

TEST(DiscoverOracle, ThreeTables) {
  expect_oracle_rules(30, {Shape::kRow, Shape::kPair}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, DiscoverOptions{}.kinds, 14, 3);
    add_parent(random, test_case, 0, "s");
    add_parent(random, test_case, random.draw_below(2), "u");
    if (random.draw_percent(30)) test_case.options.max_variables = random.draw_between(1, 3);
    return test_case;
  });
}

TEST(DiscoverOracle, CompositeKeys) {
  expect_oracle_rules(30, {Shape::kRow, Shape::kPair}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, DiscoverOptions{}.kinds, 16, 3);
    RawTable parent = make_random_table(random, "s", 4, 2);
    parent.columns.insert(parent.columns.end(), {"x", "y"});
    for (int row = 0; row < 4; ++row) {
      parent.rows[row].insert(parent.rows[row].end(), {row / 2, row % 2});
    }
    add_reference(random, test_case.tables[0], "x", 2);
    add_reference(random, test_case.tables[0], "y", 2);
    test_case.tables.push_back(parent);
    add_join(random, test_case, {"r.x", "r.y"}, {"s.x", "s.y"});
    return test_case;
  });
}

TEST(DiscoverOracle, ToManyJoins) {
  expect_oracle_rules(40, {Shape::kJoin}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, DiscoverOptions{}.kinds, 14, 3);
    add_to_many_table(random, test_case);
    return test_case;
  });
}

TEST(DiscoverOracle, SemiJoins) {
  expect_oracle_rules(30, {Shape::kSemiJoin}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, {.constant = true, .join = true}, 14, 3);
    add_to_many_table(random, test_case);
    test_case.options.max_variables = 3;
    return test_case;
  });
}

TEST(DiscoverOracle, SelfJoins) {
  expect_oracle_rules(20, {Shape::kRow}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, DiscoverOptions{}.kinds, 12, 3);
    add_key(test_case.tables[0], "id");
    add_reference(random, test_case.tables[0], "boss", 4);
    add_join(random, test_case, {"boss"}, {"id"});
    test_case.options.max_variables = 2;
    return test_case;
  });
}

TEST(DiscoverOracle, Chains) {
  expect_oracle_rules(40, {Shape::kChain}, [](TestRandom& random) {
    TestCase test_case = make_single_table_case(random, {.equal = true}, 13, 4);
    test_case.options.max_variables = random.draw_between(3, 4);
    test_case.options.max_predicates = random.draw_between(2, 4);
    return test_case;
  });
}

TEST(DiscoverOracle, SelectorsAndExcludedColumns) {
  expect_oracle_rules(100, {Shape::kRow, Shape::kPair}, [](TestRandom& random) {
    TestCase test_case =
        make_single_table_case(random, {.equal = true, .constant = random.draw_percent(70)}, 20, 5);
    if (random.draw_percent(20)) {
      test_case.options.excluded = {{TableId{0}, ColumnId{random.draw_below(3)}}};
      return test_case;
    }
    test_case.add_selectors = [seed = random.draw_below(1000)](Database& db,
                                                               DiscoverOptions& options) {
      TestRandom selector_random(seed);
      options.consequences.resize(selector_random.draw_below(3));
      options.preconditions.resize(selector_random.draw_below(5));
      for (Selector& selector : options.consequences) selector = draw_selector(selector_random, db);
      for (Selector& selector : options.preconditions)
        selector = draw_selector(selector_random, db);
    };
    return test_case;
  });
}

}  // namespace
}  // namespace ree::test
