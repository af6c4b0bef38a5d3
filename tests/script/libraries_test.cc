#include "../../src/script/libraries/libraries.h"

#include <gtest/gtest.h>

#include <initializer_list>

#include "../../src/script/lua.h"
#include "flywheel/base/bytes.h"
#include "harness/library_state.h"

namespace flywheel {
namespace {

struct Case {
  std::string_view code, result;
};

// A case without `return` is a list of expressions.
void check(std::initializer_list<Case> cases) {
  for (const Case& c : cases) {
    LibraryState state(8 * kMiB);
    state.run("function hex(bytes) return (bytes:gsub('.', function(c) return ('%02x'):format(c:byte()) end)) end");
    const std::string code(c.code);
    EXPECT_EQ(state.run(code.find("return") == std::string::npos ? "return " + code : code), c.result) << c.code;
  }
}

TEST(Struct, PacksAsRedisDoes) {
  check({
      {"hex(struct.pack('dLc0', 1.5, 2, 'ab'))", "000000000000f83f02000000000000006162"},
      {"hex(struct.pack('Bc0I', '1', 'a', 258))", "016102010000"},
      {"hex(struct.pack('bBhH', -1, 300, -2.9, 70000))", "ff2cfeff7011"},
      {"hex(struct.pack('>i3 <i3 >f l', 1, 1, 1.5, 2))", "0000010100003fc000000000000000000002"},
      {"hex(struct.pack('LLL', 2^63, 2^64, 0/0))", "000000000000008000000000000000000000000000000080"},
      {"hex(struct.pack('i10', -2))", "feffffffffffffff0000"},
      {"hex(struct.pack('c3cxs', 'abcd', 'xy', 'q'))", "61626378007100"},
      {"hex(struct.pack('!2bi!bd', 1, 2, 3, 0))", "01000200000003000000000000000000"},
      {"#struct.pack('Lc0Lc0', 9000, ('a'):rep(9000), 90000, ('b'):rep(90000))", "99016"},
      {"struct.pack('c0b', ('a'):rep(9000))", "error: bad argument #3 to 'pack' (number expected, got nil)"},
      {"struct.pack('c3', 'ab')", "error: bad argument #3 to 'pack' (string too short)"},
      {"struct.pack('z')", "error: bad argument #1 to 'pack' (invalid format option 'z')"},
      {"struct.pack('i33', 1)", "error: integral size 33 is larger than limit of 32"},
      {"struct.pack('c2147483648', 'a')", "error: integral size overflow"},
      {"struct.pack('!3')", "error: alignment 3 is not a power of 2"},
      {"struct.size('bhilTfdxc5c'), struct.size('!bd'), struct.size('z9')", "42 16 0"},
      {"struct.size('s')", "error: bad argument #1 to 'size' (option 's' has no fixed size)"},
      {"struct.size('c0')", "error: bad argument #1 to 'size' (option 'c0' has no fixed size)"},
  });
}

TEST(Struct, UnpacksAsRedisDoes) {
  check({
      {"struct.unpack('dLc0', struct.pack('dLc0', 1.5, 2, 'ab'))", "1.5 ab 19"},
      {R"(struct.unpack('lI3i3>h', ('\255'):rep(15) .. '\0'))", "-1 16777215 -1 -256 17"},
      {R"(struct.unpack('sxs', 'a\0-b\0'))", "a b 6"},
      {R"(struct.unpack('!4i', '\1\0\0\0\2\0\0\0', 2))", "2 9"},
      {"struct.unpack('c1c0', '2abc')", "ab 4"},
      {"select('#', struct.unpack(('b'):rep(7990), ('b'):rep(7990)))", "7991"},
      {"struct.unpack(('b'):rep(9000), ('b'):rep(9000))", "error: stack overflow (too many results)"},
      {"struct.unpack('c0', 'ab', 1)", "error: format 'c0' needs a previous size"},
      {R"(struct.unpack('bc0', '\255ab'))", "error: bad argument #2 to 'unpack' (data string too short)"},
      {"struct.unpack('b', 'ab', -1)", "error: bad argument #2 to 'unpack' (data string too short)"},
      {"struct.unpack('b', 'ab', 0)", "error: bad argument #3 to 'unpack' (offset must be 1 or greater)"},
      {"struct.unpack('s', 'ab')", "error: unfinished string in data"},
  });
}

TEST(Bit, ComputesAsRedisDoes) {
  check({
      {"bit.tobit('12'), bit.tobit(1.5), bit.tobit(2.5), bit.tobit(2^32 + 5), bit.tobit(2^31)", "12 2 2 5 -2147483648"},
      {"bit.band(7, 6, 12), bit.bor(1, 2, 8), bit.bxor(5, 1), bit.bnot(0), bit.bswap(1)", "4 11 4 -1 16777216"},
      {"bit.lshift(1, 33), bit.rshift(-1, -1), bit.arshift(-8, 1), bit.rol(-2, 1), bit.ror(3, 1)",
       "2 1 -4 -3 -2147483647"},
      {"bit.tohex(255), bit.tohex(255, -4), bit.tohex(255, 20), bit.tohex(255, -2^31)",
       "000000ff 00FF 000000ff 000000FF"},
      {"bit.band(1, {}, 'x')", "error: bad argument #3 to 'band' (number expected, got string)"},
  });
}

TEST(MessagePack, PacksAsRedisDoes) {
  check({
      {"hex(cmsgpack.pack(nil, true, false, type, 127, 128, 256, 65536, 2^32))",
       "c0c3c2c07fcc80cd0100ce00010000cf0000000100000000"},
      {"hex(cmsgpack.pack(-32, -33, -129, -32769, -2^31 - 1))", "e0d0dfd1ff7fd2ffff7fffd3ffffffff7fffffff"},
      {"hex(cmsgpack.pack(0.5, 0.1, 2^63))", "ca3f000000cb3fb999999999999aca5f000000"},
      {"hex(cmsgpack.pack('a', ('a'):rep(32)):sub(1, 4)), hex(cmsgpack.pack(('a'):rep(65536)):sub(1, 5))",
       "a161d920 db00010000"},
      {"hex(cmsgpack.pack({}, {1, 2}, {a = 1}, {[2] = 1}, {[1.5] = 1}))", "9092010281a1610181020181ca3fc0000001"},
      {"local t = {} t[1] = t return hex(cmsgpack.pack(t))", "91919191919191919191919191919191c0"},
      {"cmsgpack.pack()", "error: bad argument #0 to 'pack' (MessagePack pack needs input.)"},
  });
}

TEST(MessagePack, UnpacksAsRedisDoes) {
  check({
      {"cmsgpack.unpack(cmsgpack.pack(1, -1, 200, -200, 2^40, 0.5, 0.1, 'a', nil, false))",
       "1 -1 200 -200 1099511627776 0.5 0.1 a nil false"},
      {"for _, n in ipairs{0, 1, 15, 16, 17, 300} do local a, m = {}, {} for i = 1, n do a[i] = {i} m['k' .. i] = a[i] "
       "end "
       "assert(same(cmsgpack.unpack(cmsgpack.pack({a, m})), {a, m})) end return true",
       "true"},
      {R"(local t = cmsgpack.unpack('\148\1\192\192\4') return #t, t[1], t[2], t[4])", "1 1 nil 4"},
      {R"(cmsgpack.unpack('\207' .. ('\255'):rep(8)))", "-1"},
      {R"(cmsgpack.unpack_one('\1\2\3', 1))", "2 2"},
      {R"(cmsgpack.unpack_limit('\1\2\3', 5, 1))", "-1 2 3"},
      {R"(cmsgpack.unpack_limit('\1\2\3', 0))", "1 2 3"},
      {"cmsgpack.unpack_one('abc', 4)", "error: Start offset 4 greater than input length 3."},
      {"cmsgpack.unpack_one('abc', -1)", "error: Invalid request to unpack with offset of -1 and limit of 3."},
      {R"(cmsgpack.unpack('\196\1a'))", "error: Bad data format in input."},
      {R"(cmsgpack.unpack('\129\192\1'))", "error: table index is nil"},
      {R"(cmsgpack.unpack('\219\255\255\255\255'))", "error: Missing bytes in input."},
      {R"(cmsgpack.unpack('\221\255\255\255\255\1'))", "error: Missing bytes in input."},
      {R"(cmsgpack.unpack('\223\255\255\255\255\1'))", "error: Missing bytes in input."},
      {R"(type(cmsgpack.unpack(('\145'):rep(3999) .. '\1')))", "table"},
      {R"(cmsgpack.unpack(('\145'):rep(4000) .. '\1'))", "error: stack overflow (in function mp_decode_to_lua_array)"},
      {R"(cmsgpack.unpack(('\129\1'):rep(1e5)))",
       "error: stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)"},
      {R"(cmsgpack.unpack(('\1'):rep(8000)))",
       "error: stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)"},
  });
}

TEST(Json, EncodesAsRedisDoes) {
  check({
      {"cjson.encode({{}, {a = cjson.null}, {1, nil, 3}, {[1.5] = true}, {[2^31] = false}})",
       R"([{},{"a":null},[1,null,3],{"1.5":true},{"2147483648":false}])"},
      {"cjson.encode({1e14 - 1, 1e14, -12, 0.1, 1e-5, 2^53, tonumber('-0')})",
       "[99999999999999,1e+14,-12,0.1,1e-05,9.007199254741e+15,-0]"},
      {R"(cjson.encode('a/"\\\n\0\31\127é'))", R"("a\/\"\\\n\u0000\u001f\u007fé")"},
      {"cjson.encode(setmetatable({a = 1}, {__is_cjson_array = true}))", "[]"},
      {"#cjson.encode(nest(1000))", "2000"},
      {"cjson.encode(nest(1001))", "error: Cannot serialise, excessive nesting (1001)"},
      {"cjson.encode({[11] = 1})", "error: Cannot serialise table: excessively sparse array"},
      {"cjson.encode({[true] = 1})", "error: Cannot serialise boolean: table key must be a number or string"},
      {"cjson.encode(type)", "error: Cannot serialise function: type not supported"},
      {"cjson.encode(1/0)", "error: Cannot serialise number: must not be NaN or Inf"},
      {"cjson.encode(1, 2)", "error: bad argument #1 to 'encode' (expected 1 argument)"},
  });
}

TEST(Json, DecodesAsRedisDoes) {
  check({
      {R"(same(cjson.decode(' {"a" : [1, true, false, null, {}, []],\r\n"b":"c"}'), {a = {1, true, false, cjson.null, {}, {}}, b = 'c'}))",
       "true"},
      {"unpack(cjson.decode('[+1, 01, 0x1f, 1., -.5, 1E+2, -Infinity, 1e999, -0]'))", "1 1 31 1 -0.5 100 -inf inf -0"},
      {R"(hex(cjson.decode([["\ud83d\uDE00\u0000\u00e9\u20ac\/\n!"]])))", "f09f988000c3a9e282ac2f0a21"},
      {R"(cjson.decode('"' .. ('a\\n'):rep(9000) .. '"') == ('a\n'):rep(9000))", "true"},
      {"cjson.decode('')", "error: Expected value but found T_END at character 1"},
      {"cjson.decode('1 2')", "error: Expected the end but found T_NUMBER at character 3"},
      {"cjson.decode('[1,]')", "error: Expected value but found T_ARR_END at character 4"},
      {"cjson.decode('[1 x')", "error: Expected comma or array end but found invalid token at character 4"},
      {"cjson.decode('{[')", "error: Expected object key string but found T_ARR_BEGIN at character 2"},
      {R"(cjson.decode('{"a" true}'))", "error: Expected colon but found T_BOOLEAN at character 6"},
      {R"(cjson.decode('{"a":1 "b"}'))", "error: Expected comma or object end but found T_STRING at character 8"},
      {"cjson.decode('-')", "error: Expected value but found invalid number at character 1"},
      {R"(cjson.decode('"abc'))", "error: Expected value but found unexpected end of string at character 5"},
      {R"(cjson.decode([["ab\]]))", "error: Expected value but found invalid escape code at character 4"},
      {R"(cjson.decode([["ab\ud800"]]))", "error: Expected value but found invalid unicode escape code at character 4"},
      {R"(cjson.decode('1\0'))", "error: JSON parser does not support UTF-16 or UTF-32"},
      {"cjson.decode(('['):rep(1001))", "error: Found too many nested data structures (1001) at character 1001"},
  });
}

TEST(Json, FollowsItsSettings) {
  check({
      {"cjson.encode_sparse_array(true, nil, 4)", "true 2 4"},
      {"cjson.encode_sparse_array('on') return cjson.encode({[11] = 1})", R"({"11":1})"},
      {"cjson.encode_number_precision(3) return cjson.encode({999, 1234, 0.12345})", "[999,1.23e+03,0.123]"},
      {"cjson.encode_invalid_numbers(true) return cjson.encode({1/0, -1/0, 0/0})", "[inf,-inf,nan]"},
      {"cjson.encode_invalid_numbers('null') return cjson.encode(0/0)", "null"},
      {"cjson.decode_invalid_numbers(false) return cjson.decode('01')",
       "error: Expected value but found invalid number at character 1"},
      {"cjson.decode_array_with_array_mt(true) return cjson.encode(cjson.decode('[[],{}]'))", "[[],{}]"},
      {"local own = cjson.new() own.encode_max_depth(5) return own.encode_max_depth(), cjson.encode_max_depth()",
       "5 1000"},
      {"cjson.encode_number_precision(15)",
       "error: bad argument #1 to 'encode_number_precision' (expected integer between 1 and 14)"},
      {"cjson.encode_keep_buffer('null')", "error: bad argument #1 to 'encode_keep_buffer' (invalid option 'null')"},
      {"cjson.decode_max_depth(1, 2)", "error: bad argument #2 to 'decode_max_depth' (found too many arguments)"},
  });
}

TEST(Json, RestoringDefaultsUndoesEverySetting) {
  constexpr std::string_view kShow = R"(
    return cjson.encode_max_depth(), cjson.decode_max_depth(), cjson.encode_number_precision(), cjson.encode_keep_buffer(),
      cjson.encode_invalid_numbers(), cjson.decode_invalid_numbers(), cjson.decode_array_with_array_mt(),
      cjson.encode_sparse_array())";
  LibraryState state(kMiB);
  state.run(R"(
    cjson.encode_max_depth(1) cjson.decode_max_depth(2) cjson.encode_number_precision(3) cjson.encode_keep_buffer(false)
    cjson.encode_invalid_numbers(true) cjson.decode_invalid_numbers(false) cjson.decode_array_with_array_mt(true)
    cjson.encode_sparse_array(true, 4, 5) cjson.new())");
  EXPECT_EQ(state.run(kShow), "1 2 3 false true false true true 4 5");
  script::restore_cjson_defaults(state.lua());
  EXPECT_EQ(state.run(kShow), "1000 1000 14 true false true false false 2 10");
}

