#pragma once

#include <string_view>

#include "flywheel/engine/call.h"

namespace flywheel {

// An argument as other clients may see it.
inline std::string_view shown_argument(const Call& call, std::size_t index) {
  return call.is_redacted(index) ? "(redacted)" : call.arg(index);
}

}  // namespace flywheel
