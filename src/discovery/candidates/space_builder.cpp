#include "discovery/candidates/space_builder.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <utility>

#include "discovery/candidates/pair_statistics.h"
#include "discovery/candidates/row_predicate_set.h"
#include "discovery/candidates/shape_builder.h"
#include "discovery/parameters.h"
#include "discovery/pipeline.h"
#include "discovery/subsets.h"
#include "ree/common/error.h"

namespace ree {
namespace {

constexpr Var kT0{0};
constexpr Var kT1{1};

void check_column_count(const Problem& problem) {
  if (problem.options.deadline || !problem.options.preconditions.empty() ||
      problem.options.is_default_search())
    return;
  const auto non_unique_count =
      std::ranges::count_if(problem.get_usable_columns(TableId{}), [&](ColumnRef ref) {
        const Column& column = problem.db.column(ref);
        return column.value_limit() - 1 < problem.row_count - column.counts[kNull];
      });
  const double set_count = count_subsets(static_cast<double>(non_unique_count),
                                         std::min(problem.options.max_predicates, 3UZ));
  if (set_count <= kDiscovery.max_column_sets) return;
  throw Error(Error::Kind::kLimitExceeded, "too many columns to search",
              std::format("{} columns make {:.0f} sets of three, and the limit is {:.0f}.",
                          non_unique_count, set_count, kDiscovery.max_column_sets),
              R"(Choose "columns", lower "max_predicates" to 2, or set a "time_limit".)");
}

Predicate map_variables(Predicate predicate, const std::vector<Var>& roles) {
  predicate.left.var = roles[predicate.left.var];
  predicate.right.var = roles[predicate.right.var];
  return predicate;
}

Atom make_condition_atom(const Condition& condition, std::vector<Predicate> predicates) {
  return {.kind = Atom::Kind::kCondition,
          .predicates = std::move(predicates),
          .attribute = condition.attribute,
          .values = {condition.truth},
          .constant = condition.constant,
          .is_exclusive = condition.is_exclusive};
}

// Has one add_*_shape function for each shape of docs/rules.md.
class SpaceBuilder {
 public:
  SpaceBuilder(const Problem& problem, Job& job)
      : problem_(problem), job_(job), row_(build_row_predicates(problem, job)) {}

  PredicateSpace build() && {
    add_row_shape();
    if (problem_.max_variables >= 2) {
      add_pair_shape();
      for (const Join& join : problem_.paths.to_many_joins) {
        if (join.right[0].table != 0) add_join_shape(join.right[0].table, &join);
      }
      for (TableId table{1}; table < db_.tables.size(); ++table) add_join_shape(table, nullptr);
    }
    if (problem_.allows_existential_variables) {
      for (std::size_t links = 2; links < problem_.max_variables; ++links) add_chain_shape(links);
    }
    PredicateSpace space{std::move(row_.attributes), {}};
    for (ShapeBuilder& shape : shapes_) std::move(shape).add_to_space(space);
    return space;
  }

 private:
  // Starts a shape whose first `source_role_count` roles range over the source table.
  ShapeBuilder& add_shape(Shape::Kind kind, std::size_t source_role_count) {
    ShapeBuilder& shape = shapes_.emplace_back(db_, kind);
    for (std::size_t i = 0; i < source_role_count; ++i) shape.add_role(TableId{});
    return shape;
  }

  [[nodiscard]] std::span<const Field> get_source_fields() const {
    return {row_.fields.begin(), std::ranges::partition_point(row_.fields, &Field::is_in_source)};
  }

  // Adds the lookups of the role `source`. Returns the role of each variable of `row_`.
  std::vector<Var> add_lookup_roles(ShapeBuilder& shape, Var source) const {
    std::vector<Var> roles{source};
    for (const Lookup& lookup : problem_.paths.lookups) {
      const Var parent = roles[lookup.parent ? *lookup.parent + 1 : 0];
      roles.push_back(shape.add_joined_role(parent, lookup.join));
    }
    return roles;
  }