TEST(Libraries, StopAtTheirBounds) {
  check({
      {"cjson.encode_max_depth(1e9) local t = {} t[1] = t return cjson.encode(t)",
       "error: Cannot serialise, excessive nesting (4000)"},
      {"cjson.decode_max_depth(1e9) return cjson.decode(('['):rep(1e5))",
       "error: Found too many nested data structures (4000) at character 4000"},
      {"local t = {} for _ = 1, 60 do t = {t, t} end return cjson.encode(t)", "error: not enough memory"},
      {"local t = {} for i = 1, 8 do t[i] = t end return cmsgpack.pack(t)", "error: not enough memory"},
      {"cjson.encode_sparse_array(false, 0) return cjson.encode({[2^31 - 1] = 1})", "error: not enough memory"},
      {"local s = ('a'):rep(2^20) return struct.pack(('c0'):rep(9), s, s, s, s, s, s, s, s, s)",
       "error: not enough memory"},
  });
}

TEST(Libraries, CanBeInterruptedWhileWriting) {
  LibraryState state(kMiB);
  state.run("shared = {} for _ = 1, 60 do shared = {shared, shared} end");
  // The scripts below run far too few instructions for Lua itself to call the hook.
  const lua_Hook interrupt = [](lua_State* lua, lua_Debug* /*event*/) { script::raise(lua, "interrupted"); };
  lua_sethook(state.lua(), interrupt, LUA_MASKCOUNT, 1000);
  EXPECT_EQ(state.run("cjson.encode(shared)"), "error: interrupted");
  EXPECT_EQ(state.run("cmsgpack.pack(shared)"), "error: interrupted");
}

}  // namespace
}  // namespace flywheel
