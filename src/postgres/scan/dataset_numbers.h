// The numbers, dates and times of a Dataset as doubles, for the generators of discovery.
// A text column counts if nearly all its values have one such form.
#pragma once

#include <map>

#include "postgres/scan/dataset.h"
#include "ree/discovery/number_source.h"

namespace ree::pg {

class DatasetNumbers : public NumberSource {
 public:
  explicit DatasetNumbers(const Dataset& dataset) : dataset_(dataset) {}

  [[nodiscard]] NumberType get_type(ColumnRef column) const override;
  [[nodiscard]] double get_number(ColumnRef column, Value value) const override;
  [[nodiscard]] Expression convert_to_number(ColumnRef column, Expression value) const override;

 private:
  struct TextColumn {
    NumberType type = NumberType::kNone;  // that of nearly all its values
    bool has_other_text = false;
  };
  [[nodiscard]] TextColumn classify_text_column(ColumnRef column) const;

  const Dataset& dataset_;
  mutable std::map<ColumnRef, TextColumn> text_columns_;
};

}  // namespace ree::pg
