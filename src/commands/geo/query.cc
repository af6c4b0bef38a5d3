#include "query.h"

#include <cmath>
#include <string>

namespace flywheel::geo {
namespace {

class QueryReader {
 public:
  QueryReader(const Call& call, Syntax syntax, const SortedSetView& set)
      : call_(call), syntax_(syntax), set_(set), reader_(call, syntax.source_index() + 1) {}

  Result<Query> read() {
    FW_TRY(read_fixed_arguments());
    while (!reader_.done()) {
      FW_TRY(read_option());
    }
    FW_TRY(check_combination());
    if (has_count_ && !query_.takes_any && !query_.order) query_.order = ScoreOrder::kAscending;
    return query_;
  }

 private:
  using Centre = Syntax::Centre;

  Status read_fixed_arguments() {
    if (syntax_.centre == Centre::kOptions) {
      query_.destination_index = syntax_.may_store ? 1 : 0;
      return Status::ok();
    }
    if (syntax_.centre == Centre::kMember && set_.empty()) {
      reader_ = OptionReader(call_, 5);  // Redis does not look at the radius then.
      return Status::ok();
    }
    FW_TRY(syntax_.centre == Centre::kMember ? read_member() : read_centre());
    return read_circle();
  }

  Status read_option() {
    if (reader_.take("WITHDIST")) {
      query_.with_distance = true;
    } else if (reader_.take("WITHHASH")) {
      query_.with_score = true;
    } else if (reader_.take("WITHCOORD")) {
      query_.with_point = true;
    } else if (reader_.take("ANY")) {
      query_.takes_any = true;
    } else if (reader_.take("ASC")) {
      query_.order = ScoreOrder::kAscending;
    } else if (reader_.take("DESC")) {
      query_.order = ScoreOrder::kDescending;
    } else if (reader_.take("COUNT", 1)) {
      const std::int64_t count = FW_TRY(to_integer(reader_.next()));
      if (count <= 0) return Error{"ERR COUNT must be > 0"};
      query_.count = static_cast<std::size_t>(count);
      has_count_ = true;
    } else {
      return syntax_.centre == Centre::kOptions ? read_geosearch_option() : read_destination();
    }
    return Status::ok();
  }

  // A centre or a shape may be given again, but not in the other way.
  Status read_geosearch_option() {
    if (!has_point_ && reader_.take("FROMMEMBER", 1)) return read_member();
    if (!has_member_ && reader_.take("FROMLONLAT", 2)) return read_centre();
    if (!query_.area.is_box && reader_.take("BYRADIUS", 2)) return read_circle();
    if (!has_circle_ && reader_.take("BYBOX", 3)) return read_box();
    if (!syntax_.may_store || !reader_.take("STOREDIST")) return errors::kSyntax;
    query_.stores_distance = true;
    return Status::ok();
  }

  Status read_destination() {
    query_.stores_distance = reader_.take("STOREDIST", 1);
    if (!syntax_.may_store || !(query_.stores_distance || reader_.take("STORE", 1))) return errors::kSyntax;
    query_.destination_index = reader_.position();
    reader_.next();
    return Status::ok();
  }

  Status read_centre() {
    query_.area.centre = FW_TRY(read_point(reader_));
    has_point_ = true;
    return Status::ok();
  }

  Status read_member() {
    const std::optional<double> score = set_.score_of(reader_.next());
    if (!score && !set_.empty()) return Error{"ERR could not decode requested zset member"};
    query_.area.centre = point_of(score.value_or(0));
    has_member_ = true;
    return Status::ok();
  }

  Status read_circle() {
    const double radius = FW_TRY(to_double(reader_.next(), {"ERR need numeric radius"}));
    if (radius < 0) return Error{"ERR radius cannot be negative"};
    has_circle_ = true;
    return read_unit_of(radius, radius);
  }

  Status read_box() {
    const double width = FW_TRY(to_double(reader_.next(), {"ERR need numeric width"}));
    const double height = FW_TRY(to_double(reader_.next(), {"ERR need numeric height"}));
    if (width < 0 || height < 0) return Error{"ERR height or width cannot be negative"};
    query_.area.is_box = true;
    return read_unit_of(width / 2, height / 2);
  }

  Status read_unit_of(double half_width, double half_height) {
    query_.metres_per_unit = FW_TRY(to_metres_per_unit(reader_.next()));
    query_.area.half_width_metres = std::abs(half_width) * query_.metres_per_unit;  // It may be -0.
    query_.area.half_height_metres = std::abs(half_height) * query_.metres_per_unit;
    return Status::ok();
  }

  Status check_combination() const {
    const bool is_geosearch = syntax_.centre == Centre::kOptions;
    if (query_.destination_index != 0 && (query_.with_distance || query_.with_score || query_.with_point)) {
      return errors::joined({"ERR ", is_geosearch ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS",
                             " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"});
    }
    if (is_geosearch && !has_member_ && !has_point_) {
      return errors::joined({"ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for ", call_.arg(0)});
    }
    if (is_geosearch && !has_circle_ && !query_.area.is_box) {
      return errors::joined({"ERR exactly one of BYRADIUS and BYBOX can be specified for ", call_.arg(0)});
    }
    if (query_.takes_any && !has_count_) return Error{"ERR the ANY argument requires COUNT argument"};
    return Status::ok();
  }

  const Call& call_;
  Syntax syntax_;
  const SortedSetView& set_;
  OptionReader reader_;
  Query query_;
  bool has_point_ = false;
  bool has_member_ = false;
  bool has_circle_ = false;
  bool has_count_ = false;
};

}  // namespace

Result<Point> read_point(OptionReader& reader) {
  const double longitude = FW_TRY(to_double(reader.next()));
  const double latitude = FW_TRY(to_double(reader.next()));
  if (std::abs(longitude) <= kMostLongitude && std::abs(latitude) <= kMostLatitude) return Point{longitude, latitude};
  return errors::joined(
      {"ERR invalid longitude,latitude pair ", std::to_string(longitude), ",", std::to_string(latitude)});
}

Result<double> to_metres_per_unit(std::string_view unit) {
  if (equals_ignore_case(unit, "m")) return 1.0;
  if (equals_ignore_case(unit, "km")) return 1000.0;
  if (equals_ignore_case(unit, "ft")) return 0.3048;
  if (equals_ignore_case(unit, "mi")) return 1609.34;
  return Error{"ERR unsupported unit provided. please use M, KM, FT, MI"};
}

Result<Query> read_query(const Call& call, Syntax syntax, const SortedSetView& set) {
  return QueryReader(call, syntax, set).read();
}

}  // namespace flywheel::geo
