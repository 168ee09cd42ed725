// A trained record matcher or link predictor as a model predicate.
//
// Blocking is part of the model, so that join() and score() agree: a pair scores 0 unless its
// records share a blocking key that was rare in training, or have identical key sets.
#include <algorithm>
#include <array>

#include "matching/model_format.h"
#include "matching/parameters.h"
#include "matching/records/blocking.h"
#include "matching/resolution/training.h"

namespace ree::match {
namespace {

constexpr std::array kVersion2Masks{&Classifier::required, &Classifier::identifying,
                                    &Classifier::contradicting};

class RecordModel final : public Model {
 public:
  RecordModel(BinaryReader& reader, StoredKind kind) {
    widths_.left = reader.read_varint(UINT16_MAX);
    widths_.right = reader.read_varint(UINT16_MAX);
    reader.require(widths_.left > 0 && widths_.right > 0);
    vocabulary_.records = reader.read_varint(UINT32_MAX * 2ULL);
    read_map(reader, vocabulary_.counts);
    read_map(reader, common_keys_);
    comparisons_.resize(reader.read_varint(kMaxComparisons));
    for (Comparison& comparison : comparisons_) {
      comparison.kind =
          Comparison::Kind(reader.read_varint(std::size_t(Comparison::Kind::kModelNumbers)));
      comparison.left = reader.read_varint(widths_.left - 1);
      comparison.right = reader.read_varint(widths_.right - 1);
      comparison.is_name = reader.read_varint(1) == 1;
      read_map(reader, comparison.synonyms);
    }
    classifier_ = Classifier::read(reader, comparisons_.size());
    if (kind == StoredKind::kRecordV1) return;
    boundaries_ = WordBoundaries::kUnicode;
    for (Comparison& comparison : comparisons_) {
      comparison.is_identifying = reader.read_varint(1) == 1;
      comparison.is_strict = reader.read_varint(1) == 1;
      read_map(reader, comparison.shared_values, kPlaceholder);
    }
    for (const auto mask : kVersion2Masks)
      classifier_.*mask = reader.read_varint((1U << comparisons_.size()) - 1);
  }

  [[nodiscard]] Widths widths() const override { return widths_; }

  double score(const Tuple& left, const Tuple& right, double /*min_score*/,
               Job& job) const override {
    const Records a = tokenize_inputs(Inputs::from_tuples({left}), job);
    const Records b = tokenize_inputs(Inputs::from_tuples({right}), job);
    const std::vector<std::uint32_t> left_keys = get_rare_keys(a, 0, Side::kLeft);
    const std::vector<std::uint32_t> right_keys = get_rare_keys(b, 0, Side::kRight);
    if (std::ranges::find_first_of(left_keys, right_keys) == left_keys.end()) {
      return 0;
    }
    return probability({a, b}, {0, 0});
  }

  std::vector<ScoredLink> join(const Inputs& left, const Inputs& right, double threshold,
                               Job& job) const override {
    const Records lefts = tokenize_inputs(left, job);
    const Records rights = tokenize_inputs(right, job);
    const auto entries =
        parallel_collect<Link>(rights.size(), job, [&](std::uint32_t j, auto& out) {
          for (const std::uint32_t key : get_rare_keys(rights, j, Side::kRight))
            out.push_back({key, j});
        });
    const BucketedLists<Link> index(entries.size() + 1, job, [&](auto add) {
      for (const Link entry : entries) add(entry.left % (entries.size() + 1), entry);
    });
    return parallel_collect<ScoredLink>(lefts.size(), job, [&](std::uint32_t i, auto& out) {
      HashSet<std::uint32_t> seen;
      for (const std::uint32_t key : get_rare_keys(lefts, i, Side::kLeft)) {
        for (const Link entry : index[key % index.size()]) {
          if (entry.left != key || !seen.insert(entry.right).second) continue;
          job.check_interrupts(seen.size() * 16);
          const double score = probability({lefts, rights}, {i, entry.right});
          if (score >= threshold) out.push_back({{i, entry.right}, score});
        }
      }
    });
  }

 private:
  Records tokenize_inputs(const Inputs& inputs, Job& job) const {
    Records records(inputs, boundaries_, job);
    records.assign_weights(vocabulary_, job);
    return records;
  }

  [[nodiscard]] std::vector<std::uint32_t> get_rare_keys(const Records& records, std::size_t record,
                                                         Side side) const {
    std::vector<std::uint32_t> keys = get_blocking_keys(records, record, side, comparisons_);
    std::uint64_t key_set_hash = 0;
    for (const std::uint32_t key : keys) key_set_hash = mix_bits(key_set_hash + key);
    std::erase_if(keys, [&](std::uint32_t key) { return common_keys_.contains(key); });
    keys.push_back(key_set_hash);
    return keys;
  }

  [[nodiscard]] double probability(const RecordPairs& records, Link pair) const {
    return classifier_.probability(records.compare(comparisons_, pair));
  }

  Widths widths_;
  WordBoundaries boundaries_ = WordBoundaries::kWhitespace;
  TokenFrequencies vocabulary_;
  HashMap<std::uint32_t, std::uint32_t> common_keys_;  // with their record counts
  Comparisons comparisons_;
  Classifier classifier_;
};

}  // namespace

std::unique_ptr<Model> read_record_model(BinaryReader& reader, StoredKind kind) {
  return std::make_unique<RecordModel>(reader, kind);
}

std::string train_record_model(const Database& db, const MatchTask& task, Job& job) {
  const Training training(db, task, job);
  const KeyIndex index(training.records(), training.comparisons, job);
  HashMap<std::uint32_t, std::uint32_t> common_keys;
  for (std::size_t key = 0; key < index.size(); ++key) {
    const std::size_t frequency =
        std::min(index.postings(Side::kLeft)[key].size(), index.postings(Side::kRight)[key].size());
    if (frequency > kMatching.blocking.max_key_frequency) common_keys[index.hash(key)] = frequency;
  }

  BinaryWriter writer = begin_model(StoredKind::kRecordV2);
  writer.write_varint(task.left.size());
  writer.write_varint((task.right.empty() ? task.left : task.right).size());
  writer.write_varint(training.vocabulary.records);
  write_map(writer, training.vocabulary.counts, job);
  write_map(writer, common_keys, job);
  writer.write_varint(training.comparisons.size());
  for (const Comparison& comparison : training.comparisons) {
    writer.write_varint(static_cast<std::uint64_t>(comparison.kind));
    writer.write_varint(comparison.left);
    writer.write_varint(comparison.right);
    writer.write_varint(comparison.is_name ? 1 : 0);
    write_map(writer, comparison.synonyms, job);
  }
  training.fit.classifier.write(writer);
  for (const Comparison& comparison : training.comparisons) {
    writer.write_varint(comparison.is_identifying ? 1 : 0);
    writer.write_varint(comparison.is_strict ? 1 : 0);
    write_map(writer, comparison.shared_values, job);
  }
  for (const auto mask : kVersion2Masks) writer.write_varint(training.fit.classifier.*mask);
  return finish_model(writer);
}

}  // namespace ree::match
