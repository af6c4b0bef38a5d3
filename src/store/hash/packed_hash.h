#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/store/packed_item.h"
#include "flywheel/store/value.h"

namespace flywheel {

// Reads the body of a small hash: a count, and then packed items in the order of insertion.
//
//   kPackedHash                count (2) | name value | name value | ...
//   kPackedHashWithDeadlines   count (2) | name value deadline | ...
//
// A deadline is an integer item: 7 bytes, or 1 for none. A position is the address of a field's name.
class PackedHash {
 public:
  using Count = std::uint16_t;
  static constexpr std::size_t kHeaderBytes = sizeof(Count);
  // What the form can hold, whatever the settings allow.
  static constexpr std::size_t kMostFields = 0xffff;
  static constexpr std::size_t kMostBytes = kGiB;
  static constexpr std::string_view kEmptyBody{"\0\0", kHeaderBytes};

  PackedHash(std::string_view body, bool has_deadlines) : body_(body), has_deadlines_(has_deadlines) {}
  // Null stands for an empty hash.
  explicit PackedHash(const Entry* entry)
      : PackedHash(entry != nullptr ? body_of(*entry) : kEmptyBody,
                   entry != nullptr && form_of(*entry) == Form::kPackedHashWithDeadlines) {}

  std::size_t size() const { return load<Count>(body_.data()); }
  std::size_t body_bytes() const { return body_.size(); }
  bool has_deadlines() const { return has_deadlines_; }
  std::size_t offset_of(const char* at) const { return static_cast<std::size_t>(at - body_.data()); }

  const char* begin() const { return body_.data() + kHeaderBytes; }
  const char* end() const { return body_.data() + body_.size(); }
  const char* next(const char* position) const {
    return has_deadlines_ ? after(after_value(position)) : after_value(position);
  }
  static const char* after(const char* item) { return item + packed_size_at(item); }
  static const char* after_value(const char* position) { return after(after(position)); }

  // Null if there is no such field.
  const char* find(std::string_view name) const;
  std::int64_t deadline_at(const char* position) const {
    return has_deadlines_ ? *packed_integer_at(after_value(position)) : kNoDeadline;
  }
  std::int64_t earliest_deadline_ms() const;

  template <typename Visit>
  auto visit_at(const char* position, const Visit& visit) const {
    const UnpackedItem name(position);
    const UnpackedItem value(after(position));
    return visit(Element{.name = name.view(), .value = value.view(), .deadline_ms = deadline_at(position)});
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const char* position = begin(); position != end(); position = next(position)) {
      visit_at(position, visit);
    }
  }

 private:
  std::string_view body_;
  bool has_deadlines_;
};

inline bool has_lapsed(std::int64_t deadline_ms, std::int64_t now_ms) {
  return deadline_ms != kNoDeadline && now_ms > deadline_ms;
}

}  // namespace flywheel
