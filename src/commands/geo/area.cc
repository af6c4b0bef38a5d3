#include "area.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace flywheel::geo {
namespace {

constexpr double kHalfMapMetres = 20037726.37;
// Looking at this many members costs about as much as finding the ranks of four quarters.
constexpr std::size_t kCrowd = 32;

// How far the area can reach from its centre, in degrees.
Point reach_of(const Area& area) {
  const double latitude = area.half_height_metres / kEarthRadiusMetres / kRadiansPerDegree;
  // Meridians are closest together at the area's edge that is nearer a pole.
  const double narrowest =
      std::cos(std::min(std::abs(area.centre.latitude) + latitude, kMostLatitude) * kRadiansPerDegree);
  const double sine = std::sin(std::min(area.half_width_metres / kEarthRadiusMetres / 2, 90 * kRadiansPerDegree));
  return {2 * std::asin(std::min(sine / narrowest, 1.0)) / kRadiansPerDegree, latitude};
}

// Whether a cell and its neighbours hold all that is within reach of the centre.
bool covers(const Cell& cell, Point centre, Point reach) {
  const Point low = cell.south_west();
  const Point high = cell.north_east();
  const auto covers_axis = [](double from, double to, double middle, double distance) {
    return from - (to - from) <= middle - distance && to + (to - from) >= middle + distance;
  };
  return covers_axis(low.longitude, high.longitude, centre.longitude, reach.longitude) &&
         covers_axis(low.latitude, high.latitude, centre.latitude, reach.latitude);
}

// The level decides only the order of an unsorted reply. Cells start two to four times as wide as the area's radius.
Cell central_cell(const Area& area, Point reach) {
  const double radius =
      area.is_box ? std::hypot(area.half_width_metres, area.half_height_metres) : area.half_width_metres;
  const double latitude = std::abs(area.centre.latitude);
  const double halvings = std::ceil(std::log2(kHalfMapMetres / radius)) - (latitude > 80 ? 3 : latitude > 66 ? 2 : 1);
  Cell cell = Cell::holding(area.centre, static_cast<unsigned>(std::clamp<double>(halvings, 1, Cell::kFinestLevel)));
  while (cell.level > 1 && !covers(cell, area.centre, reach)) {
    cell = Cell::holding(area.centre, cell.level - 1);
  }
  return cell;
}

class Search {
 public:
  Search(const SortedSetView& set, const Area& area, std::size_t limit, FunctionRef<void(ScoredMember, double)> visit)
      : set_(set), area_(area), reach_(reach_of(area)), wanted_(limit), visit_(visit) {}

  void run() {
    constexpr std::array<std::array<int, 2>, 8> kEastAndNorth = {
        {{0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}};
    const Cell centre = central_cell(area_, reach_);
    const auto step = [&](std::uint64_t from, int by) { return by == 0 ? from : (from + by) % (1U << centre.level); };
    std::array<Cell, 9> cells = {centre};
    std::size_t count = 1;
    for (const auto& [east, north] : kEastAndNorth) {
      // In the coarsest grid, neighbours wrap round to the same cell.
      const Cell cell = {step(centre.column, east), step(centre.row, north), centre.level};
      if (std::count(cells.data(), cells.data() + count, cell) == 0) cells[count++] = cell;
    }
    for (const Cell& cell : std::span(cells).first(count)) {
      search(cell);
    }
  }

 private:
  bool within_reach(const Cell& cell) const {
    constexpr double kSlackDegrees = 1e-9;
    const Point low = cell.south_west();
    const Point high = cell.north_east();
    const double east = std::remainder((low.longitude + high.longitude) / 2 - area_.centre.longitude, 360);
    const double north = (low.latitude + high.latitude) / 2 - area_.centre.latitude;
    return std::abs(east) <= reach_.longitude + (high.longitude - low.longitude) / 2 + kSlackDegrees &&
           std::abs(north) <= reach_.latitude + (high.latitude - low.latitude) / 2 + kSlackDegrees;
  }

  void search(const Cell& cell) {
    if (wanted_ == 0 || !within_reach(cell)) return;
    const RankRange ranks = {set_.count_below(cell.first_score(), Ties::kAbove),
                             set_.count_below(cell.end_score(), Ties::kAbove)};
    if (ranks.size() <= kCrowd || cell.level == Cell::kFinestLevel || set_.is_packed()) {
      set_.for_each(ranks, ScoreOrder::kAscending, [&](ScoredMember member) { consider(member); });
      return;
    }
    for (unsigned quarter = 0; quarter < 4; ++quarter) {
      search({2 * cell.column + quarter / 2, 2 * cell.row + quarter % 2, cell.level + 1});
    }
  }

  void consider(ScoredMember member) {
    if (wanted_ == 0) return;
    if (const std::optional<double> metres = area_.metres_if_inside(point_of(member.score))) {
      --wanted_;
      visit_(member, *metres);
    }
  }

  const SortedSetView& set_;
  const Area& area_;
  Point reach_;
  std::size_t wanted_;
  FunctionRef<void(ScoredMember, double)> visit_;
};

}  // namespace

std::optional<double> Area::metres_if_inside(Point point) const {
  if (is_box && (metres_between_latitudes(point.latitude, centre.latitude) > half_height_metres ||
                 metres_between(point, {centre.longitude, point.latitude}) > half_width_metres)) {
    return std::nullopt;
  }
  const double metres = metres_between(centre, point);
  return is_box || metres <= half_width_metres ? std::optional(metres) : std::nullopt;
}

void search_area(const SortedSetView& set, const Area& area, std::size_t limit,
                 FunctionRef<void(ScoredMember, double)> visit) {
  Search(set, area, limit, visit).run();
}

}  // namespace flywheel::geo
