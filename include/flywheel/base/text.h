#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace flywheel {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

// Compares ASCII letters without regard to case.
constexpr bool equals_ignore_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

// Splits an inline command or a configuration line into words. "Double quotes" take \n, \r, \t, \b, \a and \xHH;
// 'single quotes' take only \'. Gives nothing if a quote is left open, or is closed in the middle of a word.
std::optional<std::vector<std::string>> split_words(std::string_view line);

// Any bytes as one printable, double-quoted word that split_words() reads back.
std::string quote(std::string_view bytes);

// The non-empty pieces of `text` between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace flywheel
