#include "discovery/scoring/sample_table.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "discovery/scoring/parameters.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

bool is_key_column(const Problem& problem, ColumnRef ref) {
  const auto is_in_join = [&](const Join& join) {
    return std::ranges::contains(join.left, ref) || std::ranges::contains(join.right, ref);
  };
  return std::ranges::contains(problem.db.tables[ref.table].primary_key, ref.column) ||
         std::ranges::any_of(problem.paths.lookups, is_in_join, &Lookup::join) ||
         std::ranges::any_of(problem.paths.to_many_joins, is_in_join);
}

// NaN if all the numbers are NaN.
double aggregate_numbers(const std::string& function, std::span<const double> numbers) {
  double result = NAN;
  double count = 0;
  const bool is_min = function == "min";
  const bool is_max = function == "max";
  for (const double number : numbers) {
    if (std::isnan(number)) continue;
    result = count++ == 0 ? number
             : is_min     ? std::min(result, number)
             : is_max     ? std::max(result, number)
                          : result + number;
  }
  return function == "avg" ? result / count : result;
}

bool varies_within_groups(const ChildRows& children, const Feature& column) {
  double pair_count = 0;
  double change_count = 0;
  for (const auto [begin, end] : children.starts | std::views::pairwise) {
    if (end - begin < 2) continue;
    ++pair_count;
    change_count += column.codes[begin] != column.codes[end - 1] ? 1 : 0;
  }
  return change_count >= 2 * kGenerators.noise_rate * pair_count;
}

}  // namespace

SampleTable::SampleTable(const Problem& problem, std::vector<Row> rows, const Job& job)
    : problem_(problem),
      job_(job),
      rows_(std::move(rows)),
      all_rows_(rows_.size(), [](std::size_t) { return true; }) {
  for (const ColumnRef ref : problem.get_usable_columns(TableId(0), {})) {
    add_feature(make_column_feature(Var(0), ref, rows_));
  }
  for (std::size_t i = 0; i < problem.paths.lookups.size(); ++i) add_lookup(i);
  for (std::size_t i = 0; i < problem.paths.to_many_joins.size(); ++i) add_partner(i);
}

Feature SampleTable::make_column_feature(Var path, ColumnRef ref, std::span<const Row> rows) const {
  job_.check_interrupts();
  const Column& column = problem_.db.column(ref);
  const NumberSource& numbers = *problem_.options.numbers;
  const Expression value = make_column_expression(column, path);
  Feature feature{.id = {},
                  .expression = numbers.convert_to_number(ref, value),
                  .column_expression = value,
                  .path = path,
                  .columns = {},
                  .ref = ref,
                  .words = split_words(get_columns(value)[0].name)};
  feature.codes.resize(rows.size());
  std::ranges::transform(rows, feature.codes.begin(), [codes = column.codes.view()](Row row) {
    return row == kNoRow ? kNull : codes[row];
  });
  feature.number_type = numbers.get_type(ref);
  feature.numbers = get_numbers(numbers, ref, feature.codes);
  feature.distinct_count = column.value_limit() - 1;
  compute_statistics(feature);
  feature.role = infer_role(feature, is_key_column(problem_, ref));
  return feature;
}

void SampleTable::add_lookup(std::size_t index) {
  const Lookup& lookup = problem_.paths.lookups[index];
  std::vector<Row> rows = rows_;
  for (Row& row : rows) row = lookup.rows[row];
  for (const ColumnRef ref : problem_.get_usable_columns(lookup.get_table(), lookup.join.right)) {
    add_feature(make_column_feature(Var(1 + index), ref, rows));
  }
}

