// The `cmsgpack` library. Like Redis's, it knows MessagePack (https://msgpack.org) without the bin and ext families.

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "array_builder.h"
#include "libraries.h"
#include "scratch.h"
#include "support.h"

namespace flywheel::script {
namespace {

// A value's first byte. The "fix" ones hold a small count in their low bits, and the bytes below kFixMap and from
// kNegativeFixInt up are integers themselves. Whatever follows is big-endian.
enum Tag : std::uint8_t {
  kFixMap = 0x80,
  kFixArray = 0x90,
  kFixString = 0xa0,
  kNil = 0xc0,
  kFalse = 0xc2,
  kTrue = 0xc3,
  kFloat32 = 0xca,
  kFloat64 = 0xcb,
  kUint8 = 0xcc,
  kUint16 = 0xcd,
  kUint32 = 0xce,
  kUint64 = 0xcf,
  kInt8 = 0xd0,
  kInt16 = 0xd1,
  kInt32 = 0xd2,
  kInt64 = 0xd3,
  kString8 = 0xd9,
  kString16 = 0xda,
  kString32 = 0xdb,
  kArray16 = 0xdc,
  kArray32 = 0xdd,
  kMap16 = 0xde,
  kMap32 = 0xdf,
  kNegativeFixInt = 0xe0,
};

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua), out_(lua) {}

  // Writes the value at an absolute index, which lies inside `depth` tables. What MessagePack cannot hold becomes nil.
  void write(int index, int depth) {
    switch (lua_type(lua_, index)) {
      case LUA_TSTRING:
        return write_string(string_at(lua_, index));
      case LUA_TNUMBER:
        return write_number(lua_tonumber(lua_, index));
      case LUA_TBOOLEAN:
        return write_byte(lua_toboolean(lua_, index) != 0 ? kTrue : kFalse);
      case LUA_TTABLE:
        return depth < kDeepestPacked ? write_table(index, depth + 1) : write_byte(kNil);
      default:
        return write_byte(kNil);
    }
  }

  void push_result() const { out_.push_string(); }

 private:
  // Deeper tables become nil, which is how a table that holds itself comes to an end.
  static constexpr int kDeepestPacked = 16;

  void write_byte(std::uint64_t byte) { out_.append(static_cast<char>(byte)); }

  template <std::size_t kBytes>
  void write_tagged(Tag tag, std::uint64_t word) {
    write_byte(tag);
    out_.append(bytes_of(__builtin_bswap64(word)).substr(sizeof(word) - kBytes));
  }

  void write_unsigned(std::uint64_t number) {
    if (number < kFixMap) return write_byte(number);
    if (number <= UINT8_MAX) return write_tagged<1>(kUint8, number);
    if (number <= UINT16_MAX) return write_tagged<2>(kUint16, number);
    if (number <= UINT32_MAX) return write_tagged<4>(kUint32, number);
    write_tagged<8>(kUint64, number);
  }

  void write_negative(std::int64_t number) {
    if (number >= static_cast<std::int8_t>(kNegativeFixInt)) return write_byte(number);
    if (number >= INT8_MIN) return write_tagged<1>(kInt8, number);
    if (number >= INT16_MIN) return write_tagged<2>(kInt16, number);
    if (number >= INT32_MIN) return write_tagged<4>(kInt32, number);
    write_tagged<8>(kInt64, number);
  }

  void write_number(double number) {
    const std::int64_t whole = truncate_to_int64(number);
    if (static_cast<double>(whole) == number) return whole < 0 ? write_negative(whole) : write_unsigned(whole);
    const auto narrow = static_cast<float>(number);
    if (narrow == number) return write_tagged<4>(kFloat32, std::bit_cast<std::uint32_t>(narrow));
    write_tagged<8>(kFloat64, std::bit_cast<std::uint64_t>(number));
  }

  void write_string(std::string_view bytes) {
    if (bytes.size() < kNil - kFixString) {
      write_byte(kFixString + bytes.size());
    } else if (bytes.size() <= UINT8_MAX) {
      write_tagged<1>(kString8, bytes.size());
    } else if (bytes.size() <= UINT16_MAX) {
      write_tagged<2>(kString16, bytes.size());
    } else if (bytes.size() <= UINT32_MAX) {
      write_tagged<4>(kString32, bytes.size());
    } else {
      raise_formatted(lua_, "String too long for MessagePack.");
    }
    out_.append(bytes);
  }

