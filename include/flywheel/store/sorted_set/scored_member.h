#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/base/function_ref.h"

namespace flywheel {

// A member of a sorted set. It borrows the name. The score is never NaN.
struct ScoredMember {
  std::string_view name;
  double score;

  // The order of a sorted set: by score, and then by the bytes of the name.
  bool operator<(const ScoredMember& other) const {
    return score < other.score || (score == other.score && name < other.name);
  }
};

// The members from rank `begin` up to, but without, rank `end`. The least member has rank 0.
struct RankRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool empty() const { return end == begin; }
};

enum class ScoreOrder : std::uint8_t { kAscending, kDescending };

// Whether members that equal a bound count as below it.
enum class Ties : std::uint8_t { kAbove, kBelow };

// The name lasts for the call. A visitor must not change the set.
using ScoredVisitor = FunctionRef<void(ScoredMember)>;

}  // namespace flywheel
