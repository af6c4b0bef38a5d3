#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/store/list/list.h"
#include "flywheel/store/packed_item.h"
#include "flywheel/store/value_sink.h"

// The items of a list, in both its forms, are packed items that can also be read backward, since they end as they
// begin:
//
//   first byte                                                an integer from 0 to 99
//   first byte | text or integer | first byte
//   first byte | length | text | length | first byte          text of 144 bytes or more
namespace flywheel {

// How much some items come to.
struct Extent {
  std::size_t items = 0;
  std::size_t bytes = 0;
  std::size_t listpack_bytes = 0;  // In Redis's format, by which list-max-listpack-size measures.

  Extent& operator+=(const Extent& other) {
    items += other.items;
    bytes += other.bytes;
    listpack_bytes += other.listpack_bytes;
    return *this;
  }
  Extent& operator-=(const Extent& other) {
    items -= other.items;
    bytes -= other.bytes;
    listpack_bytes -= other.listpack_bytes;
    return *this;
  }
  bool operator==(const Extent&) const = default;
};

// What follows a packed item that starts with `first`.
constexpr std::size_t trailer_size_for(unsigned first) {
  if (first >= packed_item::kMediumText) return first == packed_item::kMediumText ? 3 : 5;
  return first >= packed_item::kSmallInteger && first < packed_item::kInteger ? 0 : 1;
}

inline std::size_t item_size_at(const char* item) {
  return packed_size_at(item) + trailer_size_for(load<std::uint8_t>(item));
}

inline std::size_t item_size_before(const char* end) {
  const unsigned first = load<std::uint8_t>(end - 1);
  if (first < packed_item::kMediumText) return item_size_at(end - 1);
  return first == packed_item::kMediumText ? 6 + std::size_t{load<std::uint16_t>(end - 3)}
                                           : 10 + std::size_t{load<std::uint32_t>(end - 5)};
}

Extent extent_of_item_at(const char* item);

// A string made ready to be written into a list. It borrows the text.
class ListItem {
 public:
  explicit ListItem(std::string_view text);

  std::size_t size() const { return size_; }
  // Fills size() bytes.
  Extent write(char* to) const;

 private:
  PackedItem packed_;
  std::size_t size_;
};

// Items that lie one after the other, borrowed.
struct ItemRun {
  const char* data = nullptr;
  Extent extent;

  std::string_view bytes() const { return {data, extent.bytes}; }
  // Walks from the nearer end. `index` may be one past the last.
  const char* item_at(std::size_t index) const;
  ItemRun slice(std::size_t first, std::size_t count) const;
  ItemRun slice_at(ListEnd end, std::size_t count) const {
    return slice(end == ListEnd::kFront ? 0 : extent.items - count, count);
  }
  void write_to(ValueSink& sink) const;

  // Passes over `skipped` items at that end, and gives `visit` the address of each other one while it returns true.
  // Returns whether it always did.
  template <typename Visit>
  bool walk(ListEnd from, std::size_t skipped, const Visit& visit) const {
    if (from == ListEnd::kFront) {
      const char* const end = data + extent.bytes;
      for (const char* item = item_at(skipped); item != end; item += item_size_at(item)) {
        if (!visit(item)) return false;
      }
      return true;
    }
    for (const char* item = item_at(extent.items - skipped); item != data;) {
      item -= item_size_before(item);
      if (!visit(item)) return false;
    }
    return true;
  }

  void check_invariants() const;
};

// A run of a list, and the index of its first item there.
struct PlacedRun {
  ItemRun run;
  std::size_t first_index;
};

// Replaces the items that start `offset` bytes into a run.
struct RunEdit {
  std::size_t offset = 0;
  Extent removed;
  ItemRun inserted;
};

}  // namespace flywheel