  // Returns `= constant` on each of `roles`, or nullopt if no constant is frequent and allowed.
  [[nodiscard]] std::optional<Atom> make_constant_atom(const Field& field, Atom::Kind kind,
                                                       std::initializer_list<Var> roles) const {
    Atom atom{.kind = kind,
              .attribute = field.attribute,
              .values = problem_.preconditions.filter_constants(kinds_.constant, field.column,
                                                                Op::kEq, field.frequent_values),
              .is_connecting = kind == Atom::Kind::kCondition};
    if (atom.values.empty()) return std::nullopt;
    for (const Var role : roles)
      atom.predicates.push_back(Predicate::with_wildcard({role, field.term.column}, Op::kEq, 0));
    return atom;
  }

  // Adds `= constant` on the columns of `role`, which can bind many rows for one source row.
  void add_joined_constants(ShapeBuilder& shape, Var role, const std::vector<ColumnRef>& columns,
                            bool semi_join) const {
    for (const ColumnRef ref : columns) {
      const Column& column = db_.column(ref);
      std::vector<Value> values;
      for (Value value{1}; value < column.value_limit(); ++value) {
        const std::uint64_t rows = column.counts[value];
        if (rows > 0 && kDiscovery.rows_per_joined_constant * rows >= column.codes.size())
          values.push_back(value);
      }
      values = problem_.preconditions.filter_constants(kinds_.constant, ref, Op::kEq, values);
      if (values.empty()) continue;
      shape.add_atom({.predicates = {Predicate::with_wildcard({role, ref.column}, Op::kEq, 0)},
                      .values = std::move(values),
                      .is_connecting = semi_join,
                      .is_exclusive = true,
                      .is_semi_join = semi_join});
    }
  }

  void add_row_shape() {
    ShapeBuilder& shape = add_shape(Shape::Kind::kRow, 1);
    add_lookup_roles(shape, kT0);
    for (const Field& field : row_.fields) {
      if (auto atom = make_constant_atom(field, Atom::Kind::kCondition, {field.term.var}))
        shape.add_atom(*atom);
    }
    for (const Field& field : get_source_fields()) {
      for (const Op op : {Op::kEq, Op::kNe}) {
        std::vector<Value> values = problem_.consequences.filter_constants(
            kinds_.constant && is_enabled(op), field.column, op, field.frequent_values);
        if (values.empty()) continue;
        shape.add_consequence({.kind = op == Op::kEq ? Consequence::Kind::kEqualsConstant
                                                     : Consequence::Kind::kDiffersFromConstant,
                               .predicate = Predicate::with_wildcard(field.term, op, 0),
                               .attribute = field.attribute,
                               .values = std::move(values)});
      }
    }
    for (const Condition& condition : row_.conditions) {
      if (condition.as_precondition)
        shape.add_atom(make_condition_atom(condition, {condition.predicate}));
      if (!condition.as_consequence) continue;
      shape.add_consequence({.kind = Consequence::Kind::kEqualsConstant,
                             .predicate = condition.predicate,
                             .attribute = condition.attribute,
                             .values = {condition.truth},
                             .is_standalone = condition.baseline.has_value(),
                             .chance = condition.baseline});
    }
    if (!problem_.allows_existential_variables) return;
    for (const Join& join : problem_.paths.to_many_joins) {
      add_joined_constants(shape, shape.add_joined_role(kT0, join),
                           problem_.get_usable_columns(join.right[0].table, join.right), true);
    }
  }

  [[nodiscard]] bool is_enabled(Op op) const { return op == Op::kEq || kinds_.unequal; }

  // Whether `filter` allows `t0.field op t1.field`, and enough pairs can satisfy it.
  [[nodiscard]] bool is_pair_candidate(const PredicateFilter& filter, const Field& field,
                                       Op op) const {
    return filter.allows_pair(kinds_.equal && is_enabled(op), field.column, op) &&
           (op != Op::kEq ||
            row_.attributes[field.attribute].agreeing_pairs >= problem_.criteria.min_support);
  }

