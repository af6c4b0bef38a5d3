#pragma once

#include <cstddef>
#include <optional>

#include "flywheel/store/sorted_set/sorted_set.h"
#include "geohash.h"

namespace flywheel::geo {

// A circle or a box around a point.
struct Area {
  // How far the point is from the centre, if it is inside. A box's width is measured at the point's own latitude.
  std::optional<double> metres_if_inside(Point point) const;

  Point centre;
  bool is_box;
  double half_width_metres;  // In a circle, both are the radius.
  double half_height_metres;
};

// Visits the members in the area, up to `limit` of them, with their distances from its centre.
//
// It takes the centre's cell and its eight neighbours in a grid coarse enough for them to cover the area, in the order
// in which Redis replies. A crowded cell is quartered again and again, and the quarters that miss the area are skipped.
//
// As in Redis, longitude 180 and the top latitude lie outside the grid: a member exactly there is found only from a
// centre on that edge, and a search from such a centre misses some members.
void search_area(const SortedSetView& set, const Area& area, std::size_t limit,
                 FunctionRef<void(ScoredMember member, double metres)> visit);

}  // namespace flywheel::geo
