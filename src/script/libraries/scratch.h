#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "../lua.h"
#include "flywheel/base/bytes.h"

namespace flywheel::script {

// Bytes on their way to becoming a Lua string. Unlike luaL_Buffer it keeps to one stack slot, so tables can be walked
// while it fills. It starts on the C stack and moves to a userdata in that slot, which the script's memory bound covers
// and the collector frees, error or not. Appending needs one free stack slot.
class Scratch {
 public:
  // Pushes the slot, which must stay where it is.
  explicit Scratch(lua_State* lua) : lua_(lua), slot_(lua_gettop(lua) + 1) { lua_pushnil(lua); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::size_t size() const { return next_ - begin_; }
  void clear() { next_ = begin_; }

  // Adds `bytes` bytes for the caller to fill.
  char* extend(std::size_t bytes) {
    if (bytes > static_cast<std::size_t>(end_ - next_)) [[unlikely]]
      grow(bytes);
    next_ += bytes;
    return next_ - bytes;
  }

  void append(char byte) { *extend(1) = byte; }
  void append(std::string_view bytes) { std::memcpy(extend(bytes.size()), bytes.data(), bytes.size()); }
  void append_zeros(std::size_t count) {
    if (count != 0) std::memset(extend(count), 0, count);
  }

  void push_string() const { lua_pushlstring(lua_, begin_, size()); }

 private:
  [[gnu::noinline]] void grow(std::size_t bytes) {
    const std::size_t used = size();
    // The margin is for the few bytes that tend to follow one big value.
    const std::size_t capacity = std::max<std::size_t>(2 * (end_ - begin_), used + bytes + kKiB);
    char* bigger = static_cast<char*>(lua_newuserdata(lua_, capacity));
    std::memcpy(bigger, begin_, used);
    lua_replace(lua_, slot_);
    begin_ = bigger;
    next_ = bigger + used;
    end_ = bigger + capacity;
  }

  std::array<char, 8 * kKiB> first_;
  lua_State* lua_;
  int slot_;
  char* begin_ = first_.data();
  char* next_ = begin_;
  char* end_ = begin_ + first_.size();
};

}  // namespace flywheel::script
