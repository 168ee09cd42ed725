// Counts templates on the samples of PairSampler. The sample is partitioned by a layout, and each
// group yields a chain of pairs. Pairs are counted per cell, which is a set of groups that no
// condition distinguishes, so the counts of a pattern are a sum over cells.
#include <algorithm>
#include <ranges>
#include <tuple>

#include "discovery/pruning/pair_sampler.h"
#include "discovery/pruning/parameters.h"
#include "ree/common/hash.h"

namespace ree {
namespace {

// A cell's key has one digit per attribute: the condition code.
constexpr unsigned kDigitBits = 8;
static_assert(kMaxAtoms * kDigitBits <= 64);

}  // namespace

class PairSampler::TemplateScanner {
 public:
  TemplateScanner(PairSampler& sampler, const Sample& sample)
      : sampler_(sampler),
        space_(sampler.space_),
        sample_(sample),
        partitioner_(sampler.refiner_, sample) {}

  void scan_layout(const Layout& layout) {
    const Pli& pli = partitioner_.partition({layout.equal.data(), layout.equal.size()});
    cell_count_ = 0;
    indexes_.clear();
    for (const Group group : pli.groups()) add_group(layout, pli.rows(group));
    total_.reset(sampler_.lanes_);
    for (Cell& cell : get_cells()) {
      sample_.signatures.value().compare_pairs(cell.pairs, cell.counts);
      total_.add(cell.counts);
    }
  }

  // `t` must have the latest layout. The result is valid until the next call.
  TemplateCounts count_template(const Template& t) {
    if (!space_.has_condition(t)) return {sample_.weight, 0, {&total_, 1}, &total_};
    assign_patterns(t);
    const float min_rows = kPruning.min_pattern_fraction *
                           static_cast<float>(sampler_.problem_.criteria.min_rows) /
                           static_cast<float>(sampler_.problem_.row_count) / sample_.weight;
    std::size_t frequent_count = 0;
    for (SampledPattern& pattern : patterns_) {
      if (static_cast<float>(pattern.rows) < min_rows || !matches_conditions(t, pattern.example))
        continue;
      if (frequent_count == pattern_counts_.size()) pattern_counts_.emplace_back();
      pattern_counts_[frequent_count].reset(sampler_.lanes_);
      pattern.counts_index = frequent_count++;
    }
    for (const Cell& cell : get_cells()) {
      if (const std::optional<std::size_t> index = patterns_[cell.pattern].counts_index)
        pattern_counts_[*index].add(cell.counts);
    }
    const bool root_is_condition = space_.get_atom(t, 0).kind == Atom::Kind::kCondition;
    return {sample_.weight,
            root_is_condition ? 0 : sample_.unseen_fraction,
            {pattern_counts_.data(), frequent_count},
            &total_};
  }

 private:
  struct Cell {
    std::uint64_t key = 0;
    Row example;
    std::vector<std::pair<Row, Row>> pairs;
    PairSampleCounts counts;
    std::size_t pattern = 0;
  };
  struct SampledPattern {
    Row example;
    std::uint32_t rows = 0;
    std::optional<std::size_t> counts_index{};
  };

  std::span<Cell> get_cells() { return {cells_.data(), cell_count_}; }

  Cell& get_cell(const Layout& layout, Row row) {
    std::uint64_t key = 0;
    for (const AttributeId id : layout.equal) {
      const ConditionCodes& codes = sampler_.condition_codes_[id];
      const bool has_digit = codes.limit > 1 && codes.limit <= 1U << kDigitBits;
      key = key << kDigitBits | (has_digit ? codes.by_value[sample_.codes[id][row]] : kNull);
    }
    const auto [entry, is_new] = indexes_.try_emplace(key, cell_count_);
    if (!is_new) return cells_[entry->second];
    if (cell_count_ == cells_.size()) cells_.emplace_back();
    Cell& cell = cells_[cell_count_++];
    cell.key = key;
    cell.example = row;
    cell.pairs.clear();
    cell.counts.reset(sampler_.lanes_);
    return cell;
  }

  void add_group(const Layout& layout, std::span<const Row> rows) {
    const auto size = static_cast<std::uint32_t>(rows.size() - 1 + sample_.is_partial[rows[0]]);
    if (size == 0) return;
    Cell& cell = get_cell(layout, rows[0]);
    cell.counts.rows += size;
    for (std::size_t i = 1; i < rows.size(); ++i) {
      const auto differs = [&](AttributeId id) {
        const Value a = sample_.codes[id][rows[i - 1]];
        const Value b = sample_.codes[id][rows[i]];
        return a != b && a != kNull && b != kNull;
      };
      if (std::ranges::all_of(layout.differing, differs))
        cell.pairs.emplace_back(rows[i - 1], rows[i]);
    }
  }

