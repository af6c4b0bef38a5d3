#include "flywheel/base/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace flywheel {
namespace {

// Jones's polynomial, reflected.
constexpr std::array<std::uint64_t, 256> kCrcOfByte = [] {
  std::array<std::uint64_t, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    std::uint64_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x95ac'9329'ac4b'c9b5 : 0);
    }
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

std::uint64_t crc64(std::string_view bytes, std::uint64_t before) {
  std::uint64_t crc = before;
  for (const char byte : bytes) {
    crc = crc >> 8 ^ kCrcOfByte[static_cast<std::uint8_t>(crc ^ static_cast<std::uint8_t>(byte))];
  }
  return crc;
}

std::uint64_t xxh3(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace flywheel
