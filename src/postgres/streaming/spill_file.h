// An append-only temporary file. It is one of PostgreSQL's, so temp_file_limit and temp_tablespaces
// apply, and it is deleted after an error or a crash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

struct BufFile;

namespace ree::pg {

// Only the job's owner thread may use it.
class SpillFile {
 public:
  // Runs `body` with a new file.
  static void with_file(const std::function<void(SpillFile&)>& body);

  // Returns the offset at which the bytes start.
  std::uint64_t append_bytes(std::span<const std::byte> bytes);
  void read_bytes(std::uint64_t offset, std::span<std::byte> bytes);

 private:
  void seek_offset(std::uint64_t offset);

  BufFile* file_ = nullptr;
  std::uint64_t size_ = 0;
};

}  // namespace ree::pg
