// A permutation test that distinguishes duplicate entities from names that repeat by chance.
#pragma once

#include "matching/records/records.h"

namespace ree::match {

struct NameStatistics {
  // Equal names are barely more frequent than after shuffling the first word of each name. An equal
  // name alone is then weak evidence.
  bool collide = false;
  double distinct_rate = 1;  // distinct names / names, on the left
};

NameStatistics test_name_collisions(const RecordPairs& records, const Comparisons& comparisons,
                                    Job& job);

}  // namespace ree::match
