// Evaluates saved and discovered rules on a Dataset, as the Constraints of error detection.
#pragma once

#include <optional>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/scan/dataset.h"
#include "ree/cleaning/detection/constraint.h"

namespace ree::pg {

// Whether error detection uses the rule as a Constraint. The others are dependencies, lookups and
// comparisons with constants, which it uses as groups of rows.
bool is_constraint_form(const RuleTree& rule);

class ConstraintBuilder {
 public:
  // `dataset` and `numbers` must outlive the constraints.
  ConstraintBuilder(Dataset& dataset, const NumberSource& numbers)
      : dataset_(dataset), numbers_(numbers) {}

  // Binds a planned rule, and throws its errors. `constraint` has the fields that say how to use
  // it. Does nothing unless the rule judges rows of the source.
  void add_rule(const StoredRule& stored, clean::Constraint constraint);
  // Adds a dependency, which is only there for find_violated_constraint.
  void add_dependency(const Rule& rule);

  // Evaluates the rules. One that raises an error is left out.
  std::vector<clean::Constraint> build() &&;

 private:
  struct Entry {
    clean::Constraint constraint;
    RuleTree tree;
    std::string time_zone;
    std::optional<Rule> bound;  // absent if the engine cannot evaluate it
    std::vector<bool> exempt;   // of a rule that is not bound
  };

  void attach_test(Entry& entry);

  Dataset& dataset_;
  const NumberSource& numbers_;
  std::vector<Entry> entries_;
  std::vector<clean::Constraint> dependencies_;
};

}  // namespace ree::pg
