// Fingerprints identify violating rows, so that a check can tell new violations from known ones.
// A fingerprint hashes a row's primary key and its values in the rule's columns. It is stable
// across dump and restore.
#pragma once

#include <cstdint>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/scan/dataset.h"

namespace ree::pg {

// A sorted multiset: rows of a table without a primary key can have the same fingerprint.
using Fingerprints = std::vector<std::uint64_t>;

// A restore changes the OIDs in a binary image, so such types are hashed as text. Other types keep
// their own hash function, which agrees on equal values such as 1.0 and 1.00 in jsonb.
bool is_hashed_as_text(const ValueType& type);

// Computes the fingerprint of one row. Add its cells in the order of their column names.
class FingerprintBuilder {
 public:
  explicit FingerprintBuilder(FingerprintVersion version) : version_(version) {}

  void add_cell_hash(std::uint64_t cell_hash, bool is_key);
  // `datum` must be detoasted.
  void add_cell(const ValueType& type, Datum datum, bool is_null, bool is_key);
  // The lowest bit records whether a key was added, since not every role may read the key.
  [[nodiscard]] std::uint64_t get_fingerprint() const;

 private:
  FingerprintVersion version_;
  std::uint64_t hash_ = 0;
  bool has_key_ = false;
};

// Computes fingerprints for the rows of an encoded table. Its methods may run on worker threads.
class RowHasher {
 public:
  RowHasher(const StoredRule& rule, const Dataset& dataset);

  [[nodiscard]] std::uint64_t hash_row(std::size_t row) const;
  [[nodiscard]] Fingerprints hash_rows(const std::vector<Row>& rows) const;

 private:
  struct HashedColumn {
    const Column* column;
    bool is_key;
    std::vector<std::uint64_t> text_hashes{};  // replaces Column::hashes unless empty
  };
  std::vector<HashedColumn> columns_;
  FingerprintVersion version_;
  const Job* job_;
};

// Returns the columns that `rule` mentions on its consequence's left variable, in table order.
std::vector<ColumnRef> get_checked_columns(const RuleTree& rule, const Dataset& dataset);

// Returns the indexes at which `marks` is true.
std::vector<Row> get_marked_rows(const std::vector<bool>& marks);

// Whether both sets include the primary key, or neither does. If not, only their sizes compare.
bool are_comparable(const Fingerprints& current, const Fingerprints& known);

// Returns the multiset difference of `current` and `known`.
Fingerprints subtract_fingerprints(const Fingerprints& current, const Fingerprints& known);

}  // namespace ree::pg
