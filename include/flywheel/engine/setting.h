#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "flywheel/base/result.h"

namespace flywheel {

// What values a setting takes, and where they go. Make one with the functions below.
struct SettingKind {
  // Checks a value, stores it, and returns it as CONFIG GET spells it, a spelling that it must accept in its turn. A
  // failure stores nothing.
  std::function<Result<std::string>(std::string_view text)> assign;
  // The values that it takes, for the docs.
  std::string accepts;
};

// Each of these stores to `target`, which must last as long as the setting. With a null one it only checks.
namespace kinds {

inline constexpr std::int64_t kMaxInt = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t kMaxLong = std::numeric_limits<std::int64_t>::max();

SettingKind yes_no(bool* target);
SettingKind integer(std::int64_t* target, std::int64_t least, std::int64_t most);
// A size, with an optional unit: k, m, g for powers of 1000, and kb, mb, gb for powers of 1024.
SettingKind bytes(std::int64_t* target, std::int64_t least = 0, std::int64_t most = kMaxLong);
SettingKind text(std::string* target);
// `names` are separated by spaces and must be a literal. `store`, if any, gets the position of the chosen one.
SettingKind one_of(std::string_view names, std::function<void(std::size_t)> store = {});
// `names` are in the order of the enumeration.
template <typename Enum>
SettingKind enumeration(Enum* target, std::string_view names) {
  return one_of(names, [target](std::size_t position) { *target = static_cast<Enum>(position); });
}

}  // namespace kinds

enum SettingFlag : std::uint8_t {
  kImmutable = 1U << 0,   // Only the file and the command line can set it.
  kProtected = 1U << 1,   // CONFIG SET needs `enable-protected-configs`.
  kSecret = 1U << 2,      // Kept out of SLOWLOG, MONITOR and messages.
  kHidden = 1U << 3,      // CONFIG GET gives it by name, but not for a pattern.
  kWordList = 1U << 4,    // A file gives its value as several words.
  kCumulative = 1U << 5,  // In a file, each line adds to the earlier ones, and an empty value starts again.
  kNoEffect = 1U << 6,    // Checked and remembered, and nothing more.
  kNotBuilt = 1U << 7,    // Any value but the default would switch on something that is missing, and is refused.
};

// All that the file, the command line, CONFIG and the docs know of a setting. The views are of literals.
struct SettingSpec {
  // In lower case: its name, and then any other spellings, separated by spaces.
  std::string_view names;
  SettingKind kind;
  std::string_view initial;
  std::uint8_t flags = 0;
  // One sentence, in our own words.
  std::string_view summary = {};
};

// A declared setting.
struct Setting {
  std::string_view name() const { return spec.names.substr(0, spec.names.find(' ')); }
  bool has(std::uint8_t flags) const { return (spec.flags & flags) != 0; }

  SettingSpec spec;
  std::string_view group;
  // Both as CONFIG GET spells them.
  std::string initial;
  std::string value;
};

}  // namespace flywheel
