#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "flywheel/base/bytes.h"
#include "flywheel/base/numbers.h"

// The strings inside packed collections. The first byte says what follows:
//
//   0-143     text of that many bytes
//   144-243   nothing: it is the integer 0 to 99
//   244-251   a signed integer of 1 to 8 bytes
//   252, 253  a length of 2 or 4 bytes, and the text
//
// Text that is an integer's canonical spelling is always stored as one, so equal strings have equal bytes.
namespace flywheel {

namespace packed_item {
inline constexpr unsigned kSmallInteger = 144;
inline constexpr unsigned kInteger = 244;
inline constexpr unsigned kMediumText = 252;
inline constexpr unsigned kLongText = 253;
}  // namespace packed_item

// The size of the item at `at`.
inline std::size_t packed_size_at(const char* at) {
  const unsigned first = load<std::uint8_t>(at);
  if (first < packed_item::kSmallInteger) return 1 + first;
  if (first < packed_item::kInteger) return 1;
  if (first < packed_item::kMediumText) return 2 + first - packed_item::kInteger;
  return first == packed_item::kMediumText ? 3 + std::size_t{load<std::uint16_t>(at + 1)}
                                           : 5 + std::size_t{load<std::uint32_t>(at + 1)};
}

// A string made ready to be written or searched for. It borrows the text.
class PackedItem {
 public:
  explicit PackedItem(std::string_view text);
  explicit PackedItem(std::int64_t integer) { set_integer(integer); }

  std::size_t size() const { return head_size_ + tail_.size(); }
  // Returns the end of what it wrote.
  char* write(char* to) const { return copy_bytes(copy_bytes(to, {head_.data(), head_size_}), tail_); }
  bool equals_item_at(const char* at) const {
    return *at == head_[0] && std::memcmp(at, head_.data(), head_size_) == 0 &&
           std::string_view(at + head_size_, tail_.size()) == tail_;
  }

 private:
  void set_integer(std::int64_t integer);

  std::array<char, 9> head_;
  std::uint8_t head_size_ = 1;
  std::string_view tail_;
};

// The value of the item at `at`, if it is an integer.
std::optional<std::int64_t> packed_integer_at(const char* at);

// The text of an item. The view lasts as long as both this and the item do.
class UnpackedItem {
 public:
  explicit UnpackedItem(const char* at);
  UnpackedItem(const UnpackedItem&) = delete;
  UnpackedItem& operator=(const UnpackedItem&) = delete;

  std::string_view view() const { return text_; }

 private:
  std::optional<NumberText> digits_;
  std::string_view text_;
};

}  // namespace flywheel
