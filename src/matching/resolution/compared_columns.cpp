#include "matching/resolution/compared_columns.h"

#include <format>

#include "matching/parallel.h"
#include "ree/common/hash.h"

namespace ree::match {
namespace {

constexpr std::size_t kJoinBatchSize = 256;
constexpr std::size_t kMaxBatchBytes = 500'000;
constexpr std::size_t kMaxJoinSize = 4'000'000;

}  // namespace

ComparedColumns::ComparedColumns(const Database& db, ColumnRef left, ColumnRef right)
    : db_(db), left_(left), right_(right) {
  if (left != right && db.column(left).domain == db.column(right).domain) {
    alignment_ = &db.get_alignment(left, right, false);
  }
}

bool ComparedColumns::has_similarity() const {
  return db_.column(left_).type == TypeClass::kText && db_.column(right_).type == TypeClass::kText;
}

Value ComparedColumns::left_code(std::uint32_t row) const {
  const Value value = db_.column(left_).codes[row];
  return alignment_ != nullptr ? alignment_->left[value] : value;
}

Value ComparedColumns::right_code(std::uint32_t row) const {
  const Value value = db_.column(right_).codes[row];
  return alignment_ != nullptr ? alignment_->right[value] : value;
}

std::vector<double> ComparedColumns::get_similarities(const Links& pairs, Job& job) const {
  std::vector<double> similarities(pairs.size());
  // Each distinct pair of values in a batch is scored once.
  for (std::size_t first = 0, last = 0; first < pairs.size(); first = last) {
    HashMap<std::uint64_t, std::uint32_t> index_by_values;
    std::vector<std::pair<Tuple, Tuple>> texts;
    std::vector<std::pair<std::size_t, std::uint32_t>> uses;  // indexes of a pair and of its texts
    for (std::size_t byte_count = 0; last < pairs.size() && byte_count < kMaxBatchBytes; ++last) {
      job.check_interrupts(last * 64);
      const Value a = db_.column(left_).codes[pairs[last].left];
      const Value b = db_.column(right_).codes[pairs[last].right];
      if (a == kNull || b == kNull) continue;
      similarities[last] = 1;
      if (left_ == right_ && a == b) continue;
      const auto [entry, is_new] = index_by_values.try_emplace(pack_codes(a, b), texts.size());
      uses.emplace_back(last, entry->second);
      if (!is_new) continue;
      auto& [left, right] = texts.emplace_back(1, 1);
      byte_count += left[0].emplace(db_.values->model_text(left_, a)).size();
      byte_count += right[0].emplace(db_.values->model_text(right_, b)).size() + 1;
    }
    std::vector<double> scores(texts.size());
    parallel_for_each(texts.size(), job, [&](std::size_t i) {
      scores[i] = texts[i].first == texts[i].second
                      ? 1
                      : model_->score(texts[i].first, texts[i].second, 0, job);
    });
    for (const auto& [pair, index] : uses) similarities[pair] = scores[index];
  }
  return similarities;
}

void ComparedColumns::for_each_similar(double threshold, Job& job,
                                       const std::function<bool(Link)>& visit) const {
  const DistinctInputs lefts = get_distinct_inputs(db_, {left_}, job);
  const std::optional<DistinctInputs> others =
      left_ == right_ ? std::nullopt : std::optional(get_distinct_inputs(db_, {right_}, job));
  const DistinctInputs& rights = others ? *others : lefts;
  const auto left_rows = group_rows_by_code(lefts.codes, lefts.inputs.size() + 1, job);
  const auto right_rows = group_rows_by_code(rights.codes, rights.inputs.size() + 1, job);
  const auto visit_rows = [&](std::size_t left_input, std::size_t right_input) {
    return std::ranges::all_of(left_rows[left_input + 1], [&](std::uint32_t left) {
      return std::ranges::all_of(right_rows[right_input + 1],
                                 [&](std::uint32_t right) { return visit({left, right}); });
    });
  };
  // The first batch estimates the size of the join. If that fits in memory, the second batch takes
  // all remaining inputs. A self-join skips finished inputs and mirrors its matches instead.
  const std::size_t input_count = lefts.inputs.size();
  std::size_t batch_size = kJoinBatchSize;
  for (std::size_t first = 0, end = 0; first < input_count; first = end) {
    end = std::min(input_count, first + batch_size);
    const Inputs batch = lefts.inputs.slice(first, end - first);
    const std::vector<ScoredLink> matches =
        others ? model_->join(batch, rights.inputs, threshold, job)
        : end == input_count
            ? model_->join(batch, batch, threshold, job)
            : model_->join(batch, lefts.inputs.slice(first, input_count), threshold, job);
    for (const ScoredLink& match : matches) {
      const std::size_t left = first + match.link.left;
      const std::size_t right = (others ? 0 : first) + match.link.right;
      if (!visit_rows(left, right)) return;
      if (!others && right >= end && !visit_rows(right, left)) return;
    }
    if (first == 0 && matches.size() * input_count <= kMaxJoinSize * kJoinBatchSize) {
      batch_size = input_count;
    }
  }
}

std::string ComparedColumns::format_equality() const {
  return "t0." + db_.column(left_).sql_name + " = t1." + db_.column(right_).sql_name;
}

std::string ComparedColumns::format_similarity(double threshold) const {
  return std::format("ree_match('trigram', t0.{}, t1.{}, {})", db_.column(left_).sql_name,
                     db_.column(right_).sql_name, threshold);
}

}  // namespace ree::match
