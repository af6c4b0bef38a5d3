#include <algorithm>
#include <utility>

#include "flywheel/base/numbers.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/setting.h"

namespace flywheel::kinds {
namespace {

// Files are written with the first unit that divides a size.
constexpr std::pair<std::string_view, std::int64_t> kUnits[] = {
    {"gb", 1 << 30}, {"mb", 1 << 20},      {"kb", 1 << 10},  {"", 1},
    {"b", 1},        {"g", 1'000'000'000}, {"m", 1'000'000}, {"k", 1'000},
};

// Nothing if it is not a size, or does not fit.
std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::uint64_t> count = parse_uint64(text.substr(0, digits));
  if (!count) return std::nullopt;
  for (const auto& [unit, factor] : kUnits) {
    std::uint64_t size = 0;
    if (equals_ignore_case(text.substr(digits), unit) && !__builtin_mul_overflow(*count, factor, &size)) return size;
  }
  return std::nullopt;
}

std::string with_unit(std::string_view value) {
  const std::int64_t size = *parse_int64(value);
  for (const auto& [unit, factor] : kUnits) {
    if (size != 0 && size % factor == 0) return std::to_string(size / factor).append(unit);
  }
  return std::string(value);
}

template <typename Number>
Result<std::string> within(Number number, std::int64_t least, std::int64_t most) {
  if (std::cmp_greater_equal(number, least) && std::cmp_less_equal(number, most)) return std::to_string(number);
  return Status::failure("argument must be between " + std::to_string(least) + " and " + std::to_string(most) +
                         " inclusive");
}

std::string describe_range(std::string_view noun, std::int64_t least, std::int64_t most) {
  const std::string from = std::string(noun) + ", " + std::to_string(least);
  return most == kMaxLong ? from + " or more" : from + " to " + std::to_string(most);
}

template <typename T, typename Parse>
std::function<Status(std::string&)> store_to(T* target, Parse parse) {
  if (target == nullptr) return {};
  return [target, parse](const std::string& value) {
    *target = parse(value);
    return Status::ok();
  };
}

std::int64_t to_number(const std::string& value) { return *parse_int64(value); }

}  // namespace

SettingKind yes_no(bool* target) {
  const auto check = [](std::string_view text) -> Result<std::string> {
    if (equals_ignore_case(text, "yes") || equals_ignore_case(text, "no")) return to_lower(text);
    return Error{"argument must be 'yes' or 'no'"};
  };
  return {"yes, no", check, store_to(target, [](const std::string& value) { return value == "yes"; })};
}

SettingKind integer(std::int64_t* target, std::int64_t least, std::int64_t most) {
  const auto check = [least, most](std::string_view text) -> Result<std::string> {
    const std::optional<std::int64_t> number = parse_int64(text);
    if (!number) return Error{"argument couldn't be parsed into an integer"};
    return within(*number, least, most);
  };
  return {describe_range("integer", least, most), check, store_to(target, to_number)};
}

SettingKind bytes(std::int64_t* target, std::int64_t least, std::int64_t most) {
  const auto check = [least, most](std::string_view text) -> Result<std::string> {
    const std::optional<std::uint64_t> size = parse_size(text);
    if (!size) return Error{"argument must be a memory value"};
    return within(*size, least, most);
  };
  return {.accepts = describe_range("size", least, most),
          .check = check,
          .store = store_to(target, to_number),
          .for_file = with_unit};
}

SettingKind text(std::string* target) {
  const auto check = [](std::string_view value) -> Result<std::string> { return std::string(value); };
  return {"text", check, store_to(target, std::identity())};
}

SettingKind path(std::string* target) {
  const auto check = [](std::string_view value) -> Result<std::string> {
    if (value.find('\0') != std::string_view::npos) return Error{"a path cannot hold a zero byte"};
    return std::string(value);
  };
  return {"path", check, store_to(target, std::identity())};
}

SettingKind one_of(std::string_view names, std::function<void(std::size_t)> store) {
  const std::vector<std::string_view> choices = split(names, ' ');
  SettingKind kind;
  for (const std::string_view choice : choices) {
    kind.accepts.append(kind.accepts.empty() ? "" : ", ").append(choice);
  }
  kind.check = [choices, listed = kind.accepts](std::string_view text) -> Result<std::string> {
    for (const std::string_view choice : choices) {
      if (equals_ignore_case(text, choice)) return std::string(choice);
    }
    return Status::failure("argument(s) must be one of the following: " + listed);
  };
  if (store) {
    kind.store = [choices, store = std::move(store)](const std::string& value) {
      store(static_cast<std::size_t>(std::ranges::find(choices, value) - choices.begin()));
      return Status::ok();
    };
  }
  return kind;
}

}  // namespace flywheel::kinds
