#include "ree/storage/database.h"

#include <utility>

#include "ree/common/assert.h"
#include "ree/common/job.h"

namespace ree {

const Alignment& Database::get_alignment(ColumnRef left, ColumnRef right, bool ordered) const {
  const std::tuple key{left, right, ordered};
  const std::lock_guard lock(alignments_->mutex);
  auto found = alignments_->entries.find(key);
  if (found == alignments_->entries.end()) {
    REE_ASSERT(Job::worker_index() == 0);
    found = alignments_->entries.emplace(key, values->align(left, right, ordered)).first;
  }
  return found->second;
}

MatcherId get_model_family(const Database& db, MatcherId matcher) {
  MatcherId first;
  while (!db.matchers[first].has_same_inputs(db.matchers[matcher])) ++first;
  return first;
}

}  // namespace ree
