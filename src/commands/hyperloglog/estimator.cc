#include "estimator.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "flywheel/base/bytes.h"

namespace flywheel::hll {
namespace {

constexpr unsigned kRankBits = 64 - kIndexBits;

// Austin Appleby's MurmurHash64A.
std::uint64_t murmur_hash(std::string_view bytes, std::uint64_t seed) {
  constexpr std::uint64_t kMultiplier = 0xc6a4'a793'5bd1'e995;
  const auto mix = [](std::uint64_t word) { return word ^ word >> 47; };
  std::uint64_t hash = seed ^ bytes.size() * kMultiplier;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash = (hash ^ mix(load<std::uint64_t>(bytes.data()) * kMultiplier) * kMultiplier) * kMultiplier;
  }
  if (!bytes.empty()) {
    std::array<char, 8> tail{};
    copy_bytes(tail.data(), bytes);
    hash = (hash ^ load<std::uint64_t>(tail.data())) * kMultiplier;
  }
  return mix(mix(hash) * kMultiplier);
}

// Corrects for the share `x` of registers that are empty: x + the sum of x^(2^k) 2^(k-1) over k >= 1. Requires x < 1.
double sigma(double x) {
  double sum = x;
  for (double weight = 1, previous = -1; sum != previous; weight *= 2) {
    previous = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

// Corrects for the share 1 - x of registers that are full: (1 - x - the sum of (1 - x^(2^-k))^2 2^-k over k >= 1) / 3.
double tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5, previous = -1; sum != previous; weight /= 2) {
    previous = sum;
    x = std::sqrt(x);
    sum -= (1 - x) * (1 - x) * weight;
  }
  return sum / 3;
}

}  // namespace

Observation observe(std::string_view element) {
  const std::uint64_t hash = murmur_hash(element, 0xadc8'3b19);
  const int zeros = std::countr_zero(hash >> kIndexBits | std::uint64_t{1} << kRankBits);
  return {.index = hash % kRegisterCount, .rank = static_cast<std::uint8_t>(zeros + 1)};
}

// The improved raw estimator of Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
std::uint64_t estimate(const Histogram& histogram) {
  if (histogram[0] == kRegisterCount) return 0;
  constexpr double kRegisters = kRegisterCount;
  constexpr double kAlpha = std::numbers::log2e / 2;
  constexpr std::uint64_t kMost = std::uint64_t{1} << 63;
  double sum = kRegisters * tau(1 - histogram[kRankBits + 1] / kRegisters);
  for (unsigned rank = kRankBits; rank > 0; --rank)
    sum = (sum + histogram[rank]) / 2;
  sum += kRegisters * sigma(histogram[0] / kRegisters);
  if (sum == 0) return kMost;
  return static_cast<std::uint64_t>(
      std::fmin(std::round(kAlpha * kRegisters * kRegisters / sum), static_cast<double>(kMost)));
}

}  // namespace flywheel::hll
