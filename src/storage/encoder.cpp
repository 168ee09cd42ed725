// The scanning thread fills one batch while the workers encode the previous one, column by column.
// When its batch is full, the scanning thread encodes the remaining columns and swaps the batches.
//
// Each column has an open-addressing hash index whose slots hold a 32-bit tag and a Value. The high
// tag bits select the slot, so rehashing is one sequential pass. A batch is processed in stages
// (hash, probe by tag, confirm or insert) so that cache misses overlap. The full hash confirms a
// word or a short string; only long strings are compared. A word column needs no index while it is
// strictly ascending, as serial keys are.
#include "ree/storage/encoder.h"

#include <algorithm>
#include <bit>
#include <span>
#include <string>
#include <utility>

#include "ree/common/error.h"

namespace ree {

class alignas(64) Encoder::ColumnEncoder {
 public:
  ColumnEncoder(Cell cell, std::size_t expected_rows, const Job& job)
      : cell_(cell), expected_rows_(expected_rows), job_(&job), ascending_(cell == Cell::kWord) {}

  void encode(Batch& batch, std::size_t first) {
    const std::span cells(&batch.cells[first], batch.rows);
    const std::span nulls(&batch.nulls[first], batch.rows);
    codes_.assign(batch.rows, kNull);
    Value* const codes = codes_.data();
    reserve_rows(result_.column.codes.size() + batch.rows);
    if (cell_ == Cell::kBytes) {
      encode_by_index(nulls, codes, [cells, bytes = batch.bytes.data()](std::size_t row) {
        return std::string_view(bytes + (cells[row] >> kSizeBits),
                                cells[row] % (std::uint64_t{1} << kSizeBits));
      });
    } else if (!append_ascending(cells, nulls, codes)) {
      encode_by_index(nulls, codes, [&](std::size_t row) { return cells[row]; });
    }
    result_.column.codes.append(codes_, result_.column.value_limit());
    std::ranges::fill(nulls, 0);
  }

  EncodedColumn finish() {
    slots_ = std::vector<Slot>();
    shrink_buffer(result_.column.codes);
    shrink_buffer(result_.column.counts);
    shrink_buffer(result_.column.hashes);
    shrink_buffer(result_.dictionary);
    return std::move(result_);
  }

 private:
  struct Slot {
    std::uint32_t tag = 0;
    Value value;
  };
  static constexpr std::size_t kMinSlots = 256;
  static constexpr std::size_t kCachedSlots = 4096;
  static constexpr std::size_t kSparseSlots = 262144;
  static constexpr std::size_t kPrefetchRows = 16;

  template <class Items>
  static void shrink_buffer(Items& items) {
    if (items.capacity() > items.size() + items.size() / 8) items.shrink_to_fit();
  }
  static bool is_long(std::uint64_t /*word*/) { return false; }
  static bool is_long(std::string_view bytes) { return bytes.size() > Dictionary::kShortBytes; }
  static std::uint64_t hash_key(std::uint64_t word) { return Dictionary::hash(word); }
  static std::uint64_t hash_key(std::string_view bytes) {
    return is_long(bytes) ? Dictionary::hash(bytes)
                          : Dictionary::hash_short(bytes.data(), bytes.size());
  }
  // The lowest bit separates long strings from short ones with the same hash.
  static std::uint32_t make_tag(std::uint64_t hash, bool long_key) {
    return ((hash >> 32U) & ~1U) | (long_key ? 1U : 0U);
  }
  [[nodiscard]] std::size_t get_home_slot(std::uint32_t tag) const { return tag >> shift_; }
  [[nodiscard]] bool equals_key(Value value, std::uint64_t /*word*/, std::uint64_t hash) const {
    return result_.column.hashes[value] == hash;
  }
  [[nodiscard]] bool equals_key(Value value, std::string_view bytes, std::uint64_t hash) const {
    return is_long(bytes) ? result_.dictionary.bytes(value) == bytes
                          : result_.column.hashes[value] == hash;
  }

  // Reserves at most 32 times `rows`, in case expected_rows_ is far too high.
  void reserve_rows(std::size_t rows) {
    if (rows <= result_.column.codes.capacity()) return;
    const std::size_t estimate = expected_rows_ + expected_rows_ / 32;
    const std::size_t capacity = rows <= estimate ? std::min(estimate, 32 * rows) : rows + rows / 2;
    result_.column.codes.reserve(capacity);
    if (!ascending_ || result_.column.codes.size() == 0) return;
    result_.dictionary.reserve(capacity + 1);
    result_.column.hashes.reserve(capacity + 1);
    result_.column.counts.reserve(capacity + 1);
  }

