#pragma once

#include <bit>

#include "../lua.h"

namespace flywheel::script {

// Makes a Lua array of values that arrive one by one. The first few wait on the stack, so that a short array is
// allocated once instead of at every power of two. The table ends up laid out as if it had grown, because scripts can
// see the layout: it decides the length of an array with holes.
class ArrayBuilder {
 public:
  // Requires that can_nest(lua, depth) has just held. The room that it made is there for each value.
  ArrayBuilder(lua_State* lua, int depth) : lua_(lua) {
    if (depth > kDeepestWaiting || lua_checkstack(lua, 2 * kMostWaiting) == 0) make_table();
  }

  // Takes the value on top of the stack.
  void add() {
    if (!has_table_ && lua_isnil(lua_, -1)) {
      lua_pop(lua_, 1);
      make_table();
      lua_pushnil(lua_);
    }
    ++count_;
    if (has_table_) {
      lua_rawseti(lua_, -2, count_);
    } else if (count_ == kMostWaiting) {
      make_table();
    }
  }

  // Leaves the array on top of the stack.
  void finish() {
    if (!has_table_) make_table();
  }

 private:
  static constexpr int kMostWaiting = 16;
  static constexpr int kDeepestWaiting = 8;

  void make_table() {
    lua_createtable(lua_, count_ == 0 ? 0 : static_cast<int>(std::bit_ceil(static_cast<unsigned>(count_))), 0);
    lua_insert(lua_, -count_ - 1);
    for (int index = count_; index > 0; --index) {
      lua_rawseti(lua_, -index - 1, index);
    }
    has_table_ = true;
  }

  lua_State* lua_;
  int count_ = 0;
  bool has_table_ = false;
};

}  // namespace flywheel::script
