#pragma once

#include <cstddef>

namespace flywheel {

// The sections of INFO.
class Info {};

}  // namespace flywheel
