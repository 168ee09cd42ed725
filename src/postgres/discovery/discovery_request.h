// Parses the search arguments of ree_discover into a ReadPlan, and binds them to the loaded tables
// as DiscoverOptions.
#pragma once

#include <set>
#include <vector>

#include "postgres/parser/joins.h"
#include "postgres/parser/selectors.h"
#include "postgres/runtime/arguments.h"
#include "postgres/scan/large_columns.h"

namespace ree::pg {

// The SQL names, indexed by the enumerations Sampling and Pruning.
std::vector<std::string> sampling_names();
std::vector<std::string> pruning_names();

// Validates the arguments that name no table or column.
DiscoverOptions parse_discovery_options(const Arguments& arguments);
// The flag for an entry of `predicates`, if a generator has that kind.
std::optional<bool GeneratedKinds::*> find_generated_kind(const std::string& name);

class DiscoveryRequest {
 public:
  // Validates the arguments, which are named as in ree_discover, and locks the tables.
  explicit DiscoveryRequest(const Arguments& arguments);

  // The source comes first. Columns added to a copy of the plan are excluded from the search.
  [[nodiscard]] const ReadPlan& plan() const { return plan_; }
  [[nodiscard]] std::optional<Clock::time_point> deadline() const { return options_.deadline; }

  [[nodiscard]] std::uint64_t seed() const { return options_.seed; }
  // Returns a sentence on why the search needs all rows in memory, or "" if a sample suffices.
  [[nodiscard]] std::string get_in_memory_reason() const;

  // Interns constants in `dataset`, so it must precede any evaluation on that.
  // With `normalizes_text`, a default search sees dirty text as text_normalization.h describes.
  [[nodiscard]] DiscoverOptions bind(Dataset& dataset, bool normalizes_text = false) const;

  // Applies remove_large_columns to plan(), unless an argument selects the columns. Keeps join
  // columns. Returns whether plan() changed.
  bool skip_large_columns(std::size_t min_value_bytes, const ColumnPredicate& is_required = {});

 private:
  void plan_columns(const Arguments& arguments);
  void plan_joins(const Arguments& arguments, bool source_is_related);
  [[nodiscard]] std::vector<NamedSelector> parse_selectors(const Arguments& arguments,
                                                           const std::string& name);

  DiscoverOptions options_;
  ReadPlan plan_;
  bool has_column_list_ = false;  // whether the argument `columns` was given
  SearchColumns searched_columns_;
  std::vector<NamedJoin> joins_;
  std::vector<std::string> models_;
  std::vector<NamedSelector> consequences_;
  std::vector<NamedSelector> preconditions_;
};

}  // namespace ree::pg
