#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "flywheel/base/result.h"

// What the first line of a script or a library declares.
namespace flywheel::script {

enum ScriptFlag : std::uint8_t {
  kNoWrites = 1U << 0,
  kAllowOom = 1U << 1,
  kAllowStale = 1U << 2,
  kNoCluster = 1U << 3,
  kAllowCrossSlotKeys = 1U << 4,
  kUndeclared = 1U << 5,  // A script with no #! line: it is checked command by command.
};

// In the order of their bits.
inline constexpr std::array<std::string_view, 5> kFlagNames = {"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                                               "allow-cross-slot-keys"};

struct ScriptFlags {
  bool has(unsigned any_of_flags) const { return (bits & any_of_flags) != 0; }
  // Returns false if no flag has the name.
  bool add(std::string_view name);

  unsigned bits = 0;
};

struct Source {
  std::string_view body;  // It keeps the end of the #! line, so that lines keep their numbers.
  ScriptFlags flags;      // Of a script.
  std::string name;       // Of a library.
};

// "#!lua [flags=a,b]" is optional.
Result<Source> read_script(std::string_view text);
// "#!lua name=library" is required.
Result<Source> read_library(std::string_view text);

// The names of libraries and functions.
Status check_name(std::string_view name);

}  // namespace flywheel::script
