#pragma once

#include <cstdint>
#include <string_view>

namespace flywheel {

inline constexpr unsigned kSlotBits = 14;
inline constexpr unsigned kSlotCount = 1U << kSlotBits;

// CRC-16/XMODEM.
std::uint16_t crc16(std::string_view bytes);

// The cluster slot of a key: the CRC of its first non-empty {hash tag}, or else of the whole key.
unsigned slot_of(std::string_view key);

}  // namespace flywheel
