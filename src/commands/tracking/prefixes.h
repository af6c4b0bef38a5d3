#pragma once

#include "flywheel/engine/tracking.h"

namespace flywheel {

// Fails, naming the first pair as Redis does, if one of `given` starts with another or with one of `existing`, or the
// other way round. O(n log n).
Status check_prefixes_apart(Arguments given, const Tracking::Prefixes& existing);

}  // namespace flywheel
