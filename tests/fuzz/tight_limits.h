#pragma once

#include <string_view>

namespace flywheel {

// Flags under which even the values of a short input outgrow their packed encodings.
inline constexpr std::string_view kTightLimits =
    " --hash-max-listpack-entries 1 --set-max-intset-entries 2 --set-max-listpack-entries 1 --hll-sparse-max-bytes 20"
    " --zset-max-listpack-entries 1 --list-max-listpack-size 2 --stream-node-max-entries 2";

}  // namespace flywheel
