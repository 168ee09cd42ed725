// Each cell is clean (z = 1) with probability theta, and otherwise drawn from P_noise, which is
// uniform. A rule is active (u = 1) with a fixed probability in each row that has its precondition
// in clean cells, and then sets the consequence's true value. A clean cell that no rule sets is
// drawn from P_data, the smoothed frequencies, which already include theta. The score is the
// log-likelihood of x, z and u, minus the description length of the rules. Three steps alternate:
//
//   structural M-step  admits candidates, best first, for as long as one raises the score
//   Viterbi E-step     finds the most probable z and u of each row, flipping one cell at a time
//   M-step             estimates theta from them
#include "cleaning/inference/constant_model.h"

#include <algorithm>
#include <queue>

#include "cleaning/parameters.h"
#include "ree/common/assert.h"
#include "ree/common/loops.h"
#include "ree/common/statistics.h"

namespace ree::clean {
namespace {

constexpr auto& kModel = kCleaning.inference;
constexpr std::size_t kChunkRows = 1024;
const double kLogActive = std::log(kModel.rule_active_probability);
const double kLogInactive = std::log(1 - kModel.rule_active_probability);

}  // namespace

class ConstantModel::RowDecoder {
 public:
  RowDecoder(const ConstantModel& model, const std::vector<EncodedColumnView>& columns)
      : model_(model), columns_(columns), cells_(columns.size()) {}

  void decode_row(Row row) {
    matched_.clear();
    suspects_.clear();
    const auto holds = [&](Item item) { return columns_[item.column][row] == item.value; };
    for (ColumnId column; column < cells_.size(); ++column) {
      const Value value = columns_[column][row];
      const ColumnModel& model = model_.models_[column];
      cells_[column] = {value};
      if (value != kNull && model.dirty + model.noise > model.data[value]) {
        suspects_.push_back(column);
      }
      const auto rules = model_.rules_by_first_item_.find({column, value});
      if (rules == model_.rules_by_first_item_.end()) continue;
      for (const std::size_t position : rules->second) {
        const Association& rule = model_.rules_[position];
        if (columns_[rule.consequence.column][row] == kNull ||
            !std::ranges::all_of(rule.precondition, holds)) {
          continue;
        }
        matched_.push_back(&rule);
        if (holds(rule.consequence)) continue;
        suspects_.push_back(rule.consequence.column);
        for (const Item item : rule.precondition) suspects_.push_back(item.column);
      }
    }
    std::ranges::sort(suspects_);
    suspects_.erase(std::unique(suspects_.begin(), suspects_.end()), suspects_.end());
    for (double best = compute_score(); !suspects_.empty();) {
      auto chosen = suspects_.end();
      for (auto suspect = suspects_.begin(); suspect != suspects_.end(); ++suspect) {
        cells_[*suspect].dirty = true;
        const double flipped = compute_score();
        cells_[*suspect].dirty = false;
        if (flipped > best + 1e-9) std::tie(best, chosen) = std::pair(flipped, suspect);
      }
      if (chosen == suspects_.end()) break;
      cells_[*chosen].dirty = true;
      suspects_.erase(chosen);
    }
    compute_score();
  }

  [[nodiscard]] State get_state(ColumnId column) const {
    const Cell& cell = cells_[column];
    if (cell.dirty) return cell.right_value == kNull ? kDirty : kContradicted;
    return cell.generated ? kGenerated : kFree;
  }
  // A cell that no rule sets is dirty, too, if noise accounts for most rows with its value.
  [[nodiscard]] bool is_dirty(ColumnId column) const {
    const ColumnModel& model = model_.models_[column];
    const Value value = cells_[column].value;
    if (get_state(column) != kFree || value == kNull || !model.is_measured)
      return get_state(column) >= kDirty;
    return model.get_log_probability(kDirty, value) >
           model.get_log_probability(kFree, value) - std::log(2);
  }
  [[nodiscard]] Value get_right_value(ColumnId column) const { return cells_[column].right_value; }

 private:
  struct Cell {
    Value value;
    bool dirty = false;
    bool generated = false;
    Value right_value{};
  };

  // Returns the log-likelihood of the row for the current z and the best u.
  double compute_score() {
    for (Cell& cell : cells_) std::tie(cell.generated, cell.right_value) = std::pair(false, kNull);
    double total = 0;
    for (const Association* rule : matched_) {
      const auto is_dirty = [&](Item item) { return cells_[item.column].dirty; };
      if (std::ranges::any_of(rule->precondition, is_dirty)) continue;
      Cell& cell = cells_[rule->consequence.column];
      const bool agrees = cell.value == rule->consequence.value;
      // The factor F is 0 if a rule is active and its consequence is clean and false, or dirty and
      // true.
      const bool is_active = agrees != cell.dirty;
      total += is_active ? kLogActive : kLogInactive;
      cell.generated |= is_active && agrees;
      if (is_active && !agrees && cell.right_value == kNull)
        cell.right_value = rule->consequence.value;
    }
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      const Cell& cell = cells_[column];
      const ColumnModel& model = model_.models_[column];
      if (cell.value == kNull) continue;
      total += model.get_log_probability(get_state(ColumnId(column)), cell.value);
    }
    return total;
  }

