// The input is a format, a line feed and data. Neither does harm, and the three functions agree on sizes and values.

#include <cstdint>
#include <string_view>

#include "lua_property.h"

namespace {

constexpr std::string_view kProperty = R"(
  local format, data = (...):match('^([^\n]*)\n?(.*)$')
  pcall(struct.pack, format, data, 1, data, -2^63, 0/0, 2^64, data)
  pcall(struct.unpack, format, data, (data:byte() or 0) - 8)
  local is_fixed, size = pcall(struct.size, format)
  local values = {pcall(struct.unpack, format, data)}
  if not table.remove(values, 1) or not is_fixed then return end
  assert(table.remove(values) == size + 1, 'unpack and size disagree')
  local packed = struct.pack(format, unpack(values))
  assert(#packed == size, 'pack and size disagree')
  -- Integers of more than 6 bytes do not survive being doubles.
  if format:find('[lLT]') or format:find('[iI]%d') then return end
  values[#values + 1] = size + 1
  assert(same({struct.unpack(format, packed)}, values), 'values changed')
)";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  flywheel::check_lua_property(kProperty, data, size);
  return 0;
}