  template <class Key>
  Value append(Key key, std::uint64_t hash) {
    result_.dictionary.add(key);
    result_.column.hashes.push_back(hash);
    result_.column.counts.push_back(0);
    return Value(result_.column.value_limit() - 1);
  }

  bool append_ascending(std::span<const std::uint64_t> cells, std::span<const std::uint16_t> nulls,
                        Value* codes) {
    if (!ascending_) return false;
    const Value last(result_.column.value_limit() - 1);
    ascending_ = std::ranges::count(nulls, 1) == 0 &&
                 (last == kNull || result_.dictionary.word(last) < cells.front()) &&
                 std::ranges::adjacent_find(cells, std::greater_equal()) == cells.end();
    if (!ascending_) return false;
    for (const std::uint64_t word : cells) {
      *codes++ = append(word, Dictionary::hash(word));
      result_.column.counts.back() = 1;
    }
    return true;
  }

  template <class KeyOf>
  void encode_by_index(std::span<const std::uint16_t> nulls, Value* codes, KeyOf get_key) {
    if (slots_.empty()) build_index();
    const std::size_t rows = nulls.size();
    hashes_.resize(rows + kPrefetchRows);
    for (std::size_t row = 0; row < rows; ++row) {
      hashes_[row] = nulls[row] != 0 ? 0 : hash_key(get_key(row));
    }
    const bool is_large = slots_.size() > kCachedSlots;
    for (std::size_t row = 0; row < rows; ++row) {
      if (is_large) __builtin_prefetch(&slots_[get_home_slot(hashes_[row + kPrefetchRows] >> 32U)]);
      if (nulls[row] != 0) continue;
      const bool long_key = is_long(get_key(row));
      const std::uint32_t tag = make_tag(hashes_[row], long_key);
      const Value candidate = codes[row] = slots_[probe(get_home_slot(tag), tag)].value;
      if (!is_large) continue;
      __builtin_prefetch(&result_.column.counts[candidate]);
      long_key ? result_.dictionary.prefetch_entry(candidate)
               : __builtin_prefetch(&result_.column.hashes[candidate]);
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t ahead = row + kPrefetchRows;
      if (is_large && ahead < rows && is_long(get_key(ahead))) {
        result_.dictionary.prefetch_bytes(codes[ahead]);
      }
      if (nulls[row] == 0 &&
          (codes[row] == kNull || !equals_key(codes[row], get_key(row), hashes_[row]))) {
        codes[row] = find_or_add(get_key(row), hashes_[row]);
      }
      ++result_.column.counts[codes[row]];
    }
  }

  // Returns the first slot from `index` on that has `tag` or is empty.
  [[nodiscard]] std::size_t probe(std::size_t index, std::uint32_t tag) const {
    while (slots_[index].tag != tag && slots_[index].value != kNull) index = (index + 1) & mask_;
    return index;
  }

  template <class Key>
  Value find_or_add(Key key, std::uint64_t hash) {
    const std::uint32_t tag = make_tag(hash, is_long(key));
    std::size_t index = probe(get_home_slot(tag), tag);
    for (; slots_[index].value != kNull; index = probe((index + 1) & mask_, tag)) {
      if (equals_key(slots_[index].value, key, hash)) return slots_[index].value;
    }
    const Value value = append(key, hash);
    slots_[index] = {tag, value};
    if (value > value_limit_) grow_index();
    return value;
  }

  // Returns the old slots. The maximum load factor grows with `size`: low for speed, high for
  // memory.
  std::vector<Slot> replace_index(std::size_t size) {
    mask_ = size - 1;
    shift_ = 32 - std::countr_zero(size);
    value_limit_ = size <= kCachedSlots   ? size / 8
                   : size <= kSparseSlots ? size / 5 * 2
                                          : size / 3 * 2;
    return std::exchange(slots_, std::vector<Slot>(size));
  }

  void insert(Slot slot) {
    std::size_t index = get_home_slot(slot.tag);
    while (slots_[index].value != kNull) index = (index + 1) & mask_;
    slots_[index] = slot;
  }

  void build_index() {
    const std::vector<std::uint64_t>& hashes = result_.column.hashes;
    replace_index(std::max(kMinSlots, std::bit_ceil(2 * hashes.size())));
    for (Value value(1); value < hashes.size(); ++value) {
      job_->check_interrupts(value);
      insert({make_tag(hashes[value], false), value});
    }
  }

