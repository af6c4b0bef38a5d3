#pragma once

#include "flywheel/engine/call.h"
#include "vm.h"

namespace flywheel::script {

inline constexpr int kDeepestResult = 1000;

// Writes the value on top of the Vm's stack as the call's reply. `booleans` is whether the script chose RESP3.
// Tables can share their parts, so a small value can make a huge reply: one that is nested too deeply, or is larger
// than the Vm's memory limit, is refused before anything is written.
Status write_result(Vm& vm, Call& call, bool booleans);

// An error's text loses the line breaks at its ends.
std::string_view trim_line_breaks(std::string_view text);

}  // namespace flywheel::script
