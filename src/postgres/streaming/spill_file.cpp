#include "postgres/streaming/spill_file.h"

#include "postgres/runtime/guard.h"
#include "postgres/runtime/spi.h"

extern "C" {
#include <storage/buffile.h>
}

namespace ree::pg {

void SpillFile::with_file(const std::function<void(SpillFile&)>& body) {
  SpillFile spill;
  spill.file_ = guarded([] { return BufFileCreateTemp(false); });
  run_with_cleanup([&] { body(spill); }, [&] { BufFileClose(spill.file_); });
}

// BufFileSeek carries an offset beyond the first segment over to the later ones.
void SpillFile::seek_offset(std::uint64_t offset) {
  if (guarded([&] { return BufFileSeek(file_, 0, static_cast<off_t>(offset), SEEK_SET); }) != 0)
    throw Failure(ERRCODE_IO_ERROR, "could not seek in a temporary file");
}

std::uint64_t SpillFile::append_bytes(std::span<const std::byte> bytes) {
  seek_offset(size_);
  // The parameter is not const before PostgreSQL 16.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  guarded([&] { BufFileWrite(file_, const_cast<std::byte*>(bytes.data()), bytes.size()); });
  return std::exchange(size_, size_ + bytes.size());
}

void SpillFile::read_bytes(std::uint64_t offset, std::span<std::byte> bytes) {
  seek_offset(offset);
  if (guarded([&] { return BufFileRead(file_, bytes.data(), bytes.size()); }) != bytes.size())
    throw Failure(ERRCODE_IO_ERROR, "could not read from a temporary file");
}

}  // namespace ree::pg
