#include "discovery/candidates/row_predicate_set.h"

#include <algorithm>
#include <set>
#include <utility>

#include "discovery/candidates/pair_statistics.h"
#include "discovery/parameters.h"
#include "ree/evaluation/link.h"

namespace ree {
namespace {

class RowPredicateSetBuilder {
 public:
  RowPredicateSetBuilder(const Problem& problem, Job& job) : problem_(problem), job_(job) {}

  RowPredicateSet build() && {
    add_fields();
    for (const Field& field : fields_) {
      if (!field.is_in_source()) break;
      add_null_tests(field);
      add_constant_inequalities(field);
      for (const Field& other : fields_) add_order_comparisons(field, other);
    }
    add_equalities();
    add_row_models();
    return {std::move(attributes_), std::move(fields_), std::move(conditions_)};
  }

 private:
  void add_fields() {
    const auto add_variable = [&](TableId table, const std::vector<ColumnRef>& key) {
      const Var var(scope_.variables.size());
      scope_.variables.push_back(table);
      for (const ColumnRef ref : problem_.get_usable_columns(table, key))
        fields_.push_back({{var, ref.column}, ref, AttributeId(fields_.size()), {}});
    };
    add_variable(TableId{}, {});
    for (const Lookup& lookup : lookups_) add_variable(lookup.get_table(), lookup.join.right);
    attributes_.resize(fields_.size());
    job_.parallel_for(fields_.size(), [&](std::size_t i) {
      Field& field = fields_[i];
      const Column& column = db_.column(field.column);
      attributes_[i] =
          field.is_in_source()
              ? Attribute(column)
              : Attribute(gather_by_source_row(EncodedColumnView::from_column(column), field),
                          &column.hashes);
      const std::vector<std::uint32_t>& counts = attributes_[i].get_counts();
      for (Value value{1}; value < counts.size(); ++value) {
        if (counts[value] >= problem_.criteria.min_rows) field.frequent_values.push_back(value);
      }
    });
  }

  [[nodiscard]] EncodedColumnView gather_by_source_row(const EncodedColumnView& codes,
                                                       const Field& field) const {
    return field.is_in_source() ? codes : codes.gather_rows(lookups_[field.term.var - 1].rows);
  }

  AttributeId add_attribute(Attribute attribute) {
    job_.check_interrupts();
    attributes_.push_back(std::move(attribute));
    return AttributeId(attributes_.size() - 1);
  }

  // Adds an attribute with the truth values of a predicate on t0.
  AttributeId add_truth_attribute(const Predicate& predicate) {
    return add_attribute({evaluate_rows(db_, scope_, predicate), nullptr});
  }

  static bool is_used(const Condition& condition) {
    return condition.as_precondition || condition.as_consequence;
  }

  void add_null_tests(const Field& field) {
    const std::uint64_t non_null_count = attributes_[field.attribute].non_null_rows;
    if (non_null_count == 0 || non_null_count == problem_.row_count) return;
    std::optional<AttributeId> is_null;
    for (const Op op : {Op::kIsNull, Op::kIsNotNull}) {
      Condition condition{
          .predicate = Predicate::null_test(field.term, op),
          .truth = op == Op::kIsNull ? kTrue : kFalse,
          .as_precondition = problem_.preconditions.allows_null_test(kinds_.null, field.column, op),
          .as_consequence = problem_.consequences.allows_null_test(kinds_.null, field.column, op)};
      if (!is_used(condition)) continue;
      if (!is_null) is_null = add_truth_attribute(Predicate::null_test(field.term, Op::kIsNull));
      condition.attribute = *is_null;
      conditions_.push_back(condition);
    }
  }

  void add_constant_inequalities(const Field& field) {
    for (const Value value : problem_.preconditions.filter_constants(
             kinds_.constant && kinds_.unequal, field.column, Op::kNe, field.frequent_values)) {
      conditions_.push_back(
          {.predicate = Predicate::with_wildcard(field.term, Op::kNe, 0),
           .attribute = add_truth_attribute(Predicate::with_constant(field.term, Op::kNe, value)),
           .constant = value,
           .is_exclusive = true,
           .as_precondition = true});
    }
  }

