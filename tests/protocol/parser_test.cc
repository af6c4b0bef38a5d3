#include "flywheel/protocol/parser.h"

#include <gtest/gtest.h>

#include "flywheel/base/random.h"
#include "harness/parsing.h"

namespace flywheel {
namespace {

TEST(Parser, ReadsRequestsAsRedisDoesHoweverTheyAreSplit) {
  struct Case {
    std::string_view why;
    std::string input;
    std::string_view parsed;
  };
  const Case cases[] = {
      {"an array", "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", "[GET][k];"},
      {"any bytes", "*2\r\n$0\r\n\r\n$4\r\n\r\n*$\r\n", "[][\r\n*$];"},
      {"empty arrays", "*0\r\n*-1\r\n*-99\r\nA\n", ";;;[A];"},
      {"inline, with quotes", " SET  'a b' \"\\x41\"\r\n\r\nPING\n", "[SET][a b][A];;[PING];"},
      {"an unfinished request", "*2\r\n$3\r\nGET\r\n$500000000\r\nk", ""},
      {"a count with a leading zero", "*01\r\n", "!invalid multibulk length"},
      {"no count", "*\r\n", "!invalid multibulk length"},
      {"too many words", "*2147483648\r\n", "!invalid multibulk length"},
      {"not a bulk string", "PING\n*1\r\n:1\r\n", "[PING];!expected '$', got ':'"},
      {"a negative length", "*1\r\n$-1\r\n", "!invalid bulk length"},
      {"a length with a leading zero", "*1\r\n$03\r\nGET\r\n", "!invalid bulk length"},
      {"too long a length", "*1\r\n$536870913\r\n", "!invalid bulk length"},
      {"an open quote", "ECHO \"a\r\n", "!unbalanced quotes in request"},
      {"an endless line", std::string(65537, 'a'), "!too big inline request"},
      {"an endless count", "*" + std::string(65537, '1'), "!too big mbulk count string"},
      {"an endless length", "*1\r\n$" + std::string(65537, '1'), "!too big bulk count string"},
  };
  for (const Case& c : cases) {
    for (const std::size_t piece : {std::size_t{1}, std::size_t{2}, std::size_t{7}, c.input.size()}) {
      EXPECT_EQ(parse_in_pieces(c.input, piece, true), c.parsed) << c.why << ", in pieces of " << piece;
    }
  }
}

TEST(Parser, KeepsAStrangersRequestsSmall) {
  EXPECT_EQ(parse_in_pieces("*10\r\n$16384\r\n", 1, false), "");
  EXPECT_EQ(parse_in_pieces("*11\r\n", 1, false), "!unauthenticated multibulk length");
  EXPECT_EQ(parse_in_pieces("*1\r\n$16385\r\n", 1, false), "!unauthenticated bulk length");
}

TEST(Parser, GivesBackRandomRequests) {
  Random random(1);
  std::string input;
  std::string expected;
  for (int request = 0; request < 300; ++request) {
    const std::uint64_t words = 1 + random.below(random.one_in(10) ? 150 : 4);
    input += "*" + std::to_string(words) + "\r\n";
    for (std::uint64_t index = 0; index < words; ++index) {
      std::string word(random.below(random.one_in(10) ? 1200 : 20), ' ');
      for (char& c : word) {
        c = "\r\n*$1a"[random.below(6)];
      }
      input += "$" + std::to_string(word.size()) + "\r\n" + word + "\r\n";
      expected += "[" + word + "]";
    }
    expected += ";";
  }
  for (const std::size_t piece : {1, 3, 100, 16384}) {
    EXPECT_TRUE(parse_in_pieces(input, piece, true) == expected) << piece;
  }
}

}  // namespace
}  // namespace flywheel
