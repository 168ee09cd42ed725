// Cosine similarity of embeddings. The join multiplies blocks of unit vectors in single precision,
// and then scores the pairs that come close to the threshold exactly.
#include <Eigen/Core>
#include <algorithm>
#include <charconv>
#include <cmath>

#include "matching/parallel.h"
#include "ree/common/error.h"
#include "ree/matching/model.h"

namespace ree::match {
namespace {

using Embedding = std::vector<float>;

[[noreturn]] void throw_invalid_vector(std::string_view text) {
  const bool has_null = text.find("NULL") != std::string_view::npos;
  throw Error(Error::Kind::kInvalidData, "value is not a vector of finite numbers",
              has_null ? "It has a NULL element." : "",
              "A cosine model takes one-dimensional real[], float8[] or vector values.");
}

// Appends the elements of "{1,2}", "[1,2]" or "[0:1]={1,2}".
void parse_vector(std::string_view text, Embedding& out) {
  if (const std::size_t bounds = text.find("]={"); bounds != std::string_view::npos) {
    text.remove_prefix(bounds + 2);
  }
  const bool enclosed = (text.starts_with('{') && text.ends_with('}')) ||
                        (text.starts_with('[') && text.ends_with(']'));
  if (!enclosed) throw_invalid_vector(text);
  const char* end = &text.back();
  for (const char* at = text.data() + 1; at < end; ++at) {
    while (*at == ' ') ++at;
    double element = 0;
    const auto parsed = std::from_chars(at, end, element);
    at = parsed.ptr;
    const bool finite = std::abs(element) <= std::numeric_limits<float>::max();
    if (parsed.ec != std::errc() || !finite || (at != end && *at != ','))
      throw_invalid_vector(text);
    out.push_back(static_cast<float>(element));
  }
}

Embedding parse_embedding(const Tuple& tuple) {
  Embedding elements;
  for (const auto& field : tuple) {
    if (field) parse_vector(*field, elements);
  }
  return elements;
}

double dot(const Embedding& a, const Embedding& b) {
  if (a.size() != b.size()) {
    throw Error(Error::Kind::kInvalidData, "vectors have different lengths",
                "One has " + std::to_string(std::min(a.size(), b.size())) +
                    " elements and another has " + std::to_string(std::max(a.size(), b.size())) +
                    ".",
                "Compute all the vectors with the same encoder.");
  }
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += double{a[i]} * double{b[i]};
  return sum;
}

double cosine(const Embedding& a, const Embedding& b) {
  const double shared = dot(a, b);
  return shared > 0 ? std::min(1.0, shared / std::sqrt(dot(a, a) * dot(b, b))) : 0;
}

struct Embeddings {
  std::vector<Embedding> vectors;
  std::vector<float> storage;         // counts toward ree.max_memory; an Eigen matrix would not
  Eigen::Map<Eigen::MatrixXf> units;  // a column for each vector
  const std::vector<std::uint32_t>& blocks;

  Embeddings(const Inputs& inputs, const Embedding& reference, Job& job)
      : vectors(inputs.size()),
        storage(reference.size() * inputs.size()),
        units(storage.data(), Eigen::Index(reference.size()), Eigen::Index(inputs.size())),
        blocks(inputs.blocks) {
    parallel_for_each(inputs.size(), job,
                      [&](std::size_t i) { vectors[i] = parse_embedding(inputs.tuple(i)); });
    for (Eigen::Index i = 0; i < units.cols(); ++i) {
      job.check_interrupts();
      const Embedding& vector = vectors[i];
      dot(vector, reference);  // throws if the lengths differ
      const double norm = std::sqrt(dot(vector, vector));
      std::transform(vector.begin(), vector.end(), units.col(i).data(),
                     [norm](float x) { return norm > 0 ? static_cast<float>(x / norm) : 0; });
    }
  }
};

class CosineModel final : public Model {
 public:
  double score(const Tuple& left, const Tuple& right, double /*min_score*/,
               Job& /*job*/) const override {
    return cosine(parse_embedding(left), parse_embedding(right));
  }

  [[nodiscard]] bool supports_blocks() const override { return true; }

  std::vector<ScoredLink> join(const Inputs& left, const Inputs& right, double threshold,
                               Job& job) const override {
    if (left.size() == 0 || right.size() == 0) return {};
    const Embedding first = parse_embedding(left.tuple(0));
    const Embeddings lefts(left, first, job);
    if (&left == &right) return join_tiles(lefts, lefts, threshold, job);
    return join_tiles(lefts, Embeddings(right, first, job), threshold, job);
  }

 private:
  static std::vector<ScoredLink> join_tiles(const Embeddings& left, const Embeddings& right,
                                            double threshold, Job& job) {
    constexpr Eigen::Index kTile = kParallelChunkSize;
    constexpr Eigen::Index kStrip = 512;
    const bool self = &left == &right;
    // Rounding changes a dot product of unit vectors by less than this.
    const double tolerance = double(left.units.rows() + 4) * std::numeric_limits<float>::epsilon();
    const auto multiply = [&](Eigen::Index start, auto& out) {
      if (start % kTile != 0) return;
      const Eigen::Index rows = std::min(kTile, left.units.cols() - start);
      Eigen::Index first = 0;
      Eigen::Index last = right.units.cols();
      if (!left.blocks.empty()) {
        first = std::ranges::lower_bound(right.blocks, left.blocks[start]) - right.blocks.begin();
        last = std::ranges::upper_bound(right.blocks, left.blocks[start + rows - 1]) -
               right.blocks.begin();
      }
      for (Eigen::Index at = self ? start : first; at < last; at += kStrip) {
        job.check_interrupts();
        const Eigen::MatrixXf products = left.units.middleCols(start, rows).transpose() *
                                         right.units.middleCols(at, std::min(kStrip, last - at));
        for (Eigen::Index n = 0; n < products.size(); ++n) {
          if (products(n) < threshold - tolerance) continue;
          job.check_interrupts();
          const auto i = static_cast<std::uint32_t>(start + n % rows);
          const auto j = static_cast<std::uint32_t>(at + n / rows);
          const double score = self && j < i ? 0 : cosine(left.vectors[i], right.vectors[j]);
          if (score < threshold) continue;
          out.push_back({{i, j}, score});
          if (self && i != j) out.push_back({{j, i}, score});
        }
      }
    };
    return parallel_collect<ScoredLink>(left.vectors.size(), job, multiply);
  }
};

}  // namespace

std::unique_ptr<Model> make_cosine_model() { return std::make_unique<CosineModel>(); }

}  // namespace ree::match
