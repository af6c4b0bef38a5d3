#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "flywheel/store/key_hash.h"
#include "flywheel/store/store.h"

namespace flywheel {

// An unordered list of hashes, packed to 5 or 7 bytes each in chunks of 128, so that growing copies little.
class HintList {
 public:
  HintList(Store& store, std::size_t hint_bytes);
  HintList(HintList&& other) noexcept;
  HintList& operator=(HintList&&) = delete;
  ~HintList();

  std::size_t size() const { return size_; }
  KeyHash at(std::size_t index) const;
  void push(KeyHash hint);
  // The last hint takes its place.
  void remove(std::size_t index);
  // Drops up to a chunk of hints.
  void drop_last_chunk();

  std::size_t chunk_count() const { return chunks_.size(); }
  void compact_chunk(std::size_t chunk);
  std::size_t memory_bytes() const;

 private:
  static constexpr std::size_t kChunkHints = 128;

  char* address_of(std::size_t index) const { return chunks_[index / kChunkHints] + index % kChunkHints * hint_bytes_; }
  std::size_t chunk_bytes(std::size_t chunk) const {
    return (chunk == 0 ? first_capacity_ : kChunkHints) * hint_bytes_;
  }

  Heap& heap_;
  std::pmr::vector<char*> chunks_;
  std::size_t size_ = 0;
  std::uint32_t first_capacity_ = 0;  // The first chunk starts small and doubles.
  std::uint32_t hint_bytes_;
};

}  // namespace flywheel
