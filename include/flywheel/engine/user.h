#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/engine/selector.h"

namespace flywheel {

inline constexpr std::string_view kDefaultUser = "default";

// A name, the passwords that prove it, and what it may do: whatever any one of its selectors allows.
class User {
 public:
  // It starts switched off, with no password and no rights.
  User(std::string_view name, ChannelDefault channels) : name_(name), selectors_(1, Selector(channels)) {}

  // Takes one rule of ACL SETUSER; a selector is one rule, with its parentheses. A failure is Redis's cause, and
  // changes nothing.
  Status apply(std::string_view rule, const RuleContext& context);

  const std::string& name() const { return name_; }
  bool is_enabled() const { return is_enabled_; }
  bool takes_any_password() const { return takes_any_password_; }
  // Whether it is switched on and takes this password. The time taken says nothing of how much of it is right.
  bool accepts(std::string_view password) const;

  // Requires the right arity.
  std::optional<Denial> check(const Command& command, Arguments arguments) const;
  bool may_do_everything() const;

  // The first holds the rules that were given outside parentheses.
  std::span<const Selector> selectors() const { return selectors_; }
  std::vector<std::string_view> flags() const;
  // SHA-256, in lower-case hexadecimal.
  std::span<const std::string> password_hashes() const { return password_hashes_; }
  // Its line of ACL LIST, from which a file makes the same user: "user name rule ...".
  std::string description() const;

 private:
  Status add_password_hash(std::string_view hash);
  Status remove_password_hash(std::string_view hash);
  Status add_selector(std::string_view rules, const RuleContext& context);

  std::string name_;
  bool is_enabled_ = false;
  bool takes_any_password_ = false;
  bool skips_payload_checks_ = false;  // Only remembered.
  std::vector<std::string> password_hashes_;
  std::vector<Selector> selectors_;
};

// Words as rules, with those from a "(" up to a ")" joined into one.
struct JoinedRules {
  std::vector<std::string> rules;
  std::optional<std::string_view> unmatched;  // The word with a "(" that nothing closes.
};
JoinedRules join_selectors(Arguments words);

}  // namespace flywheel
