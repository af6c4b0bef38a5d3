#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flywheel {

// The words of a request; the first is the command's name.
using Arguments = std::span<const std::string_view>;

// The words of the requests parsed so far. They view the input, or, for inline requests, `unquoted`.
struct ParsedWords {
  std::vector<std::string_view> words;
  std::deque<std::string> unquoted;
  std::string error;  // Of the last request that was malformed; it follows "Protocol error: ".

  void clear();
};

// Parses one connection's requests: arrays of bulk strings, or inline lines. It keeps no bytes, only how far it has
// checked an incomplete request, so that one that arrives in many pieces still takes linear time.
class RequestParser {
 public:
  // The longest inline request, and the longest line of a length.
  static constexpr std::size_t kLongestLine = 64 * 1024;

  struct Limits {
    std::size_t longest_bulk;
    bool authenticated;  // Otherwise a request is at most 10 words of 16 KiB.
  };

  enum class Outcome : std::uint8_t { kComplete, kIncomplete, kMalformed };

  struct Step {
    Outcome outcome;
    // If complete, the length of the request. If incomplete, how long the input must be to get any further.
    std::size_t bytes;
  };

  // Parses the request at the start of `input` and, if it is complete, appends its words: none for an empty one.
  // After kIncomplete, the next call must pass the same bytes and more, or follow restart().
  Step parse(std::string_view input, const Limits& limits, ParsedWords& parsed);
  void restart() { *this = {}; }

 private:
  template <bool kCollect>
  Step parse_array(std::string_view input, const Limits& limits, ParsedWords& parsed);
  Step parse_inline(std::string_view input, ParsedWords& parsed);

  std::size_t checked_bytes_ = 0;  // Up to the next bulk string's '$', or of an inline request.
  std::size_t words_left_ = 0;
};

}  // namespace flywheel
