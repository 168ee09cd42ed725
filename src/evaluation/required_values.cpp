#include "ree/evaluation/required_values.h"

#include <algorithm>
#include <ranges>

#include "evaluation/query.h"

namespace ree {
namespace {

ConjunctiveQuery make_masked_query(const Database& db, const Rule& rule, const VariableMasks& masks,
                                   const Job& job) {
  ConjunctiveQuery query(db, rule, job);
  for (auto [rows, mask] : std::views::zip(query.rows, masks)) {
    std::ranges::transform(rows, mask, rows.begin(), std::bit_and());
  }
  return query;
}

EncodedColumnView collect_codes(const auto& range, const auto& get_code) {
  auto codes = range | std::views::transform(get_code) | std::ranges::to<Codes>();
  const std::size_t limit = get_code_limit(codes);
  return {std::move(codes), limit};
}

// Makes row i of `var` stand for rows[i], so that counting costs nothing for the other rows.
void restrict_variable(ConjunctiveQuery& query, std::size_t var, const std::vector<Row>& rows) {
  query.rows[var] = rows | std::views::transform([&](Row row) { return query.rows[var][row]; }) |
                    std::ranges::to<RowMask>();
  for (Link& link : query.links) {
    if (link.has_variable(var)) link.side(var) = link.side(var).gather_rows(rows);
  }
}

// The evaluator counts bindings and does not list them. A value that has a majority also has the
// majority in each bit of its code, so one count per bit finds it, and one more verifies it.
std::vector<Value> find_majority_values(ConjunctiveQuery query, PairVariables pair,
                                        const EncodedColumnView& values, const Job& job) {
  const std::size_t row_count = query.rows[pair.left].size();
  const auto bindings = bind_pairs(std::move(query), pair, Op::kEq, job);
  const auto count_equal = [&](const EncodedColumnView& left, const EncodedColumnView& right) {
    job.check_interrupts();
    const Link link{pair.left, pair.right, Op::kEq, {left, right}, nullptr};
    return bindings->count_degrees(&link);
  };
  Codes majority(row_count);
  for (std::uint32_t bit = 1; bit != 0 && bit < values.limit(); bit <<= 1U) {
    Codes truth(values.limit());
    for (Value value{1}; value < truth.size(); ++value)
      truth[value] = (value & bit) != 0 ? kTrue : kFalse;
    const Degrees counts =
        count_equal({Codes(row_count, kTrue), kTruthLimit}, values.recode(truth, kTruthLimit));
    for (std::size_t i = 0; i < row_count; ++i) {
      if (counts.support[i] > counts.decided[i] / 2) majority[i] = Value(majority[i] | bit);
    }
  }
  // A NULL code would bind with nothing, and hide that the row has bindings.
  for (Value& value : majority)
    value = value == kNull || value >= values.limit() ? Value{1} : value;
  const std::size_t limit = std::max<std::size_t>(values.limit(), 2);
  const Degrees counts = count_equal(EncodedColumnView::borrow(majority, limit), values);
  for (std::size_t i = 0; i < row_count; ++i) {
    if (counts.support[i] > counts.decided[i] / 2) continue;
    majority[i] = counts.decided[i] == 0 ? kNull : kNoMajority;
  }
  return majority;
}

}  // namespace

RowMask find_applicable_rows(const Database& db, const Rule& rule, const VariableMasks& masks,
                             const Job& job) {
  return find_bound_rows(make_masked_query(db, rule, masks, job), rule.consequence.left.var, job);
}

std::vector<Value> find_required_values(const Database& db, const Rule& rule,
                                        const VariableMasks& masks, const std::vector<Row>& rows,
                                        const Job& job) {
  if (rows.empty()) return {};
  ConjunctiveQuery query = make_masked_query(db, rule, masks, job);
  const Predicate& consequence = rule.consequence;
  const std::size_t left = consequence.left.var;
  if (consequence.is_wildcard()) {
    restrict_variable(query, left, rows);
    const auto get_constant = [&](const Pattern& pattern) { return pattern[consequence.slot]; };
    return find_majority_values(std::move(query), {left, rule.variables.size()},
                                collect_codes(rule.tableau, get_constant), job);
  }
  const Column& right_column = db.column(rule.column(consequence.right));
  if (consequence.on_one_row()) {
    const RowMask applies = find_bound_rows(std::move(query), left, job);
    const bool is_constant = consequence.form == Predicate::Form::kConstant;
    return rows | std::views::transform([&](Row row) {
             if (applies[row] == 0) return kNull;
             return is_constant ? consequence.constant : right_column.codes[row];
           }) |
           std::ranges::to<std::vector>();
  }
  const std::size_t right = consequence.right.var;
  if (rule.variables[left] == rule.variables[right]) {
    // A row is no evidence for its own value.
    const EncodedColumnView row_ids = collect_codes(std::views::iota(0UZ, query.rows[left].size()),
                                                    [](std::size_t row) { return Value(row + 1); });
    query.add_link({left, right, Op::kNe, {row_ids, row_ids}, nullptr}, job);
  }
  restrict_variable(query, left, rows);
  return find_majority_values(std::move(query), {left, right},
                              EncodedColumnView::from_column(right_column), job);
}

}  // namespace ree
