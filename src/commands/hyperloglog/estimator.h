#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The mathematics of HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, 2007), with Redis's hash and precision.
namespace flywheel::hll {

inline constexpr unsigned kIndexBits = 14;
inline constexpr std::size_t kRegisterCount = std::size_t{1} << kIndexBits;

// What an element says: that a register is at least `rank`, which is 1 to 51.
struct Observation {
  std::size_t index;
  std::uint8_t rank;
};
Observation observe(std::string_view element);

// How many registers hold each value that six bits can.
using Histogram = std::array<std::uint32_t, 64>;

// The number of distinct elements, with a standard error of 0.81%. At most 2^63, which only forged registers reach.
std::uint64_t estimate(const Histogram& histogram);

}  // namespace flywheel::hll
