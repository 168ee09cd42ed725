// A random sample of the source table, widened by the columns of its lookups and by aggregates over
// the tables that refer to it. Generators propose and score rules on it; none of its counts is
// shown.
#pragma once

#include <deque>
#include <optional>
#include <ranges>
#include <vector>

#include "discovery/problem.h"
#include "discovery/scoring/feature.h"
#include "ree/rule/rule_tree.h"

namespace ree::generators {

// In an expression over features, the second row of a pair. It has no lookups.
inline constexpr Var kSecondRow{UINT8_MAX};

// The rows of a referring table that belong to each sampled row.
struct ChildRows {
  Var path;
  std::vector<std::size_t> starts{0};  // of each sampled row's children, and the end of the last
  std::vector<Feature> features{};     // the table's numeric columns, with a value for each child
};

class SampleTable {
 public:
  // Any prefix of `rows` must be a random sample too.
  SampleTable(const Problem& problem, std::vector<Row> rows, const Job& job);

  // The row of the source for each row of the sample.
  [[nodiscard]] std::span<const Row> source_rows() const { return rows_; }
  [[nodiscard]] std::size_t row_count() const { return rows_.size(); }
  // Of the source and its lookups.
  [[nodiscard]] std::size_t column_count() const { return column_count_; }
  [[nodiscard]] const RowBitmap& all_rows() const { return all_rows_; }
  [[nodiscard]] const Feature& operator[](FeatureId id) const { return features_[id]; }
  [[nodiscard]] const std::deque<Feature>& features() const { return features_; }
  [[nodiscard]] const std::vector<ChildRows>& children() const { return children_; }
  // The features for which is_selected(feature) is true.
  template <class IsSelected>
  [[nodiscard]] std::vector<const Feature*> select(IsSelected is_selected) const {
    std::vector<const Feature*> selected;
    for (const Feature& feature : features_) {
      if (is_selected(feature)) selected.push_back(&feature);
    }
    return selected;
  }
  [[nodiscard]] const Feature* find_column(Var path, ColumnRef ref) const;

  // Adds a computed feature. Its id and statistics are set here, and references stay valid.
  const Feature& add_feature(Feature feature);
  // Adds sum, min, max or avg of `argument`, which has a number for each row of `children`.
  const Feature& add_aggregate(const ChildRows& children, const std::string& function,
                               const Feature& argument);

  // In the arguments, variable 0 is the source, 1 + i is lookup i of Problem::paths, and the
  // partners follow. The result has the joins, and variables t0, t1, ... It is nullopt if it would
  // exceed max_variables, or aggregate over one table while it looks up another.
  [[nodiscard]] std::optional<RuleTree> build_rule(std::vector<Expression> precondition,
                                                   Expression consequence) const;
  [[nodiscard]] Expression make_constant(const Feature& feature, Value value) const;

 private:
  [[nodiscard]] Feature make_column_feature(Var path, ColumnRef ref,
                                            std::span<const Row> rows) const;
  void add_lookup(std::size_t index);
  void add_partner(std::size_t index);

  const Problem& problem_;
  const Job& job_;
  std::vector<Row> rows_;
  RowBitmap all_rows_;
  std::deque<Feature> features_;
  std::size_t column_count_ = 0;
  std::vector<ChildRows> children_;
};

}  // namespace ree::generators
