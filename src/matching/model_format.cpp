#include "matching/model_format.h"

#include <format>

#include "ree/matching/text.h"

namespace ree::match {
namespace {

constexpr std::string_view kModelMagic = "REEM";
constexpr std::uint64_t kModelFormat = 1;

}  // namespace

BinaryWriter begin_model(StoredKind kind) {
  BinaryWriter writer;
  writer.write_bytes(kModelMagic);
  writer.write_varint(kModelFormat);
  writer.write_varint(std::to_underlying(kind));
  return writer;
}

std::string finish_model(BinaryWriter& writer) {
  writer.write_fixed(hash_text(writer.bytes()));
  return writer.bytes();
}

std::unique_ptr<Model> load_model(std::string_view bytes, Job& job) {
  const Error corrupt(Error::Kind::kInvalidData, "stored model is damaged", {},
                      "Create the model again with ree_create_model.");
  const std::string_view body =
      bytes.substr(0, bytes.size() - std::min(bytes.size(), sizeof(std::uint64_t)));
  BinaryReader reader(body, corrupt, &job);
  reader.require(reader.read_bytes(kModelMagic.size()) == kModelMagic);
  if (const std::uint64_t format = reader.read_varint(); format != kModelFormat) {
    throw Error(
        Error::Kind::kUnsupported, "stored model has an unknown format",
        std::format("Its format is {}, and this version of ree reads {}.", format, kModelFormat),
        "Update the extension, or create the model again.");
  }
  BinaryReader trailer(bytes.substr(body.size()), corrupt);
  reader.require(trailer.read_fixed<std::uint64_t>() == hash_text(body));

  std::unique_ptr<Model> model;
  const auto kind = static_cast<StoredKind>(reader.read_varint(UINT8_MAX));
  if (kind == StoredKind::kTfidf) model = read_tfidf_model(reader);
  if (kind == StoredKind::kPairs) model = read_pairs_model(reader);
  if (kind == StoredKind::kRecordV1 || kind == StoredKind::kRecordV2)
    model = read_record_model(reader, kind);
  reader.require(model != nullptr && reader.at_end());
  return model;
}

}  // namespace ree::match
