// JSON text to Lua values. It is as lenient as Redis: strings may hold raw control characters and any bytes, and a
// number is whatever strtod reads.

#include <strings.h>

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "array_builder.h"
#include "json.h"
#include "scratch.h"
#include "support.h"

namespace flywheel::script {
namespace {

enum class Token : std::uint8_t {
  kString,
  kNumber,
  kBoolean,
  kNull,
  kObjectBegin,
  kObjectEnd,
  kArrayBegin,
  kArrayEnd,
  kColon,
  kComma,
  kEnd,
};

// What error messages call them, in the same order.
constexpr const char* kTokenNames[] = {"T_STRING",    "T_NUMBER",  "T_BOOLEAN", "T_NULL",  "T_OBJ_BEGIN", "T_OBJ_END",
                                       "T_ARR_BEGIN", "T_ARR_END", "T_COLON",   "T_COMMA", "T_END"};

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_hex_mark(char byte) { return byte == 'x' || byte == 'X'; }
bool starts_with_inf_or_nan(const char* text) {
  return strncasecmp(text, "inf", 3) == 0 || strncasecmp(text, "nan", 3) == 0;
}

// The UTF-16 unit of a "\uXXXX".
std::optional<std::uint32_t> parse_unit(const char* text) {
  if (text[0] != '\\' || text[1] != 'u' || strnlen(text + 2, 4) < 4) return std::nullopt;
  std::uint32_t unit = 0;
  if (std::from_chars(text + 2, text + 6, unit, 16).ptr != text + 6) return std::nullopt;
  return unit;
}

bool is_high_surrogate(std::uint32_t unit) { return unit >= 0xd800 && unit < 0xdc00; }
bool is_low_surrogate(std::uint32_t unit) { return unit >= 0xdc00 && unit < 0xe000; }

void append_utf8(Scratch& out, std::uint32_t code_point) {
  if (code_point < 0x80) return out.append(static_cast<char>(code_point));
  constexpr std::uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
  int trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out.append(static_cast<char>(kLeadBits[trailing] | code_point >> 6 * trailing));
  while (trailing-- > 0) {
    out.append(static_cast<char>(0x80 | (code_point >> 6 * trailing & 0x3f)));
  }
}

class JsonReader {
 public:
  JsonReader(lua_State* lua, const JsonSettings& settings, const char* text)
      : lua_(lua), settings_(settings), text_(text), end_(text + std::strlen(text)), next_(text), unescaped_(lua) {}

  void push_document() {
    finish_value(read("value"), 0);
    require(read("the end"), Token::kEnd);
  }

 private:
  [[noreturn]] void refuse(const char* found, const char* where) const {
    raise_formatted(lua_, "Expected %s but found %s at character %d", expected_, found,
                    static_cast<int>(where - text_ + 1));
  }

  [[noreturn]] void refuse(Token token) const { refuse(kTokenNames[static_cast<int>(token)], token_start_); }

  void require(Token token, Token wanted) const {
    if (token != wanted) refuse(token);
  }

  // Reads a token, and pushes its value if it has one. `expected` is for error messages about this token.
  Token read(const char* expected) {
    expected_ = expected;
    while (*next_ == ' ' || *next_ == '\n' || *next_ == '\t' || *next_ == '\r') {
      ++next_;
    }
    token_start_ = next_;
    switch (*next_) {
      case '\0':
        return Token::kEnd;
      case '{':
        return pass(Token::kObjectBegin);
      case '}':
        return pass(Token::kObjectEnd);
      case '[':
        return pass(Token::kArrayBegin);
      case ']':
        return pass(Token::kArrayEnd);
      case ':':
        return pass(Token::kColon);
      case ',':
        return pass(Token::kComma);
      case '"':
        return read_string();
      default:
        return *next_ == '-' || is_digit(*next_) ? read_number() : read_word();
    }
  }

  Token pass(Token punctuation) {
    ++next_;
    return punctuation;
  }

  bool skip(std::string_view word) {
    if (!std::string_view(next_, end_).starts_with(word)) return false;
    next_ += word.size();
    return true;
  }

  Token read_word() {
    if (skip("null")) {
      lua_pushlightuserdata(lua_, nullptr);
      return Token::kNull;
    }
    if (skip("true") || skip("false")) {
      lua_pushboolean(lua_, *token_start_ == 't' ? 1 : 0);
      return Token::kBoolean;
    }
    if (settings_.decode_invalid_numbers && (*next_ == '+' || starts_with_inf_or_nan(next_))) return read_number();
    refuse("invalid token", next_);
  }

