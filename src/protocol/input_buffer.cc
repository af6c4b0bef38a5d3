#include "flywheel/protocol/input_buffer.h"

#include <algorithm>

#include "flywheel/base/bytes.h"

namespace flywheel {
namespace {

// Input of at most this size takes at most twice as much memory, whatever came before it or is announced.
constexpr std::size_t kLittleInput = 4 * kKiB;

SharedBytes copy_of(std::string_view bytes, std::size_t capacity, std::pmr::memory_resource& memory) {
  SharedBytes block = SharedBytes::allocate(memory, capacity);
  copy_bytes(block->data(), bytes);
  block->size = bytes.size();
  return block;
}

}  // namespace

std::span<char> InputBuffer::room(std::size_t at_least) {
  if (!block_ || block_->capacity - block_->size < at_least) {
    // Steep growth towards a big value's end saves most of the copying, and is still paid for by bytes received.
    constexpr std::size_t kSteepGrowth = 32;
    constexpr std::size_t kSteepestStep = 64 * kMiB;
    const std::string_view held = view();
    const std::size_t received = held.size() + at_least;
    const std::size_t towards_end =
        received <= kLittleInput
            ? 0
            : std::min({expected_bytes_ + kKiB, received * kSteepGrowth, received + kSteepestStep});
    block_ = copy_of(held, std::max({received, 2 * held.size(), towards_end}), memory_);
    start_ = 0;
  }
  return {block_->data() + block_->size, block_->capacity - block_->size};
}

void InputBuffer::append(std::string_view bytes) {
  if (bytes.empty()) return;
  copy_bytes(room(bytes.size()).data(), bytes);
  commit(bytes.size());
}

void InputBuffer::consume(std::size_t bytes) {
  start_ += bytes;
  const std::string_view rest = view();
  if (!rest.empty() && (rest.size() > kLittleInput || capacity() <= 2 * kLittleInput)) return;
  block_ = rest.empty() ? SharedBytes() : copy_of(rest, rest.size(), memory_);
  start_ = 0;
}

}  // namespace flywheel
