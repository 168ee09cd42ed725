#include "postgres/expressions/evaluator.h"

#include <algorithm>
#include <cstring>

#include "postgres/expressions/lowering.h"
#include "postgres/runtime/subtransaction.h"
#include "ree/common/assert.h"
#include "ree/common/loops.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <executor/executor.h>
#include <optimizer/optimizer.h>
#include <pgtime.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

// The rows of a table, grouped by the values of some columns. Two groups may have the same values.
struct InputGroups {
  std::vector<std::uint32_t> group_by_row;
  std::vector<Row> first_rows;  // by group
};

// Of an input for which `tests_only_null` is set, only the presence of a value matters.
InputGroups group_rows(std::span<const ExactColumn> inputs,
                       const std::vector<bool>& tests_only_null, std::size_t row_count,
                       const Job& job) {
  constexpr std::uint32_t kNoGroup = UINT32_MAX;
  constexpr std::size_t kChunkRows = 1024;
  // Beyond this share of distinct combinations, hashing costs more than the evaluations it saves.
  const std::size_t max_hashed_groups = row_count / 8;
  const auto get_limit = [&](std::size_t i) -> std::uint32_t {
    return tests_only_null[i] ? 2 : inputs[i].value_limit;
  };
  double combinations = 1;
  for (std::size_t i = 0; i < inputs.size(); ++i) combinations *= get_limit(i);
  const bool is_dense = inputs.size() == 1 || combinations <= static_cast<double>(row_count);
  const bool fits_in_key = combinations < 0x1p63;

  std::vector<std::uint32_t> dense_groups(is_dense ? static_cast<std::size_t>(combinations) : 0,
                                          kNoGroup);
  HashMap<std::uint64_t, std::uint32_t> hashed_groups;
  InputGroups groups{std::vector<std::uint32_t>(row_count), {}};
  for (std::size_t first = 0; first < row_count; first += kChunkRows) {
    job.check_interrupts(first);
    const std::size_t count = std::min(kChunkRows, row_count - first);
    std::array<std::uint64_t, kChunkRows> keys{};
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      inputs[input].codes.visit([&, limit = get_limit(input)](const auto* codes) {
        for (std::size_t i = 0; i < count; ++i)
          keys[i] = keys[i] * limit + std::min<std::uint32_t>(codes[first + i], limit - 1);
      });
    }
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t unshared_group = kNoGroup;
      std::uint32_t& group = is_dense ? dense_groups[keys[i]]
                             : fits_in_key && hashed_groups.size() < max_hashed_groups
                                 ? hashed_groups.try_emplace(keys[i], kNoGroup).first->second
                                 : unshared_group;
      if (group == kNoGroup) {
        group = static_cast<std::uint32_t>(groups.first_rows.size());
        groups.first_rows.emplace_back(first + i);
      }
      groups.group_by_row[first + i] = group;
    }
  }
  return groups;
}

// Whether `column` occurs in `expression` only as the operand of IS NULL or IS NOT NULL.
bool is_only_tested_for_null(const Expression& expression, const ast::Column& column) {
  const auto is_column = [&](const Expression& part) {
    return part.is<ast::Column>() && part.get<ast::Column>().name == column.name;
  };
  std::ptrdiff_t other_use_count = 0;
  for_each_subexpression(expression, [&](const Expression& part) {
    other_use_count += is_column(part) ? 1 : 0;
    other_use_count -= part.is<ast::NullTest>() && is_column(part.operands[0]) ? 1 : 0;
  });
  return other_use_count == 0;
}

// Errors of resources, of the operator's intervention and of the system are not the rule's fault.
bool is_expression_error(int sqlstate) {
  const int category = ERRCODE_TO_CATEGORY(sqlstate);
  return category != ERRCODE_INSUFFICIENT_RESOURCES && category != ERRCODE_OPERATOR_INTERVENTION &&
         category != ERRCODE_SYSTEM_ERROR && category != ERRCODE_TRANSACTION_ROLLBACK;
}

