#include "grisu.h"

#include <algorithm>
#include <array>
#include <bit>

namespace flywheel {
namespace {

// 10^`decimal_exponent`, as `significand` x 2^`binary_exponent` rounded to 64 bits.
struct PowerOfTen {
  std::uint64_t significand;
  int binary_exponent;
  int decimal_exponent;
};

// Every eighth power from 10^-308 to 10^324. Which powers there are decides the last digit now and then.
constexpr auto kPowers = [] {
  constexpr int kLeast = -308;
  std::array<PowerOfTen, 80> powers{};
  for (const int step : {1, -1}) {
    __uint128_t significand = __uint128_t{1} << 123;  // Kept at 124 bits, so that ten times it fits.
    int binary_exponent = -123;
    for (int exponent = 0; exponent >= kLeast && exponent <= 324; exponent += step) {
      if ((exponent - kLeast) % 8 == 0) {
        const auto rounded = static_cast<std::uint64_t>(((significand >> 59) + 1) >> 1);
        powers[(exponent - kLeast) / 8] = {rounded, binary_exponent + 60, exponent};
      }
      significand = step > 0 ? significand * 10 : significand * 16 / 10;
      binary_exponent -= step > 0 ? 0 : 4;
      for (; significand >> 124 != 0; significand >>= 1) {
        ++binary_exponent;
      }
    }
  }
  return powers;
}();

// The number, and the ends of the range that reads back as it, in fixed point and scaled by 10^-`scale`.
struct Interval {
  std::uint64_t low;
  std::uint64_t middle;
  std::uint64_t high;
  int fraction_bits;
  int scale;
};

Interval interval_around(double number) {
  constexpr std::uint64_t kHiddenBit = std::uint64_t{1} << 52;
  constexpr int kMostFractionBits = 60;  // Leaves room to multiply the fraction by ten.
  const auto bits = std::bit_cast<std::uint64_t>(number);
  const auto biased_exponent = static_cast<int>(bits >> 52);
  const std::uint64_t significand = bits % kHiddenBit + (biased_exponent != 0 ? kHiddenBit : 0);

  // In quarters of the last place: below a power of two the neighbour is twice as near.
  const std::uint64_t quarters = 4 * significand;
  const int shift = std::countl_zero(quarters + 2);
  const int exponent = std::max(biased_exponent, 1) - 1075 - 2 - shift;
  const PowerOfTen& power =
      *std::ranges::lower_bound(kPowers, -kMostFractionBits - 64 - exponent, {}, &PowerOfTen::binary_exponent);
  const auto scaled = [&](std::uint64_t value) {
    return static_cast<std::uint64_t>((__uint128_t{value << shift} * power.significand + (1ULL << 63)) >> 64);
  };
  // Each product may be off by one, so the range is narrowed by that.
  return {.low = scaled(quarters - (significand == kHiddenBit ? 1 : 2)) + 1,
          .middle = scaled(quarters),
          .high = scaled(quarters + 2) - 1,
          .fraction_bits = -(exponent + power.binary_exponent + 64),
          .scale = -power.decimal_exponent};
}

}  // namespace

// Takes digits from the high end until what is left of it is less than the range is wide, and then lowers the last
// digit for as long as that stays in the range and comes nearer to the number.
Decimal grisu2(double number) {
  const Interval interval = interval_around(number);
  Decimal decimal = {.digits = 0, .scale = interval.scale};
  std::uint64_t rest = interval.high;
  std::uint64_t width = interval.high - interval.low;
  std::uint64_t to_middle = interval.high - interval.middle;
  const std::uint64_t one = std::uint64_t{1} << interval.fraction_bits;
  std::uint64_t unit = one;  // Of the digit being taken.
  for (; unit <= rest / 10; unit *= 10) {
    ++decimal.scale;
  }
  for (;; --decimal.scale) {
    decimal.digits = decimal.digits * 10 + (unit == one ? rest >> interval.fraction_bits : rest / unit);
    rest = unit == one ? rest & (one - 1) : rest % unit;
    if (rest <= width) break;
    if (unit > one) {
      unit /= 10;
    } else {
      rest *= 10;
      width *= 10;
      to_middle *= 10;
    }
  }
  while (rest < to_middle && width - rest >= unit &&
         (rest + unit < to_middle || to_middle - rest > rest + unit - to_middle)) {
    --decimal.digits;
    rest += unit;
  }
  return decimal;
}

}  // namespace flywheel