  void add_pair_atoms(ShapeBuilder& shape, const Field& field, Var left, Var right) const {
    const auto add_comparison = [&](Atom::Kind kind, Op op) -> std::optional<AtomId> {
      if (!is_pair_candidate(problem_.preconditions, field, op)) return std::nullopt;
      const ColumnId column = field.term.column;
      return shape.add_atom({.kind = kind,
                             .predicates = {Predicate::terms({left, column}, op, {right, column})},
                             .attribute = field.attribute});
    };
    const std::optional<AtomId> equality = add_comparison(Atom::Kind::kEqual, Op::kEq);
    if (auto on_both = make_constant_atom(field, Atom::Kind::kCondition, {left, right})) {
      on_both->weaker = equality;
      shape.add_atom(*on_both);
    }
    add_comparison(Atom::Kind::kOther, Op::kNe);
    if (!kinds_.one_sided || !field.is_in_source()) return;
    const auto on_left = make_constant_atom(field, Atom::Kind::kLeftCondition, {left});
    const auto on_right = make_constant_atom(field, Atom::Kind::kOther, {right});
    if (!on_left || !on_right) return;
    const AtomId left_atom = shape.add_atom(*on_left);
    shape.set_mirrors(left_atom, shape.add_atom(*on_right));
  }

  void add_pair_consequence(ShapeBuilder& shape, const Field& field, Op op) const {
    if (!is_pair_candidate(problem_.consequences, field, op)) return;
    shape.add_consequence(
        {.kind = op == Op::kEq ? Consequence::Kind::kAgree : Consequence::Kind::kDiffer,
         .predicate = Predicate::terms(field.term, op, {kT1, field.term.column}),
         .attribute = field.attribute});
  }

  // Adds the models between t0 and t1, and returns whether there are any. The same model with the
  // next lower threshold is an atom's weaker form.
  bool add_models(ShapeBuilder& shape, TableId t1_table) const {
    std::vector<MatcherId> ids;
    for (MatcherId id; id < db_.matchers.size(); ++id) {
      const Matcher& matcher = db_.matchers[id];
      if (matcher.right_columns.empty() || matcher.partial) continue;
      const std::pair tables{matcher.left_columns[0].table, matcher.right_columns[0].table};
      if (tables == std::pair{TableId{}, t1_table} || tables == std::pair{t1_table, TableId{}})
        ids.push_back(id);
    }
    std::ranges::stable_sort(ids, {}, [&](MatcherId id) { return db_.matchers[id].threshold; });
    std::map<MatcherId, std::optional<AtomId>> strictest_by_family;
    for (const MatcherId id : ids) {
      const bool forward = db_.matchers[id].left_columns[0].table == 0;
      const Predicate predicate = Predicate::model(id, forward ? kT0 : kT1, forward ? kT1 : kT0);
      if (problem_.preconditions.allows_model(id)) {
        std::optional<AtomId>& strictest = strictest_by_family[get_model_family(db_, id)];
        strictest = shape.add_atom({.predicates = {predicate}, .weaker = strictest});
      }
      if (problem_.consequences.allows_model(id)) {
        shape.add_consequence({.predicate = predicate,
                               .is_standalone = !shape.get_join(kT1).empty(),
                               .chance = get_match_baseline(db_.matchers[id])});
      }
    }
    return !ids.empty();
  }

  void add_pair_shape() {
    ShapeBuilder& shape = add_shape(Shape::Kind::kPair, 2);
    const std::vector<Var> left = add_lookup_roles(shape, kT0);
    const std::vector<Var> right = add_lookup_roles(shape, kT1);
    for (const Field& field : row_.fields)
      add_pair_atoms(shape, field, left[field.term.var], right[field.term.var]);
    for (const Field& field : get_source_fields()) {
      for (const Op op : {Op::kEq, Op::kNe}) add_pair_consequence(shape, field, op);
    }
    for (const Condition& condition : row_.conditions) {
      const Predicate& predicate = condition.predicate;
      if (!condition.as_precondition || !predicate.on_one_row()) continue;
      shape.add_atom(make_condition_atom(
          condition, {map_variables(predicate, left), map_variables(predicate, right)}));
    }
    add_models(shape, TableId{});
  }

