#include "discovery/distributed/fingerprint.h"

#include <bit>
#include <functional>
#include <string_view>

#include "ree/common/hash.h"

namespace ree {
namespace {

class Digest {
 public:
  explicit Digest(const Job& job) : job_(job) {}

  void add(std::uint64_t word) {
    job_.check_interrupts(++words_);
    hash_ = mix_bits(hash_ + words_) ^ word;
  }
  template <class Words>
  void add_all(const Words& words) {
    add(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) add(words[i]);
  }
  // For long arrays. Two servers whose libraries hash differently only seem to have different rows.
  template <class Item>
  void add_array(const Item* items, std::size_t count) {
    constexpr std::size_t kChunkBytes = std::size_t{1} << 20U;
    const std::string_view bytes(reinterpret_cast<const char*>(items), count * sizeof(Item));
    for (std::size_t begin = 0; begin < bytes.size(); begin += kChunkBytes) {
      job_.check_interrupts();
      add(std::hash<std::string_view>()(bytes.substr(begin, kChunkBytes)));
    }
  }
  void add(const Predicate& predicate) {
    add(pack_codes(predicate.left.var, predicate.left.column));
    add(pack_codes(predicate.right.var, predicate.right.column));
    add(pack_codes(static_cast<std::uint32_t>(predicate.op), predicate.constant));
    add(predicate.matcher);
  }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }

 private:
  const Job& job_;
  std::uint64_t words_ = 0;
  std::uint64_t hash_ = 0;
};

void digest_shape(const Shape& shape, Digest& digest) {
  for (const Role& role : shape.roles) {
    for (const Predicate& predicate : role.join) digest.add(predicate);
  }
  for (const Atom& atom : shape.atoms) {
    for (const Predicate& predicate : atom.predicates) digest.add(predicate);
    digest.add(atom.constant);
    digest.add_all(atom.values);
  }
  for (const Consequence& consequence : shape.consequences) {
    digest.add(consequence.predicate);
    digest.add_all(consequence.values);
  }
}

}  // namespace

std::uint64_t compute_search_fingerprint(const Problem& problem, const PredicateSpace& space,
                                         Job& job) {
  std::vector<const Column*> columns;
  for (const Table& table : problem.db.tables) {
    for (const Column& column : table.columns) columns.push_back(&column);
  }
  std::vector<std::uint64_t> column_hashes(columns.size());
  job.parallel_for(columns.size(), [&](std::size_t i) {
    Digest digest(job);
    const Column& column = *columns[i];
    column.codes.view().visit(
        [&](const auto* codes) { digest.add_array(codes, column.codes.size()); });
    digest.add_array(column.hashes.data(), column.hashes.size());
    column_hashes[i] = digest.hash();
  });
  Digest digest(job);
  digest.add_all(column_hashes);
  for (const Matcher& matcher : problem.db.matchers) {
    digest.add_all(matcher.left);
    digest.add_all(matcher.right);
    digest.add_all(matcher.offsets);
    digest.add_all(matcher.edges);
  }
  digest.add(problem.criteria.min_support);
  digest.add(problem.criteria.min_rows);
  digest.add(std::bit_cast<std::uint64_t>(problem.criteria.min_confidence));
  for (const Shape& shape : space.shapes) digest_shape(shape, digest);
  return digest.hash();
}

}  // namespace ree
