#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/result.h"
#include "flywheel/engine/settings.h"
#include "flywheel/protocol/parser.h"

namespace flywheel {

class CommandTable;
struct Command;

// What gives ACL rules their meaning.
struct RuleContext {
  const CommandTable& commands;
  ChannelDefault channels;
};

// Why a request is refused. Of two denials, the greater is the one that got further.
struct Denial {
  enum class Reason : std::uint8_t { kCommand, kKey, kChannel, kAuth };

  Reason reason;
  std::size_t index = 0;  // Of the key or channel among the arguments.

  auto operator<=>(const Denial&) const = default;
};

// A set of commands, keys and channels. It allows a request only if it covers all that the request names.
class Selector {
 public:
  // The most patterns, or first arguments, of one kind.
  static constexpr std::size_t kMostItems = 10'000;

  // It starts with no commands and no keys.
  explicit Selector(ChannelDefault channels) : all_channels_(channels == ChannelDefault::kAllChannels) {}

  // Takes one rule, such as "+@read" or "~app:*". A failure is Redis's cause, and changes nothing.
  Status apply(std::string_view rule, const CommandTable& commands);

  // Requires the right arity. It allocates nothing.
  std::optional<Denial> check(const Command& command, Arguments arguments) const;
  // A pattern to subscribe to must be one of the selector's own.
  bool allows_channel(std::string_view name, bool is_pattern) const;
  bool reads_any_key() const;
  bool allows_everything() const { return all_commands_ && all_keys_ && all_channels_; }

  // Rules, none with white space in it, that would make this selector from a new one.
  std::vector<std::string> key_rules() const;
  std::vector<std::string> channel_rules() const;
  std::vector<std::string> command_rules() const;
  // All three, whatever `acl-pubsub-default` is.
  std::vector<std::string> rules() const;

 private:
  enum Access : std::uint8_t { kReads = 1, kWrites = 2 };

  struct KeyPattern {
    std::string pattern;
    std::uint8_t access;
  };

  struct FirstArgument {
    std::uint16_t command_id;
    std::string word;
  };

  Status add_key_pattern(std::string_view rule);
  Status add_channel_pattern(std::string_view pattern);
  Status change_commands(std::string_view name, bool allows, const CommandTable& commands);
  Status add_first_argument(std::string_view name, const CommandTable& commands);
  void set_all_commands(bool allows, const CommandTable& commands);
  void set_command(const Command& command, bool allows);
  void record_command_rule(std::string_view name, bool allows);

  bool allows_command(const Command& command, Arguments arguments) const;
  bool allows_key(std::string_view key, std::uint16_t key_flags) const;

  bool all_commands_ = false;
  bool all_keys_ = false;
  bool all_channels_;
  bool starts_from_all_commands_ = false;
  std::vector<bool> allowed_;  // By Command::id; none is allowed past its end.
  std::vector<FirstArgument> first_arguments_;
  std::vector<std::string> command_rules_;  // Since the last +@all or -@all, less those that a later one undid.
  std::vector<KeyPattern> key_patterns_;
  std::vector<std::string> channel_patterns_;
};

// Its bit of Command::categories. The name is without the "@", in any letter case.
std::optional<std::uint32_t> find_category(std::string_view name);

// Whether the text would not stay one word of a line of a file.
bool has_space_or_zero(std::string_view text);

}  // namespace flywheel
