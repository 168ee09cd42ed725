// A compared pair of columns, evaluated with the predicates that explanations may use: equality and
// trigram similarity.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "ree/matching/model.h"

namespace ree::match {

// Calls the ValueSource, so worker threads must not use it.
class ComparedColumns {
 public:
  ComparedColumns(const Database& db, ColumnRef left, ColumnRef right);

  [[nodiscard]] bool has_equality() const { return left_ == right_ || alignment_ != nullptr; }
  [[nodiscard]] bool has_similarity() const;

  // Codes in a shared code space.
  [[nodiscard]] Value left_code(std::uint32_t row) const;
  [[nodiscard]] Value right_code(std::uint32_t row) const;
  [[nodiscard]] bool is_equal(Link rows) const {
    return left_code(rows.left) != kNull && left_code(rows.left) == right_code(rows.right);
  }

  // The trigram similarity of each pair of rows, or 0 if a value is NULL.
  [[nodiscard]] std::vector<double> get_similarities(const Links& pairs, Job& job) const;
  // Calls visit(rows) for each row pair whose similarity reaches `threshold`, until it returns
  // false.
  void for_each_similar(double threshold, Job& job, const std::function<bool(Link)>& visit) const;

  [[nodiscard]] std::string format_equality() const;
  [[nodiscard]] std::string format_similarity(double threshold) const;

 private:
  const Database& db_;
  ColumnRef left_;
  ColumnRef right_;
  const Alignment* alignment_ = nullptr;
  std::unique_ptr<Model> model_ = make_trigram_model();
};

}  // namespace ree::match
