// Converts between a rule and the paper's pattern format (P -> Q, tp).
#pragma once

#include <string>
#include <vector>

#include "ree/rule/rule_tree.h"

namespace ree {

// P or Q, with its part of the pattern tuple. The attributes, which are columns or expressions,
// come first, once for each use; the operators op1, op2, ... follow. The cell of an attribute is
// opN.left, opN.right, a constant that it equals, or another test such as <> 'c'. The cell of an
// operator is its SQL, such as <= or ree_match('edit', 0.8).
struct PatternSide {
  std::vector<std::string> attributes;
  std::vector<std::string> cells;
};

struct PatternFormat {
  std::vector<std::string> relations;  // such as `adult t0`
  PatternSide p;
  PatternSide q;
};

// Throws Error for UNIQUE and REFERENCES, which the format lacks.
PatternFormat to_pattern_format(const RuleTree& rule);

// Returns rule text, which still has to be parsed. Throws Error if the attributes, operators and
// cells are inconsistent.
std::string from_pattern_format(const PatternFormat& format);

}  // namespace ree