  // Returns `left op right` without its attribute, with the uses that the filters allow.
  [[nodiscard]] Condition make_comparison(bool by_kind, const Field& left, Op op,
                                          const Field& right) const {
    const auto is_allowed = [&](const PredicateFilter& filter) {
      return filter.allows_comparison(by_kind, left.column, op, right.column);
    };
    return {.predicate = Predicate::terms(left.term, op, right.term),
            .is_exclusive = true,
            .as_precondition = is_allowed(problem_.preconditions),
            .as_consequence = is_allowed(problem_.consequences)};
  }

  void add_order_comparisons(const Field& left, const Field& right) {
    if (!right.is_in_source() || left.term == right.term) return;
    const Column& column = db_.column(left.column);
    const Column& other = db_.column(right.column);
    const bool by_kind =
        kinds_.order &&
        (column.domain == other.domain || (column.scale != 0 && column.scale == other.scale)) &&
        (column.type == TypeClass::kInteger || column.type == TypeClass::kNumber ||
         column.type == TypeClass::kTime);
    for (const Op op : {Op::kLe, Op::kLt}) {
      Condition condition = make_comparison(by_kind && op == Op::kLe, left, op, right);
      if (!is_used(condition)) continue;
      condition.baseline = op == Op::kLe ? get_order_baseline(db_, left.column, right.column)
                                         : 1 - get_order_baseline(db_, right.column, left.column);
      condition.attribute = add_truth_attribute(condition.predicate);
      conditions_.push_back(condition);
    }
  }

  // Whether the filters allow `=` or `<>`. If !by_kind, only an explicit selector does.
  [[nodiscard]] bool allows_equality(bool by_kind, const Field& left, const Field& right) const {
    return is_used(make_comparison(by_kind, left, Op::kEq, right)) ||
           is_used(make_comparison(by_kind && kinds_.unequal, left, Op::kNe, right));
  }

  [[nodiscard]] bool are_joinable(const Field& left, const Field& right) const {
    return kinds_.join && db_.column(left.column).domain == db_.column(right.column).domain;
  }

  [[nodiscard]] bool is_often_equal(std::uint64_t equal_count, double non_null_count,
                                    double baseline) const {
    return equal_count >= min_equal_count_ &&
           (!problem_.options.reduce ||
            exceeds_equality_baseline(static_cast<double>(equal_count), non_null_count, baseline));
  }

  // Screens all pairs of fields by hash, and evaluates only those that may often be equal.
  void add_equalities() {
    std::vector<AttributePair> pairs;
    for (AttributeId right; right < fields_.size(); ++right) {
      job_.check_interrupts();
      for (AttributeId left; left < right && fields_[left].is_in_source(); ++left) {
        const bool by_kind = are_joinable(fields_[left], fields_[right]);
        if (allows_equality(by_kind, fields_[left], fields_[right]))
          pairs.emplace_back(left, right);
      }
    }
    const auto bounds = bound_equal_rows(std::span(attributes_).first(fields_.size()), pairs, job_);
    std::vector<double> baselines(pairs.size());
    job_.parallel_for(pairs.size(), [&](std::size_t i) {
      const auto [left, right] = pairs[i];
      if (bounds[i] >= min_equal_count_)
        baselines[i] = get_equality_baseline(attributes_[left], attributes_[right], job_);
    });
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto [left, right] = pairs[i];
      if (copies_.contains(left) || copies_.contains(right)) continue;
      // A lower bound on the rows with both values, so that the screen loses no pair.
      const double non_null_count =
          static_cast<double>(attributes_[left].non_null_rows + attributes_[right].non_null_rows) -
          static_cast<double>(problem_.row_count);
      if (is_often_equal(bounds[i], std::max(non_null_count, 0.0), baselines[i]) ||
          allows_equality(false, fields_[left], fields_[right]))
        add_equality(fields_[left], fields_[right], baselines[i]);
    }
  }

