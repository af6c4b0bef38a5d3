#include "value_builder.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "flywheel/base/check.h"

namespace flywheel::script {
namespace {

constexpr std::size_t kSlotBytes = 16;
// A count may be a client's number, with no items behind it yet.
constexpr std::size_t kMostReserved = 1 << 16;
constexpr std::size_t kUnknown = std::numeric_limits<std::size_t>::max();

}  // namespace

bool ValueBuilder::has_room(std::size_t bytes) {
  const auto fits = [&] { return vm_.used_bytes() + bytes <= vm_.limit_bytes(); };
  if (overflowed_ || fits()) return !overflowed_;
  if (!std::exchange(collected_, true)) lua_gc(lua_, LUA_GCCOLLECT, 0);
  overflowed_ = !fits();
  return !overflowed_;
}

void ValueBuilder::integer(std::int64_t number) {
  if (!has_room(0)) return;
  lua_pushnumber(lua_, static_cast<lua_Number>(number));
  place();
}

void ValueBuilder::null() {
  if (!has_room(0)) return;
  if (resp3_) {
    lua_pushnil(lua_);
  } else {
    lua_pushboolean(lua_, 0);
  }
  place();
}

void ValueBuilder::text(Text kind, std::string_view bytes) {
  if (!has_room(bytes.size())) return;
  push_string(lua_, bytes);
  switch (kind) {
    case Text::kBulk:
      break;
    case Text::kSimple:
      wrap(lua_, Kept::kOk);
      break;
    case Text::kError:
      wrap(lua_, Kept::kErr);
      lua_pushboolean(lua_, 1);
      set_field(lua_, Kept::kCounted);
      failed_ = depth_ == 0;
      break;
    case Text::kReal:
      lua_pushnumber(lua_, std::strtod(lua_tostring(lua_, -1), nullptr));
      lua_replace(lua_, -2);
      wrap(lua_, Kept::kDouble);
      break;
    case Text::kVerbatim:
      wrap(lua_, Kept::kString);
      push_string(lua_, "txt");
      set_field(lua_, Kept::kFormat);
      wrap(lua_, Kept::kVerbatimString);
      break;
  }
  place();
}

void ValueBuilder::open(Aggregate kind, std::size_t count) {
  const std::size_t items = kind == Aggregate::kMap ? 2 * count : count;
  push_level(kind, items, std::min(items, kMostReserved));
  if (items > 0 || overflowed_) return;
  close_level();
  place();
}

void ValueBuilder::open_deferred() { push_level(Aggregate::kArray, kUnknown, 0); }

void ValueBuilder::close_deferred(Aggregate kind, std::size_t /*count*/) {
  if (overflowed_) return;
  levels_[depth_ - 1].kind = kind;
  close_level();
  place();
}

void ValueBuilder::push_level(Aggregate kind, std::size_t expected, std::size_t reserved) {
  if (!has_room(reserved * kSlotBytes)) return;
  FW_CHECK(depth_ < levels_.size());
  levels_[depth_++] = {.kind = kind, .expected = expected, .filled = 0};
  lua_createtable(lua_, static_cast<int>(reserved), 0);
}

void ValueBuilder::close_level() {
  const Level& level = levels_[--depth_];
  const bool is_map = level.kind == Aggregate::kMap;
  if (!is_map && level.kind != Aggregate::kSet) return;
  const int items = lua_gettop(lua_);
  lua_newtable(lua_);
  for (int index = 1; index <= static_cast<int>(level.filled); ++index) {
    lua_rawgeti(lua_, items, index);
    if (is_map) {
      lua_rawgeti(lua_, items, ++index);
    } else {
      lua_pushboolean(lua_, 1);
    }
    FW_CHECK(!lua_isnil(lua_, -2));
    lua_rawset(lua_, -3);
  }
  lua_replace(lua_, items);
  wrap(lua_, is_map ? Kept::kMap : Kept::kSet);
}

void ValueBuilder::place() {
  // Lua raises when an array outgrows its largest size.
  constexpr std::size_t kLongestArray = std::size_t{1} << 26;
  while (depth_ > 0) {
    Level& level = levels_[depth_ - 1];
    lua_rawseti(lua_, -2, static_cast<int>(++level.filled));
    overflowed_ = overflowed_ || level.filled == kLongestArray;
    if (level.filled < level.expected) return;
    close_level();
  }
}

}  // namespace flywheel::script
