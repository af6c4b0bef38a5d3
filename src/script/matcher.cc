#include "matcher.h"

#include <cctype>

#include "flywheel/base/text.h"
#include "vm.h"

namespace flywheel::script {
namespace {

// Each capture or quantifier that is under way is one level.
constexpr std::size_t kDeepest = 2000;
constexpr std::size_t kStepsPerPoll = 4096;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Whether %`name` takes the byte.
bool class_has(char name, unsigned char byte) {
  const auto unless_capital = [&](int found) { return (found != 0) == (name == to_lower(name)); };
  switch (to_lower(name)) {
    case 'a':
      return unless_capital(std::isalpha(byte));
    case 'c':
      return unless_capital(std::iscntrl(byte));
    case 'd':
      return unless_capital(std::isdigit(byte));
    case 'l':
      return unless_capital(std::islower(byte));
    case 'p':
      return unless_capital(std::ispunct(byte));
    case 's':
      return unless_capital(std::isspace(byte));
    case 'u':
      return unless_capital(std::isupper(byte));
    case 'w':
      return unless_capital(std::isalnum(byte));
    case 'x':
      return unless_capital(std::isxdigit(byte));
    case 'z':
      return unless_capital(byte == 0 ? 1 : 0);
    default:
      return static_cast<unsigned char>(name) == byte;
  }
}

// `set` includes its brackets.
bool set_has(std::string_view set, unsigned char byte) {
  const bool is_negated = set[1] == '^';
  const std::size_t end = set.size() - 1;
  const auto at = [&](std::size_t index) { return static_cast<unsigned char>(set[index]); };
  bool found = false;
  for (std::size_t index = is_negated ? 2 : 1; index < end && !found; ++index) {
    if (set[index] == '%') {
      found = class_has(set[++index], byte);
    } else if (index + 2 < end && set[index + 1] == '-') {
      found = at(index) <= byte && byte <= at(index + 2);
      index += 2;
    } else {
      found = at(index) == byte;
    }
  }
  return found != is_negated;
}

}  // namespace

std::size_t Matcher::match_at(std::size_t start) {
  capture_count_ = 0;
  const std::size_t end = match(start, 0);
  if (end != kNoMatch) matched_ = text_.substr(start, end - start);
  return end;
}

std::size_t Matcher::match(std::size_t at, std::size_t item) {
  if (++depth_ > kDeepest) raise(lua_, "pattern too complex");
  spend(1);
  const std::size_t end = match_items(at, item);
  --depth_;
  return end;
}

std::size_t Matcher::match_items(std::size_t at, std::size_t item) {
  while (item < pattern_.size() && at != kNoMatch) {
    const char head = pattern_[item];
    const char next = pattern_at(item + 1);
    if (head == '(') return open_capture(at, item + 1);
    if (head == ')') return close_capture(at, item + 1);
    if (head == '$' && next == '\0') return at == text_.size() ? at : kNoMatch;
    if (head == '%' && (next == 'b' || next == 'f' || is_digit(next))) {
      at = match_special(at, item);
      continue;
    }
    const std::string_view single = single_at(item);
    item += single.size();
    const char quantifier = pattern_at(item);
    if (quantifier == '*' || quantifier == '+' || quantifier == '-') return repeat(at, single, item);
    if (quantifier == '?') {
      ++item;
      const std::size_t end = accepts(single, at) ? match(at + 1, item) : kNoMatch;
      if (end != kNoMatch) return end;
    } else {
      at = accepts(single, at) ? at + 1 : kNoMatch;
    }
  }
  return at;
}

std::size_t Matcher::open_capture(std::size_t at, std::size_t item) {
  if (capture_count_ == captures_.size()) raise(lua_, "too many captures");
  const bool is_position = pattern_at(item) == ')';
  captures_[capture_count_++] = {.start = at, .state = is_position ? Capture::State::kPosition : Capture::State::kOpen};
  const std::size_t end = match(at, is_position ? item + 1 : item);
  if (end == kNoMatch) --capture_count_;
  return end;
}

std::size_t Matcher::close_capture(std::size_t at, std::size_t item) {
  for (std::size_t index = capture_count_; index-- > 0;) {
    Capture& capture = captures_[index];
    if (capture.state != Capture::State::kOpen) continue;
    capture.size = at - capture.start;
    capture.state = Capture::State::kClosed;
    const std::size_t end = match(at, item);
    if (end == kNoMatch) capture.state = Capture::State::kOpen;
    return end;
  }
  raise(lua_, "invalid pattern capture");
}

std::size_t Matcher::repeat(std::size_t at, std::string_view single, std::size_t quantifier) {
  const std::size_t rest = quantifier + 1;
  if (pattern_[quantifier] == '-') {
    std::size_t end = match(at, rest);
    while (end == kNoMatch && accepts(single, at)) {
      end = match(++at, rest);
    }
    return end;
  }
  const std::size_t shortest = pattern_[quantifier] == '+' ? at + 1 : at;
  while (accepts(single, at)) {
    ++at;
  }
  for (std::size_t after = at + 1; after > shortest; --after) {
    if (const std::size_t end = match(after - 1, rest); end != kNoMatch) return end;
  }
  return kNoMatch;
}

std::size_t Matcher::match_special(std::size_t at, std::size_t& item) {
  const char kind = pattern_[item + 1];
  item += 2;
  if (is_digit(kind)) return match_captured(at, kind);
  if (kind == 'b') {
    item += 2;
    if (item > pattern_.size()) raise(lua_, "unbalanced pattern");
    return match_balanced(at, pattern_[item - 2], pattern_[item - 1]);
  }
  if (pattern_at(item) != '[') raise(lua_, "missing '[' after '%f' in pattern");
  const std::string_view set = single_at(item);
  item += set.size();
  spend(set.size());
  const bool is_frontier = !set_has(set, at > 0 ? text_[at - 1] : 0) && set_has(set, at < text_.size() ? text_[at] : 0);
  return is_frontier ? at : kNoMatch;
}

std::size_t Matcher::match_balanced(std::size_t at, char opener, char closer) {
  if (at == text_.size() || text_[at] != opener) return kNoMatch;
  for (std::size_t open = 1; ++at < text_.size();) {
    spend(1);
    if (text_[at] == closer) {
      if (--open == 0) return at + 1;
    } else if (text_[at] == opener) {
      ++open;
    }
  }
  return kNoMatch;
}

std::size_t Matcher::match_captured(std::size_t at, char digit) {
  const auto index = static_cast<std::size_t>(digit - '1');
  if (index >= capture_count_ || captures_[index].state == Capture::State::kOpen) raise(lua_, "invalid capture index");
  const Capture& capture = captures_[index];
  if (capture.state == Capture::State::kPosition) return kNoMatch;
  spend(capture.size + 1);
  return text_.substr(at).starts_with(text_.substr(capture.start, capture.size)) ? at + capture.size : kNoMatch;
}

std::string_view Matcher::single_at(std::size_t item) const {
  std::size_t last = item;
  if (pattern_[item] == '%') {
    if (++last == pattern_.size()) raise(lua_, "malformed pattern (ends with '%')");
  } else if (pattern_[item] == '[') {
    // A set's first character never closes it.
    last += pattern_at(item + 1) == '^' ? 2 : 1;
    do {
      last += pattern_at(last) == '%' ? 2 : 1;
      if (last >= pattern_.size()) raise(lua_, "malformed pattern (missing ']')");
    } while (pattern_[last] != ']');
  }
  return {&pattern_[item], last - item + 1};
}

bool Matcher::accepts(std::string_view single, std::size_t at) {
  spend(single.size());
  if (at == text_.size()) return false;
  if (single.size() == 1) return single[0] == '.' || single[0] == text_[at];
  return single[0] == '%' ? class_has(single[1], text_[at]) : set_has(single, text_[at]);
}

void Matcher::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ < kStepsPerPoll) return;
  steps_ = 0;
  Vm::of(lua_).poll(lua_);
}

void Matcher::push_capture(std::size_t index) const {
  if (index >= capture_count_) {
    if (index > 0) raise(lua_, "invalid capture index");
    push_string(lua_, matched_);
    return;
  }
  const Capture& capture = captures_[index];
  if (capture.state == Capture::State::kOpen) raise(lua_, "unfinished capture");
  if (capture.state == Capture::State::kPosition) {
    lua_pushinteger(lua_, static_cast<lua_Integer>(capture.start + 1));
  } else {
    push_string(lua_, text_.substr(capture.start, capture.size));
  }
}

int Matcher::push_captures() const {
  const int count = has_captures() ? static_cast<int>(capture_count_) : 1;
  luaL_checkstack(lua_, count, "too many captures");
  for (int index = 0; index < count; ++index) {
    push_capture(index);
  }
  return count;
}

}  // namespace flywheel::script