  void add_equality(const Field& left, const Field& right, double baseline) {
    job_.check_interrupts();
    const bool reduce = problem_.options.reduce;
    EncodedColumnPair codes = get_aligned_codes(db_, left.column, right.column, false);
    codes.right = gather_by_source_row(codes.right, right);
    Attribute truth(evaluate_rows({0, 0, Op::kEq, codes}), nullptr);
    const std::uint32_t equal_count = truth.get_counts()[kTrue];
    const auto non_null_count = static_cast<double>(truth.non_null_rows);
    const bool by_kind =
        are_joinable(left, right) && is_often_equal(equal_count, non_null_count, baseline);
    if (!by_kind && !allows_equality(false, left, right)) return;
    if (reduce && right.is_in_source() && equal_count == problem_.row_count &&
        !problem_.has_selectors())
      copies_.insert(right.attribute);
    const AttributeId attribute = add_attribute(std::move(truth));
    const bool is_self_join = !right.is_in_source() && right.column.table == 0;
    const AttributeId consequence_attribute =
        is_self_join ? add_irreflexive_attribute(attribute, right.term.var) : attribute;
    const bool has_lift =
        equal_count * (1 + 1e-12) >= kDiscovery.min_equality_lift * baseline * non_null_count;

    for (const Op op : {Op::kEq, Op::kNe}) {
      const bool op_by_kind = by_kind && (op == Op::kEq || kinds_.unequal);
      const auto add_condition = [&](bool as_precondition, AttributeId id) {
        conditions_.push_back({.predicate = Predicate::terms(left.term, op, right.term),
                               .attribute = id,
                               .truth = op == Op::kEq ? kTrue : kFalse,
                               .is_exclusive = true,
                               .as_precondition = as_precondition,
                               .as_consequence = !as_precondition,
                               .baseline = op == Op::kEq ? baseline : 1 - baseline});
      };
      if (make_comparison(op_by_kind && !reduce && has_lift, left, op, right).as_precondition)
        add_condition(true, attribute);
      if (make_comparison(op_by_kind, left, op, right).as_consequence)
        add_condition(false, consequence_attribute);
    }
  }

  // Adds a copy that is NULL where the lookup `var` returns the source row itself, because the two
  // variables of a consequence never bind the same row.
  AttributeId add_irreflexive_attribute(AttributeId attribute, Var var) {
    Codes codes = attributes_[attribute].codes.unpack();
    for (std::size_t row = 0; row < codes.size(); ++row) {
      if (lookups_[var - 1].rows[row] == row) codes[row] = kNull;
    }
    return add_attribute({EncodedColumnView(std::move(codes), kTruthLimit), nullptr});
  }

  void add_row_models() {
    for (MatcherId id; id < db_.matchers.size(); ++id) {
      const Matcher& matcher = db_.matchers[id];
      if (matcher.partial || !matcher.right_columns.empty() || matcher.left_columns[0].table != 0)
        continue;
      Condition condition{.predicate = Predicate::model(id, Var{}, Var{}),
                          .as_precondition = problem_.preconditions.allows_model(id),
                          .as_consequence = problem_.consequences.allows_model(id)};
      if (!is_used(condition)) continue;
      condition.attribute = add_truth_attribute(condition.predicate);
      conditions_.push_back(condition);
    }
  }

  const Problem& problem_;
  Job& job_;
  const Database& db_ = problem_.db;
  const PredicateKinds& kinds_ = problem_.options.kinds;
  const std::vector<Lookup>& lookups_ = problem_.paths.lookups;
  std::uint64_t min_equal_count_ =
      std::min(problem_.criteria.min_rows, problem_.criteria.min_support);
  Rule scope_;  // only its variables are set
  std::vector<Attribute> attributes_;
  std::vector<Field> fields_;
  std::vector<Condition> conditions_;
  // Columns that equal an earlier column in every row. They are not compared again.
  std::set<AttributeId> copies_;
};

}  // namespace

RowPredicateSet build_row_predicates(const Problem& problem, Job& job) {
  return RowPredicateSetBuilder(problem, job).build();
}

}  // namespace ree
