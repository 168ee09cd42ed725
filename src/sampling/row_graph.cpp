// RowGraph: the paper's RandomWalkSampling and BFSSampling.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "ree/common/hash.h"
#include "ree/common/loops.h"
#include "ree/evaluation/link.h"
#include "ree/sampling/parameters.h"
#include "ree/sampling/samplers.h"

namespace ree {

// The state of one sample while it is drawn.
class RowGraph::SampleBuilder {
 public:
  SampleBuilder(const RowGraph& graph, double ratio, std::uint64_t salt)
      : graph_(graph),
        is_sampled_(graph.order_.size()),
        target_size_(static_cast<std::size_t>(
            std::ceil(std::min(ratio, 1.0) * static_cast<double>(is_sampled_.size())))),
        random_(salt) {}

  [[nodiscard]] bool is_full() const { return rows_.size() >= target_size_; }
  std::uint64_t next_integer() { return random_(); }
  double next_fraction() { return to_unit_interval(next_integer()); }
  Row choose_row(std::span<const Row> rows) { return rows[next_integer() % rows.size()]; }

  Row choose_unsampled_row() {
    Row row(next_integer() % is_sampled_.size());
    if (!is_sampled_[row]) return row;
    while (is_sampled_[first_unsampled_]) ++first_unsampled_;  // the rows are in random order
    return first_unsampled_;
  }

  bool add_row(Row row) {
    graph_.job_.check_interrupts(++steps_);
    if (is_sampled_[row]) return false;
    is_sampled_[row] = true;
    rows_.push_back(graph_.order_[row]);
    return true;
  }

  std::vector<Row> finish() {
    sort_checked(rows_, graph_.job_);
    return std::move(rows_);
  }

 private:
  const RowGraph& graph_;
  std::vector<bool> is_sampled_;
  std::size_t target_size_;
  std::mt19937_64 random_;
  std::vector<Row> rows_;
  Row first_unsampled_;
  std::size_t steps_ = 0;
};

RowGraph::RowGraph(const Database& db, const PredicateSpace& space, const RowSamplingKeys& keys,
                   Job& job)
    : order_(keys.get_sorted_rows(0, job)), job_(job) {
  std::set<AttributeId> attributes;
  for (const Shape& shape : space.shapes) {
    for (const Atom& atom : shape.atoms) {
      if (atom.kind == Atom::Kind::kEqual) attributes.insert(*atom.attribute);
    }
  }
  std::vector<EncodedColumnPair> edges;
  for (const AttributeId id : attributes) {
    edges.push_back({space.attributes[id].codes, space.attributes[id].codes});
    indexes_.emplace_back();
  }
  for (const Matcher& matcher : db.matchers) {
    if (matcher.right_columns.empty() || matcher.left_columns[0].table != 0 ||
        matcher.right_columns[0].table != 0)
      continue;
    edges.push_back(get_matcher_codes(matcher));
    indexes_.emplace_back().matcher = &matcher;
  }
  job.parallel_for(indexes_.size(), [&](std::size_t i) {
    indexes_[i].codes = edges[i].left.gather_rows(order_);
    const EncodedColumnView right =
        indexes_[i].matcher != nullptr ? edges[i].right.gather_rows(order_) : indexes_[i].codes;
    indexes_[i].rows = RowBuckets(right, RowMask(order_.size(), 1), job);
  });
}

std::span<const Row> RowGraph::get_neighbors(const Index& index, Row row, std::uint64_t choice) {
  if (index.matcher == nullptr) return index.rows[index.codes[row]];
  // Codes depend on the scan order, so a match is chosen by the hash of its first row.
  std::span<const Row> chosen;
  for (const Value match : get_matches(*index.matcher, index.codes[row])) {
    const std::span<const Row> rows = index.rows[match];
    if (!rows.empty() &&
        (chosen.empty() || mix_bits(rows[0] + choice) < mix_bits(chosen[0] + choice)))
      chosen = rows;
  }
  return chosen;
}

// A step favors small groups, because any sample has enough pairs of the large ones.
std::vector<Row> RowGraph::sample_by_random_walk(double ratio, std::size_t length,
                                                 std::uint64_t salt) const {
  SampleBuilder sample(*this, ratio, salt);
  while (!sample.is_full()) {
    Row row = sample.choose_unsampled_row();
    sample.add_row(row);
    for (std::size_t step = 1;
         step < length && sample.next_fraction() >= kSampling.walk_stop_probability; ++step) {
      std::span<const Row> chosen;
      double total = 0;
      for (const Index& index : indexes_) {
        const std::span<const Row> rows = get_neighbors(index, row, sample.next_integer());
        if (rows.empty() || (rows.size() == 1 && rows[0] == row)) continue;
        const double weight = 1 / std::sqrt(static_cast<double>(rows.size()));
        total += weight;
        if (sample.next_fraction() * total <= weight) chosen = rows;
      }
      if (chosen.empty()) break;
      const Row from = row;
      while (row == from) row = sample.choose_row(chosen);
      sample.add_row(row);
    }
  }
  return sample.finish();
}

std::vector<Row> RowGraph::sample_by_bfs(double ratio, std::size_t length,
                                         std::uint64_t salt) const {
  SampleBuilder sample(*this, ratio, salt);
  while (!sample.is_full()) {
    std::vector<std::pair<Row, std::size_t>> queue;  // with the hops from the first pair
    const auto visit = [&](Row row, std::size_t hops) {
      if (queue.size() < kSampling.bfs_max_neighborhood && sample.add_row(row))
        queue.emplace_back(row, hops);
    };
    for (int end = 0; end < 2 && !sample.is_full(); ++end) visit(sample.choose_unsampled_row(), 0);
    for (std::size_t next = 0; next < queue.size() && queue[next].second + 1 < length; ++next) {
      const auto [row, hops] = queue[next];
      for (const Index& index : indexes_) {
        const std::span<const Row> rows = get_neighbors(index, row, sample.next_integer());
        if (rows.size() > kSampling.bfs_max_whole_group) {
          visit(sample.choose_row(rows), hops + 1);
          continue;
        }
        for (const Row neighbor : rows) visit(neighbor, hops + 1);
      }
    }
  }
  return sample.finish();
}

}  // namespace ree
