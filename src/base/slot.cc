#include "flywheel/base/slot.h"

#include <array>

namespace flywheel {
namespace {

// kCrcTables[n][byte] is the CRC of `byte` followed by n zeros, so eight bytes are folded in by independent look-ups.
constexpr auto kCrcTables = [] {
  constexpr unsigned kPolynomial = 0x1021;
  std::array<std::array<std::uint16_t, 256>, 8> tables{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte << 8;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) {
        crc = ((crc << 1) ^ ((crc & 0x8000) != 0 ? kPolynomial : 0)) & 0xffff;
      }
      table[byte] = static_cast<std::uint16_t>(crc);
    }
  }
  return tables;
}();

}  // namespace

std::uint16_t crc16(std::string_view bytes) {
  const auto& t = kCrcTables;
  const auto* at = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::size_t left = bytes.size();
  unsigned crc = 0;
  for (; left >= 8; left -= 8, at += 8) {
    const unsigned tail = t[5][at[2]] ^ t[4][at[3]] ^ t[3][at[4]] ^ t[2][at[5]] ^ t[1][at[6]] ^ t[0][at[7]];
    crc = t[7][at[0] ^ (crc >> 8)] ^ t[6][at[1] ^ (crc & 0xff)] ^ tail;
  }
  for (; left >= 2; left -= 2, at += 2) {
    crc = t[1][at[0] ^ (crc >> 8)] ^ t[0][at[1] ^ (crc & 0xff)];
  }
  if (left == 1) crc = (crc << 8) ^ t[0][at[0] ^ (crc >> 8)];
  return static_cast<std::uint16_t>(crc);
}

unsigned slot_of(std::string_view key) {
  if (const std::size_t open = key.find('{'); open != std::string_view::npos) {
    const std::size_t close = key.find('}', open + 1);
    if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  }
  return crc16(key) % kSlotCount;
}

}  // namespace flywheel
