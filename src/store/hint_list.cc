#include "flywheel/store/hint_list.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace flywheel {

HintList::HintList(Store& store, std::size_t hint_bytes)
    : heap_(store.heap()), chunks_(&store.structures()), hint_bytes_(static_cast<std::uint32_t>(hint_bytes)) {}

HintList::HintList(HintList&& other) noexcept
    : heap_(other.heap_),
      chunks_(std::move(other.chunks_)),
      size_(std::exchange(other.size_, 0)),
      first_capacity_(other.first_capacity_),
      hint_bytes_(other.hint_bytes_) {}

HintList::~HintList() {
  while (size_ > 0) {
    drop_last_chunk();
  }
}

// Both widths are read and written as two overlapping halves, which needs no call to memcpy.
KeyHash HintList::at(std::size_t index) const {
  const char* const address = address_of(index);
  const std::uint64_t high = load<std::uint32_t>(address + hint_bytes_ - 4);
  return {load<std::uint32_t>(address) | high << (8 * (hint_bytes_ - 4))};
}

void HintList::push(KeyHash hint) {
  if (size_ == 0) {
    first_capacity_ = 4;
    chunks_.push_back(static_cast<char*>(heap_.allocate(chunk_bytes(0))));
  } else if (size_ % kChunkHints == 0) {
    chunks_.push_back(static_cast<char*>(heap_.allocate(kChunkHints * hint_bytes_)));
  } else if (size_ == first_capacity_) {
    const std::size_t bytes = chunk_bytes(0);
    char* const doubled = static_cast<char*>(std::memcpy(heap_.allocate(2 * bytes), chunks_[0], bytes));
    heap_.free(std::exchange(chunks_[0], doubled), bytes);
    first_capacity_ *= 2;
  }
  char* const address = address_of(size_++);
  store(address, static_cast<std::uint32_t>(hint.bits));
  store(address + hint_bytes_ - 4, static_cast<std::uint32_t>(hint.bits >> (8 * (hint_bytes_ - 4))));
}

void HintList::remove(std::size_t index) {
  if (index != size_ - 1) std::memcpy(address_of(index), address_of(size_ - 1), hint_bytes_);
  if (size_ % kChunkHints == 1) {
    drop_last_chunk();
  } else {
    --size_;
  }
}

void HintList::drop_last_chunk() {
  heap_.free(chunks_.back(), chunk_bytes(chunks_.size() - 1));
  chunks_.pop_back();
  size_ = chunks_.size() * kChunkHints;
  if (size_ == 0) chunks_.shrink_to_fit();
}

void HintList::compact_chunk(std::size_t chunk) { chunks_[chunk] = heap_.compact(chunks_[chunk], chunk_bytes(chunk)); }

std::size_t HintList::memory_bytes() const {
  if (size_ == 0) return 0;
  return chunks_.capacity() * sizeof(char*) + chunk_bytes(0) + (chunks_.size() - 1) * kChunkHints * hint_bytes_;
}

}  // namespace flywheel