  void write_count(int count, Tag fixed, Tag narrow, Tag wide) {
    if (count < 16) return write_byte(fixed + count);
    if (count <= UINT16_MAX) return write_tagged<2>(narrow, count);
    write_tagged<4>(wide, count);
  }

  // A table is an array if its keys are exactly 1 to n. So the empty one is.
  void write_table(int table, int depth) {
    if (!can_nest(lua_, depth)) raise_formatted(lua_, "stack overflow");
    tables_.count(lua_);
    int count = 0;
    double highest = 0;
    bool is_array = true;
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1)) {
      ++count;
      if (!is_array) continue;
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      is_array = key >= 1 && key == std::floor(key);
      highest = std::max(highest, key);
    }

    const int top = lua_gettop(lua_);
    if (is_array && highest == count) {
      write_count(count, kFixArray, kArray16, kArray32);
      for (int index = 1; index <= count; ++index) {
        lua_rawgeti(lua_, table, index);
        write(top + 1, depth);
        lua_pop(lua_, 1);
      }
      return;
    }
    write_count(count, kFixMap, kMap16, kMap32);
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1)) {
      write(top + 1, depth);
      write(top + 2, depth);
    }
  }

  lua_State* lua_;
  TableCounter tables_;
  Scratch out_;
};

constexpr const char* kTooManyValues = "too many return values at once; use unpack_one or unpack_limit instead.";

