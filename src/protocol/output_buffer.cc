#include "flywheel/protocol/output_buffer.h"

#include <algorithm>
#include <bit>

#include "flywheel/base/bytes.h"

namespace flywheel {
namespace {

constexpr std::size_t kSmallestChunk = 256;
constexpr std::size_t kLargestChunk = 32 * kKiB;
// Below this, a copy costs less than a slice and one more piece in the system call.
constexpr std::size_t kShortestShared = 512;

}  // namespace

bool OutputBuffer::admits(std::size_t bytes) {
  if (!overflowed_ && size() + bytes <= limit_bytes_) return true;
  overflowed_ = true;
  clear();
  return false;
}

void OutputBuffer::seal() {
  if (cursor_ == open_) return;
  const auto bytes = static_cast<std::size_t>(cursor_ - open_);
  sealed_.push_back({.block = chunk_, .bytes = {open_, bytes}});
  sealed_bytes_ += bytes;
  open_ = cursor_;
}

void OutputBuffer::start_chunk(std::size_t room) {
  admits(0);
  seal();
  constexpr std::size_t kHeader = sizeof(SharedBytes::Block);
  const std::size_t expected = chunk_ ? 2 * chunk_->capacity : last_burst_bytes_;
  const std::size_t bytes =
      std::clamp(std::bit_ceil(std::max(room, expected) + kHeader), kSmallestChunk, kLargestChunk);
  chunk_ = SharedBytes::allocate(*sealed_.get_allocator().resource(), bytes - kHeader);
  open_ = cursor_ = chunk_->data();
  end_ = cursor_ + chunk_->capacity;
}

void OutputBuffer::append(std::string_view bytes) {
  if (bytes.size() > kMostReserved && !admits(bytes.size())) return;
  while (!bytes.empty()) {
    if (cursor_ == end_) start_chunk(std::min(bytes.size(), kLargestChunk));
    const std::string_view part = bytes.substr(0, static_cast<std::size_t>(end_ - cursor_));
    cursor_ = copy_bytes(cursor_, part);
    bytes.remove_prefix(part.size());
  }
}

void OutputBuffer::queue(Slice slice) {
  if (slice.bytes.size() < kShortestShared) {
    append(slice.bytes);
  } else if (admits(slice.bytes.size())) {
    seal();
    sealed_bytes_ += slice.bytes.size();
    sealed_.push_back(std::move(slice));
  }
}

void OutputBuffer::append(const SharedBytes& bytes) { queue({.block = bytes, .bytes = bytes->view()}); }

void OutputBuffer::take_from(OutputBuffer& other) {
  other.seal();
  for (Slice& slice : std::span(other.sealed_).subspan(other.first_sealed_)) {
    queue(std::move(slice));
  }
  other.clear();
}

std::size_t OutputBuffer::leave_gap() {
  reserve(kGapBytes);
  seal();
  sealed_.push_back({.block = chunk_, .bytes = {cursor_, cursor_}});  // Empty, but it marks the place.
  open_ = cursor_ += kGapBytes;
  return sealed_.size() - 1;
}

void OutputBuffer::fill_gap(std::size_t gap, std::string_view bytes) {
  if (overflowed_) return;
  char* const gap_end = const_cast<char*>(sealed_[gap].bytes.data()) + kGapBytes;
  char* const start = gap_end - bytes.size();
  copy_bytes(start, bytes);
  if (open_ == gap_end && gap + 1 == sealed_.size()) {
    open_ = start;  // What follows is still open, so the two make one piece.
    sealed_.pop_back();
  } else {
    sealed_[gap].bytes = {start, bytes.size()};
    sealed_bytes_ += bytes.size();
  }
}

std::size_t OutputBuffer::peek(std::span<std::string_view> pieces) const {
  std::size_t count = 0;
  for (; count < pieces.size() && first_sealed_ + count < sealed_.size(); ++count) {
    pieces[count] = sealed_[first_sealed_ + count].bytes;
  }
  if (count < pieces.size() && cursor_ != open_) pieces[count++] = {open_, static_cast<std::size_t>(cursor_ - open_)};
  return count;
}

void OutputBuffer::consume(std::size_t bytes) {
  if (bytes == size()) {
    // A burst that held a shared block says nothing of how much was copied.
    const std::size_t copied = sealed_.empty() ? bytes : std::min(bytes, chunk_ ? chunk_->capacity : 0);
    last_burst_bytes_ = static_cast<std::uint32_t>(std::max<std::size_t>(copied, last_burst_bytes_ / 8 * 7));
    clear();
    return;
  }
  for (; bytes > 0 && first_sealed_ < sealed_.size(); ++first_sealed_) {
    Slice& slice = sealed_[first_sealed_];
    const std::size_t taken = std::min(bytes, slice.bytes.size());
    slice.bytes.remove_prefix(taken);
    sealed_bytes_ -= taken;
    bytes -= taken;
    if (!slice.bytes.empty()) break;
    slice.block = {};
  }
  open_ += bytes;
  if (first_sealed_ > sealed_.size() / 2) {
    sealed_.erase(sealed_.begin(), sealed_.begin() + static_cast<std::ptrdiff_t>(first_sealed_));
    first_sealed_ = 0;
  }
}

void OutputBuffer::clear() {
  if (sealed_.capacity() > 0) sealed_ = decltype(sealed_)(sealed_.get_allocator());
  first_sealed_ = 0;
  sealed_bytes_ = 0;
  chunk_ = {};
  open_ = cursor_ = end_ = nullptr;
}

}  // namespace flywheel
