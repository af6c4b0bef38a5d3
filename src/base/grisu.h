#pragma once

#include <cstdint>

namespace flywheel {

// The number `digits` x 10^`scale`.
struct Decimal {
  std::uint64_t digits;
  int scale;
};

// Grisu2 (Loitsch, "Printing Floating-Point Numbers Quickly and Accurately with Integers", 2010). The result always
// reads back as `number`, which must be finite and positive. About once in a thousand it is not the shortest or the
// nearest that does; it is what Redis prints, and clients compare scores as text.
Decimal grisu2(double number);

}  // namespace flywheel