void SampleTable::add_partner(std::size_t index) {
  const Join& join = problem_.paths.to_many_joins[index];
  const EncodedColumnPair key = encode_join(problem_.db, join, job_);
  // Only a key of the source has children. Any other join is many to many.
  const RowBuckets parents(key.left, RowMask(key.left.size(), 1), job_);
  if (std::ranges::any_of(rows_, [&](Row row) { return parents[key.left[row]].size() > 1; }))
    return;

  const RowBuckets buckets(key.right, RowMask(key.right.size(), 1), job_);
  ChildRows& children = children_.emplace_back(Var(1 + problem_.paths.lookups.size() + index));
  std::vector<Row> child_rows;
  std::vector<double> counts;
  for (const Row row : rows_) {
    child_rows.append_range(buckets[key.left[row]]);
    counts.push_back(static_cast<double>(child_rows.size() - children.starts.back()));
    children.starts.push_back(child_rows.size());
  }
  const Expression key_column =
      make_column_expression(problem_.db.column(join.right[0]), children.path);
  add_feature({.id = {},
               .expression = {ast::Aggregate{"count"}, {key_column}},
               .path = children.path,
               .columns = {},
               .ref = join.right[0],
               .is_aggregate = true,
               .numbers = std::move(counts),
               .number_type = NumberType::kBigint,
               .role = Role::kCount});
  for (const ColumnRef ref : problem_.get_usable_columns(join.right[0].table, join.right)) {
    if (problem_.options.numbers->get_type(ref) == NumberType::kNone) continue;
    Feature column = make_column_feature(children.path, ref, child_rows);
    if (column.role == Role::kIdentifier || column.distinct_count < 2) continue;
    if (column.is_quantity()) add_aggregate(children, "sum", column);
    // A column that is constant within each group belongs to the parent, and rules on the child's
    // rows say so.
    if (varies_within_groups(children, column)) {
      if (column.is_quantity()) add_aggregate(children, "avg", column);
      add_aggregate(children, "min", column);
      add_aggregate(children, "max", column);
    }
    column.codes = {};
    children.features.push_back(std::move(column));
  }
}

const Feature& SampleTable::add_aggregate(const ChildRows& children, const std::string& function,
                                          const Feature& argument) {
  Feature feature{.id = {},
                  .expression = {ast::Aggregate{function}, {argument.expression}},
                  .path = children.path,
                  .columns = {},
                  .ref = argument.ref,
                  .is_aggregate = true,
                  .words = argument.words,
                  .number_type = argument.number_type,
                  .role = argument.role};
  if (argument.is_quantity() && argument.number_type != NumberType::kFloat) {
    feature.number_type = NumberType::kDecimal;
  }
  for (const auto [begin, end] : children.starts | std::views::pairwise) {
    feature.numbers.push_back(
        aggregate_numbers(function, std::span(argument.numbers).subspan(begin, end - begin)));
  }
  return add_feature(std::move(feature));
}

const Feature& SampleTable::add_feature(Feature feature) {
  feature.id = FeatureId(features_.size());
  if (feature.columns.empty()) feature.columns = {feature.id};
  if (feature.is_column()) {
    ++column_count_;
  } else {
    compute_statistics(feature);
  }
  return features_.emplace_back(std::move(feature));
}

const Feature* SampleTable::find_column(Var path, ColumnRef ref) const {
  const auto found = std::ranges::find_if(features_, [&](const Feature& feature) {
    return feature.is_column() && feature.path == path && feature.ref == ref;
  });
  return found == features_.end() ? nullptr : &*found;
}

Expression SampleTable::make_constant(const Feature& feature, Value value) const {
  return make_constant_expression(problem_.db, feature.ref, value);
}

std::optional<RuleTree> SampleTable::build_rule(std::vector<Expression> precondition,
                                                Expression consequence) const {
  const std::vector<Lookup>& lookups = problem_.paths.lookups;
  const auto is_lookup = [&](Var path) { return path > 0 && path <= lookups.size(); };
  const auto get_parent = [&](Var path) {
    return is_lookup(path) ? Var(lookups[path - 1].parent.value_or(-1) + 1) : Var(0);
  };
  RuleTree rule{{}, std::move(precondition), std::move(consequence)};
  std::map<Var, Var> variables{{Var(0), Var(0)}};  // by path
  for_each_rule_node<ast::Column>(rule, [&](const ast::Column& column) {
    for (Var path = column.var; path != 0; path = get_parent(path)) variables[path];
  });
  if (variables.size() > (rule.is_aggregate() ? 2 : problem_.max_variables)) return std::nullopt;

  std::vector<Expression> joins;
  for (auto& [path, variable] : variables) {
    variable = Var(rule.variables.size());
    TableId table;
    if (path != 0 && path != kSecondRow) {
      const Join& join = is_lookup(path) ? lookups[path - 1].join
                                         : problem_.paths.to_many_joins[path - 1 - lookups.size()];
      table = join.right[0].table;
      for (const auto [left, right] : std::views::zip(join.left, join.right)) {
        joins.push_back(
            make_comparison(make_column_expression(problem_.db.column(left), get_parent(path)),
                            Op::kEq, make_column_expression(problem_.db.column(right), path)));
      }
    }
    const Table& target = problem_.db.tables[table];
    rule.variables.push_back({target.schema, target.name, target.sql_name});
  }
  if (!rule.is_key()) rule.precondition.insert_range(rule.precondition.begin(), joins);
  for_each_rule_node<ast::Column>(rule,
                                  [&](ast::Column& column) { column.var = variables[column.var]; });
  return rule;
}

}  // namespace ree::generators
