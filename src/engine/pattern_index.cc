#include "pattern_index.h"

#include "flywheel/base/glob.h"

namespace flywheel {
namespace {

constexpr std::string_view kSpecial = "*?[\\";

std::string_view plain_prefix(std::string_view pattern) { return pattern.substr(0, pattern.find_first_of(kSpecial)); }

// Where a set ends takes parsing, so a pattern with one is given no suffix.
std::string_view plain_suffix(std::string_view pattern) {
  const std::size_t last_special = pattern.find_last_of(kSpecial);
  if (last_special == std::string_view::npos || pattern.find('[') != std::string_view::npos) return "";
  return pattern.substr(last_special + 1);
}

}  // namespace

void PatternIndex::add(const Roster::Topic& pattern) {
  by_prefix_.ensure(plain_prefix(pattern.name), hasher_, memory_).ensure(plain_suffix(pattern.name)).insert(&pattern);
}

void PatternIndex::remove(const Roster::Topic& pattern) {
  const std::string_view prefix = plain_prefix(pattern.name);
  const std::string_view suffix = plain_suffix(pattern.name);
  BySuffix& by_suffix = by_prefix_.at(prefix);
  Patterns& patterns = by_suffix.at(suffix);
  patterns.erase(&pattern);
  if (patterns.empty()) by_suffix.erase(suffix);
  if (by_suffix.empty()) by_prefix_.erase(prefix);
}

void PatternIndex::for_each_match(std::string_view channel, FunctionRef<void(const Roster::Topic&)> visit) {
  by_prefix_.for_each_match(channel, [&](std::string_view prefix, BySuffix& by_suffix) {
    const std::string_view rest = channel.substr(prefix.size());
    by_suffix.for_each_match(rest, [&](std::string_view /*suffix*/, const Patterns& patterns) {
      for (const Roster::Topic* const pattern : patterns) {
        if (glob_match(pattern->name, channel)) visit(*pattern);
      }
    });
  });
}

}  // namespace flywheel