  const ConstantModel& model_;
  const std::vector<EncodedColumnView>& columns_;
  std::vector<Cell> cells_;
  std::vector<const Association*> matched_;
  std::vector<ColumnId> suspects_;
};

ConstantModel::ConstantModel(std::vector<EncodedColumnView> columns, Job& job)
    : columns_(std::move(columns)),
      row_count_(columns_[0].size()),
      job_(job),
      models_(columns_.size()),
      states_(columns_.size(), std::vector<State>(row_count_, kFree)) {
  run_maximization_step();
}

void ConstantModel::fit(const std::vector<Association>& candidates) {
  REE_ASSERT(rules_.empty());
  index_items(candidates);
  admitted_.assign(candidates.size(), false);
  initialize_noise(candidates);
  for (int iteration = 0; iteration < kModel.structural_iterations; ++iteration) {
    job_.report_progress("fitting the model", double(iteration) / kModel.structural_iterations);
    if (run_structural_step(candidates) == 0) break;
    run_expectation_step();
    run_maximization_step();
  }
}

void ConstantModel::index_items(const std::vector<Association>& candidates) {
  const auto index = [&](Item item) {
    const auto [entry, is_new] = item_rows_.try_emplace(item, row_count_);
    for (std::size_t row = 0; is_new && row < row_count_; ++row) {
      entry->second[row] = columns_[item.column][row] == item.value;
    }
  };
  for (const Association& rule : candidates) {
    job_.check_interrupts();
    std::ranges::for_each(rule.precondition, index);
    index(rule.consequence);
    index({rule.consequence.column, kNull});
  }
}

boost::dynamic_bitset<> ConstantModel::find_rows(const std::vector<Item>& items) const {
  boost::dynamic_bitset<> rows = item_rows_.at(items[0]);
  for (const Item item : items) rows &= item_rows_.at(item);
  return rows;
}

// Initializes each column's noise rate to the violation rate of its most informative candidate, or
// to that of the table's most informative candidate if its own is much weaker.
void ConstantModel::initialize_noise(const std::vector<Association>& candidates) {
  std::vector best(models_.size(),
                   std::pair(0.0, 1 / double(row_count_ + 2)));  // nats, and the rate
  for (const Association& rule : candidates) {
    job_.check_interrupts();
    const auto [column, value] = rule.consequence;
    const auto rows = find_rows(rule.precondition) - item_rows_.at({column, kNull});
    const auto matched = static_cast<double>(rows.count());
    const auto violation_count =
        static_cast<double>((rows - item_rows_.at(rule.consequence)).count());
    const double nats = matched * get_kl_divergence(violation_count / matched,
                                                    1 - std::exp(models_[column].data[value]),
                                                    kCleaning.min_baseline_rate);
    if (nats > best[column].first) best[column] = {nats, (violation_count + 1) / (matched + 2)};
  }
  const auto [max_nats, rate] = std::ranges::max(best);
  for (ColumnId column; column < models_.size(); ++column) {
    const auto [nats, own] = best[column];
    set_noise_rate(
        column, nats >= kModel.min_initial_nats_share * max_nats && own <= kModel.max_initial_noise
                    ? own
                    : rate);
  }
}

void ConstantModel::set_noise_rate(ColumnId column, double rate) {
  models_[column].dirty = std::log(rate);
  models_[column].clean = std::log(1 - rate);
}

double ConstantModel::compute_gain(const Association& rule, bool admit) {
  job_.check_interrupts();
  const auto [target, constant] = rule.consequence;
  const ColumnModel& model = models_[target];

  FixedPointSum total;
  const auto rows = find_rows(rule.precondition) - item_rows_.at({target, kNull});
  for (std::size_t row = rows.find_first(); row < row_count_; row = rows.find_next(row)) {
    const auto is_dirty = [&](Item item) { return states_[item.column][row] >= kDirty; };
    if (std::ranges::any_of(rule.precondition, is_dirty)) continue;
    const Value value = columns_[target][row];
    State& state = states_[target][row];
    const double current = model.get_log_probability(state, value);
    // Activating the rule deactivates any rule that requires another value.
    const bool agrees = value == constant;
    const double gain_if_active =
        kLogActive + model.get_log_probability(agrees ? kGenerated : kContradicted, value) -
        current + (state == (agrees ? kContradicted : kGenerated) ? kLogInactive : 0);
    total += std::max(gain_if_active, kLogInactive);
    if (admit && gain_if_active > kLogInactive) state = agrees ? kGenerated : kContradicted;
  }
  const auto get_description_length = [&](Item item) {
    return std::log(double(models_.size() * models_[item.column].values));
  };
  double description = get_description_length(rule.consequence) + std::log(double(row_count_)) / 2;
  for (const Item item : rule.precondition) description += get_description_length(item);
  return total.value() - description;
}

