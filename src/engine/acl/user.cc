#include "flywheel/engine/user.h"

#include <algorithm>
#include <utility>

#include "flywheel/base/text.h"
#include "passwords.h"
#include "rule_errors.h"

namespace flywheel {
namespace {

constexpr Error kBadHash = {
    "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters"};

// Inside parentheses, quotes group words and a final ")" ends the selector, so a rule with either is quoted.
std::string within_selector(const std::string& rule) {
  return rule.find_first_of("\"'") != std::string::npos || rule.ends_with(')') ? quote(rule) : rule;
}

}  // namespace

Status User::apply(std::string_view rule, const RuleContext& context) {
  if (rule.empty()) return Status::ok();
  const auto is = [&](std::string_view keyword) { return equals_ignore_case(rule, keyword); };
  if (is("on") || is("off")) {
    is_enabled_ = is("on");
  } else if (is("nopass") || is("resetpass")) {
    takes_any_password_ = is("nopass");
    password_hashes_.clear();
  } else if (is("sanitize-payload") || is("skip-sanitize-payload")) {
    skips_payload_checks_ = is("skip-sanitize-payload");
  } else if (is("clearselectors")) {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (is("reset")) {
    *this = User(name_, context.channels);
  } else if (rule[0] == '>' || rule[0] == '#') {
    return add_password_hash(rule[0] == '>' ? hash_password(rule.substr(1)) : std::string(rule.substr(1)));
  } else if (rule[0] == '<' || rule[0] == '!') {
    return remove_password_hash(rule[0] == '<' ? hash_password(rule.substr(1)) : std::string(rule.substr(1)));
  } else if (rule[0] == '(' && rule.back() == ')') {
    return add_selector(rule.substr(1, rule.size() - 2), context);
  } else {
    return selectors_[0].apply(rule, context.commands);
  }
  return Status::ok();
}

Status User::add_password_hash(std::string_view hash) {
  if (!is_password_hash(hash)) return kBadHash;
  if (std::ranges::count(password_hashes_, hash) == 0) {
    if (password_hashes_.size() == Selector::kMostItems) return kTooManyItems;
    password_hashes_.emplace_back(hash);
  }
  takes_any_password_ = false;
  return Status::ok();
}

Status User::remove_password_hash(std::string_view hash) {
  if (!is_password_hash(hash)) return kBadHash;
  if (std::erase(password_hashes_, hash) > 0) return Status::ok();
  return Error{"The password you are trying to remove from the user does not exist"};
}

Status User::add_selector(std::string_view rules, const RuleContext& context) {
  const std::optional<std::vector<std::string>> words = split_words(rules);
  if (!words) return kRuleSyntax;
  if (selectors_.size() > Selector::kMostItems) return kTooManyItems;
  Selector selector(context.channels);
  for (const std::string& rule : *words) {
    FW_TRY(selector.apply(rule, context.commands));
  }
  selectors_.push_back(std::move(selector));
  return Status::ok();
}

bool User::accepts(std::string_view password) const {
  const std::string hash = hash_password(password);
  bool is_known = takes_any_password_;
  for (const std::string& known : password_hashes_) {
    is_known |= equal_hashes(hash, known);
  }
  return is_known && is_enabled_;
}

std::optional<Denial> User::check(const Command& command, Arguments arguments) const {
  Denial furthest = {Denial::Reason::kCommand};
  for (const Selector& selector : selectors_) {
    const std::optional<Denial> denial = selector.check(command, arguments);
    if (!denial) return std::nullopt;
    furthest = std::max(furthest, *denial);
  }
  return furthest;
}

bool User::may_do_everything() const { return std::ranges::any_of(selectors_, &Selector::allows_everything); }

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> flags = {is_enabled_ ? "on" : "off"};
  if (takes_any_password_) flags.emplace_back("nopass");
  flags.emplace_back(skips_payload_checks_ ? "skip-sanitize-payload" : "sanitize-payload");
  return flags;
}

std::string User::description() const {
  std::string text = "user " + name_;
  for (const std::string_view flag : flags()) {
    text.append(" ").append(flag);
  }
  for (const std::string& hash : password_hashes_) {
    text.append(" #").append(hash);
  }
  for (const std::string& rule : selectors_[0].rules()) {
    text.append(" ").append(rule);
  }
  for (const Selector& selector : selectors().subspan(1)) {
    std::string_view separator = " (";
    for (const std::string& rule : selector.rules()) {
      text.append(std::exchange(separator, " ")).append(within_selector(rule));
    }
    text += ')';
  }
  return text;
}

JoinedRules join_selectors(Arguments words) {
  JoinedRules joined;
  for (const std::string_view word : words) {
    if (joined.unmatched) {
      joined.rules.back().append(" ").append(word);
    } else {
      joined.rules.emplace_back(word);
      if (word.starts_with('(')) joined.unmatched = word;
    }
    if (word.ends_with(')')) joined.unmatched.reset();
  }
  return joined;
}

}  // namespace flywheel
