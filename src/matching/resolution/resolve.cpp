#include "ree/matching/resolution/resolve.h"

#include <algorithm>
#include <map>
#include <set>

#include "matching/parallel.h"
#include "matching/parameters.h"
#include "matching/resolution/clustering.h"
#include "matching/resolution/entity_listing.h"
#include "matching/resolution/explanations.h"
#include "ree/common/assert.h"

namespace ree::match {
namespace {

class PairLister {
 public:
  PairLister(const Database& db, const MatchTask& task, const Training& training, Job& job)
      : training_(training),
        job_(job),
        entities_(cluster_records(training, job)),
        same_table_(task.right.empty()),
        labeled_matches_(task.matches.begin(), task.matches.end()),
        labeled_non_matches_(task.non_matches.begin(), task.non_matches.end()),
        left_order_(sort_rows_by_key(db, task.left_key, training.left().codes, job)),
        lefts_(group_rows(left_order_, training.left().codes, 0)) {
    if (same_table_) return;
    const Codes& codes = training.right().codes;
    rights_ = group_rows(sort_rows_by_key(db, task.right_key, codes, job), codes,
                         training.left().rows.size());
  }

  void append_pairs(Resolution& result) {
    const bool one_to_one =
        training_.cardinality.is_left_unique && training_.cardinality.is_right_unique;
    std::uint32_t entity_id = 0;
    const auto add = [&](Link rows) {
      job_.check_interrupts(result.pairs.size());
      if (!contains_pair(labeled_non_matches_, rows))
        result.pairs.push_back({.rows = rows, .entity = entity_id});
    };
    for (const std::uint32_t row : left_order_) {
      job_.check_interrupts(row);
      const Value code = training_.left().codes[row];
      if (code == kNull) continue;
      const RowList lefts = lefts_[entities_.entity_by_record[code - 1]];
      const RowList rights = same_table_ ? lefts : rights_[entities_.entity_by_record[code - 1]];
      if (lefts[0] != row || rights.size() < (same_table_ ? 2 : 1)) continue;
      if (same_table_ && !is_duplicate_group(lefts)) continue;
      if (one_to_one) {
        for (const Links& entity : assign_one_to_one(lefts, rights)) {
          ++entity_id;
          std::ranges::for_each(entity, add);
        }
      } else {
        ++entity_id;
        if (!list_pairs(lefts, rights, add)) ++result.truncated_entity_count;
      }
    }
    parallel_for_each(result.pairs.size(), job_,
                      [&](std::size_t i) { result.pairs[i].score = score(result.pairs[i].rows); });
  }

  // For one table. A row that has no duplicate is an entity of its own.
  [[nodiscard]] EntityRows list_entities() const {
    constexpr std::uint64_t kFirstSingleton = std::uint64_t{1} << 32U;
    std::vector<bool> is_group(lefts_.size());
    for (std::size_t root = 0; root < lefts_.size(); ++root) {
      job_.check_interrupts(root);
      is_group[root] = lefts_[root].size() > 1 && is_duplicate_group(lefts_[root]);
    }
    return group_entity_rows(left_order_, job_, [&](std::uint32_t row) {
      const Value code = training_.left().codes[row];
      const bool is_grouped = code != kNull && is_group[entities_.entity_by_record[code - 1]];
      return is_grouped ? entities_.entity_by_record[code - 1] : kFirstSingleton + row;
    });
  }

 private:
  [[nodiscard]] BucketedLists<std::uint32_t> group_rows(const std::vector<std::uint32_t>& order,
                                                        const Codes& codes,
                                                        std::size_t first) const {
    constexpr std::uint32_t kNoEntity = UINT32_MAX;
    std::vector<std::uint32_t> entities(order.size());
    for_each_checked(order.size(), job_, [&](std::size_t i) {
      const Value code = codes[order[i]];
      entities[i] = code == kNull ? kNoEntity : entities_.entity_by_record[first + code - 1];
    });
    return {entities_.entity_by_record.size(), job_, [&](auto add) {
              for_each_key(entities.data(), entities.size(), job_,
                           [&](std::size_t i, std::uint32_t entity) {
                             if (entity != kNoEntity) add(entity, order[i]);
                           });
            }};
  }

