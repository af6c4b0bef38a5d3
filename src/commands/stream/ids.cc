#include "ids.h"

#include <algorithm>
#include <charconv>

#include "flywheel/base/numbers.h"

namespace flywheel::streams {
namespace {

// Redis reads these as strtoull does, after refusing a plain negative number.
std::optional<std::uint64_t> parse_part(std::string_view text) {
  if (const std::optional<std::uint64_t> plain = parse_uint64(text)) return plain;
  if (parse_int64(text)) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<std::uint64_t> number = parse_uint64(text);
  return number && is_negative ? std::optional(0 - *number) : number;
}

bool is_exclusive(std::string_view text) { return text.size() > 1 && text[0] == '('; }

Result<StreamId> to_end(std::string_view text, std::uint64_t default_sequence) {
  return is_exclusive(text) ? to_id(text.substr(1), default_sequence) : to_bound(text, default_sequence);
}

}  // namespace

std::optional<StreamId> parse_id(std::string_view text, std::uint64_t default_sequence) {
  constexpr std::size_t kLongest = 127;
  if (text.size() > kLongest) return std::nullopt;
  const std::size_t dash = text.find('-');
  const std::optional<std::uint64_t> ms = parse_part(text.substr(0, dash));
  const std::optional<std::uint64_t> sequence =
      dash == std::string_view::npos ? default_sequence : parse_part(text.substr(dash + 1));
  if (!ms || !sequence) return std::nullopt;
  return StreamId{*ms, *sequence};
}

Result<StreamId> to_id(std::string_view text, std::uint64_t default_sequence) {
  const std::optional<StreamId> id = parse_id(text, default_sequence);
  if (!id) return kInvalidId;
  return *id;
}

Result<std::vector<StreamId>> to_ids(Arguments texts) {
  std::vector<StreamId> ids;
  ids.reserve(texts.size());
  for (const std::string_view text : texts) {
    ids.push_back(FW_TRY(to_id(text)));
  }
  return ids;
}

Result<StreamId> to_bound(std::string_view text, std::uint64_t default_sequence) {
  if (text == "-") return StreamId{};
  if (text == "+") return StreamId::max();
  return to_id(text, default_sequence);
}

Result<IdRange> to_range(std::string_view start, std::string_view end) {
  std::optional<StreamId> first = FW_TRY(to_end(start, 0));
  if (is_exclusive(start)) first = first->next();
  if (!first) return Error{"ERR invalid start ID for the interval"};
  std::optional<StreamId> last = FW_TRY(to_end(end, StreamId::kLargestPart));
  if (is_exclusive(end)) last = last->previous();
  if (!last) return Error{"ERR invalid end ID for the interval"};
  return IdRange{*first, *last};
}

IdText::IdText(StreamId id) {
  constexpr std::size_t kMostDigits = 20;
  char* next = std::to_chars(text_.data(), text_.data() + kMostDigits, id.ms).ptr;
  *next++ = '-';
  next = std::to_chars(next, next + kMostDigits, id.sequence).ptr;
  size_ = static_cast<std::uint8_t>(next - text_.data());
}

}  // namespace flywheel::streams
