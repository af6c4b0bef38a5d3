#include "flywheel/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace flywheel {
namespace {

constexpr std::string_view kEscapeLetters = "nrtba";
constexpr std::string_view kEscapedBytes = "\n\r\t\b\a";

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }
bool ends_word(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

// Consumes the escape at the front of `rest`, which follows a backslash and is not empty.
char take_escape(std::string_view& rest) {
  unsigned char byte = 0;
  if (rest.size() >= 3 && rest[0] == 'x' &&
      std::from_chars(rest.data() + 1, rest.data() + 3, byte, 16).ptr == rest.data() + 3) {
    rest.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const std::size_t known = kEscapeLetters.find(letter);
  return known == std::string_view::npos ? letter : kEscapedBytes[known];
}

// Consumes the quoted text at the front of `rest`, up to and with the closing `mark`.
bool take_quoted(std::string_view& rest, char mark, std::string& word) {
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == mark) return rest.empty() || is_space(rest.front());
    const bool escapes = c == '\\' && !rest.empty() && (mark == '"' || rest.front() == '\'');
    word += escapes ? take_escape(rest) : c;
  }
  return false;
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](char c) { return to_lower(c); });
  return lower;
}

std::string to_upper(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return upper;
}

std::optional<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    while (!line.empty() && is_space(line.front())) {
      line.remove_prefix(1);
    }
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !ends_word(line.front())) {
      const char c = line.front();
      line.remove_prefix(1);
      if (c == '"' || c == '\'') {
        if (!take_quoted(line, c, word)) return std::nullopt;
        break;
      }
      word += c;
    }
  }
}

std::string quote(std::string_view bytes) {
  std::string quoted = "\"";
  for (const char c : bytes) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (const std::size_t known = kEscapedBytes.find(c); known != std::string_view::npos) {
      quoted += {'\\', kEscapeLetters[known]};
    } else if (c >= ' ' && c <= '~') {
      quoted += c;
    } else {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  quoted += '"';
  return quoted;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

}  // namespace flywheel