std::size_t ConstantModel::run_structural_step(const std::vector<Association>& candidates) {
  std::vector<double> gains(candidates.size());
  job_.parallel_for(candidates.size(), [&](std::size_t i) {
    if (!admitted_[i]) gains[i] = compute_gain(candidates[i], false);
  });
  // Admitting a rule rarely raises another's gain, so only the best one is measured again.
  std::priority_queue<std::pair<double, std::size_t>> queue;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    if (gains[i] > 0) queue.emplace(gains[i], ~i);
  }
  const std::size_t before = rules_.size();
  while (!queue.empty()) {
    const std::size_t i = ~queue.top().second;
    queue.pop();
    const std::pair entry(compute_gain(candidates[i], false), ~i);
    if (entry.first <= 0) continue;
    if (!queue.empty() && entry < queue.top()) {
      queue.push(entry);
      continue;
    }
    compute_gain(candidates[i], true);
    admitted_[i] = true;
    rules_by_first_item_[candidates[i].precondition[0]].push_back(rules_.size());
    rules_.push_back(candidates[i]);
  }
  return rules_.size() - before;
}

void ConstantModel::run_expectation_step() {
  parallel_for_chunks(row_count_, kChunkRows, job_, [&](std::size_t begin, std::size_t end) {
    RowDecoder decoder(*this, columns_);
    for (Row row(begin); row < end; ++row) {
      job_.check_interrupts();
      decoder.decode_row(row);
      for (ColumnId id; id < columns_.size(); ++id) states_[id][row] = decoder.get_state(id);
    }
  });
}

void ConstantModel::run_maximization_step() {
  // Noise is observed only in cells that a rule covers. Each rate is shrunk towards the table's.
  std::vector<double> covered(columns_.size());
  std::vector<double> dirty(columns_.size());
  double total_covered = 2;
  double total_dirty = 1;
  for (ColumnId column; column < columns_.size(); ++column) {
    job_.check_interrupts();
    ColumnModel& model = models_[column];
    model.data.assign(columns_[column].limit(), 0);
    std::vector<bool> is_observed(model.data.size());
    double present = 0;
    for (std::size_t row = 0; row < row_count_; ++row) {
      const Value value = columns_[column][row];
      const State state = states_[column][row];
      if (value == kNull) continue;
      is_observed[value] = true;
      model.data[value] += 1;
      present += 1;
      covered[column] += state == kGenerated || state == kContradicted ? 1 : 0;
      dirty[column] += state == kContradicted ? 1 : 0;
    }
    model.values =
        std::max<std::size_t>(1, std::count(is_observed.begin(), is_observed.end(), true));
    model.noise = -std::log(double(model.values));
    model.contradicted = -std::log(std::max(1.0, double(model.values) - 1));
    for (double& count : model.data)
      count = std::log((count + 1) / (present + double(model.values)));
    total_covered += covered[column];
    total_dirty += dirty[column];
  }
  const auto weight = static_cast<double>(row_count_ + 1);
  const std::size_t uncovered_count = std::ranges::count(covered, 0.0);
  for (ColumnId column; column < columns_.size(); ++column) {
    models_[column].is_measured = covered[column] > 0 || 2 * uncovered_count <= columns_.size();
    set_noise_rate(column, (dirty[column] + weight * total_dirty / total_covered) /
                               (covered[column] + weight));
  }
}

std::vector<DirtyCell> ConstantModel::find_dirty_cells(
    const std::vector<EncodedColumnView>& columns) const {
  const std::size_t rows = columns[0].size();
  std::vector<std::vector<DirtyCell>> parts(rows / kChunkRows + 1);
  parallel_for_chunks(rows, kChunkRows, job_, [&](std::size_t begin, std::size_t end) {
    RowDecoder decoder(*this, columns);
    for (Row row(begin); row < end; ++row) {
      job_.check_interrupts();
      decoder.decode_row(row);
      for (ColumnId id; id < columns.size(); ++id) {
        if (decoder.is_dirty(id))
          parts[begin / kChunkRows].push_back({row, id, decoder.get_right_value(id)});
      }
    }
  });
  std::vector<DirtyCell> cells;
  for (const auto& part : parts) cells.insert(cells.end(), part.begin(), part.end());
  return cells;
}

}  // namespace ree::clean
