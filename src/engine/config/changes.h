#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "setting_table.h"

namespace flywheel {

// What to run when CONFIG SET has changed any of some settings.
struct ChangeHook {
  std::vector<const Setting*> settings;
  std::function<Status()> apply;
};

// CONFIG SET, in Redis's order and with its errors: checks every name, then every value, stores them, and runs each
// hook concerned once. A failure leaves all the old values in force. Returns the settings that were named.
Result<std::vector<const Setting*>> change_settings(std::span<const std::string_view> pairs, bool may_set_protected,
                                                    const SettingTable& table, std::span<const ChangeHook> hooks);

}  // namespace flywheel
