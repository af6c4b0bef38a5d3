#include "flywheel/engine/config.h"

#include <algorithm>
#include <list>
#include <map>
#include <utility>

#include "config/declarations.h"
#include "flywheel/base/check.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/setting.h"

namespace flywheel {
namespace {

// One name and value of a CONFIG SET.
struct Change {
  Setting* setting;
  std::string_view text;
  std::string old_value;
};

struct Hook {
  std::vector<std::string> names;
  std::function<Status()> apply;

  bool is_woken_by(const Change& change) const {
    return change.setting->value != change.old_value && std::ranges::count(names, change.setting->name()) > 0;
  }
};

Status assign(Setting& setting, std::string_view text) {
  setting.value = FW_TRY(setting.spec.kind.assign(text));
  return Status::ok();
}

Status set_failed(std::string_view name, std::string_view cause) {
  return Status::failure("ERR CONFIG SET failed (possibly related to argument '" + std::string(name) + "') - " +
                         std::string(cause));
}

// Nothing more can be done about a failure here, and the client is told of the one that led to it.
void roll_back(std::span<const Change> changes, std::span<const Hook* const> hooks) {
  for (const Change& change : changes) {
    static_cast<void>(assign(*change.setting, change.old_value));
  }
  for (const Hook* hook : hooks) {
    static_cast<void>(hook->apply());
  }
}

Status commit(std::span<const Change> changes, std::span<const Hook> hooks) {
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Status assigned = assign(*changes[i].setting, changes[i].text);
    if (assigned) continue;
    roll_back(changes.first(i), {});
    return set_failed(changes[i].setting->name(), assigned.message());
  }
  std::vector<const Hook*> run;
  for (const Change& change : changes) {
    for (const Hook& hook : hooks) {
      if (!hook.is_woken_by(change) || std::ranges::count(run, &hook) > 0) continue;
      run.push_back(&hook);
      const Status applied = hook.apply();
      if (applied) continue;
      roll_back(changes, run);
      return set_failed(change.setting->name(), applied.message());
    }
  }
  return Status::ok();
}

}  // namespace

struct Config::State {
  Setting* find(std::string_view name) const {
    const auto found = by_name.find(to_lower(name));
    return found == by_name.end() ? nullptr : found->second;
  }

  std::list<Setting> settings;
  std::map<std::string_view, Setting*> by_name;
  std::vector<Hook> hooks;
};

Config::Config(Files& files) : files_(files), state_(std::make_unique<State>()) {
  declare_core_settings(*this, settings_, files);
  declare("Persistence",
          {{"save", kinds::text(nullptr), "", kNoEffect}, {"appendonly", kinds::one_of("no"), "no", kNotBuilt}});
}

Config::~Config() = default;

void Config::declare(std::string_view group, std::initializer_list<SettingSpec> specs) {
  for (const SettingSpec& spec : specs) {
    const Result<std::string> initial = spec.kind.assign(spec.initial);
    FW_CHECK(initial);
    Setting& setting = state_->settings.emplace_back(Setting{spec, group, *initial, *initial});
    for (const std::string_view name : split(spec.names, ' ')) {
      state_->by_name[name] = &setting;
    }
  }
}

Result<std::vector<std::string>> Config::load(std::span<const std::string> command_line) {
  for (std::size_t i = 0; i < command_line.size();) {
    const std::string& flag = command_line[i++];
    Setting* setting = flag.starts_with("--") ? state_->find(flag.substr(2)) : nullptr;
    if (setting == nullptr) return Status::failure("unknown flag " + flag);
    std::string text;
    for (; i < command_line.size() && !command_line[i].starts_with("--"); ++i) {
      text += (text.empty() ? "" : " ") + command_line[i];
    }
    const Status assigned = assign(*setting, text);
    if (!assigned) return Status::failure(flag + ": " + std::string(assigned.message()));
  }
  return std::vector<std::string>();
}

void Config::on_change(std::initializer_list<std::string_view> names, std::function<Status()> apply) {
  Hook hook{.names = {}, .apply = std::move(apply)};
  for (const std::string_view name : names) {
    const Setting* setting = find(name);
    FW_CHECK(setting != nullptr);
    hook.names.emplace_back(setting->name());
  }
  state_->hooks.push_back(std::move(hook));
}

const Setting* Config::find(std::string_view name) const { return state_->find(name); }

void Config::for_each(FunctionRef<void(const Setting&)> visit) const {
  for (const Setting& setting : state_->settings) {
    visit(setting);
  }
}

Status Config::set(std::span<const std::string_view> pairs, bool may_set_protected) {
  std::vector<Change> changes;
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
    const std::string_view name = pairs[i];
    Setting* setting = state_->find(name);
    if (setting == nullptr) {
      return Status::failure("ERR Unknown option or number of arguments for CONFIG SET - '" + std::string(name) + "'");
    }
    if (setting->has(kImmutable)) return set_failed(name, "can't set immutable config");
    if (setting->has(kProtected) && !may_set_protected) return set_failed(name, "can't set protected config");
    if (std::ranges::count(changes, setting, &Change::setting) > 0) return set_failed(name, "duplicate parameter");
    changes.push_back({setting, pairs[i + 1], setting->value});
  }
  return commit(changes, state_->hooks);
}

}  // namespace flywheel
