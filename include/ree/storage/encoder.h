// Dictionary encoding of a table scan, pipelined between the scanning thread and worker threads.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "ree/common/job.h"
#include "ree/storage/dictionary.h"
#include "ree/storage/table.h"

namespace ree {

// Two cells get the same code if they are bitwise equal. Dictionary::merge applies SQL equality
// afterwards.
struct EncodedColumn {
  Column column;  // with codes, counts and hashes
  Dictionary dictionary;
};

class Encoder {
 public:
  enum class Cell : std::uint8_t { kWord, kBytes };
  static constexpr std::size_t kMaxRows = 2'000'000'000;

  // `expected_rows` is an estimate, byte_count only to size buffers.
  Encoder(const std::vector<Cell>& columns, std::size_t expected_rows, Job& job);
  ~Encoder();
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;

  // Runs `scan` on the calling thread while the job's workers encode the rows that it adds. An
  // exception from `scan` takes precedence over one from a worker.
  std::vector<EncodedColumn> run(const std::function<void()>& scan);
  [[nodiscard]] std::size_t rows() const { return rows_; }

  // For each row, `scan` sets every column once and then calls end_row().
  void set_null(std::size_t column) { filling_.nulls[get_cell_index(column)] = true; }
  void set_word(std::size_t column, std::uint64_t word) {
    filling_.cells[get_cell_index(column)] = word;
  }
  void set_bytes(std::size_t column, std::string_view bytes) {
    if (filling_.byte_count + bytes.size() + kPadding > filling_.bytes.size())
      reserve_bytes(bytes.size());
    std::memcpy(&filling_.bytes[filling_.byte_count], bytes.data(), bytes.size());
    set_word(column, (filling_.byte_count << kSizeBits) | bytes.size());
    filling_.byte_count += bytes.size();
  }
  void end_row() {
    if (++filling_.rows == batch_rows_ || filling_.byte_count > kBatchBytes) submit_batch();
  }

 private:
  static constexpr unsigned kSizeBits = 30;
  static constexpr std::size_t kPadding = 8;  // for Dictionary::hash_short
  static constexpr std::size_t kBatchBytes = std::size_t{2} << 20U;

  // A batch of rows in column-major order. A cell is a word, or an offset and a size in `bytes`.
  struct Batch {
    std::vector<std::uint64_t> cells;
    std::vector<std::uint16_t> nulls;  // not uint8_t, whose stores may alias anything
    std::vector<char> bytes;
    std::size_t byte_count = 0;
    std::size_t rows = 0;
  };
  class ColumnEncoder;

  [[nodiscard]] std::size_t get_cell_index(std::size_t column) const {
    return column * stride_ + filling_.rows;
  }
  void reserve_bytes(std::size_t size);
  void submit_batch();
  void finish_batch(std::unique_lock<std::mutex>& lock);
  void encode_columns(std::unique_lock<std::mutex>& lock);
  void run_worker();

  Job& job_;
  std::size_t expected_rows_;
  std::size_t batch_rows_;
  std::size_t stride_;
  std::size_t rows_ = 0;
  std::vector<ColumnEncoder> columns_;
  Batch filling_;

  alignas(64) Batch encoding_;
  std::mutex mutex_;  // guards the members below
  std::condition_variable batch_ready_;
  std::condition_variable batch_done_;
  std::size_t claimed_;  // number of columns of `encoding_` that threads have claimed
  std::size_t done_;
  bool closed_ = false;
  std::exception_ptr failure_;
};

}  // namespace ree