  // Doubles the index, or grows it up to 16 times if it is small and most rows have a new value.
  void grow_index() {
    const bool mostly_new = 4 * result_.column.value_limit() > result_.column.codes.size();
    const std::size_t target_size =
        std::min({16 * slots_.size(), std::bit_ceil(2 * expected_rows_), kSparseSlots});
    std::size_t step = 0;
    for (const Slot slot :
         replace_index(std::max(2 * slots_.size(), mostly_new ? target_size : 0))) {
      job_->check_interrupts(step++);
      if (slot.value != kNull) insert(slot);
    }
  }

  Cell cell_;
  std::size_t expected_rows_;
  const Job* job_;
  bool ascending_;
  EncodedColumn result_;
  std::vector<Slot> slots_;
  std::size_t mask_ = 0;
  unsigned shift_ = 0;
  std::size_t value_limit_ = 0;
  std::vector<std::uint64_t> hashes_;  // of the batch
  Codes codes_;                        // of the batch
};

Encoder::Encoder(const std::vector<Cell>& columns, std::size_t expected_rows, Job& job)
    : job_(job),
      expected_rows_(expected_rows),
      batch_rows_(std::clamp<std::size_t>(std::min(expected_rows, 131072 / (columns.size() + 1)),
                                          256, 4096)),
      stride_(batch_rows_ + 40),  // so that the cells of one row fall in different cache sets
      claimed_(columns.size()),
      done_(columns.size()) {
  for (const Cell cell : columns) columns_.emplace_back(cell, expected_rows, job);
  for (Batch* batch : {&filling_, &encoding_}) {
    batch->cells.resize(columns.size() * stride_);
    batch->nulls.resize(columns.size() * stride_);
  }
}

Encoder::~Encoder() = default;

void Encoder::reserve_bytes(std::size_t size) {
  filling_.bytes.resize(2 * filling_.byte_count + size + kPadding);
}

void Encoder::encode_columns(std::unique_lock<std::mutex>& lock) {
  while (claimed_ < columns_.size()) {
    const std::size_t column = claimed_++;
    std::exception_ptr failure;
    lock.unlock();
    try {
      job_.check_interrupts();
      columns_[column].encode(encoding_, column * stride_);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = failure;
    if (++done_ == columns_.size()) batch_done_.notify_one();
  }
}

void Encoder::finish_batch(std::unique_lock<std::mutex>& lock) {
  encode_columns(lock);
  batch_done_.wait(lock, [&] { return done_ == columns_.size(); });
  if (failure_) std::rethrow_exception(failure_);
}

void Encoder::submit_batch() {
  rows_ += filling_.rows;
  if (rows_ > kMaxRows) {
    throw Error(Error::Kind::kLimitExceeded, "table has too many rows",
                "The limit is " + std::to_string(kMaxRows) + ".");
  }
  std::unique_lock lock(mutex_);
  finish_batch(lock);
  std::swap(filling_, encoding_);
  filling_.rows = filling_.byte_count = 0;
  claimed_ = done_ = 0;
  lock.unlock();
  batch_ready_.notify_all();
  job_.report_progress("read", static_cast<double>(rows_) /
                                   static_cast<double>(std::max(expected_rows_, rows_ + 1)));
}

// Waits with a timeout, because a job that is cancelled early may never start the scan.
void Encoder::run_worker() {
  std::unique_lock lock(mutex_);
  while (!closed_) {
    job_.check_interrupts();
    encode_columns(lock);
    if (!closed_) batch_ready_.wait_for(lock, std::chrono::milliseconds(20));
  }
}

std::vector<EncodedColumn> Encoder::run(const std::function<void()>& scan) {
  std::exception_ptr scan_failure;
  const auto scan_once = [&] {
    if (closed_) return;
    try {
      scan();
      if (filling_.rows > 0) submit_batch();
      std::unique_lock lock(mutex_);
      finish_batch(lock);
    } catch (...) {
      scan_failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    closed_ = true;
    batch_ready_.notify_all();
  };

  // Each worker stays in one iteration until the scan ends, which leaves one iteration for the
  // owner thread.
  const bool use_workers = expected_rows_ > 4 * batch_rows_;
  try {
    if (use_workers) {
      job_.parallel_for(job_.thread_count(),
                        [&](std::size_t) { job_.on_owner_thread() ? scan_once() : run_worker(); });
    } else {
      scan_once();
    }
  } catch (...) {
    if (!scan_failure) throw;
  }
  if (scan_failure) std::rethrow_exception(scan_failure);

  std::vector<EncodedColumn> result;
  for (ColumnEncoder& column : columns_) {
    job_.check_interrupts();
    result.push_back(column.finish());
  }
  return result;
}

}  // namespace ree
