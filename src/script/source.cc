#include "source.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>
#include <vector>

#include "flywheel/base/text.h"

namespace flywheel::script {
namespace {

constexpr std::string_view kMark = "#!";

Status add_flags(ScriptFlags& flags, std::string_view list) {
  for (std::size_t start = 0; !list.empty() && start <= list.size();) {
    const std::string_view name = list.substr(start, list.find(',', start) - start);
    if (!flags.add(name)) return Status::failure("ERR Unexpected flag in script shebang: " + std::string(name));
    start += name.size() + 1;
  }
  return Status::ok();
}

}  // namespace

bool ScriptFlags::add(std::string_view name) {
  const auto* const found = std::ranges::find(kFlagNames, name);
  if (found == kFlagNames.end()) return false;
  bits |= 1U << (found - kFlagNames.begin());
  return true;
}

Result<Source> read_script(std::string_view text) {
  if (!text.starts_with(kMark)) return Source{.body = text, .flags = {kUndeclared}};
  const std::size_t line_end = text.find('\n');
  if (line_end == std::string_view::npos) return Error{"ERR Invalid script shebang"};
  const std::optional<std::vector<std::string>> words = split_words(text.substr(0, line_end));
  if (!words) return Error{"ERR Invalid engine in script shebang"};
  if (words->front() != "#!lua") return Status::failure("ERR Unexpected engine in script shebang: " + words->front());
  Source source = {.body = text.substr(line_end)};
  for (const std::string& option : std::span(*words).subspan(1)) {
    constexpr std::string_view kFlags = "flags=";
    if (!option.starts_with(kFlags)) return Status::failure("ERR Unknown lua shebang option: " + option);
    FW_TRY(add_flags(source.flags, std::string_view(option).substr(kFlags.size())));
  }
  return source;
}

Result<Source> read_library(std::string_view text) {
  if (!text.starts_with(kMark)) return Error{"ERR Missing library metadata"};
  const std::size_t line_end = text.find('\n');
  const std::optional<std::vector<std::string>> words = split_words(text.substr(0, line_end));
  if (line_end == std::string_view::npos || !words) return Error{"ERR Invalid library metadata"};
  std::optional<std::string> name;
  for (const std::string& option : std::span(*words).subspan(1)) {
    constexpr std::string_view kName = "name=";
    if (!to_lower(option).starts_with(kName)) return Status::failure("ERR Invalid metadata value given: " + option);
    if (name) return Error{"ERR Invalid metadata value, name argument was given multiple times"};
    name = option.substr(kName.size());
  }
  if (!name) return Error{"ERR Library name was not given"};
  FW_TRY(check_name(*name));
  const std::string engine = words->front().substr(kMark.size());
  if (!equals_ignore_case(engine, "lua")) return Status::failure("ERR Engine '" + engine + "' not found");
  return Source{.body = text.substr(line_end), .name = std::move(*name)};
}

Status check_name(std::string_view name) {
  const auto is_allowed = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  if (!name.empty() && std::ranges::all_of(name, is_allowed)) return Status::ok();
  return Error{
      "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"};
}

}  // namespace flywheel::script