  [[gnu::noinline]] Token read_number() {
    const char* digits = *next_ == '-' ? next_ + 1 : next_;
    const bool is_hex = digits[0] == '0' && is_hex_mark(digits[1]);
    if (!settings_.decode_invalid_numbers) {
      const bool has_leading_zero = digits[0] == '0' && is_digit(digits[1]);
      if (is_hex || has_leading_zero || starts_with_inf_or_nan(digits)) refuse("invalid number", next_);
    }
    double number = 0;
    // from_chars is several times quicker, but knows only plain decimals that are in range.
    const std::from_chars_result plain = std::from_chars(next_, end_, number);
    if (is_digit(digits[0]) && !is_hex && plain.ec == std::errc()) {
      next_ = plain.ptr;
    } else {
      char* end = nullptr;
      number = std::strtod(next_, &end);
      if (end == next_) refuse("invalid number", next_);
      next_ = end;
    }
    lua_pushnumber(lua_, number);
    return Token::kNumber;
  }

  // Reads up to the next quote or backslash.
  std::string_view read_plain_bytes() {
    const char* start = next_;
    next_ += std::strcspn(next_, "\"\\");
    if (next_ == end_) refuse("unexpected end of string", next_);
    return {start, next_};
  }

  [[gnu::noinline]] Token read_string() {
    ++next_;
    const std::string_view first = read_plain_bytes();
    if (*next_ == '"') {
      push_string(lua_, first);
      return pass(Token::kString);
    }
    unescaped_.clear();
    unescaped_.append(first);
    while (*next_ != '"') {
      read_escape();
      unescaped_.append(read_plain_bytes());
    }
    unescaped_.push_string();
    return pass(Token::kString);
  }

  void read_escape() {
    if (next_[1] == 'u') return read_unicode_escape();
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    const std::size_t which = kLetters.find(next_[1]);
    if (which == std::string_view::npos) refuse("invalid escape code", next_);
    unescaped_.append(kMeanings[which]);
    next_ += 2;
  }

  void read_unicode_escape() {
    constexpr std::size_t kEscapeBytes = 6;
    const std::optional<std::uint32_t> unit = parse_unit(next_);
    if (!unit || is_low_surrogate(*unit)) refuse("invalid unicode escape code", next_);
    std::uint32_t code_point = *unit;
    if (is_high_surrogate(*unit)) {
      const std::optional<std::uint32_t> low = parse_unit(next_ + kEscapeBytes);
      if (!low || !is_low_surrogate(*low)) refuse("invalid unicode escape code", next_);
      code_point = 0x10000 + ((*unit & 0x3ff) << 10 | (*low & 0x3ff));
      next_ += kEscapeBytes;
    }
    next_ += kEscapeBytes;
    append_utf8(unescaped_, code_point);
  }

  // Leaves on the stack the value that starts with `first`, and lies inside `depth` tables.
  void finish_value(Token first, int depth) {
    switch (first) {
      case Token::kString:
      case Token::kNumber:
      case Token::kBoolean:
      case Token::kNull:
        return;
      case Token::kObjectBegin:
        return finish_object(depth + 1);
      case Token::kArrayBegin:
        return finish_array(depth + 1);
      default:
        refuse(first);
    }
  }

  void descend_to(int depth) const {
    if (depth > settings_.decode_max_depth || !can_nest(lua_, depth)) {
      raise_formatted(lua_, "Found too many nested data structures (%d) at character %d", depth,
                      static_cast<int>(next_ - text_));
    }
  }

  // The table is not sized in advance, which would change the order in which a script meets its keys.
  void finish_object(int depth) {
    descend_to(depth);
    lua_newtable(lua_);
    Token token = read("object key string");
    if (token == Token::kObjectEnd) return;
    while (true) {
      require(token, Token::kString);
      require(read("colon"), Token::kColon);
      finish_value(read("value"), depth);
      lua_rawset(lua_, -3);
      token = read("comma or object end");
      if (token == Token::kObjectEnd) return;
      require(token, Token::kComma);
      token = read("object key string");
    }
  }

  void finish_array(int depth) {
    descend_to(depth);
    ArrayBuilder array(lua_, depth);
    Token token = read("value");
    for (bool has_more = token != Token::kArrayEnd; has_more;) {
      finish_value(token, depth);
      array.add();
      token = read("comma or array end");
      has_more = token != Token::kArrayEnd;
      if (has_more) {
        require(token, Token::kComma);
        token = read("value");
      }
    }
    array.finish();
    if (settings_.decode_array_with_array_mt) mark_as_array();
  }

  // Each array gets a metatable of its own: a shared one would let a script leave something for the next.
  void mark_as_array() const {
    lua_createtable(lua_, 0, 1);
    push_string(lua_, kArrayMark);
    lua_pushboolean(lua_, 1);
    lua_rawset(lua_, -3);
    lua_setmetatable(lua_, -2);
  }

  lua_State* lua_;
  const JsonSettings& settings_;
  const char* text_;
  const char* end_;
  const char* next_;
  const char* token_start_ = nullptr;
  const char* expected_ = nullptr;
  Scratch unescaped_;
};

}  // namespace

void push_json_value(lua_State* lua, const JsonSettings& settings, const char* text) {
  JsonReader(lua, settings, text).push_document();
}

}  // namespace flywheel::script
