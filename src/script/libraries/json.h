#pragma once

#include <cstdint>
#include <string_view>

struct lua_State;

namespace flywheel::script {

// What to write for NaN and the infinities, which JSON lacks.
enum class InvalidNumbers : std::uint8_t { kRefuse, kWrite, kWriteNull };

// The settings of one cjson table, with their defaults.
struct JsonSettings {
  // An array is too sparse if its highest index passes both `sparse_safe` and `sparse_ratio` times its count. It is
  // then an error, or with `sparse_convert` an object. A ratio of 0 allows any array.
  bool sparse_convert = false;
  int sparse_ratio = 2;
  int sparse_safe = 10;
  int encode_max_depth = 1000;
  int decode_max_depth = 1000;
  int number_precision = 14;
  InvalidNumbers encode_invalid_numbers = InvalidNumbers::kRefuse;
  bool decode_invalid_numbers = true;
  bool decode_array_with_array_mt = false;
  bool keep_buffer = true;  // Has no effect: no buffer outlives a call.
};

// A table whose metatable has this field set is written as an array, even when it is empty.
inline constexpr std::string_view kArrayMark = "__is_cjson_array";

// Pushes the JSON text of the value at stack index 1.
void push_json_text(lua_State* lua, const JsonSettings& settings);

// Pushes the value that `text` spells. A NUL must follow the text, which also ends at any earlier one.
void push_json_value(lua_State* lua, const JsonSettings& settings, const char* text);

}  // namespace flywheel::script
