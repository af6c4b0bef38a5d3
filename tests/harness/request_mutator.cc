#include "harness/request_mutator.h"

#include <algorithm>
#include <regex>

#include "flywheel/base/text.h"
#include "flywheel/engine/command_table.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

// The words for those names in a syntax that end in one of `names`. The clock starts at 1,800,000,000 seconds.
struct Pool {
  std::string_view names;
  std::string_view words;
};

constexpr Pool kPools[] = {
    {"member field element item value pivot", "a b c 1 2 -7 70000 1.5"},
    {"unix-time-seconds", "1 1800000000 1800000001 1800000100"},
    {"unix-time-milliseconds", "1 1800000000000 1800000000200 1800000000500 1800000100000"},
    {"milliseconds ms time ttl", "0 1 8 20 100 5000"},
    {"timeout", "0 0.01 1"},
    {"client-id", "1 2 3"},
    {"id threshold", "0 1 1-1 2-0 2-* 3-5 1800000000000-0 > $ + -"},
    {"start stop end min max", "0 1 2 -1 -2 - + (1 [a (b -inf +inf 1-1 (2-0"},
    {"score increment weight", "0 1 -1 2.5 inf -inf"},
    {"longitude latitude", "13 38 13.5 0 180 -180 85.05112878 -85"},
    {"radius width height", "0 1 200 20000"},
    {"unit", "m km ft mi"},
    {"group consumer channel name", "a b"},
    {"encoding", "u1 i5 u8 u63 i64"},
    {"offset", "0 1 7 #1 100 20000"},
    {"pattern", "* a* ?[a-c] # *->a hash->* string* nosort"},
    {"error error-rate", "0.3 0.01 1e-20"},
    {"subcommand", "GETREG DECODE ENCODING TODENSE"},
    {"parameter", "maxmemory maxmemory-policy appendonly notify-keyspace-events list-max-listpack-size timeout"},
    {"rule", "on off nopass reset ~* %R~a &a +@all -get +select|1 (+set)"},
    {"username", "default a"},
    {"command command-name", "get mset eval zunionstore sort xread"},
    {"host ip", "10.0.0.2"},
};
constexpr std::size_t kLongestLine = 1000;
constexpr std::string_view kCounts = "0 1 1 1 2 2 3 10 -1 -3";
constexpr std::string_view kEdges =
    "-0 255 65536 2147483647 -2147483648 4294967296 70368744177663 281474976710656 9007199254740993 "
    "4611686018427387904 9223372036854775 9223372036854775807 -9223372036854775807 -9223372036854775808 "
    "18446744073709551615 18446744073709551615-18446744073709551615 1e308 -1e308 5e-324 nan 0x10 (";

std::string any_of(std::string_view words, Random& random) {
  const std::vector<std::string_view> choices = split(words, ' ');
  return std::string(choices[random.below(choices.size())]);
}

// "key [a b ...]" becomes "$key [{$a $b}]".
std::string pattern_of(const CommandSpec& spec) {
  static const std::regex placeholder(R"(\b[a-z][-a-z0-9]*)");
  static const std::regex repeated(R"(\[([^\[\]]*) \.\.\.\])");
  static const std::regex other_dots(R"( \.\.\.)");
  std::string syntax = std::regex_replace(std::string(spec.syntax), placeholder, "$$$&");
  syntax = std::regex_replace(std::regex_replace(syntax, repeated, "[{$1}]"), other_dots, "");
  std::string name(spec.name);
  std::ranges::replace(name, '|', ' ');
  return name + " " + syntax;
}

}  // namespace

RequestMutator::RequestMutator(bool (*is_wanted)(const Command&)) {
  TestServer server;
  for (const Command& command : server.engine().commands().all()) {
    if (command.spec.run == nullptr || !is_wanted(command)) continue;
    forms_.push_back({std::string(command.group), CommandPattern(pattern_of(command.spec))});
  }
}

std::string RequestMutator::mutate(std::string_view text, Random& random) const {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    lines.emplace_back(line);
  }
  const auto any_line = [&] { return lines.begin() + static_cast<std::ptrdiff_t>(random.below(lines.size())); };
  if (lines.empty() || random.one_in(2)) {
    // Many at once, since starting a server costs as much as a hundred requests.
    for (std::uint64_t left = 1 + random.below(40); left > 0; --left) {
      std::string line = line_of(draw_request(random));
      if (line.size() > kLongestLine) continue;
      lines.push_back(std::move(line));
      std::rotate(any_line(), lines.end() - 1, lines.end());
    }
  } else if (random.one_in(3)) {
    lines.erase(any_line());
  } else if (random.one_in(6)) {
    std::iter_swap(any_line(), any_line());
  } else {
    std::string& line = *any_line();
    Words words = split_words(line).value_or(Words());
    change_word(words, random);
    line = line_of(words);
  }
  std::string changed;
  for (const std::string& line : lines) {
    changed += line + '\n';
  }
  return changed;
}

Words RequestMutator::draw_request(Random& random) const {
  const Form& form = forms_[random.below(forms_.size())];
  Words words =
      form.pattern.draw(random, [&](std::string_view name) { return draw_word(name, form.group, random); })[0];
  if (random.one_in(12)) words.insert(words.begin(), {"eval", std::string(kRelay), "0"});
  return words;
}

std::string RequestMutator::draw_word(std::string_view name, std::string_view group, Random& random) const {
  if (random.one_in(8)) return any_of(kEdges, random);
  if (name.starts_with("key") || name.ends_with("key") || name == "source" || name == "destination") {
    const bool is_of_any_type = group == "generic" || group == "transactions" || random.one_in(10);
    return std::string(is_of_any_type ? forms_[random.below(forms_.size())].group : group) +
           (random.one_in(3) ? "2" : "");
  }
  for (const Pool& pool : kPools) {
    const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
    if (std::ranges::any_of(split(pool.names, ' '), ends_name)) return any_of(pool.words, random);
  }
  return any_of(kCounts, random);
}

void RequestMutator::change_word(Words& words, Random& random) const {
  if (words.size() < 2) return;
  const auto word = words.begin() + 1 + static_cast<std::ptrdiff_t>(random.below(words.size() - 1));
  if (random.one_in(2)) {
    *word = any_of(random.one_in(2) ? kEdges : kCounts, random);
  } else if (random.one_in(3)) {
    word->assign(random.one_in(2) ? 0 : random.below(300), 'x');
  } else if (random.one_in(2)) {
    words.erase(word);
  } else {
    *word = draw_request(random).back();
  }
}

}  // namespace flywheel
