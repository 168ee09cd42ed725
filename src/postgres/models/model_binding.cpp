#include "postgres/models/model_binding.h"

#include <algorithm>
#include <ranges>

extern "C" {
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

using match::Links;

std::size_t count_input_pairs(const match::Arguments& arguments, match::MatcherBuilder& builder) {
  return builder.inputs(arguments.left).inputs.size() *
         (arguments.right.empty() ? 0 : builder.inputs(arguments.right).inputs.size());
}

[[noreturn]] void throw_blocking_required(const NamedModel& model, const std::string& pairs) {
  throw Failure(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                "model " + quote_for_message(model.entry().name) + " needs a blocking predicate",
                "Its function would be called on " + pairs + " pairs of values. The limit is " +
                    std::to_string(kMaxFunctionPairs) + ", or " +
                    std::to_string(kMaxBlockedFunctionPairs) + " with blocking.",
                "Put an equality or a similarity between the same two rows in the precondition, or "
                "create the model with an argument such as blocking => 'trigram'.");
}

// Returns the Matcher of those `pairs` whose score reaches `threshold`.
Matcher build_matcher_on_pairs(const NamedModel& model, const match::Arguments& arguments,
                               Links pairs, double threshold, match::MatcherBuilder& builder,
                               Job& job) {
  const match::Inputs& left = builder.inputs(arguments.left).inputs;
  const auto* right = arguments.right.empty() ? nullptr : &builder.inputs(arguments.right).inputs;
  std::erase_if(pairs, [&](match::Link pair) {
    job.check_interrupts();
    const match::Tuple other = right != nullptr ? right->tuple(pair.right) : match::Tuple();
    return model.score(left.tuple(pair.left), other, threshold, job) < threshold;
  });
  return builder.build(std::move(pairs), arguments);
}

Links get_function_pairs(const NamedModel& model, const match::Arguments& arguments,
                         match::MatcherBuilder& builder, Job& job) {
  const match::Inputs& left = builder.inputs(arguments.left).inputs;
  Links pairs;
  if (const NamedModel* blocking = model.blocking()) {
    for (const match::ScoredLink& found : blocking->engine()->join(
             left, builder.inputs(arguments.right).inputs, blocking->threshold(), job)) {
      pairs.push_back(found.link);
    }
    if (pairs.size() > kMaxBlockedFunctionPairs)
      throw_blocking_required(model, std::to_string(pairs.size()));
    return pairs;
  }
  const std::size_t count = count_input_pairs(arguments, builder);
  if (count > kMaxFunctionPairs) throw_blocking_required(model, std::to_string(count));
  const std::size_t rights =
      arguments.right.empty() ? 1 : builder.inputs(arguments.right).inputs.size();
  for (std::uint32_t i = 0; i < left.size(); ++i) {
    for (std::uint32_t j = 0; j < rights; ++j) pairs.push_back({i, j});
  }
  return pairs;
}

void check_model_columns(const NamedModel& model, const match::Arguments& arguments,
                         const Dataset& dataset) {
  model.check_widths(arguments.left.size(), arguments.right.size());
  for (const auto* side : {&arguments.left, &arguments.right}) {
    for (const ColumnRef column : *side) {
      if (is_model_input_supported(dataset, column)) continue;
      throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED,
                    "a model cannot be applied to column " +
                        quote_for_message(dataset.db().column(column).name),
                    "The column has a nondeterministic collation.",
                    "Use a view that gives it another collation.");
    }
  }
}

// A model, or an equality of two columns, by the columns of its operands. Any other predicate has
// no columns here.
struct BlockingPredicate {
  std::vector<ast::Column> left;
  std::vector<ast::Column> right;
  std::optional<ast::Model> model;
};

BlockingPredicate make_blocking_predicate(const Expression& predicate) {
  const auto* model = predicate.get_if<ast::Model>();
  const bool is_equality =
      compares_column_with<ast::Column>(predicate) && get_predicate_operator(predicate) == Op::kEq;
  if (model == nullptr && !is_equality) return {};
  return {get_operand_columns(predicate, 0), get_operand_columns(predicate, 1),
          model != nullptr ? std::optional(*model) : std::nullopt};
}

