#pragma once

#include <list>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "flywheel/engine/setting.h"

namespace flywheel {

// The declared settings, by each of their names. A Setting stays where it is, unless it is a stand-in and is replaced.
class SettingTable {
 public:
  void add(std::string_view group, SettingSpec spec);

  // In any letter case; null if there is none.
  Setting* find(std::string_view name) const;
  // In the order of declaration.
  const std::list<Setting>& all() const { return settings_; }

 private:
  void remove(const Setting* stand_in);

  std::list<Setting> settings_;
  std::map<std::string_view, Setting*> by_name_;
};

// Gives a setting a canonical value. A failure changes nothing.
Status store_value(Setting& setting, std::string value);
// Fails if the canonical value would switch on something that is not built.
Status check_is_built(const Setting& setting, std::string_view value);
// The canonical value after a line that gives these words, where the earlier lines gave `previous`.
Result<std::string> value_after_line(const Setting& setting, std::string_view previous,
                                     std::span<const std::string> words);

}  // namespace flywheel
