#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "flywheel/base/result.h"
#include "flywheel/protocol/parser.h"
#include "flywheel/store/stream/stream_id.h"

// Stream ids as clients write them.
namespace flywheel::streams {

inline constexpr Error kInvalidId = {"ERR Invalid stream ID specified as stream command argument"};

// "ms-sequence", or "ms" alone.
std::optional<StreamId> parse_id(std::string_view text, std::uint64_t default_sequence = 0);
Result<StreamId> to_id(std::string_view text, std::uint64_t default_sequence = 0);
Result<std::vector<StreamId>> to_ids(Arguments texts);
// Also takes "-" and "+".
Result<StreamId> to_bound(std::string_view text, std::uint64_t default_sequence = 0);

// Both ends are included.
struct IdRange {
  StreamId first;
  StreamId last;
};
// Each end is a bound, or an id after "(" to leave it out.
Result<IdRange> to_range(std::string_view start, std::string_view end);

// An id's text, held without allocating.
class IdText {
 public:
  explicit IdText(StreamId id);

  operator std::string_view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 41> text_;
  std::uint8_t size_;
};

}  // namespace flywheel::streams
