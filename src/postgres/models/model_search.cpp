#include "postgres/models/model_search.h"

#include <algorithm>

#include "postgres/models/model_binding.h"
#include "postgres/runtime/arguments.h"
#include "postgres/types/sql_text.h"
#include "ree/matching/similarity_selector.h"

extern "C" {
#include <parser/parse_coerce.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

using Thresholds = std::vector<std::optional<double>>;
using ArgumentLists = std::vector<match::Arguments>;

class ModelSearch {
 public:
  ModelSearch(const DiscoverOptions& options, Dataset& dataset)
      : dataset_(dataset),
        db_(dataset.db()),
        builder_(db_, dataset.job()),
        selector_(db_, builder_, dataset.job()),
        unusable_(options.excluded) {
    for (TableId table; table < db_.tables.size(); ++table) {
      for (ColumnId id; id < db_.tables[table].columns.size(); ++id) {
        if (!is_model_input_supported(dataset, {table, id})) unusable_.push_back({table, id});
      }
    }
  }

  // Returns false if the model applies to no columns.
  bool add(const std::string& name) {
    const NamedModel model = NamedModel::require(name, dataset_.job());
    const ArgumentLists lists = get_argument_lists(model);
    for (const match::Arguments& arguments : lists) {
      dataset_.job().report_progress("matching with " + name,
                                     double(&arguments - lists.data()) / double(lists.size()));
      const Thresholds thresholds = get_thresholds(model, arguments);
      if (thresholds.empty()) continue;
      // Skip a threshold that adds no pair to the next stricter one or to equality.
      std::size_t edges = 0;
      for (Matcher& matcher : build_matchers(model, arguments, thresholds, builder_, dataset_)) {
        if (std::exchange(edges, matcher.edges.size()) == matcher.edges.size()) continue;
        if (matcher.threshold && !selector_.is_informative(matcher)) continue;
        if (find_matcher(dataset_, model.entry().name, arguments, matcher.threshold)) continue;
        dataset_.add_matcher(model.entry().name, std::move(matcher));
      }
    }
    return !lists.empty();
  }

 private:
  // Returns the thresholds in descending order.
  Thresholds get_thresholds(const NamedModel& model, const match::Arguments& arguments) {
    std::vector<double> search_thresholds = model.kind().search_thresholds;
    if (search_thresholds.empty() || model.entry().threshold) return {std::nullopt};
    if (model.entry().kind == "edit" && selector_.is_too_long_for_edit(arguments.left)) return {};
    if (model.entry().kind != "cosine")
      search_thresholds =
          selector_.select_thresholds(*model.engine(), arguments, search_thresholds);
    return {search_thresholds.rbegin(), search_thresholds.rend()};
  }

  // Returns the columns `names` of `table`, or nothing if one is unavailable or `required_table` is
  // not empty and names another table.
  [[nodiscard]] std::vector<ColumnRef> find_columns(TableId table,
                                                    const std::string& required_table,
                                                    const std::vector<std::string>& names) const {
    if (!required_table.empty() && dataset_.info(table).qualified_name() != required_table)
      return {};
    std::vector<ColumnRef> columns;
    for (const std::string& name : names) {
      if (!dataset_.plan().entries()[table].columns.contains(name)) return {};
      if (std::ranges::contains(unusable_, columns.emplace_back(dataset_.column(table, name))))
        return {};
    }
    return columns;
  }

  // Appends to `lists` each binding of `left` and `right` to the source and one of the tables.
  void add_named_columns(const ModelEntry& entry, const std::vector<std::string>& left,
                         const std::vector<std::string>& right, ArgumentLists& lists) const {
    const std::string& other =
        entry.other.empty() && entry.kind == "pairs" ? entry.source : entry.other;
    // A model trained on two tables applies only to those.
    const std::string source = other.empty() ? "" : entry.source;
    for (TableId table; table < db_.tables.size(); ++table) {
      match::Arguments forward{find_columns({}, source, left), find_columns(table, other, right)};
      if (forward.left.empty() || forward.right.empty()) {
        forward = {find_columns(table, source, left), find_columns({}, other, right)};
      }
      if (!forward.left.empty() && !forward.right.empty()) lists.push_back(forward);
    }
  }

  [[nodiscard]] bool accepts_column(const NamedModel& model, ColumnRef column) const {
    const Oid type = dataset_.values(column).type().oid;
    if (model.function() != nullptr) {
      const Oid argument_type = model.function()->argument_types()[0];
      return guarded([&] { return IsBinaryCoercible(type, argument_type); });
    }
    const std::string name = get_type_name(type);
    return type == FLOAT4ARRAYOID || type == FLOAT8ARRAYOID ||
           name.ends_with("vector") != (type == TSVECTOROID) || name.ends_with("halfvec");
  }

  ArgumentLists get_argument_lists(const NamedModel& model) {
    const ModelEntry& entry = model.entry();
    const std::size_t arity =
        model.function() != nullptr ? model.function()->argument_types().size() : 0;
    ArgumentLists lists;
    const auto add_columns = [&](const std::vector<std::string>& left,
                                 const std::vector<std::string>& right) {
      if (arity != left.size()) return add_named_columns(entry, left, right, lists);
      if (const auto columns = find_columns({}, "", left); !columns.empty())
        lists.push_back({columns, {}});
    };
    if (!entry.columns.empty()) {
      add_columns(entry.columns, entry.other_columns.empty() ? entry.columns : entry.other_columns);
    } else if (entry.kind == "cosine" || arity == 1 || arity == 2) {
      for (ColumnId id; id < db_.tables[0].columns.size(); ++id) {
        const std::string& name = db_.tables[0].columns[id].name;
        if (accepts_column(model, {{}, id})) add_columns({name}, {name});
      }
    } else if (!model.kind().search_thresholds.empty()) {
      if (!similar_) similar_ = selector_.select_columns(unusable_);
      lists = *similar_;
    }
    return lists;
  }

  Dataset& dataset_;
  const Database& db_;
  match::MatcherBuilder builder_;
  match::SimilaritySelector selector_;
  std::vector<ColumnRef> unusable_;
  std::optional<ArgumentLists> similar_;
};

}  // namespace

bool names_models(const std::string& kind) {
  Job job;
  return normalize_keyword(kind) == "similar" || NamedModel::find(kind, job).has_value();
}

void add_searched_models(const std::vector<std::string>& kinds, const DiscoverOptions& options,
                         Dataset& dataset) {
  if (kinds.empty()) return;
  ModelSearch search(options, dataset);
  dataset.job().set_deadline(options.deadline);
  try {
    for (const std::string& kind : kinds) {
      if (normalize_keyword(kind) == "similar") {
        search.add("edit");
        search.add("trigram");
      } else if (!search.add(kind)) {
        throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                      "model " + quote_for_message(kind) + " suits none of the columns to use", {},
                      "Check \"related\" and \"columns\" against ree_models, or write the call of "
                      "ree_match in \"preconditions\" or \"consequences\".");
      }
    }
  } catch (const DeadlineExceeded&) {  // NOLINT(bugprone-empty-catch)
    // The search checks the deadline itself and reports it.
  }
  dataset.job().set_deadline(std::nullopt);
}

}  // namespace ree::pg
