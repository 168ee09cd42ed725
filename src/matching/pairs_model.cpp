// A model defined by an explicit list of matching pairs, such as the output of an external model.
#include <algorithm>
#include <set>

#include "matching/model_format.h"
#include "matching/parallel.h"
#include "ree/common/hash.h"

namespace ree::match {
namespace {

// An injective encoding of `tuple`.
std::string encode_tuple(const Tuple& tuple) {
  std::string key;
  for (const auto& field : tuple) key += field ? std::to_string(field->size()) + ':' + *field : "-";
  return key;
}

class PairsModel final : public Model {
 public:
  explicit PairsModel(BinaryReader& reader) {
    widths_.left = reader.read_varint(UINT16_MAX);
    widths_.right = reader.read_varint(UINT16_MAX);
    for (std::size_t n = reader.read_length(); n > 0; --n) {
      std::vector<std::string>& partners = partners_[std::string(reader.read_string())];
      const std::string_view partner = reader.read_string();
      reader.require(partners.empty() || partners.back() < partner);
      partners.emplace_back(partner);
    }
  }

  [[nodiscard]] Widths widths() const override { return widths_; }

  double score(const Tuple& left, const Tuple& right, double /*min_score*/,
               Job& /*job*/) const override {
    const auto listed = find_partners(left);
    return std::ranges::binary_search(listed, encode_tuple(right)) ? 1 : 0;
  }

  std::vector<ScoredLink> join(const Inputs& left, const Inputs& right, double /*threshold*/,
                               Job& job) const override {
    HashMap<std::string, std::vector<std::uint32_t>> rights;
    for (std::uint32_t i = 0; i < right.size(); ++i) {
      job.check_interrupts(i);
      rights[encode_tuple(right.tuple(i))].push_back(i);
    }
    return parallel_collect<ScoredLink>(left.size(), job, [&](std::uint32_t i, auto& out) {
      for (const std::string& partner : find_partners(left.tuple(i))) {
        const auto found = rights.find(partner);
        if (found == rights.end()) continue;
        for (const std::uint32_t j : found->second) out.push_back({{i, j}, 1});
      }
    });
  }

 private:
  [[nodiscard]] std::span<const std::string> find_partners(const Tuple& left) const {
    const auto found = partners_.find(encode_tuple(left));
    if (found == partners_.end()) return {};
    return found->second;
  }

  Widths widths_;
  HashMap<std::string, std::vector<std::string>> partners_;  // each list is sorted
};

}  // namespace

std::unique_ptr<Model> read_pairs_model(BinaryReader& reader) {
  return std::make_unique<PairsModel>(reader);
}

std::string serialize_pairs_model(const Inputs& left, const Inputs& right, const Links& links,
                                  bool symmetric, Job& job) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (const Link link : links) {
    job.check_interrupts();
    const std::string first = encode_tuple(left.tuple(link.left));
    const std::string second = encode_tuple(right.tuple(link.right));
    pairs.emplace(first, second);
    if (symmetric) pairs.emplace(second, first);
  }
  BinaryWriter writer = begin_model(StoredKind::kPairs);
  writer.write_varint(left.width());
  writer.write_varint(right.width());
  writer.write_varint(pairs.size());
  for (const auto& [first, second] : pairs) {
    writer.write_string(first);
    writer.write_string(second);
  }
  return finish_model(writer);
}

}  // namespace ree::match
