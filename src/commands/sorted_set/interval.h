#pragma once

#include <cstdint>
#include <string_view>

#include "flywheel/base/result.h"
#include "flywheel/store/sorted_set/sorted_set.h"

namespace flywheel::sorted_set {

enum class By : std::uint8_t { kRank, kScore, kName };

// The two ends of a range, as a client gives them. Whatever they are, they select a run of ranks.
class Interval {
 public:
  // It borrows the texts.
  static Result<Interval> parse(By by, std::string_view low, std::string_view high);

  // `order` says from which end of the set indexes count.
  RankRange ranks_in(const SortedSetView& set, ScoreOrder order = ScoreOrder::kAscending) const;

 private:
  struct End {
    enum class Kind : std::uint8_t { kInclusive, kExclusive, kBelowAll, kAboveAll };

    Kind kind = Kind::kInclusive;
    std::int64_t index = 0;
    double score = 0;
    std::string_view name;
  };

  Interval(By by, const End& low, const End& high) : by_(by), low_(low), high_(high) {}

  static Result<End> parse_end(By by, std::string_view text);
  std::size_t count_below(const SortedSetView& set, const End& end, bool is_high) const;

  By by_;
  End low_;
  End high_;
};

}  // namespace flywheel::sorted_set
