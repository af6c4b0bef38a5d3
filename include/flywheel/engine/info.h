#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/numbers.h"

namespace flywheel {

// Writes the "name:value" lines of a section.
class InfoFields {
 public:
  explicit InfoFields(std::string& text) : text_(text) {}

  // Whatever could end the line or the name, or start an escape, is written as '_'. So both may come from a user.
  void text(std::string_view name, std::string_view value);
  template <std::integral T>
  void number(std::string_view name, T value) {
    text(name, NumberText(static_cast<std::int64_t>(value)));
  }
  // With two decimals.
  void decimal(std::string_view name, double value);
  // Two fields: `name` and `name`_human.
  void bytes(std::string_view name, std::uint64_t count);

 private:
  std::string& text_;
};

// The sections of INFO. A subsystem adds its own, or adds fields to the end of one that exists.
class Info {
 public:
  using Writer = std::function<void(InfoFields&)>;
  enum class Shown : std::uint8_t { kByDefault, kOnRequest };

  // `title` is as in the heading, and must outlive this. Redis's titles come in Redis's order, and others after them.
  void add(std::string_view title, Writer write, Shown shown = Shown::kByDefault);

  // `wanted` holds titles in any letter case, "default", "all" or "everything". None at all means "default".
  std::string render(std::span<const std::string_view> wanted) const;

 private:
  struct Section {
    std::string_view title;
    Shown shown;
    std::vector<Writer> writers;
  };

  std::vector<Section> sections_;
};

}  // namespace flywheel
