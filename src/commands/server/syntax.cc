#include "syntax.h"

#include <algorithm>
#include <utility>

namespace flywheel {
namespace {

using Kind = ArgumentDoc::Kind;
using Sequence = std::vector<ArgumentDoc>;

bool same_words(const ArgumentDoc& a, const ArgumentDoc& b) {
  return a.kind == b.kind && a.name == b.name && a.token == b.token && a.optional == b.optional &&
         std::ranges::equal(a.parts, b.parts, same_words);
}

// "COUNT count" is one argument.
Sequence attach_tokens(Sequence items) {
  Sequence attached;
  for (ArgumentDoc& item : items) {
    const ArgumentDoc* const before = attached.empty() ? nullptr : &attached.back();
    const bool follows_keyword =
        before != nullptr && before->kind == Kind::kKeyword && !before->optional && !before->repeats;
    if (follows_keyword && item.token.empty() && !item.optional) {
      item.token = before->token;
      attached.pop_back();
    }
    attached.push_back(std::move(item));
  }
  return attached;
}

// Requires a part.
ArgumentDoc as_one(Kind kind, Sequence parts) {
  if (parts.size() == 1) return std::move(parts.front());
  const std::string_view name = parts.front().name;
  return {.kind = kind, .name = name, .parts = std::move(parts)};
}

class SyntaxReader {
 public:
  explicit SyntaxReader(std::string_view syntax) : rest_(syntax) {}

  std::optional<Sequence> read_all() {
    Sequence items = read_sequence();
    if (malformed_ || !peek().empty()) return std::nullopt;
    return attach_tokens(std::move(items));
  }

 private:
  // A word or a bracket; empty at the end.
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    return rest_.substr(0, std::max<std::size_t>(rest_.find_first_of(" []<>|"), 1));
  }
  bool take(std::string_view symbol) {
    if (peek() != symbol) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  Sequence read_sequence() {
    Sequence items;
    for (std::string_view word = peek(); !malformed_; word = peek()) {
      if (word.empty() || word == "]" || word == ">" || word == "|" || word == "...") break;
      take(word);
      if (word == "[" || word == "<") {
        read_brackets(word == "[", items);
      } else if (std::ranges::any_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
        items.push_back({.kind = Kind::kValue, .name = word});
      } else {
        items.push_back({.kind = Kind::kKeyword, .name = word, .token = word});
      }
    }
    return items;
  }

  void read_brackets(bool optional, Sequence& items) {
    Sequence choices;
    Sequence last;
    do {
      last = read_sequence();
      malformed_ = malformed_ || last.empty();
      if (malformed_) return;
      choices.push_back(as_one(Kind::kBlock, attach_tokens(last)));
    } while (take("|"));
    const bool repeats = take("...");
    malformed_ = !take(optional ? "]" : ">");

    const bool goes_on = repeats && choices.size() == 1 && items.size() >= last.size() &&
                         std::equal(last.rbegin(), last.rend(), items.rbegin(), same_words);
    if (goes_on) items.resize(items.size() - last.size());
    ArgumentDoc argument = as_one(Kind::kChoice, std::move(choices));
    argument.optional = argument.optional || (optional && !goes_on);
    if (repeats) {
      argument.repeats = true;
      argument.repeats_token = argument.kind != Kind::kKeyword && !argument.token.empty();
    }
    items.push_back(std::move(argument));
  }

  std::string_view rest_;
  bool malformed_ = false;
};

}  // namespace

std::optional<std::vector<ArgumentDoc>> parse_syntax(std::string_view syntax) {
  return SyntaxReader(syntax).read_all();
}

}  // namespace flywheel
