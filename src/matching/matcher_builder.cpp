#include "ree/matching/matcher_builder.h"

#include <algorithm>
#include <utility>

#include "matching/parallel.h"
#include "ree/common/assert.h"
#include "ree/common/hash.h"
#include "ree/evaluation/link.h"

namespace ree::match {
namespace {

// Returns the distinct (key, input index) pairs of the rows, sorted.
Links get_keyed_inputs(const Codes& codes, const Codes& keys, Job& job) {
  Links entries;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (codes[row] != kNull && keys[row] != kNull) entries.push_back({keys[row], codes[row] - 1});
  }
  sort_links(entries, job);
  return entries;
}

BucketedLists<std::uint32_t> group_inputs_by_key(const Codes& codes, const Codes& keys,
                                                 std::size_t key_limit, Job& job) {
  const Links entries = get_keyed_inputs(codes, keys, job);
  return {key_limit, job, [&](auto add) {
            for (const Link entry : entries) add(entry.left, entry.right);
          }};
}

Inputs make_blocked_inputs(const Inputs& inputs, const Links& keyed) {
  Inputs blocked{inputs.texts, {}};
  for (const Link entry : keyed) {
    blocked.blocks.push_back(entry.left);
    for (std::size_t field = 0; field < inputs.width(); ++field) {
      blocked.cells.push_back(inputs.cell(entry.right, field));
    }
  }
  return blocked;
}

}  // namespace

const DistinctInputs& MatcherBuilder::inputs(const std::vector<ColumnRef>& columns) {
  auto found = inputs_.find(columns);
  if (found == inputs_.end()) {
    found = inputs_.emplace(columns, get_distinct_inputs(db_, columns, job_)).first;
  }
  return found->second;
}

std::vector<Matcher> MatcherBuilder::build(const Model& model, const Arguments& arguments,
                                           const std::vector<double>& thresholds) {
  REE_ASSERT(!thresholds.empty());
  check_widths(model, arguments.left.size(), arguments.right.size());
  const std::vector<ScoredLink> scored =
      model.join(inputs(arguments.left).inputs, inputs(arguments.right).inputs,
                 std::ranges::min(thresholds), job_);
  std::vector<Matcher> matchers;
  for (const double threshold : thresholds) {
    job_.check_interrupts();
    Links links;
    for (const ScoredLink& found : scored) {
      if (found.score >= threshold) links.push_back(found.link);
    }
    matchers.push_back(build(std::move(links), arguments));
  }
  return matchers;
}

std::optional<Matcher> MatcherBuilder::build_blocked(const Model& model, const Arguments& arguments,
                                                     double threshold, const Arguments& equal) {
  constexpr double kIndexingCost = 100;  // per input, in pair comparisons
  if (!model.supports_blocks()) return std::nullopt;
  const DistinctInputs& left = inputs(arguments.left);
  const DistinctInputs& right = inputs(arguments.right);
  const Matcher keys = make_equality_matcher(db_, equal, job_);
  const bool self = &left == &right && equal.left == equal.right;
  const Links lefts = get_keyed_inputs(left.codes, keys.left, job_);
  const Links rights = self ? lefts : get_keyed_inputs(right.codes, keys.right, job_);
  std::vector<std::uint32_t> block_sizes(get_code_limit(keys.right));
  for (const Link entry : rights) ++block_sizes[entry.left];
  double work = kIndexingCost * double(lefts.size() + rights.size());
  for (const Link entry : lefts)
    work += entry.left < block_sizes.size() ? block_sizes[entry.left] : 0;
  if (work >= double(left.inputs.size()) * double(right.inputs.size())) return std::nullopt;

  const Inputs blocked = make_blocked_inputs(left.inputs, lefts);
  const std::vector<ScoredLink> scored =
      self ? model.join(blocked, blocked, threshold, job_)
           : model.join(blocked, make_blocked_inputs(right.inputs, rights), threshold, job_);
  Links links;
  links.reserve(scored.size());
  for (const ScoredLink& found : scored) {
    links.push_back({lefts[found.link.left].right, rights[found.link.right].right});
  }
  return build(std::move(links), arguments);
}

Matcher MatcherBuilder::build(Links links, const Arguments& arguments) {
  sort_links(links, job_);
  Matcher matcher;
  matcher.left_columns = arguments.left;
  matcher.right_columns = arguments.right;
  matcher.left = inputs(arguments.left).codes;
  if (!arguments.right.empty()) matcher.right = inputs(arguments.right).codes;
  matcher.offsets.resize(inputs(arguments.left).inputs.size() + 2);
  matcher.edges.reserve(links.size());
  for (const Link link : links) {
    ++matcher.offsets[link.left + 2];
    matcher.edges.emplace_back(link.right + 1);
  }
  std::partial_sum(matcher.offsets.begin(), matcher.offsets.end(), matcher.offsets.begin());
  return matcher;
}

Matcher make_equality_matcher(const Database& db, const Arguments& columns, const Job& job) {
  REE_ASSERT(!columns.left.empty() && columns.left.size() == columns.right.size());
  std::optional<EncodedColumnPair> keys;
  for (std::size_t i = 0; i < columns.left.size(); ++i) {
    // Bypasses Database::get_alignment, which forbids adding constants afterwards.
    const Alignment alignment = db.values->align(columns.left[i], columns.right[i], false);
    const EncodedColumnPair column_keys =
        align_codes({EncodedColumnView::from_column(db.column(columns.left[i])),
                     EncodedColumnView::from_column(db.column(columns.right[i]))},
                    alignment);
    keys = keys ? combine_codes(*keys, column_keys, job) : column_keys;
  }
  Matcher matcher;
  matcher.left = keys->left.unpack();
  matcher.right = keys->right.unpack();
  matcher.offsets = {0, 0};
  const std::size_t limit = get_code_limit(matcher.left);
  for (Value key{1}; key < limit; ++key) {
    matcher.edges.push_back(key);
    matcher.offsets.push_back(key);
  }
  return matcher;
}

std::optional<Links> find_blocked_pairs(const Codes& left, const Codes& right,
                                        const Matcher& blocker, std::size_t max_pairs, Job& job) {
  const auto lefts = group_inputs_by_key(left, blocker.left, get_code_limit(blocker.left), job);
  const auto rights = group_inputs_by_key(right, blocker.right, get_code_limit(blocker.right), job);
  HashSet<std::uint64_t> seen;
  Links pairs;
  std::size_t steps = 0;
  for (std::size_t key = 1; key < lefts.size(); ++key) {
    for (std::size_t edge = blocker.offsets[key]; edge < blocker.offsets[key + 1]; ++edge) {
      if (blocker.edges[edge] >= rights.size()) continue;
      for (const std::uint32_t a : lefts[key]) {
        for (const std::uint32_t b : rights[blocker.edges[edge]]) {
          job.check_interrupts(++steps);
          if (seen.insert(pack_codes(a, b)).second) pairs.push_back({a, b});
          if (pairs.size() > max_pairs) return std::nullopt;
        }
      }
    }
  }
  return pairs;
}

}  // namespace ree::match
