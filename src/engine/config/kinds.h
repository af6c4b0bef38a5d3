#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/engine/setting.h"
#include "flywheel/engine/settings.h"

namespace flywheel {

class Files;

// "100", "4k", "2GB". Nothing if it is not a size, or does not fit.
std::optional<std::uint64_t> parse_size(std::string_view text);

// The kinds that one or two settings have to themselves.
namespace kinds {

SettingKind permissions(std::int64_t* target);
SettingKind addresses(std::vector<std::string>* target);
SettingKind event_classes(std::uint32_t* target);
SettingKind output_limits(std::array<OutputLimit, 3>* target);
// Assigning it changes the working directory.
SettingKind directory(std::string* target, Files& files);

}  // namespace kinds
}  // namespace flywheel
