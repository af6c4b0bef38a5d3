#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// Unsigned numbers in groups of 7 bits, lowest first. The top bit of a byte says that another follows.
namespace flywheel {

constexpr std::size_t varint_size(std::uint64_t number) {
  return (static_cast<std::size_t>(std::bit_width(number | 1)) + 6) / 7;
}

// Returns the end of what it wrote.
inline char* write_varint(char* to, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) {
    *to++ = static_cast<char>(number | 0x80);
  }
  *to++ = static_cast<char>(number);
  return to;
}

// Advances `from` past the number.
inline std::uint64_t read_varint(const char*& from) {
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(*from++);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
}

}  // namespace flywheel
