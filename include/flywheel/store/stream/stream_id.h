#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>

namespace flywheel {

// Written "ms-sequence". No entry has the id 0-0.
struct StreamId {
  std::uint64_t ms = 0;
  std::uint64_t sequence = 0;

  static constexpr std::uint64_t kLargestPart = std::numeric_limits<std::uint64_t>::max();
  static constexpr StreamId max() { return {kLargestPart, kLargestPart}; }

  constexpr std::optional<StreamId> next() const {
    if (sequence < kLargestPart) return StreamId{ms, sequence + 1};
    return ms < kLargestPart ? std::optional(StreamId{ms + 1, 0}) : std::nullopt;
  }
  constexpr std::optional<StreamId> previous() const {
    if (sequence > 0) return StreamId{ms, sequence - 1};
    return ms > 0 ? std::optional(StreamId{ms - 1, kLargestPart}) : std::nullopt;
  }

  constexpr auto operator<=>(const StreamId&) const = default;
};

}  // namespace flywheel
