#include "ree/evaluation/link.h"

#include <algorithm>
#include <utility>

#include "ree/common/assert.h"

namespace ree {
namespace {

Value encode_truth(bool holds) { return holds ? kTrue : kFalse; }

// Returns the truth value of a constant comparison or NULL test for each Value of `column`.
std::vector<Value> evaluate_values(const Database& db, ColumnRef column,
                                   const Predicate& predicate) {
  std::vector<Value> truth(db.column(column).value_limit());
  if (predicate.form == Predicate::Form::kNullTest) {
    std::ranges::fill(truth, encode_truth(predicate.op == Op::kIsNotNull));
    truth[kNull] = encode_truth(predicate.op == Op::kIsNull);
    return truth;
  }
  REE_ASSERT(is_comparison_operator(predicate.op));
  if (predicate.constant == kNull) return truth;
  const Alignment* order =
      is_order_operator(predicate.op) ? &db.get_alignment(column, column, true) : nullptr;
  const auto code = [&](Value value) { return order != nullptr ? order->left[value] : value; };
  for (Value value{1}; value < truth.size(); ++value) {
    truth[value] =
        encode_truth(evaluate_comparison(predicate.op, code(value), code(predicate.constant)));
  }
  return truth;
}

EncodedColumnPair get_wildcard_codes(const Database& db, const Rule& rule,
                                     const Predicate& predicate) {
  const ColumnRef column = rule.column(predicate.left);
  Codes constants;
  for (const Pattern& pattern : rule.tableau) constants.push_back(pattern[predicate.slot]);
  const EncodedColumnView rows = EncodedColumnView::from_column(db.column(column));
  const EncodedColumnView patterns(std::move(constants), rows.limit());
  if (!is_order_operator(predicate.op)) return {rows, patterns};
  const std::vector<Value>& ranks = db.get_alignment(column, column, true).left;
  return {rows.recode(ranks, get_code_limit(ranks)), patterns.recode(ranks, get_code_limit(ranks))};
}

}  // namespace

std::span<const Value> get_matches(const Matcher& matcher, Value left) {
  if (left + std::size_t{1} >= matcher.offsets.size()) return {};
  return {matcher.edges.data() + matcher.offsets[left],
          matcher.edges.data() + matcher.offsets[left + 1]};
}

bool Link::holds(Value left, Value right) const {
  if (op == Op::kMatch) return std::ranges::binary_search(get_matches(*matcher, left), right);
  return evaluate_comparison(op, left, right);
}

Value Link::evaluate(std::size_t left_row, std::size_t right_row) const {
  const Value left = codes.left[left_row];
  const Value right = codes.right[right_row];
  return left == kNull || right == kNull ? kNull : encode_truth(holds(left, right));
}

EncodedColumnPair get_matcher_codes(const Matcher& matcher) {
  return {EncodedColumnView::borrow(matcher.left, get_code_limit(matcher.left)),
          EncodedColumnView::borrow(matcher.right, get_code_limit(matcher.right))};
}

EncodedColumnPair align_codes(const EncodedColumnPair& columns, const Alignment& alignment) {
  const std::size_t limit =
      std::max(get_code_limit(alignment.left), get_code_limit(alignment.right));
  return {columns.left.recode(alignment.left, limit), columns.right.recode(alignment.right, limit)};
}

EncodedColumnPair get_aligned_codes(const Database& db, ColumnRef left, ColumnRef right,
                                    bool ordered) {
  const EncodedColumnView left_codes = EncodedColumnView::from_column(db.column(left));
  if (left == right && !ordered) return {left_codes, left_codes};
  return align_codes({left_codes, EncodedColumnView::from_column(db.column(right))},
                     db.get_alignment(left, right, ordered));
}

Link compile_link(const Database& db, const Rule& rule, const Predicate& predicate) {
  REE_ASSERT(is_comparison_operator(predicate.op) || predicate.op == Op::kMatch);
  Link link{predicate.left.var, predicate.right.var, predicate.op, {}, nullptr};
  if (predicate.is_wildcard()) {
    link.right_var = rule.variables.size();
    link.codes = get_wildcard_codes(db, rule, predicate);
  } else if (predicate.form == Predicate::Form::kModel) {
    link.matcher = &db.matchers[predicate.matcher];
    link.codes = get_matcher_codes(*link.matcher);
  } else {
    link.codes = get_aligned_codes(db, rule.column(predicate.left), rule.column(predicate.right),
                                   is_order_operator(predicate.op));
  }
  return link;
}

EncodedColumnView evaluate_rows(const Link& link) {
  Codes truth(link.codes.left.size());
  for (std::size_t row = 0; row < truth.size(); ++row) truth[row] = link.evaluate(row, row);
  return {std::move(truth), kTruthLimit};
}

EncodedColumnView evaluate_rows(const Database& db, const Rule& rule, const Predicate& predicate) {
  if (predicate.form == Predicate::Form::kConstant ||
      predicate.form == Predicate::Form::kNullTest) {
    const ColumnRef column = rule.column(predicate.left);
    return EncodedColumnView::from_column(db.column(column))
        .recode(evaluate_values(db, column, predicate), kTruthLimit);
  }
  const Link link = compile_link(db, rule, predicate);
  if (link.matcher == nullptr || !link.matcher->right_columns.empty()) return evaluate_rows(link);
  std::vector<Value> truth(link.codes.left.limit());
  for (Value code{1}; code < truth.size(); ++code) {
    truth[code] = encode_truth(!get_matches(*link.matcher, code).empty());
  }
  return link.codes.left.recode(truth, kTruthLimit);
}

}  // namespace ree
