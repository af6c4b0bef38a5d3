#include "flywheel/engine/info.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "flywheel/base/text.h"

namespace flywheel {
namespace {

std::ptrdiff_t rank_of(std::string_view title) {
  static constexpr std::string_view kOrder[] = {"Server",       "Clients", "Memory",  "Persistence",  "Stats",
                                                "Replication",  "CPU",     "Modules", "Commandstats", "Errorstats",
                                                "Latencystats", "Cluster", "Keyspace"};
  return std::ranges::find(kOrder, title) - std::begin(kOrder);
}

// Spring reads INFO as Java properties, where a backslash starts an escape.
bool is_safe(char byte) { return static_cast<unsigned char>(byte) >= ' ' && byte != '\x7f' && byte != '\\'; }

}  // namespace

void InfoFields::text(std::string_view name, std::string_view value) {
  for (const char byte : name) {
    text_ += is_safe(byte) && byte != ':' && byte != '#' ? byte : '_';
  }
  text_ += ':';
  for (const char byte : value) {
    text_ += is_safe(byte) ? byte : '_';
  }
  text_ += "\r\n";
}

void InfoFields::decimal(std::string_view name, double value) { text(name, fmt::format("{:.2f}", value)); }

void InfoFields::bytes(std::string_view name, std::uint64_t count) {
  number(name, count);
  text(std::string(name) + "_human", format_bytes_for_humans(count));
}

void Info::add(std::string_view title, Writer write, Shown shown) {
  auto section = std::ranges::find(sections_, title, &Section::title);
  if (section == sections_.end()) {
    section =
        std::ranges::find_if(sections_, [&](const Section& other) { return rank_of(other.title) > rank_of(title); });
    section = sections_.insert(section, {.title = title, .shown = shown});
  }
  section->writers.push_back(std::move(write));
}

std::string Info::render(std::span<const std::string_view> wanted) const {
  const auto asks_for = [&](std::string_view name) {
    return std::ranges::any_of(wanted, [&](std::string_view word) { return equals_ignore_case(word, name); });
  };
  const bool wants_all = asks_for("all") || asks_for("everything");
  const bool wants_default = wanted.empty() || asks_for("default");
  std::string text;
  InfoFields fields(text);
  for (const Section& section : sections_) {
    if (!wants_all && !(wants_default && section.shown == Shown::kByDefault) && !asks_for(section.title)) continue;
    text.append(text.empty() ? "# " : "\r\n# ").append(section.title).append("\r\n");
    for (const Writer& write : section.writers) {
      write(fields);
    }
  }
  return text;
}

}  // namespace flywheel
