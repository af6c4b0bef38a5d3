#pragma once

#include <cstdlib>
#include <string_view>

namespace flywheel {

// Whether the tests should run their long forms, which FLYWHEEL_LONG=1 in the environment asks for.
inline bool long_form() {
  const char* setting = std::getenv("FLYWHEEL_LONG");
  return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace flywheel
