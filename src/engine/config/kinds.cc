#include "kinds.h"

#include <algorithm>
#include <utility>

#include "flywheel/base/numbers.h"
#include "flywheel/base/text.h"

namespace flywheel {
namespace {

Status out_of_range(std::int64_t least, std::int64_t most) {
  return Status::failure("argument must be between " + std::to_string(least) + " and " + std::to_string(most) +
                         " inclusive");
}

Result<std::string> store_number(std::int64_t* target, std::int64_t number, std::int64_t least, std::int64_t most) {
  if (number < least || number > most) return out_of_range(least, most);
  if (target != nullptr) *target = number;
  return std::to_string(number);
}

std::string describe_range(std::string_view noun, std::int64_t least, std::int64_t most) {
  const std::string from = std::string(noun) + ", " + std::to_string(least);
  return most == kinds::kMaxLong ? from + " or more" : from + " to " + std::to_string(most);
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::pair<std::string_view, std::uint64_t> kUnits[] = {
      {"", 1},          {"b", 1},        {"k", 1'000},         {"kb", 1 << 10},
      {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30},
  };
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::uint64_t> count = parse_uint64(text.substr(0, digits));
  if (!count) return std::nullopt;
  for (const auto& [unit, factor] : kUnits) {
    std::uint64_t size = 0;
    if (equals_ignore_case(text.substr(digits), unit) && !__builtin_mul_overflow(*count, factor, &size)) return size;
  }
  return std::nullopt;
}

namespace kinds {

SettingKind yes_no(bool* target) {
  const auto assign = [target](std::string_view text) -> Result<std::string> {
    const bool yes = equals_ignore_case(text, "yes");
    if (!yes && !equals_ignore_case(text, "no")) return Error{"argument must be 'yes' or 'no'"};
    if (target != nullptr) *target = yes;
    return to_lower(text);
  };
  return {assign, "yes, no"};
}

SettingKind integer(std::int64_t* target, std::int64_t least, std::int64_t most) {
  const auto assign = [=](std::string_view text) -> Result<std::string> {
    const std::optional<std::int64_t> number = parse_int64(text);
    if (!number) return Error{"argument couldn't be parsed into an integer"};
    return store_number(target, *number, least, most);
  };
  return {assign, describe_range("integer", least, most)};
}

SettingKind bytes(std::int64_t* target, std::int64_t least, std::int64_t most) {
  const auto assign = [=](std::string_view text) -> Result<std::string> {
    const std::optional<std::uint64_t> size = parse_size(text);
    if (!size) return Error{"argument must be a memory value"};
    if (!std::in_range<std::int64_t>(*size)) return out_of_range(least, most);
    return store_number(target, static_cast<std::int64_t>(*size), least, most);
  };
  return {assign, describe_range("size", least, most)};
}

SettingKind text(std::string* target) {
  const auto assign = [target](std::string_view value) -> Result<std::string> {
    if (target != nullptr) *target = value;
    return std::string(value);
  };
  return {assign, "text"};
}

SettingKind one_of(std::string_view names, std::function<void(std::size_t)> store) {
  std::string listed;
  for (const std::string_view name : split(names, ' ')) {
    listed += listed.empty() ? "" : ", ";
    listed += name;
  }
  auto assign = [names, listed, store = std::move(store)](std::string_view text) -> Result<std::string> {
    const std::vector<std::string_view> choices = split(names, ' ');
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (!equals_ignore_case(text, choices[i])) continue;
      if (store) store(i);
      return std::string(choices[i]);
    }
    return Status::failure("argument(s) must be one of the following: " + listed);
  };
  return {std::move(assign), listed};
}

}  // namespace kinds
}  // namespace flywheel
