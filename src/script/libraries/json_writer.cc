// Lua values to JSON text.

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>

#include "json.h"
#include "scratch.h"
#include "support.h"

namespace flywheel::script {
namespace {

// For each byte, the letter that follows the backslash, or 0 if it stands for itself.
constexpr std::array<char, 256> kEscapes = [] {
  std::array<char, 256> escapes{};
  std::fill_n(escapes.begin(), ' ', 'u');
  escapes[0x7f] = 'u';
  escapes['\b'] = 'b';
  escapes['\t'] = 't';
  escapes['\n'] = 'n';
  escapes['\f'] = 'f';
  escapes['\r'] = 'r';
  escapes['"'] = '"';
  escapes['/'] = '/';
  escapes['\\'] = '\\';
  return escapes;
}();

// It reads tables raw, so no script code runs, and recurses, while it does.
class JsonWriter {
 public:
  JsonWriter(lua_State* lua, const JsonSettings& settings) : lua_(lua), settings_(settings), out_(lua) {}

  // Writes the value at an absolute index, which lies inside `depth` tables.
  void write(int index, int depth) {
    switch (lua_type(lua_, index)) {
      case LUA_TSTRING:
        return write_string(string_at(lua_, index));
      case LUA_TNUMBER:
        return write_number(lua_tonumber(lua_, index));
      case LUA_TBOOLEAN:
        return out_.append(lua_toboolean(lua_, index) != 0 ? "true" : "false");
      case LUA_TTABLE:
        return write_table(index, depth + 1);
      case LUA_TNIL:
        return out_.append("null");
      default:
        if (!lua_islightuserdata(lua_, index) || lua_touserdata(lua_, index) != nullptr) {
          refuse(luaL_typename(lua_, index), "type not supported");
        }
        out_.append("null");
    }
  }

  void push_result() const { out_.push_string(); }

 private:
  [[noreturn]] void refuse(const char* type, const char* why) const {
    raise_formatted(lua_, "Cannot serialise %s: %s", type, why);
  }

  void write_string(std::string_view text) {
    out_.append('"');
    std::size_t plain_from = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const auto byte = static_cast<unsigned char>(text[at]);
      if (kEscapes[byte] == 0) continue;
      out_.append(text.substr(plain_from, at - plain_from));
      plain_from = at + 1;
      out_.append('\\');
      out_.append(kEscapes[byte]);
      if (kEscapes[byte] == 'u') {
        constexpr std::string_view kDigits = "0123456789abcdef";
        out_.append("00");
        out_.append(kDigits[byte / 16]);
        out_.append(kDigits[byte % 16]);
      }
    }
    out_.append(text.substr(plain_from));
    out_.append('"');
  }

  // As printf's %g would. Not inlined, to keep its buffer out of the recursion's frames.
  [[gnu::noinline]] void write_number(double number) {
    if (!std::isfinite(number)) {
      if (settings_.encode_invalid_numbers == InvalidNumbers::kRefuse) refuse("number", "must not be NaN or Inf");
      if (settings_.encode_invalid_numbers == InvalidNumbers::kWriteNull) return out_.append("null");
      if (std::isnan(number)) return out_.append("nan");
    }
    std::array<char, 32> text;
    const std::int64_t whole = truncate_to_int64(number);
    // Most numbers are short integers, which are several times quicker to write as such. But -0 keeps its sign.
    if (static_cast<double>(whole) == number && !std::signbit(number)) {
      const char* end = std::to_chars(text.begin(), text.end(), whole).ptr;
      if (end - text.data() <= settings_.number_precision) return out_.append({text.data(), end});
    }
    const char* end =
        std::to_chars(text.begin(), text.end(), number, std::chars_format::general, settings_.number_precision).ptr;
    out_.append({text.data(), end});
  }

  void write_table(int table, int depth) {
    if (depth > settings_.encode_max_depth || !can_nest(lua_, depth)) {
      raise_formatted(lua_, "Cannot serialise, excessive nesting (%d)", depth);
    }
    tables_.count(lua_);
    if (is_marked_as_array(table)) return write_array(table, static_cast<int>(lua_objlen(lua_, table)), depth);
    const int length = length_as_array(table);
    if (length > 0) return write_array(table, length, depth);
    write_object(table, depth);
  }

  bool is_marked_as_array(int table) const {
    if (lua_getmetatable(lua_, table) == 0) return false;
    push_string(lua_, kArrayMark);
    lua_rawget(lua_, -2);
    const bool is_marked = lua_toboolean(lua_, -1) != 0;
    lua_pop(lua_, 2);
    return is_marked;
  }

  // The highest index, or 0 if the table is to be written as an object.
  int length_as_array(int table) const {
    int highest = 0;
    std::int64_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1)) {
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      if (key < 1 || key > INT_MAX || key != static_cast<int>(key)) {
        lua_pop(lua_, 2);
        return 0;
      }
      highest = std::max(highest, static_cast<int>(key));
      ++count;
    }
    const bool is_too_sparse =
        settings_.sparse_ratio > 0 && highest > count * settings_.sparse_ratio && highest > settings_.sparse_safe;
    if (is_too_sparse && !settings_.sparse_convert) refuse("table", "excessively sparse array");
    return is_too_sparse ? 0 : highest;
  }

  void write_array(int table, int length, int depth) {
    const int element = lua_gettop(lua_) + 1;
    out_.append('[');
    for (int written = 0; written < length; ++written) {
      if (written > 0) out_.append(',');
      lua_rawgeti(lua_, table, written + 1);
      write(element, depth);
      lua_pop(lua_, 1);
    }
    out_.append(']');
  }

  void write_object(int table, int depth) {
    const int key = lua_gettop(lua_) + 1;
    bool is_first = true;
    out_.append('{');
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1)) {
      if (!is_first) out_.append(',');
      is_first = false;
      write_key(key);
      out_.append(':');
      write(key + 1, depth);
    }
    out_.append('}');
  }

  void write_key(int index) {
    const int type = lua_type(lua_, index);
    if (type == LUA_TSTRING) return write_string(string_at(lua_, index));
    if (type != LUA_TNUMBER) refuse(lua_typename(lua_, type), "table key must be a number or string");
    out_.append('"');
    write_number(lua_tonumber(lua_, index));
    out_.append('"');
  }

  lua_State* lua_;
  const JsonSettings& settings_;
  TableCounter tables_;
  Scratch out_;
};

}  // namespace

void push_json_text(lua_State* lua, const JsonSettings& settings) {
  JsonWriter writer(lua, settings);
  writer.write(1, 0);
  writer.push_result();
}

}  // namespace flywheel::script