  // Cells have the same pattern if their keys agree on the digits of the template's conditions.
  void assign_patterns(const Template& t) {
    std::uint64_t mask = 0;
    for (const Atom& atom : space_.get_atoms(t)) {
      if (atom.kind != Atom::Kind::kOther)
        mask = mask << kDigitBits | (atom.kind == Atom::Kind::kCondition ? UINT8_MAX : 0);
    }
    indexes_.clear();
    patterns_.clear();
    for (Cell& cell : get_cells()) {
      const auto [entry, is_new] = indexes_.try_emplace(cell.key & mask, patterns_.size());
      if (is_new) patterns_.push_back({cell.example});
      cell.pattern = entry->second;
      patterns_[cell.pattern].rows += cell.counts.rows;
    }
  }

  [[nodiscard]] bool matches_conditions(const Template& t, Row row) const {
    return std::ranges::all_of(space_.get_atoms(t), [&](const Atom& atom) {
      return atom.kind != Atom::Kind::kCondition ||
             std::ranges::binary_search(atom.values, sample_.codes[*atom.attribute][row]);
    });
  }

  PairSampler& sampler_;
  const PredicateSpace& space_;
  const Sample& sample_;
  Partitioner partitioner_;
  HashMap<std::uint64_t, std::size_t> indexes_;  // from a key to its cell or its pattern
  std::vector<Cell> cells_;                      // those from cell_count_ on are kept for reuse
  std::size_t cell_count_ = 0;
  PairSampleCounts total_;
  std::vector<SampledPattern> patterns_;
  std::vector<PairSampleCounts> pattern_counts_;
};

bool PairSampler::can_sample(const Template& t) const {
  const Shape::Kind kind = space_.shapes[t.shape].kind;
  return (kind == Shape::Kind::kRow || kind == Shape::Kind::kPair) && !t.atoms.empty() &&
         std::ranges::all_of(space_.get_atoms(t), [&](const Atom& atom) {
           if (!atom.attribute) return false;
           return atom.kind == Atom::Kind::kCondition
                      ? condition_codes_[*atom.attribute].limit <= 1U << kDigitBits
                      : atom.kind == Atom::Kind::kEqual || atom.is_inequality();
         });
}

PairSampler::Layout PairSampler::get_layout(const Template& t, std::size_t index) const {
  Layout layout{{}, {}, index};
  for (const Atom& atom : space_.get_atoms(t))
    (atom.is_inequality() ? layout.differing : layout.equal).push_back(*atom.attribute);
  if (layout.equal.empty()) layout.equal.emplace_back(space_.attributes.size());
  return layout;
}

void PairSampler::scan_templates(
    std::span<const Template* const> templates,
    const std::function<void(std::size_t, const TemplateCounts&)>& visit) {
  using Layouts = std::span<const Layout>;
  std::vector<Layout> layouts;
  layouts.reserve(templates.size());
  for (std::size_t i = 0; i < templates.size(); ++i)
    layouts.push_back(get_layout(*templates[i], i));
  std::ranges::sort(layouts, {}, [](const Layout& a) { return std::tie(a.equal, a.differing); });
  const auto for_each_chunk = [&](Layouts all, auto is_same_chunk, auto body) {
    const std::vector<Layouts> chunks(std::from_range, all | std::views::chunk_by(is_same_chunk));
    job_.parallel_for(chunks.size(), [&](std::size_t i) { body(chunks[i]); });
  };
  const auto same_root = [](const Layout& a, const Layout& b) { return a.equal[0] == b.equal[0]; };
  const auto same_prefix = [](const Layout& a, const Layout& b) {
    return std::equal(a.equal.begin(), a.equal.end() - 1, b.equal.begin(), b.equal.end() - 1);
  };
  const auto same_pairs = [](const Layout& a, const Layout& b) {
    return a.equal == b.equal && a.differing == b.differing;
  };
  for_each_chunk(layouts, same_root, [&](Layouts of_root) {
    const Sample& sample = acquire_sample(of_root[0].equal[0], of_root);
    for_each_chunk(of_root, same_prefix, [&](Layouts of_prefix) {
      TemplateScanner scanner(*this, sample);
      for (const auto same : of_prefix | std::views::chunk_by(same_pairs)) {
        job_.check_interrupts();
        scanner.scan_layout(same.front());
        for (const Layout& layout : same)
          visit(layout.template_index, scanner.count_template(*templates[layout.template_index]));
      }
    });
    release_sample(of_root[0].equal[0]);
  });
}

}  // namespace ree