// A count in the input sizes nothing: tables grow as their elements arrive.
class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view input) : lua_(lua), rest_(input) {}

  std::size_t bytes_left() const { return rest_.size(); }

  // Pushes the next value, which lies inside `depth` tables. Requires a free stack slot.
  void push_value(int depth) {
    const auto tag = read<std::uint8_t>();
    if (tag < kFixMap || tag >= kNegativeFixInt) return push_number(static_cast<std::int8_t>(tag));
    if (tag < kFixArray) return push_map(tag - kFixMap, depth + 1);
    if (tag < kFixString) return push_array(tag - kFixArray, depth + 1);
    if (tag < kNil) return push_string(tag - kFixString);
    switch (tag) {
      case kNil:
        return lua_pushnil(lua_);
      case kFalse:
        return lua_pushboolean(lua_, 0);
      case kTrue:
        return lua_pushboolean(lua_, 1);
      case kFloat32:
        return push_number(std::bit_cast<float>(read<std::uint32_t>()));
      case kFloat64:
        return push_number(std::bit_cast<double>(read<std::uint64_t>()));
      case kUint8:
        return push_number(read<std::uint8_t>());
      case kUint16:
        return push_number(read<std::uint16_t>());
      case kUint32:
        return push_number(read<std::uint32_t>());
      case kInt8:
        return push_number(read<std::int8_t>());
      case kInt16:
        return push_number(read<std::int16_t>());
      case kInt32:
        return push_number(read<std::int32_t>());
      case kUint64:  // From 2^63 up these come out negative, as in Redis.
      case kInt64:
        return push_number(static_cast<double>(read<std::int64_t>()));
      case kString8:
        return push_string(read<std::uint8_t>());
      case kString16:
        return push_string(read<std::uint16_t>());
      case kString32:
        return push_string(read<std::uint32_t>());
      case kArray16:
        return push_array(read<std::uint16_t>(), depth + 1);
      case kArray32:
        return push_array(read<std::uint32_t>(), depth + 1);
      case kMap16:
        return push_map(read<std::uint16_t>(), depth + 1);
      case kMap32:
        return push_map(read<std::uint32_t>(), depth + 1);
      default:
        raise_formatted(lua_, "Bad data format in input.");
    }
  }

 private:
  const char* take(std::size_t size) {
    if (size > rest_.size()) raise_formatted(lua_, "Missing bytes in input.");
    const char* taken = rest_.data();
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Integer>
  Integer read() {
    std::uint64_t word = 0;
    std::memcpy(&word, take(sizeof(Integer)), sizeof(Integer));
    return static_cast<Integer>(__builtin_bswap64(word) >> (64 - 8 * sizeof(Integer)));
  }

  void push_number(double number) { lua_pushnumber(lua_, number); }
  void push_string(std::size_t size) { lua_pushlstring(lua_, take(size), size); }

  void push_array(std::uint32_t count, int depth) {
    if (!can_nest(lua_, depth)) raise_formatted(lua_, "stack overflow (in function mp_decode_to_lua_array)");
    ArrayBuilder array(lua_, depth);
    for (; count > 0; --count) {
      push_value(depth);
      array.add();
    }
    array.finish();
  }

  // The table is not sized in advance, which would change the order in which a script meets its keys.
  void push_map(std::uint32_t count, int depth) {
    if (!can_nest(lua_, depth)) raise_formatted(lua_, "stack overflow (%s)", kTooManyValues);
    lua_newtable(lua_);
    for (; count > 0; --count) {
      push_value(depth);
      push_value(depth);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* lua_;
  std::string_view rest_;
};

// cmsgpack.pack(value...)
int pack(lua_State* lua) {
  constexpr int kMostArguments = 4000;
  const int count = lua_gettop(lua);
  if (count == 0) raise_bad_argument(lua, 0, "MessagePack pack needs input.");
  if (count > kMostArguments) raise_bad_argument(lua, 0, "Too many arguments for MessagePack pack.");
  Packer packer(lua);
  for (int position = 1; position <= count; ++position) {
    packer.write(position, 0);
  }
  packer.push_result();
  return 1;
}

// Gives the offset at which to go on, or -1 at the end, and then at most `limit` values from argument 1. If both
// `limit` and `offset` are 0 it gives all values, and no offset.
int unpack_from(lua_State* lua, std::int64_t limit, std::int64_t offset) {
  const std::string_view input = check_string(lua, 1);
  const auto size = static_cast<std::int64_t>(input.size());
  if (offset < 0 || limit < 0) {
    // Redis's text has the input's length where it speaks of the limit.
    raise_formatted(lua, "Invalid request to unpack with offset of %d and limit of %d.", static_cast<int>(offset),
                    static_cast<int>(size));
  }
  if (offset > size) {
    raise_formatted(lua, "Start offset %d greater than input length %d.", static_cast<int>(offset),
                    static_cast<int>(size));
  }

  const bool wants_all = limit == 0 && offset == 0;
  lua_settop(lua, 1);
  Unpacker unpacker(lua, input.substr(offset));
  int count = 0;
  for (; unpacker.bytes_left() > 0 && (wants_all || count < limit); ++count) {
    luaL_checkstack(lua, 1, kTooManyValues);
    unpacker.push_value(0);
  }
  if (wants_all) return count;
  luaL_checkstack(lua, 1, kTooManyValues);
  lua_pushnumber(lua, unpacker.bytes_left() == 0 ? -1 : static_cast<double>(input.size() - unpacker.bytes_left()));
  lua_insert(lua, 2);
  return count + 1;
}

// cmsgpack.unpack(bytes)
int unpack(lua_State* lua) { return unpack_from(lua, 0, 0); }

// cmsgpack.unpack_one(bytes [, offset])
int unpack_one(lua_State* lua) { return unpack_from(lua, 1, optional_int64(lua, 2, 0)); }

// cmsgpack.unpack_limit(bytes, limit [, offset])
int unpack_limit(lua_State* lua) {
  const std::int64_t limit = check_int64(lua, 2);
  return unpack_from(lua, limit, optional_int64(lua, 3, 0));
}

constexpr luaL_Reg kFunctions[] = {
    {"pack", pack}, {"unpack", unpack}, {"unpack_one", unpack_one}, {"unpack_limit", unpack_limit}, {nullptr, nullptr},
};

}  // namespace

int open_cmsgpack(lua_State* lua) {
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
  // The interface that scripts can count on.
  set_text_field(lua, "_NAME", "cmsgpack");
  set_text_field(lua, "_VERSION", "lua-cmsgpack 0.4.0");
  return 1;
}

}  // namespace flywheel::script
