#include "flywheel/engine/selector.h"

#include <algorithm>

#include "flywheel/base/glob.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/command_table.h"
#include "rule_errors.h"

namespace flywheel {
namespace {

constexpr Error kUnknownName = {"Unknown command or category name in ACL"};

// The arguments that are channels: from the first up to `end`.
struct Channels {
  std::size_t end = 0;
  bool are_patterns = false;
};

// Leaving a channel, and asking about one, need no right to it.
Channels channels_of(const Command& command, Arguments arguments) {
  const std::string_view name = command.spec.name;
  if (name == "publish" || name == "spublish") return {.end = 2};
  if (name == "subscribe" || name == "ssubscribe") return {.end = arguments.size()};
  if (name == "psubscribe") return {.end = arguments.size(), .are_patterns = true};
  return {};
}

}  // namespace

std::optional<std::uint32_t> find_category(std::string_view name) {
  const std::span<const std::string_view> names = category_names();
  const auto found = std::ranges::find(names, to_lower(name));
  return found != names.end() ? std::optional(1U << (found - names.begin())) : std::nullopt;
}

bool has_space_or_zero(std::string_view text) {
  using namespace std::string_view_literals;
  return text.find_first_of(" \t\n\v\f\r\0"sv) != std::string_view::npos;
}

Status Selector::apply(std::string_view rule, const CommandTable& commands) {
  const auto is = [&](std::string_view keyword) { return equals_ignore_case(rule, keyword); };
  if (is("allkeys") || is("~*") || is("resetkeys")) {
    all_keys_ = !is("resetkeys");
    key_patterns_.clear();
  } else if (is("allchannels") || is("&*") || is("resetchannels")) {
    all_channels_ = !is("resetchannels");
    channel_patterns_.clear();
  } else if (is("allcommands") || is("+@all")) {
    set_all_commands(true, commands);
  } else if (is("nocommands") || is("-@all")) {
    set_all_commands(false, commands);
  } else if (rule.starts_with('~') || rule.starts_with('%')) {
    return add_key_pattern(rule);
  } else if (rule.starts_with('&')) {
    return add_channel_pattern(rule.substr(1));
  } else if (rule.starts_with('+') || rule.starts_with('-')) {
    return change_commands(rule.substr(1), rule[0] == '+', commands);
  } else if (!is("alldbs")) {  // Valkey writes it into every user that it saves.
    return kRuleSyntax;
  }
  return Status::ok();
}

// "~pattern", or "%", any of R and W, and "~pattern".
Status Selector::add_key_pattern(std::string_view rule) {
  if (all_keys_) {
    return Error{
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. Try "
        "'resetkeys' to start with an empty list of patterns"};
  }
  const std::size_t tilde = rule.find('~');
  const std::string_view pattern = tilde != std::string_view::npos ? rule.substr(tilde + 1) : "";
  const std::string letters = to_lower(rule.substr(0, tilde));
  const bool is_both = letters.empty() || letters == "%rw" || letters == "%wr";
  if ((!is_both && letters != "%r" && letters != "%w") || has_space_or_zero(pattern)) return kRuleSyntax;
  const std::uint8_t access = is_both ? kReads | kWrites : letters == "%r" ? int{kReads} : int{kWrites};

  if (const auto known = std::ranges::find(key_patterns_, pattern, &KeyPattern::pattern);
      known != key_patterns_.end()) {
    known->access |= access;
    return Status::ok();
  }
  if (key_patterns_.size() == kMostItems) return kTooManyItems;
  key_patterns_.push_back({std::string(pattern), access});
  return Status::ok();
}

Status Selector::add_channel_pattern(std::string_view pattern) {
  if (all_channels_) {
    return Error{
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. "
        "Try 'resetchannels' to start with an empty list of channels"};
  }
  if (has_space_or_zero(pattern)) return kRuleSyntax;
  if (std::ranges::count(channel_patterns_, pattern) > 0) return Status::ok();
  if (channel_patterns_.size() == kMostItems) return kTooManyItems;
  channel_patterns_.emplace_back(pattern);
  return Status::ok();
}

Status Selector::change_commands(std::string_view name, bool allows, const CommandTable& commands) {
  allowed_.resize(commands.all().size());
  if (name.starts_with('@')) {
    const std::optional<std::uint32_t> category = find_category(name.substr(1));
    if (!category) return kUnknownName;
    for (const Command& command : commands.all()) {
      if ((command.categories & *category) != 0) set_command(command, allows);
    }
  } else if (const Command* const command = commands.find_declared(name)) {
    set_command(*command, allows);
  } else if (allows && name.find('|') != std::string_view::npos) {
    FW_TRY(add_first_argument(name, commands));
  } else {
    return kUnknownName;
  }
  record_command_rule(name, allows);
  return Status::ok();
}

// "select|0": a command without subcommands, but only with this first argument.
Status Selector::add_first_argument(std::string_view name, const CommandTable& commands) {
  const std::size_t bar = name.rfind('|');
  const std::string_view word = name.substr(bar + 1);
  const Command* const command = commands.find_declared(name.substr(0, bar));
  if (command == nullptr) return kUnknownName;
  if (command->is_subcommand) return Error{"Allowing first-arg of a subcommand is not supported"};
  if (word.empty() || has_space_or_zero(word)) return kRuleSyntax;
  // Redis takes any word after DEBUG, and has many that are not here.
  if (!command->subcommands.empty() && !command->has(kDebugOnly)) return kUnknownName;

  const bool is_known = std::ranges::any_of(first_arguments_, [&](const FirstArgument& known) {
    return known.command_id == command->id && equals_ignore_case(known.word, word);
  });
  if (is_known) return Status::ok();
  if (command_rules_.size() >= kMostItems) return kTooManyItems;
  first_arguments_.push_back({command->id, std::string(word)});
  return Status::ok();
}

void Selector::set_all_commands(bool allows, const CommandTable& commands) {
  all_commands_ = starts_from_all_commands_ = allows;
  allowed_.assign(commands.all().size(), allows);
  first_arguments_.clear();
  command_rules_.clear();
}

void Selector::set_command(const Command& command, bool allows) {
  allowed_[command.id] = allows;
  all_commands_ = all_commands_ && allows;
  std::erase_if(first_arguments_, [&](const FirstArgument& known) { return known.command_id == command.id; });
  for (const Command* const subcommand : command.subcommands) {
    allowed_[subcommand->id] = allows;
  }
}

void Selector::record_command_rule(std::string_view name, bool allows) {
  const std::string subject = to_lower(name);
  std::erase_if(command_rules_, [&](std::string_view rule) {
    rule.remove_prefix(1);
    return rule.starts_with(subject) && (rule.size() == subject.size() || rule[subject.size()] == '|');
  });
  command_rules_.push_back((allows ? "+" : "-") + subject);
}

std::optional<Denial> Selector::check(const Command& command, Arguments arguments) const {
  if (!allows_command(command, arguments)) return Denial{Denial::Reason::kCommand};
  if (!all_keys_) {
    std::size_t denied = 0;
    // A request with a wrong count of keys is left to fail by itself.
    command.for_each_key(arguments, [&](std::size_t index, std::uint16_t flags) {
      if (denied == 0 && (flags & kNotKey) == 0 && !allows_key(arguments[index], flags)) denied = index;
    });
    if (denied != 0) return Denial{Denial::Reason::kKey, denied};
  }
  if (all_channels_ || !command.has(kPubSub)) return std::nullopt;
  const Channels channels = channels_of(command, arguments);
  for (std::size_t index = 1; index < channels.end; ++index) {
    if (!allows_channel(arguments[index], channels.are_patterns)) return Denial{Denial::Reason::kChannel, index};
  }
  return std::nullopt;
}

bool Selector::allows_command(const Command& command, Arguments arguments) const {
  if (all_commands_ || command.has(kNoAuth) || (command.id < allowed_.size() && allowed_[command.id])) return true;
  return arguments.size() > 1 && std::ranges::any_of(first_arguments_, [&](const FirstArgument& allowed) {
           return allowed.command_id == command.id && equals_ignore_case(allowed.word, arguments[1]);
         });
}

// One pattern must give all that is needed. A command that only asks whether a key exists, or its size, needs neither.
bool Selector::allows_key(std::string_view key, std::uint16_t key_flags) const {
  const int needed =
      ((key_flags & kAccess) != 0 ? kReads : 0) | ((key_flags & (kUpdate | kInsert | kDelete)) != 0 ? kWrites : 0);
  return std::ranges::any_of(key_patterns_, [&](const KeyPattern& allowed) {
    return (allowed.access & needed) == needed && glob_match(allowed.pattern, key);
  });
}

bool Selector::allows_channel(std::string_view name, bool is_pattern) const {
  return all_channels_ || std::ranges::any_of(channel_patterns_, [&](std::string_view allowed) {
           return is_pattern ? allowed == name : glob_match(allowed, name);
         });
}

bool Selector::reads_any_key() const {
  return all_keys_ || std::ranges::any_of(key_patterns_, [](const KeyPattern& allowed) {
           return allowed.pattern == "*" && (allowed.access & kReads) != 0;
         });
}

std::vector<std::string> Selector::key_rules() const {
  if (all_keys_) return {"~*"};
  std::vector<std::string> rules;
  rules.reserve(key_patterns_.size());
  for (const auto& [pattern, access] : key_patterns_) {
    // "~*" would mean `allkeys`, which takes no pattern after it.
    const bool is_ambiguous = pattern == "*" && key_patterns_.size() > 1;
    rules.push_back((access == kReads ? "%R~" : access == kWrites ? "%W~" : is_ambiguous ? "%RW~" : "~") + pattern);
  }
  return rules;
}

std::vector<std::string> Selector::channel_rules() const {
  if (all_channels_) return {"&*"};
  std::vector<std::string> rules;
  rules.reserve(channel_patterns_.size());
  for (const std::string& pattern : channel_patterns_) {
    rules.push_back("&" + pattern);
  }
  return rules;
}

std::vector<std::string> Selector::command_rules() const {
  std::vector<std::string> rules = {starts_from_all_commands_ ? "+@all" : "-@all"};
  rules.insert(rules.end(), command_rules_.begin(), command_rules_.end());
  return rules;
}

std::vector<std::string> Selector::rules() const {
  std::vector<std::string> rules = key_rules();
  if (!all_channels_) rules.emplace_back("resetchannels");
  std::ranges::move(channel_rules(), std::back_inserter(rules));
  std::ranges::move(command_rules(), std::back_inserter(rules));
  return rules;
}

}  // namespace flywheel
