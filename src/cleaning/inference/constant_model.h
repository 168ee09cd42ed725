// The generative model of ree_infer, in which constant rules and noise produce the cells of each
// row, and the structural EM that selects its rules from association rules.
#pragma once

#include <boost/dynamic_bitset.hpp>
#include <map>
#include <span>
#include <vector>

#include "cleaning/inference/associations.h"
#include "ree/cleaning/inference/infer.h"

namespace ree::clean {

class ConstantModel {
 public:
  ConstantModel(std::vector<EncodedColumnView> columns, Job& job);

  // Adds the `candidates` that improve the score. Among equal gains, the lowest index wins.
  void fit(const std::vector<Association>& candidates);
  [[nodiscard]] const std::vector<Association>& rules() const { return rules_; }
  // Runs the Viterbi E-step on `columns`, which may have other rows than the fitted ones.
  [[nodiscard]] std::vector<DirtyCell> find_dirty_cells(
      const std::vector<EncodedColumnView>& columns) const;

 private:
  enum State : std::uint8_t {
    kFree,       // clean, and drawn from the data model
    kGenerated,  // clean, and set by a rule
    kDirty,
    kContradicted,  // dirty, and contradicted by a rule
  };
  // All probabilities are natural logarithms.
  struct ColumnModel {
    std::vector<double> data;  // P_data, by Value
    double contradicted = 0;   // P_noise, given that it differs from the right value
    double noise = 0;          // P_noise
    double clean = 0;          // theta
    double dirty = 0;          // 1 - theta
    std::size_t values = 0;
    bool is_measured = false;  // whether rules cover this column, or most columns

    [[nodiscard]] double get_log_probability(State state, Value value) const {
      if (state >= kDirty) return dirty + (state == kContradicted ? contradicted : noise);
      return state == kGenerated ? clean : data[value];
    }
  };
  class RowDecoder;

  [[nodiscard]] boost::dynamic_bitset<> find_rows(const std::vector<Item>& items) const;
  void index_items(const std::vector<Association>& candidates);
  void initialize_noise(const std::vector<Association>& candidates);
  void set_noise_rate(ColumnId column, double rate);
  // Returns the increase in score from adding `rule`. If `admit`, also updates the cell states.
  double compute_gain(const Association& rule, bool admit);
  std::size_t run_structural_step(const std::vector<Association>& candidates);
  void run_expectation_step();
  void run_maximization_step();

  std::vector<EncodedColumnView> columns_;
  std::size_t row_count_;
  Job& job_;
  std::vector<ColumnModel> models_;
  std::vector<std::vector<State>> states_;  // by column, then by row
  std::map<Item, boost::dynamic_bitset<>> item_rows_;
  std::vector<Association> rules_;
  std::vector<bool> admitted_;  // by candidate
  std::map<Item, std::vector<std::size_t>> rules_by_first_item_;
};

}  // namespace ree::clean
