// Counts pairs under order comparisons as a dominance counting problem.
//
// The links that are not order comparisons partition the pairs into blocks. Within a block, each
// order link is one dimension in which the right row must be below the left row. The rows become
// events, sorted by the first dimension: a right row inserts its consequence code into a Fenwick
// tree, and a left row queries it. Each further dimension is removed by divide and conquer
// (Bentley, "Multidimensional divide-and-conquer", 1980). A block of n rows with k order links
// takes O(n log^k n) time and O(n) memory.
#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "evaluation/query.h"
#include "ree/common/assert.h"
#include "ree/common/radix_sort.h"

namespace ree {
namespace {

// A multiset of the right rows' codes in a consequence. An order comparison needs prefix sums and
// uses `counts_` as a Fenwick tree; other operators use it as a plain histogram.
class alignas(64) CodeMultiset {
 public:
  explicit CodeMultiset(const Link& consequence)
      : consequence_(consequence),
        is_ordered_(is_order_operator(consequence.op)),
        counts_(consequence.codes.limit()) {}

  [[nodiscard]] std::uint32_t size() const { return size_; }

  void insert(Value code) {
    ++size_;
    for (std::size_t i = code; i < counts_.size(); i = get_parent(i)) ++counts_[i];
  }

  // Calling this for every inserted code empties the multiset.
  void clear_code(Value code) {
    size_ = 0;
    for (std::size_t i = code; i < counts_.size() && counts_[i] != 0; i = get_parent(i)) {
      counts_[i] = 0;
    }
  }

  // Returns the number of elements that satisfy the consequence with the left code `code`.
  [[nodiscard]] std::uint32_t count_satisfying(Value code) const {
    return count_satisfying_rows(consequence_, code, size_, counts_, [&](std::size_t end) {
      std::uint32_t sum = 0;
      for (std::size_t i = end - 1; i > 0; i &= i - 1) sum += counts_[i];
      return sum;
    });
  }

 private:
  [[nodiscard]] std::size_t get_parent(std::size_t index) const {
    return is_ordered_ ? index + (index & (0 - index)) : SIZE_MAX;
  }

  const Link& consequence_;
  bool is_ordered_;
  std::vector<std::uint32_t> counts_;
  std::uint32_t size_ = 0;
};

// Accumulates the Degrees of one consequence. Blocks with disjoint left rows may be added
// concurrently.
class DominanceCounter {
 public:
  DominanceCounter(std::span<const Link> dimensions, const Link& consequence, bool distinct,
                   const Job& job)
      : dimensions_(dimensions),
        consequence_(consequence),
        distinct_(distinct),
        job_(job),
        multisets_(job.thread_count()) {
    degrees_.support.resize(consequence.codes.left.size());
    degrees_.decided.resize(consequence.codes.left.size());
  }

  void add_block(const PairBlock& block) {
    EventList events;
    events.reserve(block.left.size() + block.right.size());
    const auto add_events = [&](std::span<const Row> rows, CodeView codes, std::uint32_t is_right) {
      for_each_checked(rows.size(), job_, [&](std::size_t i) {
        if (codes[rows[i]] != kNull) events.push_back({is_right, codes[rows[i]], rows[i]});
      });
    };
    add_events(block.right, consequence_.codes.right.view(), 1);
    add_events(block.left, consequence_.codes.left.view(), 0);
    const std::span<Event> span(events.data(), events.size());
    if (!dimensions_.empty()) {
      assign_keys(span, 0);
      radix_sort(span, job_, [](const Event& event) { return event.key; });
    }
    count_dominated(span, 1, block.sign);
    if (distinct_) subtract_self_pairs(block);
  }

  Degrees release_degrees() { return std::move(degrees_); }

 private:
  struct Event {
    // The coordinate in the current dimension, with the lowest bit set for a right row. A pair
    // satisfies the dimension exactly if the key of its right row is the lower one.
    std::uint32_t key = 0;
    Value code;  // in the consequence
    Row row;

