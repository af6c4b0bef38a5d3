#include "flywheel/protocol/input_buffer.h"

#include <algorithm>

#include "flywheel/base/bytes.h"

namespace flywheel {

std::span<char> InputBuffer::room(std::size_t at_least) {
  if (!block_ || block_->capacity - block_->size < at_least) {
    // Steep growth towards a big value's end saves most of the copying, and is still paid for by bytes received.
    constexpr std::size_t kSteepGrowth = 32;
    constexpr std::size_t kSteepestStep = 64 * kMiB;
    const std::string_view held = view();
    const std::size_t received = held.size() + at_least;
    const std::size_t towards_end =
        std::min({expected_bytes_ + kKiB, received * kSteepGrowth, received + kSteepestStep});
    SharedBytes grown = SharedBytes::allocate(memory_, std::max({received, 2 * held.size(), towards_end}));
    copy_bytes(grown->data(), held);
    grown->size = held.size();
    block_ = std::move(grown);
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
  if (!view().empty()) return;
  block_ = {};
  start_ = 0;
}

}  // namespace flywheel
