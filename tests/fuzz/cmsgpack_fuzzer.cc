// Any bytes unpack without harm, and the values that they give survive packing.

#include <cstdint>
#include <string_view>

#include "lua_property.h"

namespace {

constexpr std::string_view kProperty = R"(
  local input = ...
  pcall(cmsgpack.unpack, input)
  pcall(cmsgpack.unpack_limit, input, 2, input:byte())
  local is_valid, _, value = pcall(cmsgpack.unpack_one, input)
  if not is_valid then return end
  -- Packing cuts off deep tables, and a table as a key is equal to no copy of it.
  local function survives(value, depth)
    if type(value) ~= 'table' then return true end
    for key, inner in pairs(value) do
      if type(key) == 'table' or not survives(inner, depth + 1) then return false end
    end
    return depth <= 16
  end
  local packed = cmsgpack.pack(value)
  if survives(value, 1) then assert(same(cmsgpack.unpack(packed), value), 'the value changed') end
)";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  flywheel::check_lua_property(kProperty, data, size);
  return 0;
}