class RowExpressionEvaluator {
 public:
  RowExpressionEvaluator(const Expression& expression, const RuleScope& scope,
                         const Dataset& dataset) {
    const TypedExpression typed = check_expression(expression, scope);
    std::vector<const Attribute*> attributes;
    for (const ast::Column& column : typed.inputs) {
      attributes.push_back(&scope.get_attribute(column));
      inputs_.push_back(dataset.get_exact_column(scope.tables[column.var], column.name));
      // IS NULL on a composite value looks at its fields.
      tests_only_null_.push_back(is_only_tested_for_null(expression, column) && !guarded([&] {
                                   return type_is_rowtype(attributes.back()->declared_type);
                                 }));
    }
    buffers_.resize(inputs_.size());
    run_expression_code([&] {
      TupleDesc descriptor = CreateTemplateTupleDesc(static_cast<int>(attributes.size()));
      for (std::size_t i = 0; i < attributes.size(); ++i) {
        TupleDescInitEntry(descriptor, static_cast<AttrNumber>(i + 1), nullptr,
                           attributes[i]->declared_type, attributes[i]->type_modifier, 0);
      }
      context_ = CreateStandaloneExprContext();
      context_->ecxt_scantuple =
          ExecStoreAllNullTuple(MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual));
      state_ = ExecInitExpr(expression_planner(reinterpret_cast<Expr*>(typed.tree)), nullptr);
    });
  }

  [[nodiscard]] InputGroups group_inputs(std::size_t row_count, const Job& job) const {
    return group_rows(inputs_, tests_only_null_, row_count, job);
  }

  // Dictionary lookups miss the cache, and each is two dependent loads. So the entries of one later
  // row are prefetched, and the bytes of a nearer one whose entries have arrived.
  void prefetch_inputs(std::span<const Row> next_rows) const {
    constexpr std::size_t kDistance = 6;
    if (next_rows.size() <= 2 * kDistance) return;
    for (const ExactColumn& input : inputs_) {
      input.dictionary->prefetch_entry(input.codes[next_rows[2 * kDistance]]);
      if (!input.type.by_value) input.dictionary->prefetch_bytes(input.codes[next_rows[kDistance]]);
    }
  }

  // The result is valid until the next call.
  QueriedRow evaluate(Row row) {
    TupleTableSlot& slot = *context_->ecxt_scantuple;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Value value = inputs_[i].codes[row];
      slot.tts_isnull[i] = value == kNull;
      if (value != kNull) slot.tts_values[i] = load_datum(inputs_[i], value, buffers_[i]);
    }
    run_expression_code([this] {
      ResetExprContext(context_);
      result_ = ExecEvalExprSwitchContext(state_, context_, &is_null_);
    });
    return {&result_, &is_null_};
  }

 private:
  // Gives each error of the expression the class "data exception", which fails only its own rule.
  template <class Body>
  static void run_expression_code(Body body) {
    try {
      guarded(body);
    } catch (const ServerError& error) {
      int& sqlstate = error.data()->sqlerrcode;
      if (is_expression_error(sqlstate) &&
          ERRCODE_TO_CATEGORY(sqlstate) != ERRCODE_DATA_EXCEPTION) {
        sqlstate = ERRCODE_DATA_EXCEPTION;
      }
      throw;
    }
  }

  static Datum load_datum(const ExactColumn& input, Value value,
                          std::vector<std::uint64_t>& buffer) {
    if (input.type.by_value) return input.dictionary->word(value);
    const std::string_view image = input.dictionary->bytes(value);
    const std::size_t header_size = input.type.length < 0 ? VARHDRSZ : 0;
    buffer.resize(
        std::max(buffer.size(), (header_size + image.size()) / sizeof(std::uint64_t) + 1));
    auto* memory = reinterpret_cast<char*>(buffer.data());
    if (header_size > 0) SET_VARSIZE(memory, header_size + image.size());
    std::memcpy(memory + header_size, image.data(), image.size());
    return PointerGetDatum(memory);
  }

  ScratchMemory scratch_;
  std::vector<ExactColumn> inputs_;
  std::vector<bool> tests_only_null_;                // by input
  std::vector<std::vector<std::uint64_t>> buffers_;  // hold the by-reference inputs, aligned
  ExprContext* context_ = nullptr;
  ExprState* state_ = nullptr;
  Datum result_ = 0;
  bool is_null_ = false;
};

