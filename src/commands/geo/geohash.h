#pragma once

#include <array>
#include <cstdint>

// Places on the Earth as scores. The map is cut into 2^26 columns and 2^26 rows, and a score interleaves the bits of
// the two numbers, the column's first (a Morton code). So the places in any cell of a coarser grid have a run of
// scores.
//
// Clients see these doubles to the last digit, so the order of the arithmetic is part of the contract.
namespace flywheel::geo {

inline constexpr double kMostLongitude = 180;
inline constexpr double kMostLatitude = 85.05112878;  // Where the Web Mercator map ends.
inline constexpr double kEarthRadiusMetres = 6372797.560856;
inline constexpr double kRadiansPerDegree = 3.14159265358979323846 / 180;

// In degrees.
struct Point {
  double longitude;
  double latitude;
};

// A cell of the grid that has 2^level columns and rows.
struct Cell {
  static constexpr unsigned kFinestLevel = 26;

  // Requires a point on the map. One on its very eastern or northern edge falls just outside the grid.
  static Cell holding(Point point, unsigned level);

  Point south_west() const;
  Point north_east() const { return Cell{column + 1, row + 1, level}.south_west(); }
  // Its scores are from the first up to, but without, the second.
  double first_score() const;
  double end_score() const;

  bool operator==(const Cell&) const = default;

  std::uint64_t column;
  std::uint64_t row;
  unsigned level;
};

inline double score_of(Point point) { return Cell::holding(point, Cell::kFinestLevel).first_score(); }
// The middle of the score's cell. Any score gives some point on the map.
Point point_of(double score);

// The public geohash, whose rows reach the poles. There are bits for ten characters; the last is always '0'.
std::array<char, 11> geohash_of(Point point);

// Along a meridian.
double metres_between_latitudes(double from, double to);
// On a sphere, by the haversine formula.
double metres_between(Point from, Point to);

}  // namespace flywheel::geo