class ModelBinder {
 public:
  ModelBinder(const std::vector<TableId>& variables, Dataset& dataset)
      : variables_(variables), dataset_(dataset), builder_(dataset.db(), dataset.job()) {}

  MatcherId bind(const BlockingPredicate& predicate,
                 const std::vector<BlockingPredicate>& precondition) {
    const NamedModel model = NamedModel::require(predicate.model->name, dataset_.job());
    const match::Arguments arguments{get_columns(predicate.left), get_columns(predicate.right)};
    check_model_columns(model, arguments, dataset_);
    if (predicate.model->threshold) validate_threshold(*predicate.model->threshold);
    const std::string& name = model.entry().name;
    if (const auto known = find_matcher(dataset_, name, arguments, predicate.model->threshold))
      return *known;
    if (count_input_pairs(arguments, builder_) > kMaxFunctionPairs) {
      if (std::optional<Matcher> matcher =
              build_partial_matcher(model, predicate, arguments, precondition)) {
        matcher->threshold = predicate.model->threshold;
        matcher->partial = true;
        return dataset_.add_matcher(name, *std::move(matcher));
      }
    }
    return dataset_.add_matcher(
        name, std::move(build_matchers(model, arguments, {predicate.model->threshold}, builder_,
                                       dataset_)[0]));
  }

 private:
  [[nodiscard]] std::vector<ColumnRef> get_columns(const std::vector<ast::Column>& terms) const {
    std::vector<ColumnRef> columns;
    columns.reserve(terms.size());
    for (const ast::Column& term : terms) {
      columns.push_back(dataset_.column(variables_.at(term.var), term.name));
    }
    return columns;
  }

  // Returns whether `other` has the variables of `predicate` in reverse order, or nullopt if it has
  // different variables.
  static std::optional<bool> is_reversed(const BlockingPredicate& other,
                                         const BlockingPredicate& predicate) {
    if (other.right.empty()) return std::nullopt;
    const std::pair variables{predicate.left[0].var, predicate.right[0].var};
    if (std::pair{other.left[0].var, other.right[0].var} == variables) return false;
    if (std::pair{other.right[0].var, other.left[0].var} == variables) return true;
    return std::nullopt;
  }

  // Returns the columns that `precondition` equates between the two variables of `predicate`.
  [[nodiscard]] match::Arguments get_equal_columns(
      const BlockingPredicate& predicate,
      const std::vector<BlockingPredicate>& precondition) const {
    match::Arguments equal;
    for (const BlockingPredicate& other : precondition) {
      const std::optional<bool> reversed = is_reversed(other, predicate);
      if (!reversed || other.model) continue;
      equal.left.push_back(get_columns(*reversed ? other.right : other.left)[0]);
      equal.right.push_back(get_columns(*reversed ? other.left : other.right)[0]);
    }
    return equal;
  }

  // Evaluates the model only on pairs that satisfy `precondition`. Returns nullopt if that saves no
  // work.
  std::optional<Matcher> build_partial_matcher(const NamedModel& model,
                                               const BlockingPredicate& predicate,
                                               const match::Arguments& arguments,
                                               const std::vector<BlockingPredicate>& precondition) {
    if (model.blocking() != nullptr || precondition.empty()) return std::nullopt;
    if (model.function() != nullptr || predicate.left[0].var == predicate.right[0].var) {
      std::optional<Links> pairs = get_blocked_pairs(predicate, arguments, precondition);
      if (!pairs) return std::nullopt;
      return build_matcher_on_pairs(model, arguments, *std::move(pairs),
                                    predicate.model->threshold.value_or(model.threshold()),
                                    builder_, dataset_.job());
    }
    const match::Arguments equal = get_equal_columns(predicate, precondition);
    if (equal.left.empty()) return std::nullopt;
    return builder_.build_blocked(*model.engine(), arguments,
                                  predicate.model->threshold.value_or(model.threshold()), equal);
  }

