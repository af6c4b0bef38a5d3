#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "harness/behaviours.h"
#include "harness/dialogues.h"
#include "harness/effects.h"
#include "harness/long_form.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kBadOffsetReply = "-ERR bit offset is not an integer or out of range\r\n";

TEST(Bitmaps, SingleBits) {
  expect_behaviours({
      {"bit 0 is the top of a byte", "", "SETBIT k 1 1; SETBIT k 7 1; SETBIT k 7 1; GET k",
       ":0\r\n:0\r\n:1\r\n$1\r\nA\r\n"},
      {"zeros follow the end", "SET k A", "GETBIT k 7; GETBIT k 4294967295; STRLEN k", ":1\r\n:0\r\n:1\r\n"},
      {"clearing pads too", "", "SETBIT k 800 0; STRLEN k", ":0\r\n:101\r\n"},
      {"the deadline stays", "SET k a PX 50", "SETBIT k 999999 1; PTTL k", ":0\r\n:50\r\n"},
      {"a copy does not change", "SETBIT k 999999 1; COPY k c", "SETBIT k 0 1; GETBIT c 0", ":0\r\n:0\r\n"},
      {"past the limit", "", "SETBIT k 4294967296 1", kBadOffsetReply},
      {"the limit is a setting", "CONFIG SET proto-max-bulk-len 1mb", "GETBIT k 8388608", kBadOffsetReply},
      {"not a bit", "", "SETBIT k 0 2; DBSIZE", "-ERR bit is not an integer or out of range\r\n:0\r\n"},
      {"wrong type", "RPUSH k a", "SETBIT k 0 1", kWrongTypeReply},
  });
}

TEST(Bitmaps, Ranges) {
  expect_behaviours({
      {"bytes and bits", "SET k foobar", "BITCOUNT k; BITCOUNT k 1 1; BITCOUNT k 5 30 BIT", ":26\r\n:6\r\n:17\r\n"},
      {"before the beginning", "SET k 12", "BITCOUNT k -6 -5; BITCOUNT k -5 -6", ":3\r\n:0\r\n"},
      {"a start needs an end", "", "BITCOUNT k 1", kSyntaxErrorReply},
      {"a zero follows, unless an end is given", "BITFIELD k SET i16 0 -1", "BITPOS k 0 1; BITPOS k 0 1 -1",
       ":16\r\n:-1\r\n"},
      {"an absent key is all zeros", "", "BITPOS k 0 5; BITPOS k 1; BITCOUNT k", ":0\r\n:-1\r\n:0\r\n"},
      {"an empty range holds nothing", "SET k 12", "BITPOS k 0 5", ":-1\r\n"},
      {"not a bit", "", "BITPOS k 2", "-ERR The bit argument must be 1 or 0.\r\n"},
  });
}

TEST(Bitmaps, OperatorsReplaceTheirDestination) {
  expect_behaviours({
      {"of any type, with its deadline", "SET a x; RPUSH d a; EXPIRE d 9", "BITOP OR d a; GET d; TTL d",
       ":1\r\n$1\r\nx\r\n:-1\r\n"},
      {"an empty result deletes", "SET d x", "BITOP AND d absent; DBSIZE", ":0\r\n:0\r\n"},
      {"a long source may be the destination", "SETBIT a 159999 1", "BITOP NOT a a; BITCOUNT a",
       ":20000\r\n:159999\r\n"},
      {"NOT takes one", "", "BITOP NOT d a b", "-ERR BITOP NOT must be called with a single source key.\r\n"},
      {"DIFF1 takes two", "", "BITOP diff1 d a", "-ERR BITOP DIFF1 must be called with at least two source keys.\r\n"},
      {"wrong type", "RPUSH a x", "BITOP OR d a", kWrongTypeReply},
  });
}

TEST(Bitmaps, Fields) {
  expect_dialogue({
      {1, "BITFIELD k SET u8 #1 255 GET i8 8 GET u4 6 GET u63 99", "*4 :0 :-1 :3 :0"},
      {1, "BITFIELD k INCRBY u8 8 2 OVERFLOW SAT INCRBY i8 8 -200 OVERFLOW FAIL INCRBY i8 8 -1", "*3 :1 :-128 $-1"},
      {1, "BITFIELD w SET i64 3 9223372036854775807 INCRBY i64 3 1", "*2 :0 :-9223372036854775808"},
      {1, "BITFIELD w OVERFLOW SAT INCRBY i64 3 -1; STRLEN w", "*1 :-9223372036854775808 :9"},
      {1, "BITFIELD s OVERFLOW SAT SET u8 0 -1 SET i8 8 -9223372036854775681 SET i8 16 -9223372036854775680",
       "*3 :0 :0 :0"},
      {1, "BITFIELD_RO s GET u8 0 GET i8 8 GET i8 16", "*3 :255 :127 :-128"},
      {1, "BITFIELD none GET u8 0; BITFIELD none; EXISTS none", "*1 :0 *0 :0"},
      {1, "BITFIELD none SET u8 0 1 GET u8; EXISTS none", "-ERR syntax error :0"},
      {1, "BITFIELD k GET i64 #288230376151711744", "-ERR bit offset is not an integer or out of range"},
      {1, "BITFIELD_RO k SET u8 0 1", "-ERR BITFIELD_RO only supports the GET subcommand"},
  });
}

