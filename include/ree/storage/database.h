// The in-memory database of one call: encoded tables, precomputed model results, and the interface
// through which the engine gets the text and order of values from PostgreSQL.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ree/storage/table.h"

namespace ree {

// Maps the values of two columns to one shared code space. Each vector is indexed by Value, and
// only kNull maps to kNull. Two values get the same code exactly if they are equal in SQL.
struct Alignment {
  std::vector<Value> left;
  std::vector<Value> right;
};

// Decodes and compares values. Only the job's owner thread may call it.
class ValueSource {
 public:
  virtual ~ValueSource() = default;

  // Returns the value's text, independent of session settings.
  [[nodiscard]] virtual std::string text(ColumnRef column, Value value) const = 0;
  // Returns the input for models: UTF-8 text that is identical for values that are equal in SQL.
  [[nodiscard]] virtual std::string model_text(ColumnRef column, Value value) const {
    return text(column, value);
  }
  // Returns an SQL literal such as 'UK', 17 or true.
  [[nodiscard]] virtual std::string literal(ColumnRef column, Value value) const = 0;
  // If `ordered`, the codes also follow the order of SQL's `<`. `left` may equal `right`. Throws
  // Error if SQL cannot compare the columns.
  [[nodiscard]] virtual Alignment align(ColumnRef left, ColumnRef right, bool ordered) const = 0;
};

// The results of a model on two lists of columns (the paper's L_ML), as a bipartite graph over
// distinct inputs. The model is NULL if an input code is kNull, true on an edge, and otherwise
// false.
struct Matcher {
  std::string model_name;
  std::optional<double> threshold;
  std::vector<ColumnRef> left_columns;
  std::vector<ColumnRef> right_columns;  // empty for a unary model

  Codes left;   // input code per row of the left table
  Codes right;  // input code per row of the right table; empty for a unary model
  // The right codes that match left code v are edges[offsets[v]] ... edges[offsets[v + 1] - 1], in
  // ascending order. A unary model is true for v if that list is not empty.
  std::vector<std::uint64_t> offsets;
  std::vector<Value> edges;
  // If set, the edges are complete only for the row pairs that satisfy the precondition of the rule
  // for which the matcher was built.
  bool partial = false;

  // Returns true if both apply the same model to the same columns; thresholds may differ.
  [[nodiscard]] bool has_same_inputs(const Matcher& other) const {
    return left_columns == other.left_columns && right_columns == other.right_columns &&
           model_name == other.model_name;
  }
};

class Database {
 public:
  std::vector<Table> tables;  // in discovery, the first is the source
  std::vector<Matcher> matchers;
  std::unique_ptr<ValueSource> values;

  [[nodiscard]] const Column& column(ColumnRef ref) const {
    return tables[ref.table].columns[ref.column];
  }

  // ValueSource::align with a cache. A worker thread may request only alignments that are already
  // cached. Add all constants to the columns before the first call.
  [[nodiscard]] const Alignment& get_alignment(ColumnRef left, ColumnRef right, bool ordered) const;
  // Invalidates all results of get_alignment(), after which constants may be added again.
  void clear_alignments() { alignments_->entries.clear(); }

 private:
  struct AlignmentCache {
    std::mutex mutex;
    std::map<std::tuple<ColumnRef, ColumnRef, bool>, Alignment> entries;
  };
  std::unique_ptr<AlignmentCache> alignments_ = std::make_unique<AlignmentCache>();
};

// Returns the first matcher that has the same model and columns as `matcher`.
MatcherId get_model_family(const Database& db, MatcherId matcher);

}  // namespace ree
