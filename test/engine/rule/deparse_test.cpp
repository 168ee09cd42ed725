#include <gtest/gtest.h>

#include "ree/rule/deparse.h"
#include "support/memory_database.h"

namespace ree::test {
namespace {

Expression make_test_column(const std::string& name, std::size_t var = 0) {
  return {ast::Column{Var(var), name, name}};
}

TEST(Deparse, AddsOnlyTheParenthesesThatPrecedenceRequires) {
  const Expression a = make_test_column("a");
  const Expression b = make_test_column("b", 1);
  const Expression difference = make_infix(a, "-", b);
  EXPECT_EQ(deparse_expression(make_infix(difference, "-", difference)),
            "t0.a - t1.b - (t0.a - t1.b)");
  EXPECT_EQ(deparse_expression(make_infix(a, "+", make_infix(difference, "*", b))),
            "t0.a + (t0.a - t1.b) * t1.b");
  const Expression is_null{ast::NullTest{Op::kIsNull}, {a}};
  EXPECT_EQ(deparse_expression(make_comparison(is_null, Op::kEq, is_null)),
            "(t0.a IS NULL) = (t0.a IS NULL)");
  EXPECT_EQ(deparse_conjunct(make_junction("OR", {is_null, b})), "(t0.a IS NULL OR t1.b)");
}

TEST(Deparse, KeepsSignsAndArrowsFromChangingTheSyntax) {
  const Expression minus_one = make_unquoted_constant("-1");
  EXPECT_EQ(deparse_expression({ast::Cast{"text"}, {minus_one}}), "(-1)::text");
  // Without the parentheses this would be a comment.
  EXPECT_EQ(deparse_expression({ast::Operator{"-", ast::Operator::Syntax::kPrefix}, {minus_one}}),
            "-(-1)");
  EXPECT_EQ(
      deparse_expression(make_infix(make_test_column("j"), "->", make_string_constant("it's \\"))),
      R"((t0.j -> E'it''s \\'))");
}

TEST(Deparse, PrintsADerivedColumnAsItsDefinition) {
  Database db = make_database({{"addr", {"city", "derived"}, {{"Rome", "rome"}}}});
  db.tables[0].columns[1].definition =
      std::make_shared<Expression>(Expression{ast::Function{"lower"}, {make_test_column("city")}});
  const ColumnId derived{1};
  const Rule rule{{TableId{0}, TableId{0}},
                  {},
                  Predicate::terms({Var{0}, derived}, Op::kEq, {Var{1}, derived}),
                  {}};
  EXPECT_EQ(deparse_rule(db, rule), "addr t0, addr t1: true -> lower(t0.city) = lower(t1.city)");
}

TEST(Operators, AgreeWithTheirCommutatorsNegatorsAndImplications) {
  const auto comparisons = {Op::kEq, Op::kNe, Op::kLt, Op::kLe, Op::kGt, Op::kGe};
  for (const Op op : comparisons) {
    EXPECT_EQ(find_operator(get_operator(op).sql), op);
    for (const int left : {0, 1, 2}) {
      EXPECT_EQ(evaluate_comparison(op, left, 1),
                evaluate_comparison(commute_operator(op), 1, left));
      EXPECT_NE(evaluate_comparison(op, left, 1),
                evaluate_comparison(negate_operator(op), left, 1));
    }
    for (const Op other : comparisons) {
      const auto holds = [&](int left) {
        return !evaluate_comparison(op, left, 1) || evaluate_comparison(other, left, 1);
      };
      EXPECT_EQ(operator_implies(op, other), holds(0) && holds(1) && holds(2));
    }
  }
}

TEST(Deparse, ShowsConstantsOnlyForASinglePattern) {
  Database db = make_database({{"addr", {"zip", "city"}, {{1, "L'Aquila"}, {2, "Rome"}}}});
  const ColumnRef zip = find_column(db, "zip");
  const ColumnRef city = find_column(db, "addr.city");
  Rule rule{{TableId{0}},
            {Predicate::with_wildcard({Var{0}, zip.column}, Op::kEq, 0)},
            Predicate::with_wildcard({Var{0}, city.column}, Op::kEq, 1),
            {{intern(db, zip, 1), intern(db, city, "L'Aquila")}}};
  EXPECT_EQ(deparse_rule(db, rule), "addr t0: t0.zip = 1 -> t0.city = 'L''Aquila'");

  rule.tableau.push_back({intern(db, zip, 3), intern(db, city, "Turin")});
  EXPECT_EQ(deparse_rule(db, rule), "addr t0: t0.zip = _ -> t0.city = _");
}

}  // namespace
}  // namespace ree::test