// Passes the result for each group to `add`, and returns which groups raised an error.
std::vector<bool> evaluate_groups(RowExpressionEvaluator& evaluator, const InputGroups& groups,
                                  OnError on_error, const RowVisitor& add, const Job& job) {
  std::vector<bool> has_failed(groups.first_rows.size());
  std::size_t group = 0;
  const auto evaluate_remaining_groups = [&] {
    for (; group < groups.first_rows.size(); ++group) {
      job.check_interrupts(group * 16);
      evaluator.prefetch_inputs(std::span(groups.first_rows).subspan(group));
      add(evaluator.evaluate(groups.first_rows[group]));
    }
  };
  if (on_error == OnError::kThrow) evaluate_remaining_groups();
  while (group < groups.first_rows.size()) {
    const auto error = run_in_subtransaction([&] {
      try {
        evaluate_remaining_groups();
      } catch (const ServerError& raised) {
        if (!is_expression_error(raised.data()->sqlerrcode)) throw;
        FreeErrorData(raised.data());  // there can be one for each row
        throw Failure(ERRCODE_DATA_EXCEPTION, "");
      }
    });
    if (!error) break;
    const Datum no_value = 0;
    const bool is_null = true;
    add({&no_value, &is_null});
    has_failed[group++] = true;
  }
  return has_failed;
}

// Turns a column with a row for each group into one with a row for each row of the table.
void expand_groups(Column& column, const InputGroups& groups, const Job& job) {
  const Codes codes_by_group = column.codes.view().unpack();
  Codes codes(groups.group_by_row.size());
  // Increments of one count wait for each other, so the rows take turns among several.
  constexpr std::size_t kCopyCount = 8;
  const std::size_t copy_count = column.value_limit() <= codes.size() / 64 ? kCopyCount : 1;
  std::vector<std::uint32_t> counts(copy_count * column.value_limit());
  for_each_key(groups.group_by_row.data(), codes.size(), job,
               [&](std::size_t row, std::uint32_t group) {
                 const Value code = codes[row] = codes_by_group[group];
                 ++counts[code * copy_count + (row & (copy_count - 1))];
               });
  std::ranges::fill(column.counts, 0);
  for (std::size_t i = 0; i < counts.size(); ++i) column.counts[i / copy_count] += counts[i];
  column.codes = {};
  column.codes.append(codes, column.value_limit());
}

}  // namespace

const DerivedColumn& derive_column(const Expression& expression, const RuleScope& scope,
                                   Dataset& dataset, OnError on_error) {
  const std::set<Var> variables = get_variables(expression);
  REE_ASSERT(variables.size() == 1);
  const TableId table = scope.tables[*variables.begin()];
  Expression definition = move_to_variable(expression, Var(0));
  std::string key = deparse_expression(definition);
  if (!check_expression(expression, scope).is_immutable())
    key += pg_get_timezone_name(session_timezone);
  if (const DerivedColumn* known = dataset.find_derived_column(table, key)) {
    if (on_error == OnError::kThrow && !known->failed_rows.empty()) {
      throw_row_error(*known, known->failed_rows[0], dataset);
    }
    return *known;
  }

  const ValueType type = require_value_type(expression, scope);
  EncodedColumn encoded;
  std::vector<Row> failed_rows;
  with_expression_settings([&] {
    RowExpressionEvaluator evaluator(expression, scope, dataset);
    const Job& job = dataset.job();
    const InputGroups groups = evaluator.group_inputs(dataset.db().tables[table].rows, job);
    std::vector<bool> has_failed;
    Job single_threaded_job;
    encoded = std::move(
        encode_rows({{type, 0}}, static_cast<double>(groups.first_rows.size()), single_threaded_job,
                    [&](const RowVisitor& add) {
                      has_failed = evaluate_groups(evaluator, groups, on_error, add, job);
                    })
            .columns[0]);
    expand_groups(encoded.column, groups, job);
    if (!std::ranges::contains(has_failed, true)) return;
    for (Row row; row < groups.group_by_row.size(); ++row) {
      if (has_failed[groups.group_by_row[row]]) failed_rows.push_back(row);
    }
  });
  return dataset.add_derived_column(table, key, std::move(definition), type, std::move(encoded),
                                    std::move(failed_rows));
}

void throw_row_error(const DerivedColumn& column, Row row, const Dataset& dataset) {
  with_expression_settings([&] {
    const RuleScope scope{dataset.plan(), {column.column.table}};
    RowExpressionEvaluator(*dataset.db().column(column.column).definition, scope, dataset)
        .evaluate(row);
  });
  fail_assertion("the expression raises an error on a failed row");
}

}  // namespace ree::pg
