// Counts the rules that a discovery finds in a sample on the whole table. One scan in chunks serves
// all single-row rules and dependencies on the source, and SQL counts any others.
#pragma once

#include <vector>

#include "postgres/scan/dataset.h"
#include "ree/evaluation/templates/external_table.h"

namespace ree::pg {

// The rules are bound to `sample`. It reads under the active snapshot.
class StreamedTable final : public ExternalTable {
 public:
  explicit StreamedTable(Dataset& sample) : sample_(sample) {}

  std::vector<Counts> count_rules(const std::vector<Rule>& rules) override;
  std::vector<std::vector<Tally>> count_patterns(const std::vector<Rule>& rules) override;
  std::vector<Pattern> find_frequent_patterns(const Rule& rule, std::uint64_t min_rows) override;
  [[nodiscard]] std::size_t get_unused_bytes() const override;

 private:
  Dataset& sample_;
};

}  // namespace ree::pg
