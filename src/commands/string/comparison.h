#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "flywheel/base/result.h"

namespace flywheel {

class Entry;

// A test of a key's string, or of its digest, on which SET and DELEX can depend.
enum class Condition : std::uint8_t { kNone, kEqual, kUnequal, kDigestEqual, kDigestUnequal };

// For IFEQ, IFNE, IFDEQ and IFDNE.
std::optional<Condition> comparison_of(std::string_view word);

// An absent key, a null `entry`, equals nothing.
Result<bool> holds(Condition condition, std::string_view operand, const Entry* entry);

}  // namespace flywheel
