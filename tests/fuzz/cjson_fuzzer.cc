// Any bytes decode without harm and survive as a JSON string, and whatever is encoded decodes to a value that is
// stable.

#include <cstdint>
#include <string_view>

#include "lua_property.h"

namespace {

constexpr std::string_view kProperty = R"(
  local input = ...
  assert(cjson.decode(cjson.encode(input)) == input, 'the string changed')
  cjson.decode_array_with_array_mt(#input % 2 == 0)
  cjson.decode_invalid_numbers(#input % 3 ~= 0)
  local is_valid, value = pcall(cjson.decode, input)
  if not is_valid then return end
  cjson.encode_invalid_numbers(true)
  cjson.decode_invalid_numbers(true)
  local rounded = cjson.decode(cjson.encode(value))
  assert(same(cjson.decode(cjson.encode(rounded)), rounded), 'the value changed')
)";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  flywheel::check_lua_property(kProperty, data, size);
  return 0;
}
