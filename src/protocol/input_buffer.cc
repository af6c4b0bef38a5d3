#include "flywheel/protocol/input_buffer.h"

#include <algorithm>
#include <functional>

#include "flywheel/base/bytes.h"

namespace flywheel {
namespace {

// Input of at most this size takes at most twice as much memory, whatever came before it or is announced.
constexpr std::size_t kLittleInput = 4 * kKiB;

// What is given away is at least this long, which is past the sizes that share slabs, and wastes at most this much.
constexpr std::size_t kShortestGift = 48 * kKiB;
constexpr std::size_t kMostWasted = 4 * kKiB;

}  // namespace

void InputBuffer::move_to_block(std::size_t capacity) {
  SharedBytes block = SharedBytes::allocate(memory_, capacity);
  copy_bytes(block->data(), held_);
  held_ = {block->data(), held_.size()};
  block_ = std::move(block);
}

std::span<char> InputBuffer::spare() const {
  if (!block_) return {};
  return std::span(block_->data(), block_->capacity).subspan(held_.data() + held_.size() - block_->data());
}

std::span<char> InputBuffer::room(std::size_t at_least) {
  if (spare().size() < at_least) {
    // Steep growth towards a big value's end saves most of the copying, and is still paid for by bytes received.
    constexpr std::size_t kSteepGrowth = 32;
    constexpr std::size_t kSteepestStep = 64 * kMiB;
    const std::size_t received = held_.size() + at_least;
    const std::size_t towards_end =
        received <= kLittleInput
            ? 0
            : std::min({expected_bytes_ + kKiB, received * kSteepGrowth, received + kSteepestStep});
    move_to_block(std::max({received, 2 * held_.size(), towards_end}));
  }
  return spare();
}

void InputBuffer::append(std::string_view bytes) {
  if (bytes.empty()) return;
  copy_bytes(room(bytes.size()).data(), bytes);
  commit(bytes.size());
}

void InputBuffer::consume(std::size_t bytes) {
  held_.remove_prefix(bytes);
  if (held_.empty()) {
    held_ = {};
    block_ = {};
  } else if (block_->size != 0 || (held_.size() <= kLittleInput && capacity() > 2 * kLittleInput)) {
    move_to_block(held_.size());
  }
}

SharedBytes InputBuffer::give_away(std::string_view part) {
  if (part.size() < kShortestGift || !block_ || block_->size != 0) return {};
  const bool is_inside = std::less_equal()(held_.begin(), part.begin()) && std::less_equal()(part.end(), held_.end());
  if (!is_inside || block_->capacity - part.size() > kMostWasted) return {};
  const auto skipped = static_cast<std::uint16_t>(part.data() - block_->data());
  block_->skipped = skipped;
  block_->capacity -= skipped;
  block_->size = part.size();
  return block_;
}

}  // namespace flywheel
