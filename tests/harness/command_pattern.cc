#include "harness/command_pattern.h"

#include <algorithm>

namespace flywheel {
namespace {

// Past every default limit of a compact encoding, at the most.
std::uint64_t draw_count(Random& random) {
  if (random.one_in(25)) return 1 + random.below(900);
  return 1 + random.below(random.one_in(8) ? 30 : 3);
}

}  // namespace

CommandPattern::CommandPattern(std::string_view text) : parts_(parse(text).front()) {}

std::vector<CommandPattern::Sequence> CommandPattern::parse(std::string_view& text) {
  std::vector<Sequence> branches(1);
  while (!text.empty()) {
    const char next = text.front();
    if (std::string_view(" |>]}").find(next) == std::string_view::npos) {
      branches.back().push_back(parse_part(text));
      continue;
    }
    text.remove_prefix(1);
    if (next == '|') {
      branches.emplace_back();
    } else if (next != ' ') {
      break;
    }
  }
  return branches;
}

CommandPattern::Part CommandPattern::parse_part(std::string_view& text) {
  using enum Part::Kind;
  constexpr std::pair<std::string_view, Part::Kind> kBrackets[] = {
      {"<", kChoice}, {"[", kOption}, {"{", kRepeat}, {"#{", kCountedRepeat}};
  for (const auto& [bracket, kind] : kBrackets) {
    if (!text.starts_with(bracket)) continue;
    text.remove_prefix(bracket.size());
    return {.kind = kind, .branches = parse(text)};
  }
  const std::string word(text.substr(0, text.find_first_of(" |>]}")));
  text.remove_prefix(word.size());
  if (word.size() > 1 && word.front() == '$') return {.kind = kDrawnWord, .word = word.substr(1)};
  return {.kind = word == ";" ? kEnd : kWord, .word = word};
}

std::vector<Words> CommandPattern::draw(Random& random, WordSource word_for) const {
  std::vector<Words> commands(1);
  expand(parts_, random, word_for, commands);
  if (commands.back().empty()) commands.pop_back();
  return commands;
}

void CommandPattern::expand(const Sequence& parts, Random& random, WordSource word_for, std::vector<Words>& commands) {
  using enum Part::Kind;
  for (const Part& part : parts) {
    std::uint64_t times = 0;
    switch (part.kind) {
      case kWord:
        commands.back().push_back(part.word);
        break;
      case kDrawnWord:
        commands.back().push_back(word_for(part.word));
        break;
      case kEnd:
        commands.emplace_back();
        break;
      case kChoice:
        times = 1;
        break;
      case kOption:
        times = random.below(2);
        break;
      case kRepeat:
      case kCountedRepeat:
        times = draw_count(random);
        if (part.kind == kCountedRepeat) commands.back().push_back(std::to_string(times));
        break;
    }
    for (; times > 0; --times) {
      expand(part.branches[random.below(part.branches.size())], random, word_for, commands);
    }
  }
}

}  // namespace flywheel
