#include "changes.h"

#include <algorithm>
#include <string>

#include "flywheel/base/text.h"

namespace flywheel {
namespace {

struct Change {
  std::string name;  // In lower case; it may be an alias.
  Setting* setting;
  std::string value;
  std::string old_value;
};

Status set_failed(std::string_view name, std::string_view cause) {
  return Status::failure("ERR CONFIG SET failed (possibly related to argument '" + std::string(name) + "') - " +
                         std::string(cause));
}

Result<std::vector<Change>> check_names(std::span<const std::string_view> pairs, bool may_set_protected,
                                        const SettingTable& table) {
  std::vector<Change> changes;
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
    const std::string_view name = pairs[i];
    Setting* setting = table.find(name);
    if (setting == nullptr || setting->has(kFileOnly)) {
      return Status::failure("ERR Unknown option or number of arguments for CONFIG SET - '" + std::string(name) + "'");
    }
    if (setting->has(kImmutable)) return set_failed(name, "can't set immutable config");
    if (setting->has(kProtected) && !may_set_protected) return set_failed(name, "can't set protected config");
    if (std::ranges::count(changes, to_lower(name), &Change::name) > 0) return set_failed(name, "duplicate parameter");
    changes.push_back({to_lower(name), setting, std::string(pairs[i + 1]), setting->value});
  }
  return changes;
}

Status check_value(Change& change) {
  change.value = FW_TRY(change.setting->spec.kind.check(change.value));
  return check_is_built(*change.setting, change.value);
}

// Nothing more can be done about a failure here, and the client is told of the one that led to it.
void roll_back(std::span<const Change> changes, std::span<const ChangeHook* const> hooks) {
  for (const Change& change : changes) {
    static_cast<void>(store_value(*change.setting, change.old_value));
  }
  for (const ChangeHook* hook : hooks) {
    static_cast<void>(hook->apply());
  }
}

Status store_values(std::span<const Change> changes) {
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Status stored = store_value(*changes[i].setting, changes[i].value);
    if (stored) continue;
    roll_back(changes.first(i), {});
    return set_failed(changes[i].name, stored.message());
  }
  return Status::ok();
}

Status run_hooks(std::span<const Change> changes, std::span<const ChangeHook> hooks) {
  std::vector<const ChangeHook*> run;
  for (const Change& change : changes) {
    if (change.setting->value == change.old_value && !change.setting->has(kReloads)) continue;
    for (const ChangeHook& hook : hooks) {
      if (std::ranges::count(hook.settings, change.setting) == 0 || std::ranges::count(run, &hook) > 0) continue;
      run.push_back(&hook);
      const Status applied = hook.apply();
      if (applied) continue;
      roll_back(changes, run);
      return set_failed(change.name, applied.message());
    }
  }
  return Status::ok();
}

}  // namespace

Result<std::vector<const Setting*>> change_settings(std::span<const std::string_view> pairs, bool may_set_protected,
                                                    const SettingTable& table, std::span<const ChangeHook> hooks) {
  std::vector<Change> changes = FW_TRY(check_names(pairs, may_set_protected, table));
  std::vector<const Setting*> named;
  for (Change& change : changes) {
    if (const Status checked = check_value(change); !checked) return set_failed(change.name, checked.message());
    named.push_back(change.setting);
  }
  FW_TRY(store_values(changes));
  FW_TRY(run_hooks(changes, hooks));
  return named;
}

}  // namespace flywheel
