#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

#include "flywheel/base/shared_bytes.h"

namespace flywheel {

// Bytes waiting to be sent: a queue of slices of shared blocks, then the open end of a chunk that is being filled.
// Big values and messages are queued by reference. It holds no memory while it is empty.
//
// Once it would pass its limit it has overflowed for good: it drops what it holds, and whatever is added.
class OutputBuffer {
 public:
  // The most that reserve() gives.
  static constexpr std::size_t kMostReserved = 8192;

  explicit OutputBuffer(std::pmr::memory_resource& memory) : sealed_(&memory) {}

  std::size_t size() const { return sealed_bytes_ + static_cast<std::size_t>(cursor_ - open_); }
  bool empty() const { return size() == 0; }
  void set_limit(std::size_t bytes) { limit_bytes_ = bytes; }
  bool overflowed() const { return overflowed_; }

  // Room for at least `bytes`. Write there, and pass the end of what was written to commit().
  char* reserve(std::size_t bytes) {
    if (bytes > static_cast<std::size_t>(end_ - cursor_)) [[unlikely]] {
      start_chunk(bytes);
    }
    return cursor_;
  }
  void commit(char* end) { cursor_ = end; }

  void append(std::string_view bytes);
  // Copies the block if it is short, and otherwise keeps a reference to it.
  void append(const SharedBytes& bytes);
  // Moves all of `other` here.
  void take_from(OutputBuffer& other);

  // Leaves a gap for up to kGapBytes, which fill_gap() must fill before anything is consumed.
  static constexpr std::size_t kGapBytes = 24;
  [[nodiscard]] std::size_t leave_gap();
  void fill_gap(std::size_t gap, std::string_view bytes);

  // Puts the first pieces in `pieces`, and returns how many.
  std::size_t peek(std::span<std::string_view> pieces) const;
  void consume(std::size_t bytes);
  void clear();

 private:
  struct Slice {
    SharedBytes block;
    std::string_view bytes;
  };

  void start_chunk(std::size_t room);
  void seal();
  void queue(Slice slice);
  bool admits(std::size_t bytes);

  char* cursor_ = nullptr;
  char* end_ = nullptr;
  char* open_ = nullptr;  // The first byte of `chunk_` that is neither sealed nor consumed.
  SharedBytes chunk_;
  std::pmr::vector<Slice> sealed_;
  std::size_t first_sealed_ = 0;
  std::size_t sealed_bytes_ = 0;
  std::size_t limit_bytes_ = std::numeric_limits<std::size_t>::max();
  std::uint32_t last_burst_bytes_ = 0;  // Sizes the next first chunk, so that a burst is usually one piece.
  bool overflowed_ = false;
};

}  // namespace flywheel
