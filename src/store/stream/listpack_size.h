#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/base/numbers.h"
#include "varint.h"

// What an element takes in a listpack, the format in which stream-node-max-bytes is measured.
namespace flywheel {

inline constexpr std::size_t kEmptyListpackBytes = 7;

// `bits` holds a signed number.
constexpr std::size_t listpack_size_of(std::uint64_t bits) {
  const auto fits = [bits](unsigned width) { return (bits + (std::uint64_t{1} << (width - 1))) >> width == 0; };
  if (bits < 128) return 2;
  if (fits(13)) return 3;
  if (fits(16)) return 4;
  if (fits(24)) return 5;
  return fits(32) ? 6 : 10;
}

inline std::size_t listpack_size_of(std::string_view text) {
  if (const std::optional<std::int64_t> integer = parse_int64(text)) return listpack_size_of(*integer);
  const std::size_t size = text.size() + (text.size() < 64 ? 1 : text.size() < 4096 ? 2 : 5);
  return size + varint_size(size);
}

}  // namespace flywheel
