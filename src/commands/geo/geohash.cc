#include "geohash.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace flywheel::geo {
namespace {

// Mask n keeps alternate runs of 2^n bits.
constexpr std::array<std::uint64_t, 6> kRuns = {0x5555'5555'5555'5555, 0x3333'3333'3333'3333, 0x0f0f'0f0f'0f0f'0f0f,
                                                0x00ff'00ff'00ff'00ff, 0x0000'ffff'0000'ffff, 0x0000'0000'ffff'ffff};

// Moves bit n to bit 2n.
std::uint64_t spread(std::uint64_t bits) {
  for (std::size_t run = kRuns.size() - 1; run-- > 0;) {
    bits = (bits | bits << (1U << run)) & kRuns[run];
  }
  return bits;
}

// Moves bit 2n to bit n, and drops the odd bits.
std::uint64_t gather(std::uint64_t bits) {
  bits &= kRuns[0];
  for (std::size_t run = 1; run < kRuns.size(); ++run) {
    bits = (bits | bits >> (1U << (run - 1))) & kRuns[run];
  }
  return bits;
}

std::uint64_t interleave(std::uint64_t column, std::uint64_t row) { return spread(column) << 1 | spread(row); }

// An axis runs from -`most` to `most`, in 2^level steps.
std::uint64_t step_holding(double degrees, double most, unsigned level) {
  return static_cast<std::uint64_t>((degrees + most) / (2 * most) * static_cast<double>(1U << level));
}

double start_of_step(std::uint64_t step, double most, unsigned level) {
  return static_cast<double>(step) / static_cast<double>(1U << level) * (2 * most) - most;
}

double middle_of_finest_step(std::uint64_t step, double most) {
  const double sum = start_of_step(step, most, Cell::kFinestLevel) + start_of_step(step + 1, most, Cell::kFinestLevel);
  return std::min(sum / 2, most);
}

// ZADD can give a member any score. Those out of range become what they do in Redis on x86-64.
std::uint64_t bits_of(double score) {
  if (score >= 0x1p64) return 0;
  if (score >= 0) return static_cast<std::uint64_t>(score);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::max(score, -0x1p63)));
}

double score_at(std::uint64_t code, unsigned level) {
  return static_cast<double>(code << 2 * (Cell::kFinestLevel - level));
}

}  // namespace

Cell Cell::holding(Point point, unsigned level) {
  return {step_holding(point.longitude, kMostLongitude, level), step_holding(point.latitude, kMostLatitude, level),
          level};
}

Point Cell::south_west() const {
  return {start_of_step(column, kMostLongitude, level), start_of_step(row, kMostLatitude, level)};
}

double Cell::first_score() const { return score_at(interleave(column, row), level); }
double Cell::end_score() const { return score_at(interleave(column, row) + 1, level); }

Point point_of(double score) {
  const std::uint64_t bits = bits_of(score);
  return {middle_of_finest_step(gather(bits >> 1), kMostLongitude), middle_of_finest_step(gather(bits), kMostLatitude)};
}

std::array<char, 11> geohash_of(Point point) {
  constexpr std::string_view kAlphabet = "0123456789bcdefghjkmnpqrstuvwxyz";
  const std::uint64_t bits = interleave(step_holding(point.longitude, kMostLongitude, Cell::kFinestLevel),
                                        step_holding(point.latitude, 90, Cell::kFinestLevel));
  std::array<char, 11> text{};
  for (std::size_t at = 0; at < 10; ++at) {
    text[at] = kAlphabet[bits >> (47 - 5 * at) & 31];
  }
  text.back() = '0';
  return text;
}

double metres_between_latitudes(double from, double to) {
  return kEarthRadiusMetres * std::abs(to * kRadiansPerDegree - from * kRadiansPerDegree);
}

double metres_between(Point from, Point to) {
  const double across = std::sin((to.longitude * kRadiansPerDegree - from.longitude * kRadiansPerDegree) / 2);
  if (across == 0) return metres_between_latitudes(from.latitude, to.latitude);
  const double from_latitude = from.latitude * kRadiansPerDegree;
  const double to_latitude = to.latitude * kRadiansPerDegree;
  const double along = std::sin((to_latitude - from_latitude) / 2);
  const double haversine = along * along + std::cos(from_latitude) * std::cos(to_latitude) * across * across;
  // Between antipodes, rounding can take it past 1.
  return 2 * kEarthRadiusMetres * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

}  // namespace flywheel::geo
