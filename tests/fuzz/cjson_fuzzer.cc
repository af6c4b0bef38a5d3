// Any bytes decode without harm and survive as a JSON string, and whatever is encoded decodes to a value that is
// stable.

#include <cstdint>
#include <cstdio>

#include "flywheel/base/bytes.h"
#include "flywheel/base/check.h"
#include "harness/library_state.h"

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
  flywheel::LibraryState state(flywheel::kGiB);
  const std::string complaint = state.run(kProperty, {reinterpret_cast<const char*>(data), size});
  std::fputs(complaint.c_str(), stderr);
  FW_CHECK(complaint.empty());
  return 0;
}
