// Counts pairs under `=` and `<>` links in linear time. The equalities partition both sides into
// groups, and a left row is bound to every right row of its group. Each `<>` is handled by
// inclusion-exclusion: the pairs that differ in a column are all pairs minus those that are equal
// in it.
#include <algorithm>
#include <utility>

#include "evaluation/query.h"
#include "ree/common/assert.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

class GroupBindings final : public BlockBindings {
 public:
  GroupBindings(const ConjunctiveQuery& query, PairVariables pair, const Job& job) : job_(job) {
    const RowMask& left = query.rows[pair.left];
    const RowMask& right = query.rows[pair.right];
    left_row_count_ = left.size();
    const auto equality = std::ranges::find(query.links, Op::kEq, &Link::op);
    std::vector<std::pair<EncodedColumnPair, std::uint32_t>> keys;
    keys.emplace_back(equality != query.links.end()
                          ? equality->get_codes_from(pair.left)
                          : EncodedColumnPair{EncodedColumnView::make_constant(left.size()),
                                              EncodedColumnView::make_constant(right.size())},
                      1);
    for (const Link& link : query.links) {
      if (link.op != Op::kNe) continue;
      for (std::size_t i = 0, count = keys.size(); i < count; ++i) {
        EncodedColumnPair refined =
            combine_codes(keys[i].first, link.get_codes_from(pair.left), job);
        keys.emplace_back(std::move(refined), 0 - keys[i].second);
      }
    }
    for (const auto& [key, sign] : keys) {
      Summand& summand = summands_.emplace_back();
      summand.sign = sign;
      summand.left = std::make_shared<const RowBuckets>(key.left, left, job);
      summand.right = key.left.shares_codes(key.right) && left == right
                          ? summand.left
                          : std::make_shared<const RowBuckets>(key.right, right, job);
    }
    distinct_ = pair.distinct;
    for (Summand& summand : summands_) list_groups(summand);
    for (Row row; distinct_ && row < left_row_count_; ++row) {
      const auto holds = [&](const Link& link) {
        return (link.codes.left[row] == link.codes.right[row]) == (link.op == Op::kEq);
      };
      if (left[row] == 0 || right[row] == 0 || !std::ranges::all_of(query.links, holds)) continue;
      if (summands_.size() > 1 || !is_singleton(summands_[0], keys[0].first.left[row]))
        self_paired_rows_.push_back(row);
    }
  }

  [[nodiscard]] Degrees count_degrees(const Link* consequence) const override {
    const EncodedColumnPair codes =
        consequence != nullptr ? consequence->codes : EncodedColumnPair{};
    Degrees degrees{std::vector<std::uint32_t>(left_row_count_),
                    std::vector<std::uint32_t>(left_row_count_)};
    for (const Summand& summand : summands_) {
      if (consequence != nullptr) {
        add_equal_pairs(summand, codes, degrees);
      } else {
        add_all_pairs(summand, degrees.decided);
      }
    }
    for (const Row row : self_paired_rows_) {
      if (consequence == nullptr) {
        --degrees.decided[row];
      } else if (codes.left[row] != kNull && codes.right[row] != kNull) {
        --degrees.decided[row];
        degrees.support[row] -= codes.left[row] == codes.right[row] ? 1 : 0;
      }
    }
    if (consequence == nullptr || consequence->op == Op::kNe) {
      std::ranges::transform(degrees.decided, degrees.support, degrees.support.begin(),
                             std::minus());
    }
    return degrees;
  }

  [[nodiscard]] std::optional<EncodedColumnView> get_groups() const override {
    if (summands_.size() != 1 || !distinct_) return std::nullopt;
    const RowBuckets& buckets = *summands_[0].left;
    Codes groups(left_row_count_);
    for (Value group{1}; group < buckets.limit(); ++group) {
      const std::span<const Row> right = (*summands_[0].right)[group];
      if (buckets[group].empty() || right.empty()) continue;
      if (!std::ranges::equal(buckets[group], right)) return std::nullopt;
      for (const Row row : right) groups[row] = group;
    }
    return EncodedColumnView(std::move(groups), buckets.limit());
  }

  void for_each_block(const std::function<void(const PairBlock&)>& visit) const override {
    REE_ASSERT(!distinct_);
    constexpr std::size_t kRowsPerTask = 16384;
    for (const Summand& summand : summands_) {
      const std::size_t chunk_size =
          1 + summand.groups.size() * kRowsPerTask / (left_row_count_ + 1);
      parallel_for_chunks(
          summand.groups.size(), chunk_size, job_, [&](std::size_t begin, std::size_t end) {
            for (const Value group : std::span(summand.groups).subspan(begin, end - begin)) {
              visit({(*summand.left)[group], (*summand.right)[group], summand.sign});
            }
          });
    }
  }

 private:
  struct Summand {
    std::uint32_t sign = 1;  // 1 or -1 modulo 2^32; the final sums are in range
    std::shared_ptr<const RowBuckets> left;
    std::shared_ptr<const RowBuckets> right;
    std::vector<Value> groups;  // the groups that contain pairs
  };

  // Returns true if the only pair of `group` is a row with itself.
  static bool is_singleton(const Summand& summand, Value group) {
    const std::span<const Row> left = (*summand.left)[group];
    return left.size() == 1 && std::ranges::equal(left, (*summand.right)[group]);
  }

  // With several summands, self-pairs must be counted in each of them so that the signs cancel.
  void list_groups(Summand& summand) const {
    for (Value group{1}; group < summand.left->limit(); ++group) {
      if ((*summand.left)[group].empty() || (*summand.right)[group].empty()) continue;
      if (!distinct_ || summands_.size() > 1 || !is_singleton(summand, group))
        summand.groups.push_back(group);
    }
  }

  void add_all_pairs(const Summand& summand, std::vector<std::uint32_t>& degree) const {
    std::size_t step = 0;
    for (const Value group : summand.groups) {
      const auto right_count = static_cast<std::uint32_t>((*summand.right)[group].size());
      for (const Row row : (*summand.left)[group]) {
        job_.check_interrupts(step++);
        degree[row] += summand.sign * right_count;
      }
    }
  }

  void add_equal_pairs(const Summand& summand, const EncodedColumnPair& codes,
                       Degrees& degrees) const {
    std::vector<std::uint32_t> value_counts(codes.limit());
    std::size_t step = 0;
    for (const Value group : summand.groups) {
      const std::span<const Row> left = (*summand.left)[group];
      const std::span<const Row> right = (*summand.right)[group];

      for (const Row row : right) ++value_counts[codes.right[row]];
      const auto decided = static_cast<std::uint32_t>(right.size()) - value_counts[kNull];
      for (const Row row : left) {
        job_.check_interrupts(step++);
        const Value code = codes.left[row];
        if (code == kNull) continue;
        degrees.support[row] += summand.sign * value_counts[code];
        degrees.decided[row] += summand.sign * decided;
      }
      if (right.size() > value_counts.size()) {
        std::ranges::fill(value_counts, 0);
      } else {
        for (const Row row : right) value_counts[codes.right[row]] = 0;
      }
    }
  }

  const Job& job_;
  std::size_t left_row_count_ = 0;
  std::vector<Summand> summands_;
  bool distinct_ = false;
  std::vector<Row> self_paired_rows_;
};

}  // namespace

std::unique_ptr<BlockBindings> make_group_bindings(const ConjunctiveQuery& query,
                                                   PairVariables pair, const Job& job) {
  return std::make_unique<GroupBindings>(query, pair, job);
}

}  // namespace ree
