#include "encoded_bulks.h"

#include <charconv>

#include "flywheel/base/bytes.h"

namespace flywheel {

SharedBytes encode_bulks(std::span<const std::string_view> strings, std::pmr::memory_resource& memory) {
  constexpr std::string_view kLineEnd = "\r\n";
  constexpr std::size_t kMostDigits = 20;
  std::size_t room = 0;
  for (const std::string_view string : strings) {
    room += 1 + kMostDigits + string.size() + 2 * kLineEnd.size();
  }
  SharedBytes encoded = SharedBytes::allocate(memory, room);
  char* next = encoded->data();
  for (const std::string_view string : strings) {
    *next++ = '$';
    next = copy_bytes(std::to_chars(next, next + kMostDigits, string.size()).ptr, kLineEnd);
    next = copy_bytes(copy_bytes(next, string), kLineEnd);
  }
  encoded->size = static_cast<std::size_t>(next - encoded->data());
  return encoded;
}

}  // namespace flywheel