  [[nodiscard]] bool contains_pair(const std::set<Link>& pairs, Link rows) const {
    return pairs.contains(rows) || (same_table_ && pairs.contains({rows.right, rows.left}));
  }

  // Identical rows share a record, but under a one-to-one constraint each gets one match: its
  // labeled match, or else the next unmatched row. Returns the pairs of each entity.
  [[nodiscard]] std::vector<Links> assign_one_to_one(RowList lefts, RowList rights) const {
    std::vector<Links> entities;
    std::map<std::uint32_t, std::size_t> entity_by_right_row;  // the entity of each right row
    std::vector<std::uint32_t> unmatched;
    for (const std::uint32_t left : lefts) {
      const auto first = labeled_matches_.lower_bound({left, 0});
      const auto last = labeled_matches_.upper_bound({left, UINT32_MAX});
      if (first == last) {
        unmatched.push_back(left);
        continue;
      }
      const auto shared =
          std::find_if(first, last, [&](Link k) { return entity_by_right_row.contains(k.right); });
      const std::size_t entity =
          shared != last ? entity_by_right_row[shared->right] : entities.size();
      entities.resize(std::max(entities.size(), entity + 1));
      for (auto known = first; known != last; ++known) {
        if (training_.right().codes[known->right] == kNull) continue;
        entities[entity].push_back(*known);
        entity_by_right_row[known->right] = entity;
      }
    }
    auto left = unmatched.begin();
    for (const std::uint32_t right : rights) {
      if (left != unmatched.end() && !entity_by_right_row.contains(right))
        entities.push_back({{*left++, right}});
    }
    return entities;
  }

  // Identical rows are duplicates unless they have too few values to reach the threshold.
  [[nodiscard]] bool is_duplicate_group(RowList rows) const {
    const Codes& codes = training_.left().codes;
    const auto differs = [&](std::uint32_t row) { return codes[row] != codes[rows[0]]; };
    return std::ranges::any_of(rows, differs) ||
           score({rows[0], rows[1]}) >= kMatching.clustering.min_probability;
  }

  [[nodiscard]] float score(Link rows) const {
    if (contains_pair(labeled_matches_, rows)) return 1;
    Link pair{training_.left().codes[rows.left] - 1, training_.right().codes[rows.right] - 1};
    if (same_table_ && pair.right < pair.left) std::swap(pair.left, pair.right);
    const auto& links = entities_.links;
    const auto found = std::partition_point(links.begin(), links.end(),
                                            [&](const ScoredLink& s) { return s.link < pair; });
    const bool direct = found != links.end() && found->link == pair;
    return static_cast<float>(direct ? found->score : training_.probability(pair));
  }

  const Training& training_;
  Job& job_;
  Entities entities_;
  bool same_table_;
  std::set<Link> labeled_matches_;
  std::set<Link> labeled_non_matches_;
  std::vector<std::uint32_t> left_order_;
  BucketedLists<std::uint32_t> lefts_;  // the rows of each entity
  BucketedLists<std::uint32_t> rights_;
};

Resolution describe_training(const MatchTask& task, const Training& training) {
  Resolution result;
  result.lacks_identifying_column = training.lacks_identifying_column;
  result.cardinality = training.cardinality;
  for (const Comparison& comparison : training.comparisons) {
    if (comparison.is_auxiliary()) continue;
    result.compared.emplace_back(task.left[comparison.left],
                                 (task.right.empty() ? task.left : task.right)[comparison.right]);
  }
  return result;
}

}  // namespace

Resolution resolve_entities(const Database& db, const MatchTask& task, Job& job) {
  REE_ASSERT(task.right.empty());
  const Training training(db, task, job);
  Resolution result = describe_training(task, training);
  job.report_progress("forming entities", 0.8);
  result.entities = PairLister(db, task, training, job).list_entities();
  return result;
}

Resolution resolve(const Database& db, const MatchTask& task, Job& job) {
  const Training training(db, task, job);
  Resolution result = describe_training(task, training);
  job.report_progress("forming entities", 0.8);
  PairLister(db, task, training, job).append_pairs(result);
  job.report_progress("explaining", 0.9);
  find_explanations(db, training, result, job);
  return result;
}

}  // namespace ree::match
