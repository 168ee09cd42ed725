// Statistics on two columns: how often they are equal, whether they partition the rows alike, and
// the baseline of a predicate, which is its probability on two independent random rows.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ree/common/job.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/storage/database.h"

namespace ree {

using AttributePair = std::pair<AttributeId, AttributeId>;

// Returns, for each pair of column attributes, an upper bound on the rows in which both are equal.
// It compares 16-bit hashes, so it is too high by about one row in 65,536.
std::vector<std::uint64_t> bound_equal_rows(std::span<const Attribute> attributes,
                                            std::span<const AttributePair> pairs, Job& job);

// Whether the attributes are NULL in the same rows, and their values correspond one to one.
bool have_same_partition(const Attribute& left, const Attribute& right, const Job& job);

// The baselines of `left = right` for column attributes of one domain, of `left <= right`, and of
// a model. Rows with NULL do not count.
double get_equality_baseline(const Attribute& left, const Attribute& right, const Job& job);
double get_order_baseline(const Database& db, ColumnRef left, ColumnRef right);
double get_match_baseline(const Matcher& matcher);

// Whether equality in `equal_count` of `total_count` cases is well above `baseline`.
bool exceeds_equality_baseline(double equal_count, double total_count, double baseline);

}  // namespace ree
