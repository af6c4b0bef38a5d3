#pragma once

#include <cstdint>
#include <string_view>

namespace flywheel {

// XXH3, 64 bits, with no seed: the same on every server.
std::uint64_t xxh3(std::string_view bytes);

// The CRC-64 of RDB files and DUMP payloads. `before` is that of the bytes that came earlier.
std::uint64_t crc64(std::string_view bytes, std::uint64_t before = 0);

}  // namespace flywheel
