#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "flywheel/store/packed_item.h"

namespace flywheel {

// The body of Form::kIntegerSet, borrowed:
//
//   width (1) | the members in ascending order, each of 1, 2, 4 or 8 bytes
class IntegerSet {
 public:
  static constexpr std::size_t kHeaderBytes = 1;

  explicit IntegerSet(std::string_view body) : body_(body) {}

  // Requires ascending members, which fit `width`.
  static std::string encode(std::span<const std::int64_t> members, std::size_t width);
  static std::size_t width_for(std::int64_t member);

  std::size_t width() const { return load<std::uint8_t>(body_.data()); }
  std::size_t size() const { return (body_.size() - kHeaderBytes) >> std::countr_zero(width()); }
  std::size_t offset_of(std::size_t index) const { return kHeaderBytes + index * width(); }
  std::int64_t operator[](std::size_t index) const;

  struct Place {
    std::size_t index;  // Where the member is, or belongs.
    bool found;
  };
  Place find(std::int64_t member) const;

 private:
  std::string_view body_;
};

// The body of Form::kPackedSet, borrowed:
//
//   the members as packed items, in the order of insertion | their count (4)
//
// With the count at the end, one splice appends a member and counts it. An empty view stands for no members.
class PackedSet {
 public:
  using Count = std::uint32_t;

  explicit PackedSet(std::string_view body) : body_(body) {}

  std::size_t size() const { return body_.empty() ? 0 : load<Count>(end()); }
  const char* begin() const { return body_.data(); }
  const char* end() const { return body_.empty() ? begin() : begin() + body_.size() - sizeof(Count); }

  // Null if it is absent.
  const char* find(const PackedItem& member) const;
  const char* item_at(std::size_t index) const;

 private:
  std::string_view body_;
};

}  // namespace flywheel
