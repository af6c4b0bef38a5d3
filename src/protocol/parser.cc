#include "flywheel/protocol/parser.h"

#include <limits>
#include <optional>

#include "flywheel/base/numbers.h"
#include "flywheel/base/text.h"

namespace flywheel {
namespace {

using Outcome = RequestParser::Outcome;
using Step = RequestParser::Step;

constexpr std::int64_t kMostWords = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kMostUnauthenticatedWords = 10;
constexpr std::int64_t kLongestUnauthenticatedBulk = 16384;
// What a line that is no number reads as: too big to be a count or a length.
constexpr std::int64_t kNotANumber = std::numeric_limits<std::int64_t>::max();

struct Line {
  std::int64_t number;
  std::size_t end;  // 0 if the line is incomplete.
};

[[gnu::noinline]] Line read_any_line(std::string_view input, std::size_t start) {
  const std::size_t stop = input.substr(0, start + RequestParser::kLongestLine + 1).find('\r', start);
  if (stop == std::string_view::npos || stop + 2 > input.size()) return {0, 0};
  return {parse_int64(input.substr(start + 1, stop - start - 1)).value_or(kNotANumber), stop + 2};
}

// Reads the line of a count or a length, whose mark is at `start`. Like Redis, it takes any byte after the CR for the
// LF.
inline Line read_line(std::string_view input, std::size_t start) {
  if (start + 5 <= input.size()) {
    const char* const text = input.data() + start;
    const auto first = static_cast<unsigned>(text[1] - '0');
    const auto second = static_cast<unsigned>(text[2] - '0');
    if (first <= 9 && text[2] == '\r') return {first, start + 4};
    if (first - 1 <= 8 && second <= 9 && text[3] == '\r') return {first * 10 + second, start + 5};
  }
  return read_any_line(input, start);
}

[[gnu::cold]] Step malformed(ParsedWords& parsed, std::string_view cause) {
  parsed.error = cause;
  return {Outcome::kMalformed, 0};
}

Step await_line(std::string_view input, std::size_t start, ParsedWords& parsed, std::string_view cause) {
  if (input.size() - start > RequestParser::kLongestLine) return malformed(parsed, cause);
  return {Outcome::kIncomplete, input.size() + 1};
}

}  // namespace

void ParsedWords::clear() {
  constexpr std::size_t kWordsKept = 4096;
  if (words.capacity() > kWordsKept) words = std::vector<std::string_view>();
  words.clear();
  if (!unquoted.empty()) unquoted.clear();
}

template <bool kCollect>
Step RequestParser::parse_array(std::string_view input, const Limits& limits, ParsedWords& parsed) {
  std::size_t at = checked_bytes_;
  std::size_t words_left = words_left_;
  if (at == 0) {
    const Line count = read_line(input, 0);
    if (count.end == 0) return await_line(input, 0, parsed, "too big mbulk count string");
    if (count.number > kMostWords) return malformed(parsed, "invalid multibulk length");
    if (count.number > kMostUnauthenticatedWords && !limits.authenticated) {
      return malformed(parsed, "unauthenticated multibulk length");
    }
    at = count.end;
    words_left = count.number > 0 ? static_cast<std::size_t>(count.number) : 0;
  }
  for (; words_left > 0; --words_left) {
    const Line length = read_line(input, at);
    if (length.end != 0) [[likely]] {
      if (input[at] != '$') return malformed(parsed, std::string("expected '$', got '") + input[at] + "'");
      const auto size = static_cast<std::size_t>(length.number);
      if (size > limits.longest_bulk) return malformed(parsed, "invalid bulk length");
      if (length.number > kLongestUnauthenticatedBulk && !limits.authenticated) {
        return malformed(parsed, "unauthenticated bulk length");
      }
      if (length.end + size + 2 <= input.size()) [[likely]] {
        if constexpr (kCollect) parsed.words.emplace_back(input.data() + length.end, size);
        at = length.end + size + 2;
        continue;
      }
    }
    checked_bytes_ = at;
    words_left_ = words_left;
    if (length.end == 0) return await_line(input, at, parsed, "too big bulk count string");
    return {Outcome::kIncomplete, length.end + static_cast<std::size_t>(length.number) + 2};
  }
  return {Outcome::kComplete, at};
}

Step RequestParser::parse_inline(std::string_view input, ParsedWords& parsed) {
  const std::size_t stop = input.substr(0, kLongestLine + 1).find('\n', checked_bytes_);
  if (stop == std::string_view::npos) {
    checked_bytes_ = input.size();
    return await_line(input, 0, parsed, "too big inline request");
  }
  restart();
  std::optional<std::vector<std::string>> words = split_words(input.substr(0, stop));
  if (!words) return malformed(parsed, "unbalanced quotes in request");
  for (std::string& word : *words) {
    parsed.words.emplace_back(parsed.unquoted.emplace_back(std::move(word)));
  }
  return {Outcome::kComplete, stop + 1};
}

Step RequestParser::parse(std::string_view input, const Limits& limits, ParsedWords& parsed) {
  if (input.empty()) return {Outcome::kIncomplete, 1};
  if (input[0] != '*') return parse_inline(input, parsed);
  if (checked_bytes_ > 0) {
    const Step rest = parse_array<false>(input, limits, parsed);
    if (rest.outcome != Outcome::kComplete) return rest;
    restart();
  }
  const std::size_t words_before = parsed.words.size();
  const Step step = parse_array<true>(input, limits, parsed);
  if (step.outcome != Outcome::kComplete) parsed.words.resize(words_before);
  return step;
}

}  // namespace flywheel
