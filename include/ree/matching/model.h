// The interface of similarity models, which are the paper's machine-learning predicates, and the
// factories of built-in and stored models.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ree/common/job.h"
#include "ree/matching/inputs.h"

namespace ree::match {

struct ScoredLink {
  Link link;
  double score = 0;
};

// A model predicate is true if the score reaches a threshold, which is greater than 0. No input has
// only NULL fields.
class Model {
 public:
  virtual ~Model() = default;

  // The required number of fields of each argument; 0 allows any number.
  struct Widths {
    std::size_t left = 0;
    std::size_t right = 0;
  };
  [[nodiscard]] virtual Widths widths() const { return {}; }

  // Returns a score in [0, 1]. A score below `min_score` may be inexact, but stays below
  // `min_score`.
  [[nodiscard]] virtual double score(const Tuple& left, const Tuple& right, double min_score,
                                     Job& job) const = 0;

  // Returns true if join() uses Inputs::blocks to skip pairs.
  [[nodiscard]] virtual bool supports_blocks() const { return false; }

  // Returns exactly the pairs whose score() reaches `threshold`, once each, in any order. `left`
  // and `right` may be the same object.
  [[nodiscard]] virtual std::vector<ScoredLink> join(const Inputs& left, const Inputs& right,
                                                     double threshold, Job& job) const = 0;
};

// 1 - Levenshtein distance / the longer length, in characters.
std::unique_ptr<Model> make_edit_model();
// The Jaccard similarity of trigram sets.
std::unique_ptr<Model> make_trigram_model();
// The cosine of word frequency vectors, with uniform IDF weights.
std::unique_ptr<Model> make_tfidf_model();
// The cosine of vectors written as {1,2} or [1,2], or 0 if it is negative or undefined.
std::unique_ptr<Model> make_cosine_model();

// Trained models are created in serialized form and instantiated by load_model().

// A TF-IDF model with each row of `documents` as one document.
std::string serialize_tfidf_model(const std::vector<DistinctInputs>& documents, Job& job);
// A model that scores 1 for `links`, and if `symmetric` for their reverses, and otherwise 0.
std::string serialize_pairs_model(const Inputs& left, const Inputs& right, const Links& links,
                                  bool symmetric, Job& job);

// Throws Error if `bytes` is corrupt or has an unknown format version.
std::unique_ptr<Model> load_model(std::string_view bytes, Job& job);

// Throws Error unless `model` accepts arguments of `left` and `right` fields.
void check_widths(const Model& model, std::size_t left, std::size_t right);

}  // namespace ree::match
