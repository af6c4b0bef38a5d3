#include "item_run.h"

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

using namespace packed_item;

std::size_t listpack_bytes_of_text(std::size_t size) {
  const std::size_t encoded = size + (size < 64 ? 1 : size < 4096 ? 2 : 5);
  return encoded + (encoded < 128 ? 1 : encoded < 16383 ? 2 : 3);
}

std::size_t listpack_bytes_of_integer(std::int64_t integer) {
  if (integer >= 0 && integer < 128) return 2;
  const auto bits = std::bit_width(static_cast<std::uint64_t>(integer < 0 ? ~integer : integer)) + 1;
  return bits <= 13 ? 3 : bits <= 16 ? 4 : bits <= 24 ? 5 : bits <= 32 ? 6 : 10;
}

}  // namespace

Extent extent_of_item_at(const char* item) {
  const unsigned first = load<std::uint8_t>(item);
  const std::size_t bytes = item_size_at(item);
  const bool is_integer = first >= kSmallInteger && first < kMediumText;
  return {.items = 1,
          .bytes = bytes,
          .listpack_bytes = is_integer ? listpack_bytes_of_integer(*packed_integer_at(item))
                                       : listpack_bytes_of_text(bytes - 2 * trailer_size_for(first))};
}

ListItem::ListItem(std::string_view text) : packed_(text), size_(packed_.size()) {
  if (text.size() >= kSmallInteger) {
    size_ += size_ - text.size();  // The first byte and the length again.
  } else if (size_ > 1 || text.empty()) {
    ++size_;
  }
}

Extent ListItem::write(char* to) const {
  char* const trailer = packed_.write(to);
  if (const std::size_t size = size_ - packed_.size(); size > 0) {
    *copy_bytes(trailer, {to + 1, size - 1}) = *to;
  }
  return extent_of_item_at(to);
}

const char* ItemRun::item_at(std::size_t index) const {
  const char* item = data;
  if (index <= extent.items / 2) {
    for (; index > 0; --index) {
      item += item_size_at(item);
    }
    return item;
  }
  for (item += extent.bytes; index < extent.items; ++index) {
    item -= item_size_before(item);
  }
  return item;
}

ItemRun ItemRun::slice(std::size_t first, std::size_t count) const {
  ItemRun part = {.data = item_at(first)};
  while (part.extent.items < count) {
    part.extent += extent_of_item_at(part.data + part.extent.bytes);
  }
  return part;
}

void ItemRun::write_to(ValueSink& sink) const {
  walk(ListEnd::kFront, 0, [&](const char* item) {
    sink.element({.name = UnpackedItem(item).view()});
    return true;
  });
}

void ItemRun::check_invariants() const {
  FW_CHECK(slice(0, extent.items).extent == extent);
  walk(ListEnd::kFront, 0, [](const char* item) {
    FW_CHECK(item_size_before(item + item_size_at(item)) == item_size_at(item));
    return true;
  });
}

}  // namespace flywheel