    [[nodiscard]] bool is_right() const { return (key & 1U) != 0; }
  };
  // Up to this many events, comparing all pairs is faster than the Fenwick tree's cache misses.
  static constexpr std::size_t kMaxNaiveEvents = 32;
  static constexpr std::size_t kMinParallelEvents = 32768;
  using EventList = boost::container::small_vector<Event, 2 * kMaxNaiveEvents>;

  void assign_keys(std::span<Event> events, std::size_t dimension) const {
    const Link& link = dimensions_[dimension];
    const bool is_reversed = link.op == Op::kLt || link.op == Op::kLe;
    const std::uint32_t left_offset = link.op == Op::kLe || link.op == Op::kGe ? 2 : 0;
    const auto max_code = static_cast<std::uint32_t>(link.codes.limit() - 1);
    const std::array sides{link.codes.left.view(), link.codes.right.view()};
    for_each_checked(events.size(), job_, [&](std::size_t i) {
      Event& event = events[i];
      const std::uint32_t code = sides[event.key & 1U][event.row];
      event.key = 2 * (is_reversed ? max_code - code : code) + (event.is_right() ? 1 : left_offset);
    });
  }

  [[nodiscard]] bool satisfies_dimensions(Row left, Row right, std::size_t first) const {
    for (std::size_t d = first; d < dimensions_.size(); ++d) {
      const Link& link = dimensions_[d];
      if (!evaluate_comparison(link.op, link.codes.left[left], link.codes.right[right]))
        return false;
    }
    return true;
  }

