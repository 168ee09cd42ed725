#include "ree/evaluation/keys.h"

#include "evaluation/query.h"
#include "ree/common/assert.h"

namespace ree {

EncodedColumnView encode_key(const Database& db, std::span<const ColumnRef> columns,
                             const Job& job) {
  EncodedColumnView key = EncodedColumnView::from_column(db.column(columns[0]));
  for (const ColumnRef column : columns.subspan(1)) {
    key = combine_codes(key, EncodedColumnView::from_column(db.column(column)), job);
  }
  return key;
}

RowCounts measure_key(const Database& db, const Rule& rule, const Job& job) {
  REE_ASSERT(!rule.key.empty());
  std::optional<EncodedColumnPair> key;
  for (const auto& [source, target] : rule.key) {
    const EncodedColumnPair part =
        get_aligned_codes(db, rule.column(source), rule.column(target), false);
    key = key ? combine_codes(*key, part, job) : part;
  }
  const ConjunctiveQuery query(db, rule, job);
  const RowMask& sources = query.rows[rule.consequence.left.var];
  const RowMask& targets = query.rows[rule.consequence.right.var];
  std::vector<std::uint32_t> target_counts(key->limit());
  for (std::size_t row = 0; row < targets.size(); ++row) {
    job.check_interrupts(row);
    target_counts[key->right[row]] += targets[row];
  }

  RowCounts counts = RowCounts::make_zeroed(sources.size());
  for (std::size_t row = 0; row < sources.size(); ++row) {
    job.check_interrupts(row);
    if (sources[row] == 0 || key->left[row] == kNull) continue;
    const std::uint32_t match_count = target_counts[key->left[row]];
    const bool holds = rule.consequence.op == Op::kUnique ? match_count == 1 : match_count > 0;
    (holds ? counts.support : counts.violations)[row] = 1;
    counts.blamed[row] = !holds;
  }
  return counts;
}

}  // namespace ree
