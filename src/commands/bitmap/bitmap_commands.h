#pragma once

#include <cstdint>
#include <string_view>

#include "flywheel/engine/call.h"

namespace flywheel::bitmaps {

inline constexpr Event kSetBitEvent = {kStringEvents, "setbit"};

// An offset, counted in steps of `step_bits`, as the number of a bit that a string may hold.
Result<std::uint64_t> to_bit_offset(const Call& call, std::string_view text, unsigned step_bits = 1);

Status bitfield(Call& call);
Status bitfield_ro(Call& call);

}  // namespace flywheel::bitmaps