  void add_to_row(Row row, std::uint32_t support, std::uint32_t decided, std::uint32_t sign) {
    degrees_.support[row] += sign * support;
    degrees_.decided[row] += sign * decided;
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is at most log2(n) per dimension

  // Counts, for each left event, the earlier right events that satisfy all dimensions from
  // `dimension` on. Reorders `events`.
  void count_dominated(std::span<Event> events, std::size_t dimension, std::uint32_t sign) {
    if (events.size() <= kMaxNaiveEvents) {
      count_naively(events, dimension, sign);
    } else if (dimension >= dimensions_.size()) {
      count_by_sweep(events, sign);
    } else {
      assign_keys(events, dimension);
      count_by_merge_sort(events, dimension, sign);
    }
  }

  // The same, given the keys of `dimension`. Leaves `events` sorted by key.
  void count_by_merge_sort(std::span<Event> events, std::size_t dimension, std::uint32_t sign) {
    if (events.size() <= kMaxNaiveEvents) {
      count_naively(events, dimension, sign);
      std::ranges::sort(events, {}, &Event::key);
      return;
    }
    const std::array halves{events.first(events.size() / 2), events.subspan(events.size() / 2)};
    const auto count_half = [&](std::size_t i) { count_by_merge_sort(halves[i], dimension, sign); };
    if (events.size() >= kMinParallelEvents) {
      job_.parallel_for(2, count_half);
    } else {
      count_half(0);
      count_half(1);
    }

    // The remaining pairs have their right event in the first half and their left event in the
    // second. In merge order, these events satisfy `dimension` too.
    const EventList first_half(halves[0].begin(), halves[0].end());
    EventList crossing(events.size());
    std::size_t crossing_count = 0;
    std::size_t first = 0;
    std::size_t second = first_half.size();
    for_each_checked(events.size(), job_, [&](std::size_t i) {
      const bool is_first =
          second == events.size() ||
          (first < first_half.size() && first_half[first].key <= events[second].key);
      const Event event = is_first ? first_half[first++] : events[second++];
      events[i] = crossing[crossing_count] = event;
      crossing_count += is_first == event.is_right() ? 1 : 0;
    });
    count_dominated({crossing.data(), crossing_count}, dimension + 1, sign);
  }

  // NOLINTEND(misc-no-recursion)

  void count_naively(std::span<const Event> events, std::size_t dimension, std::uint32_t sign) {
    std::array<const Event*, kMaxNaiveEvents> rights{};
    std::size_t right_count = 0;
    for (const Event& event : events) {
      if (event.is_right()) {
        rights[right_count++] = &event;
        continue;
      }
      std::uint32_t support = 0;
      std::uint32_t decided = 0;
      for (const Event* right : std::span(rights).first(right_count)) {
        if (!satisfies_dimensions(event.row, right->row, dimension)) continue;
        ++decided;
        support += consequence_.holds(event.code, right->code) ? 1 : 0;
      }
      add_to_row(event.row, support, decided, sign);
    }
  }

  void count_by_sweep(std::span<const Event> events, std::uint32_t sign) {
    job_.check_interrupts();
    std::optional<CodeMultiset>& slot = multisets_[Job::worker_index()];
    CodeMultiset& codes = slot ? *slot : slot.emplace(consequence_);
    for_each_checked(events.size(), job_, [&](std::size_t i) {
      const Event& event = events[i];
      if (event.is_right()) {
        codes.insert(event.code);
      } else if (codes.size() > 0) {
        add_to_row(event.row, codes.count_satisfying(event.code), codes.size(), sign);
      }
    });
    for_each_checked(events.size(), job_, [&](std::size_t i) {
      if (events[i].is_right()) codes.clear_code(events[i].code);
    });
  }

  void subtract_self_pairs(const PairBlock& block) {
    const bool has_same_rows = std::ranges::equal(block.left, block.right);
    for_each_checked(block.right.size(), job_, [&](std::size_t i) {
      const Row row = block.right[i];
      if (!satisfies_dimensions(row, row, 0)) return;
      if (!has_same_rows && !std::binary_search(block.left.begin(), block.left.end(), row)) return;
      const Value truth = consequence_.evaluate(row, row);
      add_to_row(row, truth == kTrue ? 1 : 0, truth != kNull ? 1 : 0, 0 - block.sign);
    });
  }

  std::span<const Link> dimensions_;
  const Link& consequence_;
  bool distinct_;
  const Job& job_;
  std::vector<std::optional<CodeMultiset>> multisets_;  // per worker; empty between sweeps
  Degrees degrees_;
};

class OrderBindings final : public PairBindings {
 public:
  OrderBindings(std::unique_ptr<BlockBindings> blocks, std::vector<Link> order_links, bool distinct,
                const Job& job)
      : blocks_(std::move(blocks)),
        order_links_(std::move(order_links)),
        distinct_(distinct),
        job_(job) {
    // Event::key holds twice the code.
    for (const Link& link : order_links_) REE_ASSERT(link.codes.limit() <= INT32_MAX);
  }

  [[nodiscard]] Degrees count_degrees(const Link* consequence) const override {
    if (consequence != nullptr) return count_blocks(order_links_, *consequence);
    // The last link takes the role of the consequence, which saves one dimension.
    REE_ASSERT(!order_links_.empty());
    Degrees degrees =
        count_blocks(std::span(order_links_).first(order_links_.size() - 1), order_links_.back());
    degrees.decided = degrees.support;
    return degrees;
  }

 private:
  [[nodiscard]] Degrees count_blocks(std::span<const Link> dimensions,
                                     const Link& consequence) const {
    DominanceCounter counter(dimensions, consequence, distinct_, job_);
    blocks_->for_each_block([&](const PairBlock& block) { counter.add_block(block); });
    return counter.release_degrees();
  }

  std::unique_ptr<BlockBindings> blocks_;
  std::vector<Link> order_links_;
  bool distinct_;
  const Job& job_;
};

}  // namespace

std::unique_ptr<PairBindings> make_order_bindings(std::unique_ptr<BlockBindings> blocks,
                                                  std::vector<Link> order_links, bool distinct,
                                                  const Job& job) {
  return std::make_unique<OrderBindings>(std::move(blocks), std::move(order_links), distinct, job);
}

}  // namespace ree
