#pragma once

#include <cstdint>
#include <string_view>

namespace flywheel {

// XXH3, 64 bits, with no seed: the same on every server.
std::uint64_t xxh3(std::string_view bytes);

}  // namespace flywheel
