#include "setting_table.h"

#include <utility>

#include "flywheel/base/check.h"
#include "flywheel/base/text.h"
#include "kinds.h"

namespace flywheel {

void SettingTable::add(std::string_view group, SettingSpec spec) {
  Setting& setting = settings_.emplace_back(Setting{.spec = std::move(spec), .group = group});
  for (const std::string_view name : split(setting.spec.names, ' ')) {
    if (const Setting* earlier = find(name)) remove(earlier);
    by_name_.emplace(name, &setting);
  }
  const Result<std::string> initial = setting.spec.kind.check(setting.spec.initial);
  FW_CHECK(initial);
  const Status stored = store_value(setting, *initial);
  FW_CHECK(stored);
  setting.initial = setting.value;
}

Setting* SettingTable::find(std::string_view name) const {
  const auto found = by_name_.find(to_lower(name));
  return found == by_name_.end() ? nullptr : found->second;
}

void SettingTable::remove(const Setting* stand_in) {
  FW_CHECK(stand_in->has(kStandIn));
  std::erase_if(by_name_, [stand_in](const auto& entry) { return entry.second == stand_in; });
  settings_.remove_if([stand_in](const Setting& setting) { return &setting == stand_in; });
}

Status store_value(Setting& setting, std::string value) {
  if (setting.spec.kind.store) FW_TRY(setting.spec.kind.store(value));
  setting.value = std::move(value);
  return Status::ok();
}

Status check_is_built(const Setting& setting, std::string_view value) {
  if (!setting.has(kNotBuilt) || value == setting.initial) return Status::ok();
  return Status::failure(std::string(setting.spec.summary) + " Ignoring this setting would not be safe.");
}

Result<std::string> value_after_line(const Setting& setting, std::string_view previous,
                                     std::span<const std::string> words) {
  if (!setting.has(kWordList)) {
    if (words.size() == 1) return setting.spec.kind.check(words[0]);
    const bool has_comment = words.size() > 1 && words[1].starts_with('#');
    return Error{has_comment ? "a comment needs a line of its own" : "wrong number of arguments: it takes one value"};
  }
  std::string list;
  for (const std::string& word : words) {
    append_word(list, word);
  }
  if (setting.has(kCumulative) && !list.empty()) list = std::string(previous) + ' ' + list;
  return setting.spec.kind.check(list);
}

}  // namespace flywheel
