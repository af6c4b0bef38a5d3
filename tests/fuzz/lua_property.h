#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "flywheel/base/bytes.h"
#include "flywheel/base/check.h"
#include "harness/library_state.h"

namespace flywheel {

// Runs the Lua code `property` with a fuzzer's input as its `...`, and aborts if it raises or returns anything.
inline void check_lua_property(std::string_view property, const std::uint8_t* data, std::size_t size) {
  LibraryState state(kGiB);
  const std::string complaint = state.run(property, {reinterpret_cast<const char*>(data), size});
  std::fputs(complaint.c_str(), stderr);
  FW_CHECK(complaint.empty());
}

}  // namespace flywheel