  // Returns the smallest set of input pairs that one blocking predicate of `precondition` leaves.
  std::optional<Links> get_blocked_pairs(const BlockingPredicate& predicate,
                                         const match::Arguments& arguments,
                                         const std::vector<BlockingPredicate>& precondition) {
    const Codes& lefts = builder_.inputs(arguments.left).codes;
    const Codes& rights = builder_.inputs(arguments.right).codes;
    std::optional<Links> smallest;
    if (predicate.left[0].var == predicate.right[0].var) {
      smallest.emplace();
      for (std::size_t row = 0; row < lefts.size(); ++row) {
        if (lefts[row] != kNull && rights[row] != kNull)
          smallest->push_back({lefts[row] - 1, rights[row] - 1});
      }
      return smallest;
    }
    const auto try_blocker = [&](const Matcher& blocker, bool reversed) {
      std::optional<Links> pairs = match::find_blocked_pairs(
          reversed ? rights : lefts, reversed ? lefts : rights, blocker,
          smallest ? smallest->size() : kMaxBlockedFunctionPairs, dataset_.job());
      if (!pairs) return;
      for (match::Link& pair : *pairs) {
        if (reversed) std::swap(pair.left, pair.right);
      }
      smallest = std::move(pairs);
    };
    for (const BlockingPredicate& other : precondition) {
      const std::optional<bool> reversed = is_reversed(other, predicate);
      if (!reversed || !other.model) continue;
      const NamedModel model = NamedModel::require(other.model->name, dataset_.job());
      if (model.function() != nullptr && model.blocking() == nullptr) continue;
      const MatcherId id = bind(other, {});
      try_blocker(dataset_.db().matchers[id], *reversed);
    }
    const match::Arguments equal = get_equal_columns(predicate, precondition);
    if (!equal.left.empty())
      try_blocker(match::make_equality_matcher(dataset_.db(), equal, dataset_.job()), false);
    return smallest;
  }

  const std::vector<TableId>& variables_;
  Dataset& dataset_;
  match::MatcherBuilder builder_;
};

}  // namespace

Predicate bind_model(const Expression& predicate, const std::vector<TableId>& variables,
                     Dataset& dataset, const std::vector<Expression>& precondition) {
  const BlockingPredicate own = make_blocking_predicate(predicate);
  const auto others = precondition | std::views::transform(make_blocking_predicate) |
                      std::ranges::to<std::vector>();
  const Var left = own.left[0].var;
  return Predicate::model(ModelBinder(variables, dataset).bind(own, others), left,
                          own.right.empty() ? left : own.right[0].var);
}

std::vector<Matcher> build_matchers(const NamedModel& model, const match::Arguments& arguments,
                                    const std::vector<std::optional<double>>& thresholds,
                                    match::MatcherBuilder& builder, Dataset& dataset) {
  check_model_columns(model, arguments, dataset);
  Job& job = dataset.job();
  std::vector<Matcher> matchers;
  if (model.engine() != nullptr) {
    std::vector<double> values(thresholds.size());
    std::ranges::transform(thresholds, values.begin(),
                           [&](auto threshold) { return threshold.value_or(model.threshold()); });
    matchers = builder.build(*model.engine(), arguments, values);
  } else {
    matchers.assign(
        thresholds.size(),
        build_matcher_on_pairs(model, arguments, get_function_pairs(model, arguments, builder, job),
                               1, builder, job));
  }
  for (std::size_t i = 0; i < thresholds.size(); ++i) matchers[i].threshold = thresholds[i];
  return matchers;
}

std::optional<MatcherId> find_matcher(const Dataset& dataset, const std::string& model,
                                      const match::Arguments& arguments,
                                      std::optional<double> threshold) {
  for (MatcherId id; id < dataset.db().matchers.size(); ++id) {
    const Matcher& matcher = dataset.db().matchers[id];
    if (!matcher.partial && dataset.model_name(id) == model && matcher.threshold == threshold &&
        matcher.left_columns == arguments.left && matcher.right_columns == arguments.right) {
      return id;
    }
  }
  return std::nullopt;
}

bool is_model_input_supported(const Dataset& dataset, ColumnRef column) {
  if (dataset.db().column(column).definition) return false;
  const Oid collation = dataset.values(column).type().collation;
  return collation == InvalidOid ||
         guarded([&] { return get_collation_isdeterministic(collation); });
}

}  // namespace ree::pg
