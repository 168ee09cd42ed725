// Error detection: finds the cells of a table that are probably wrong, with their right values,
// from rules and from each column by itself. docs/cleaning.md describes the model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ree/cleaning/detection/constraint.h"
#include "ree/common/job.h"
#include "ree/rule/rule.h"
#include "ree/storage/database.h"

namespace ree::clean {

// A rule from the catalog or from a related table that is used as groups of rows. Its t0 ranges
// over the source, db.tables[0].
struct KnownRule {
  enum class Use : std::uint8_t {
    kLabel,     // only sets Finding::known_rule for the findings of an equal mined rule
    kEvidence,  // is used, and may have true exceptions
    kAccepted,  // is used, and is expected to hold
    kRejected,  // is neither used nor mined
  };

  Rule rule;
  Use use = Use::kEvidence;
  // By row of the source, or empty: whether the cell that the rule concludes is known to be right.
  std::vector<bool> exempt{};
  // `rule` with a further precondition that excludes the exempt rows, if there are any.
  std::optional<Rule> without_exempt{};
};

struct ErrorOptions {
  enum class Mode : std::uint8_t {
    kKnownRules,  // use only `rules` and `constraints`
    kRepair,      // mine rules that support cells but report none, and set Finding::risk
    kDetect,      // let mined rules and single columns report cells too
  };

  std::vector<KnownRule> rules;
  std::span<const Constraint> constraints;
  std::shared_ptr<const NumberSource> numbers;  // without it, no value has a magnitude
  // The unique index that identifies the rows of a table without a primary key.
  std::vector<ColumnId> unique_key;
  Mode mode = Mode::kDetect;
  // By default, cells that are clearly more likely wrong than right, and both sides of a tie.
  std::optional<double> min_probability;
};

struct Finding {
  // docs/cleaning.md defines these, by the names that get_type_name returns.
  enum class Type : std::uint8_t {
    kConflict,
    kTypo,
    kCase,
    kWhitespace,
    kEncoding,
    kFormat,
    kUnit,
    kMissing,
    kOutlier,
    kDomain,
    kDefault,
    kDuplicate,
  };

  // Why writing the suggestion might overwrite a right value.
  enum class Risk : std::uint8_t {
    kNone,
    kValueChange,  // the group's right value may have been different at the row's time
    kPlaceholder,  // the group's key or the suggestion seems to stand for a missing value
  };

  Row row;
  ColumnId column;
  double probability = 0;
  Type type = Type::kConflict;
  std::optional<std::string> suggestion;
  std::optional<Value> suggested_value;    // the code of `suggestion`, if it is known to have one
  bool is_from_other_column = false;       // so the suggestion may not fit the column's type
  std::vector<std::string> alternatives;   // the likeliest values, if there is no suggestion
  std::optional<std::size_t> known_rule;   // an index in ErrorOptions::rules
  const Constraint* constraint = nullptr;  // or an element of ErrorOptions::constraints
  std::string rule;                        // empty if the only evidence is the column itself
  std::string evidence;
  Risk risk = Risk::kNone;
  // For a misspelling in the newest row of its group, the row before. If a repair has replaced the
  // same value there, the value recurs, and is a change.
  std::optional<Row> previous_row;

  [[nodiscard]] const char* get_type_name() const;
  // There must be a suggestion.
  [[nodiscard]] CellChange get_change() const;
};

// Returns the suspect cells of db.tables[0], most probable first. The primary key is never suspect.
// In Mode::kRepair, the rows must be in their physical order.
std::vector<Finding> find_errors(const Database& db, const ErrorOptions& options, Job& job);

}  // namespace ree::clean
