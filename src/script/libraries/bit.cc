// The `bit` library: operations on 32 bits, with signed results. See https://bitop.luajit.org/api.html.

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "libraries.h"
#include "support.h"

namespace flywheel::script {
namespace {

// Adding 2^52 + 2^51 rounds to the nearest integer and leaves it, modulo 2^32, in the low bits of the mantissa.
std::uint32_t check_bits(lua_State* lua, int position) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(luaL_checknumber(lua, position) + 0x1.8p52));
}

int push_bits(lua_State* lua, std::uint32_t bits) {
  lua_pushnumber(lua, static_cast<std::int32_t>(bits));
  return 1;
}

int to_bit(lua_State* lua) { return push_bits(lua, check_bits(lua, 1)); }
int invert(lua_State* lua) { return push_bits(lua, ~check_bits(lua, 1)); }
int swap_bytes(lua_State* lua) { return push_bits(lua, __builtin_bswap32(check_bits(lua, 1))); }

// Of several bad arguments after the first, the last is the one reported.
template <typename Operation>
int fold(lua_State* lua) {
  std::uint32_t bits = check_bits(lua, 1);
  for (int position = lua_gettop(lua); position > 1; --position) {
    bits = Operation()(bits, check_bits(lua, position));
  }
  return push_bits(lua, bits);
}

std::uint32_t left(std::uint32_t bits, int places) { return bits << places; }
std::uint32_t right(std::uint32_t bits, int places) { return bits >> places; }
std::uint32_t right_with_sign(std::uint32_t bits, int places) { return static_cast<std::int32_t>(bits) >> places; }
std::uint32_t around_left(std::uint32_t bits, int places) { return std::rotl(bits, places); }
std::uint32_t around_right(std::uint32_t bits, int places) { return std::rotr(bits, places); }

template <std::uint32_t (*kMove)(std::uint32_t, int)>
int shift(lua_State* lua) {
  const std::uint32_t bits = check_bits(lua, 1);
  return push_bits(lua, kMove(bits, static_cast<int>(check_bits(lua, 2) % 32)));
}

// bit.tohex(x [, digits]), where a negative count asks for capitals.
int to_hex(lua_State* lua) {
  std::array<char, 8> text;
  std::uint32_t bits = check_bits(lua, 1);
  const std::int64_t asked = lua_isnone(lua, 2) ? 8 : static_cast<std::int32_t>(check_bits(lua, 2));
  const char* digits = asked < 0 ? "0123456789ABCDEF" : "0123456789abcdef";
  const std::size_t count = std::min<std::size_t>(asked < 0 ? -asked : asked, text.size());
  for (std::size_t at = count; at > 0; --at) {
    text[at - 1] = digits[bits % 16];
    bits /= 16;
  }
  lua_pushlstring(lua, text.data(), count);
  return 1;
}

constexpr luaL_Reg kFunctions[] = {
    {"tobit", to_bit},
    {"bnot", invert},
    {"band", fold<std::bit_and<>>},
    {"bor", fold<std::bit_or<>>},
    {"bxor", fold<std::bit_xor<>>},
    {"lshift", shift<left>},
    {"rshift", shift<right>},
    {"arshift", shift<right_with_sign>},
    {"rol", shift<around_left>},
    {"ror", shift<around_right>},
    {"bswap", swap_bytes},
    {"tohex", to_hex},
    {nullptr, nullptr},
};

}  // namespace

int open_bit(lua_State* lua) {
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
  return 1;
}

}  // namespace flywheel::script
