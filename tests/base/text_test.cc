#include "flywheel/base/text.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "flywheel/base/glob.h"
#include "flywheel/base/random.h"
#include "flywheel/base/slot.h"

namespace flywheel {
namespace {

using Words = std::vector<std::string>;

std::string random_text(Random& random, std::string_view alphabet, std::size_t longest) {
  std::string text(random.below(longest + 1), '\0');
  std::ranges::generate(text, [&] { return alphabet[random.below(alphabet.size())]; });
  return text;
}

std::string every_byte() {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) {
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

TEST(Text, OnlyAsciiLettersHaveCase) {
  EXPECT_EQ(to_lower("@AZ[`az{\xc9"), "@az[`az{\xc9");
  EXPECT_EQ(to_upper("@AZ[`az{\xe9"), "@AZ[`AZ{\xe9");
  EXPECT_TRUE(equals_ignore_case("GeT", "gEt"));
  EXPECT_FALSE(equals_ignore_case("get", "gets"));
  EXPECT_FALSE(equals_ignore_case("[", "{"));
}

TEST(Text, SplitsWordsAsAnInlineCommandIs) {
  const std::pair<std::string_view, std::optional<Words>> cases[] = {
      {" \t\r\n", Words{}},
      {"  set\tk  v\r\n", Words{"set", "k", "v"}},
      {R"("a b" '' "")", Words{"a b", "", ""}},
      {R"("\n\r\t\b\a\"\\\q")", Words{"\n\r\t\b\a\"\\q"}},
      {R"("\x41\xfF \x4 \x-1")", Words{"A\xff x4 x-1"}},
      {R"('it\'s \n')", Words{R"(it's \n)"}},
      {R"(a\n b"c d")", Words{R"(a\n)", "bc d"}},
      {R"("open)", std::nullopt},
      {R"("open\)", std::nullopt},
      {R"('open\')", std::nullopt},
      {R"("closed"early)", std::nullopt},
  };
  for (const auto& [line, words] : cases) {
    EXPECT_EQ(split_words(line), words) << line;
  }
}

TEST(Text, AQuotedWordIsPrintableAndReadsBack) {
  EXPECT_EQ(quote("a\"\\\n\x01\xff"), R"("a\"\\\n\x01\xff")");
  Random random(1);
  const std::string alphabet = every_byte() + R"(\\\\""''xx00)";
  for (int round = 0; round < 2000; ++round) {
    const std::string bytes = random_text(random, alphabet, 30);
    const std::string quoted = quote(bytes);
    ASSERT_TRUE(std::ranges::all_of(quoted, [](char c) { return c >= ' ' && c <= '~'; }));
    ASSERT_EQ(split_words(quoted), Words{bytes});
  }
}

TEST(Text, SplitDropsEmptyPieces) {
  EXPECT_EQ(split(",a,,bc,", ','), (std::vector<std::string_view>{"a", "bc"}));
  EXPECT_TRUE(split("", ',').empty());
}

// The results are those of KEYS on Redis 8.8 and Valkey 9.1.
TEST(Glob, MatchesAsThePeersDo) {
  struct Case {
    std::string_view pattern, text;
    bool matches;
  };
  constexpr Case kCases[] = {
      {"h?llo", "hello", true}, {"h?llo", "hllo", false}, {"h*llo", "hllo", true}, {"a**", "a", true},
      {"A", "a", false},        {"[abc]", "b", true},     {"[^abc]", "b", false},  {"[^abc]", "^", true},
      {"[a-c]", "b", true},     {"[c-a]", "b", true},     {"[a-c]", "-", false},   {"[a-]", "-", false},
      {"[a-]", "^", true},      {"[-a]", "-", true},      {"[]", "]", false},      {"[^]", "a", true},
      {"[ab", "b", true},       {"[", "[", false},        {"[\\]]", "]", true},    {"[*]", "a", false},
      {"\\*", "*", true},       {"\\*", "a", false},      {"a\\", "a\\", true},    {"", "", true},
      {"", "a", false},         {"**", "", false},        {"*", "", true},         {"?", "", false},
  };
  for (const Case& c : kCases) {
    EXPECT_EQ(glob_selects(c.pattern, c.text), c.matches) << c.pattern << " on " << c.text;
  }
  EXPECT_FALSE(glob_match("*", ""));
}

bool matches_by_trying_everything(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == '*' && matches_by_trying_everything(pattern.substr(1), text)) return true;
  if (text.empty() || (pattern[0] != '*' && pattern[0] != '?' && pattern[0] != text[0])) return false;
  return matches_by_trying_everything(pattern.substr(pattern[0] == '*' ? 0 : 1), text.substr(1));
}

TEST(Glob, BacktrackingOnlyToTheLastStarMissesNothing) {
  Random random(2);
  for (int round = 0; round < 20'000; ++round) {
    const std::string pattern = random_text(random, "aab**?", 8);
    const std::string text = "a" + random_text(random, "ab", 8);
    ASSERT_EQ(glob_match(pattern, text), matches_by_trying_everything(pattern, text)) << pattern << " on " << text;
  }
}

// Trying everything would never end here, and recursing once per star would overflow the stack.
TEST(Glob, ManyStarsAreCheap) {
  std::string pattern;
  for (int star = 0; star < 200'000; ++star) {
    pattern += "*a";
  }
  const std::string text(400'000, 'a');
  EXPECT_TRUE(glob_match(pattern, text));
  EXPECT_FALSE(glob_match(pattern + "*b", text));
}

TEST(Slot, TheCrcIsXmodemAtEveryLength) {
  EXPECT_EQ(crc16("123456789"), 0x31c3);
  Random random(3);
  const std::string alphabet = every_byte();
  for (int round = 0; round < 2000; ++round) {
    const std::string bytes = random_text(random, alphabet, 40);
    unsigned crc = 0;
    for (const char c : bytes) {
      crc ^= static_cast<unsigned char>(c) << 8;
      for (int bit = 0; bit < 8; ++bit) {
        crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x11021 : 0);
      }
    }
    ASSERT_EQ(crc16(bytes), crc);
  }
}

TEST(Slot, OnlyTheFirstTagCountsAndOnlyIfItIsNotEmpty) {
  EXPECT_EQ(slot_of("foo"), 12182U);
  constexpr std::pair<std::string_view, std::string_view> kHashedParts[] = {
      {"", ""},      {"x{a}y", "a"}, {"{a}{b}", "a"}, {"{{a}}", "{a"},
      {"}{a}", "a"}, {"{a", "{a"},   {"a}{", "a}{"},  {"{}{a}", "{}{a}"},
  };
  for (const auto& [key, part] : kHashedParts) {
    EXPECT_EQ(slot_of(key), crc16(part) % kSlotCount) << key;
  }
}

}  // namespace
}  // namespace flywheel