  // Whether the kinds include the consequence of `rule`, an equality across two tables. The
  // precondition is the shape's join, or empty if a model connects the tables.
  [[nodiscard]] bool is_equality_candidate(const Rule& rule, double baseline) const {
    if (baseline == 0) return false;
    if (rule.precondition.empty()) {
      const Column& left = db_.column(rule.column(rule.consequence.left));
      const Column& right = db_.column(rule.column(rule.consequence.right));
      return left.name == right.name ? kinds_.equal || kinds_.join
                                     : kinds_.join && left.type == TypeClass::kText;
    }
    if (!problem_.options.reduce) return true;
    const Counts counts = measure_rule(db_, rule, job_);
    return counts.support > 0 &&
           exceeds_equality_baseline(static_cast<double>(counts.support),
                                     static_cast<double>(counts.support + counts.violations),
                                     baseline);
  }

  // If `join` is null, only models connect the source to `table`.
  void add_join_shape(TableId table, const Join* join) {
    const bool is_joined = join != nullptr;
    ShapeBuilder& shape = add_shape(Shape::Kind::kJoin, 1);
    is_joined ? shape.add_joined_role(kT0, *join) : shape.add_role(table);
    if (!add_models(shape, table) && !is_joined) return;
    const std::vector<ColumnRef> columns =
        problem_.get_usable_columns(table, is_joined ? join->right : std::vector<ColumnRef>{});
    std::vector<Attribute> attributes;
    attributes.reserve(columns.size());
    for (const ColumnRef ref : columns) attributes.emplace_back(db_.column(ref));
    for (const Field& field : get_source_fields()) {
      for (const auto& [ref, attribute] : std::views::zip(columns, attributes)) {
        const double baseline =
            db_.column(field.column).domain == db_.column(ref).domain
                ? get_equality_baseline(row_.attributes[field.attribute], attribute, job_)
                : 0;
        const Predicate predicate = Predicate::terms(field.term, Op::kEq, {kT1, ref.column});
        const bool by_kind = is_equality_candidate(
            {{TableId{}, table}, shape.get_join(kT1), predicate, {}}, baseline);
        if (problem_.preconditions.allows_comparison(by_kind, field.column, Op::kEq, ref))
          shape.add_atom({.predicates = {predicate}});
        if (problem_.consequences.allows_comparison(by_kind, field.column, Op::kEq, ref)) {
          shape.add_consequence(
              {.predicate = predicate, .is_standalone = is_joined, .chance = baseline});
        }
      }
    }
    add_joined_constants(shape, kT1, columns, false);
    for (const Field& field : get_source_fields()) {
      if (auto atom = make_constant_atom(field, Atom::Kind::kLeftCondition, {kT0}))
        shape.add_atom(*atom);
    }
  }

  // The links connect the roles t0, t2, ..., t1 in that order.
  void add_chain_shape(std::size_t link_count) {
    ShapeBuilder& shape = add_shape(Shape::Kind::kChain, link_count + 1);
    for (const Field& field : get_source_fields()) {
      add_pair_consequence(shape, field, Op::kEq);
      if (row_.attributes[field.attribute].agreeing_pairs == 0 ||
          !problem_.preconditions.allows_pair(kinds_.equal, field.column, Op::kEq))
        continue;
      std::vector<AtomId> ids;
      for (std::size_t link = 0; link < link_count; ++link) {
        const bool is_last = link + 1 == link_count;
        const Term left{is_last ? kT1 : Var(link == 0 ? 0 : link + 1), field.term.column};
        const Term right{Var(is_last ? link + 1 : link + 2), field.term.column};
        ids.push_back(shape.add_atom({.predicates = {Predicate::terms(left, Op::kEq, right)},
                                      .attribute = field.attribute,
                                      .link = static_cast<std::uint8_t>(link)}));
      }
      shape.set_mirrors(ids.front(), ids.back());
    }
  }

  const Problem& problem_;
  Job& job_;
  const Database& db_ = problem_.db;
  const PredicateKinds& kinds_ = problem_.options.kinds;
  RowPredicateSet row_;
  std::vector<ShapeBuilder> shapes_;
};

}  // namespace

PredicateSpace build_space(const Problem& problem, Job& job) {
  check_column_count(problem);
  return SpaceBuilder(problem, job).build();
}

void build_predicate_space(Pipeline& pipeline) {
  pipeline.space = build_space(pipeline.problem, pipeline.job);
}

}  // namespace ree
