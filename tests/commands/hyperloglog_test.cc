#include <gtest/gtest.h>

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

using std::string_literals::operator""s;

constexpr std::string_view kCorruptReply = "-INVALIDOBJ Corrupted HLL object detected\r\n";

std::string stale_header(char encoding) { return "HYLL"s + encoding + std::string(10, '\0') + '\x80'; }

void add_elements(TestServer& server, const std::string& key, int first, int end) {
  std::vector<std::string> words = {"PFADD", key};
  for (int number = first; number < end; ++number)
    words.push_back("element:" + std::to_string(number));
  server.client().call(words);
}

TEST(HyperLogLog, CountsAndMerges) {
  expect_behaviours({
      {"says whether it changed", "", "PFADD k; PFADD k; PFADD k a; PFADD k a", ":1\r\n:0\r\n:1\r\n:0\r\n"},
      {"a union", "PFADD k a b; PFADD l b c", "PFCOUNT k absent l; PFCOUNT absent", ":3\r\n:0\r\n"},
      {"a merge keeps what was there", "PFADD k a; PFADD l b; PEXPIRE k 50", "PFMERGE k l; PFCOUNT k; PTTL k",
       "+OK\r\n:2\r\n:50\r\n"},
      {"growing past the setting", "CONFIG SET hll-sparse-max-bytes 21", "PFADD k a; STRLEN k; PFADD k b; STRLEN k",
       ":1\r\n:21\r\n:1\r\n:12304\r\n"},
      {"another string", "SET k HYLL", "PFADD k a", "-WRONGTYPE Key is not a valid HyperLogLog string value.\r\n"},
      {"another type", "RPUSH l a", "PFMERGE k l", kWrongTypeReply},
      {"left out", "", "PFSELFTEST",
       "-ERR 'pfselftest' is left out of Flywheel: it serves only to test Redis's internals\r\n"},
  });
}

TEST(HyperLogLog, AnnouncesAndReplicatesOnlyChanges) {
  expect_effects({
      {"", "PFADD k a", "new k, pfadd k", "PFADD k a"},
      {"PFADD k a", "PFADD k a", "", ""},
      {"PFADD k a", "PFMERGE k", "pfadd k", "PFMERGE k"},
      {"PFADD k a; PFCOUNT k", "PFCOUNT k", "", ""},
      {"PFADD k a", "PFCOUNT k k", "", ""},
  });
}

TEST(HyperLogLog, FillingTheCachedCountIsReplicated) {
  TestServer server;
  server.run("PFADD k a");
  const EffectRecorder recorder(server);
  EXPECT_EQ(server.run("PFCOUNT k; GET k"), ":1\r\n$21\r\nHYLL\1\0\0\0\1\0\0\0\0\0\0\0q\xa6\x84NW\r\n"s);
  EXPECT_EQ(recorder.commands(), "PFCOUNT k");
}

// The counts, sizes and digests are those that Redis 8.8 gives.
TEST(HyperLogLog, StringsAndEstimatesAreThoseOfRedis) {
  const std::pair<int, std::string_view> stages[] = {
      {10, ":10 :48 5dc304cc0dfeb803"},
      {100, ":99 :285 2325fdc38de5a9af"},
      {1000, ":997 :1897 3b7aadd7e32d3851"},
      {1600, ":1604 :2886 c1ed5bc0a5724667"},
      {1700, ":1706 :12304 e8f7a33fe364f46c"},
      {10'000, ":10017 :12304 b0f59aec315f1b07"},
      {100'000, ":100039 :12304 189594d57b523e2a"},
  };
  TestServer server;
  int added = 0;
  for (const auto& [total, expected] : stages) {
    add_elements(server, "k", added, total);
    added = total;
    EXPECT_EQ(flattened(server.run("PFCOUNT k; STRLEN k; DIGEST k")), expected);
  }
  add_elements(server, "low", 0, 1000);
  add_elements(server, "high", 500, 100'000);
  EXPECT_EQ(server.run("PFCOUNT low high; PFMERGE low high; PFCOUNT low"), ":100039\r\n+OK\r\n:100039\r\n");
}

TEST(HyperLogLog, ARankTooHighForARunMakesItDense) {
  TestServer server;
  server.call({"PFADD", "rank32", "\x5d\x61\x68\xbf\x3a\xfe\xc0\x0a"});
  server.call({"PFADD", "rank33", "\x49\x9b\xde\x5f\x61\xa0\x9c\x55"});
  EXPECT_EQ(server.run("STRLEN rank32; STRLEN rank33"), ":20\r\n:12304\r\n");
}

TEST(HyperLogLog, RunsMustCoverEveryRegisterOnce) {
  for (const std::string& runs : {""s, "\x7f"s, "\x7f\xfe"s, "\x7f\xff\0"s, "\x7f\xfe\x83"s}) {
    TestServer server("--hll-sparse-max-bytes 0");
    server.call({"SET", "k", stale_header(1) + runs});
    const std::string before = server.run("GET k");
    for (const std::string_view command : {"PFCOUNT k", "PFCOUNT k k", "PFMERGE d k", "PFMERGE k", "PFADD k a"}) {
      EXPECT_EQ(server.run(command), kCorruptReply) << command;
    }
    EXPECT_EQ(server.run("GET k; DBSIZE"), before + ":1\r\n");
  }
}

TEST(HyperLogLog, ForgedRegistersGiveTheCountThatRedisDoes) {
  TestServer server;
  server.call({"SET", "k", stale_header(0) + std::string(12288, '\xff')});
  EXPECT_EQ(server.run("PFCOUNT k"), ":-9223372036854775808\r\n");
}

TEST(HyperLogLog, ADamagedSketchIsUsedOrLeftAsItWas) {
  std::mt19937 random(3);
  TestServer server("--hll-sparse-max-bytes 120");
  add_elements(server, "whole", 0, 30);
  int refusals = 0;
  for (int round = 0; round < (long_form() ? 100'000 : 500); ++round) {
    server.run("COPY whole k REPLACE");
    server.call({"SETRANGE", "k", std::to_string(4 + random() % 100), std::string(1, static_cast<char>(random()))});
    const std::string add = "PFADD k a b c d e f g h " + std::to_string(round);
    for (const std::string& command : {add, "PFCOUNT k"s, "PFMERGE k whole"s}) {
      const std::string before = server.run("GET k");
      if (!server.run(command).starts_with('-')) continue;
      ++refusals;
      ASSERT_EQ(server.run("GET k"), before) << command;
    }
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace flywheel