TEST(Bitmaps, AnnounceAndReplicateOnlyChanges) {
  expect_effects({
      {"", "SETBIT k 0 0", "new k, setbit k", "SETBIT k 0 0"},
      {"SETBIT k 0 1", "SETBIT k 0 1", "", ""},
      {"SETBIT k 0 1", "BITFIELD k SET u8 0 128", "", ""},
      {"SETBIT k 0 1", "BITFIELD k SET u8 8 0", "setbit k", "BITFIELD k SET u8 8 0"},
      {"MSET a 1 d 2", "BITOP NOT d a", "overwritten d, set d", "BITOP NOT d a"},
  });
}

TEST(Bitmaps, PaddingLeftByAFailedWriteIsReplicated) {
  TestServer server;
  const EffectRecorder recorder(server);
  EXPECT_EQ(server.run("BITFIELD k OVERFLOW FAIL SET u2 100 9; STRLEN k"), "*1\r\n$-1\r\n:13\r\n");
  EXPECT_EQ(recorder.commands(), "BITFIELD k OVERFLOW FAIL SET u2 100 9");
}

bool bit_of(const std::string& text, std::size_t offset) {
  return offset / 8 < text.size() && (text[offset / 8] & 0x80 >> offset % 8) != 0;
}

std::string integer_reply(std::int64_t number) { return ":" + std::to_string(number) + "\r\n"; }

TEST(Bitmaps, CountsAndPositionsMatchABitByBitModel) {
  std::mt19937 random(1);
  TestServer server;
  for (int round = 0; round < (long_form() ? 100'000 : 1000); ++round) {
    std::string text(1 + random() % 80, random() % 2 == 0 ? '\0' : '\xff');
    for (auto left = random() % 4; left > 0; --left)
      text[random() % text.size()] = static_cast<char>(random());
    const std::size_t first = random() % (text.size() * 8);
    const std::size_t last = first + random() % (text.size() * 8 - first);
    std::int64_t ones = 0;
    std::int64_t positions[2] = {-1, -1};
    for (std::size_t offset = last + 1; offset-- > first;) {
      ones += bit_of(text, offset) ? 1 : 0;
      positions[bit_of(text, offset) ? 1 : 0] = static_cast<std::int64_t>(offset);
    }
    server.call({"SET", "k", text});
    const std::string range = " " + std::to_string(first) + " " + std::to_string(last) + " BIT";
    ASSERT_EQ(server.run("BITCOUNT k" + range + "; BITPOS k 0" + range + "; BITPOS k 1" + range),
              integer_reply(ones) + integer_reply(positions[0]) + integer_reply(positions[1]))
        << "round " << round;
  }
}

TEST(Bitmaps, OperatorsMatchABitByBitModel) {
  struct Case {
    std::string name;
    bool (*bit)(int first, int others);
  };
  const Case cases[] = {
      {"AND", [](int first, int others) { return first + others == 3; }},
      {"OR", [](int first, int others) { return first + others > 0; }},
      {"XOR", [](int first, int others) { return (first + others) % 2 == 1; }},
      {"DIFF", [](int first, int others) { return first == 1 && others == 0; }},
      {"DIFF1", [](int first, int others) { return first == 0 && others > 0; }},
      {"ANDOR", [](int first, int others) { return first == 1 && others > 0; }},
      {"ONE", [](int first, int others) { return first + others == 1; }},
  };
  std::mt19937 random(2);
  TestServer server;
  for (int round = 0; round < (long_form() ? 2000 : 20); ++round) {
    std::vector<std::string> sources(3);
    std::size_t longest = 0;
    for (std::string& source : sources) {
      source.resize(1 + random() % 800);
      std::ranges::generate(source, [&] { return static_cast<char>(random()); });
      longest = std::max(longest, source.size());
    }
    server.call({"MSET", "a", sources[0], "b", sources[1], "c", sources[2]});
    for (const Case& c : cases) {
      std::string expected(longest, '\0');
      for (std::size_t offset = 0; offset < longest * 8; ++offset) {
        if (!c.bit(bit_of(sources[0], offset), bit_of(sources[1], offset) + bit_of(sources[2], offset))) continue;
        expected[offset / 8] = static_cast<char>(expected[offset / 8] | 0x80 >> offset % 8);
      }
      server.run("BITOP " + c.name + " d a b c");
      ASSERT_EQ(server.run("GET d"), "$" + std::to_string(longest) + "\r\n" + expected + "\r\n") << c.name;
    }
  }
}

}  // namespace
}  // namespace flywheel
