#include <gtest/gtest.h>

#include <set>
#include <string>

#include "flywheel/base/text.h"
#include "harness/behaviours.h"
#include "harness/effects.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kForms[] = {"", "--set-max-intset-entries 0",
                                       "--set-max-intset-entries 0 --set-max-listpack-entries 0"};
constexpr std::string_view kTwoSets = "SADD s 1 2 3; SADD t 2 3 4";

void expect_of_every_form(std::initializer_list<Behaviour> rows) {
  for (const std::string_view flags : kForms) {
    SCOPED_TRACE(flags);
    expect_behaviours(rows, flags);
  }
}

std::string add_numbers(std::string_view key, int count) {
  std::string command = "SADD " + std::string(key);
  for (int number = 0; number < count; ++number) {
    command += " " + std::to_string(number);
  }
  return command;
}

// The bulk strings of a reply whose texts are all numbers.
std::multiset<std::string> numbers_in(const std::string& reply) {
  std::multiset<std::string> numbers;
  for (const std::string_view line : split(reply, '\n')) {
    if (line[0] != '*' && line[0] != '$') numbers.emplace(line.substr(0, line.size() - 1));
  }
  return numbers;
}

TEST(SetCommands, Members) {
  expect_of_every_form({
      {"only new members count", "SADD s 1", "SADD s 1 2 2; SCARD s", ":1\r\n:2\r\n"},
      {"spelling matters", "SADD s 1", "SMISMEMBER s 1 01 +1; SISMEMBER s 1", "*3\r\n:1\r\n:0\r\n:0\r\n:1\r\n"},
      {"the last member takes the key", "SADD s 1 2", "SREM s 1 x 2 2; EXISTS s", ":2\r\n:0\r\n"},
      {"absent", "", "SREM s a; SCARD s; SMEMBERS s; SMISMEMBER s a", ":0\r\n:0\r\n*0\r\n*1\r\n:0\r\n"},
      {"RESP3 has sets", "SADD s 1; HELLO 3", "SMEMBERS s; SINTER s; SRANDMEMBER s 1; SPOP s 0",
       "~1\r\n$1\r\n1\r\n~1\r\n$1\r\n1\r\n*1\r\n$1\r\n1\r\n~0\r\n"},
      {"wrong type", "SET s x", "SADD s a", kWrongTypeReply},
      {"SMOVE", kTwoSets, "SMOVE s t 1; SMOVE s t 1; SMOVE s t 2; SCARD s; SCARD t", ":1\r\n:0\r\n:1\r\n:1\r\n:4\r\n"},
      {"SMOVE onto itself", "SADD s 1", "SMOVE s s 1; SMOVE s s 2; SCARD s", ":1\r\n:0\r\n:1\r\n"},
      {"SMOVE of nothing hides a wrong destination", "SET t x", "SMOVE s t 1", ":0\r\n"},
      {"SMOVE to a wrong destination", "SADD s 1; SET t x; SMOVE s t 1", "SCARD s", ":1\r\n"},
      {"SPOP of the last", "SADD s 1", "SPOP s; SPOP s; SPOP s 1", "$1\r\n1\r\n$-1\r\n*0\r\n"},
      {"SPOP of too few", "", "SPOP s -1", "-ERR value is out of range, must be positive\r\n"},
      {"SRANDMEMBER repeats", "SADD s 1", "SRANDMEMBER s -2; SRANDMEMBER s 2",
       "*2\r\n$1\r\n1\r\n$1\r\n1\r\n*1\r\n$1\r\n1\r\n"},
      {"SRANDMEMBER of nothing", "", "SRANDMEMBER s; SRANDMEMBER s -9223372036854775807", "$-1\r\n*0\r\n"},
      {"SRANDMEMBER without end", "SADD s 1", "SRANDMEMBER s -9223372036854775807", "-ERR value is out of range\r\n"},
      {"SSCAN", "SADD s 1 21", "SSCAN s 0 MATCH 2*", "*2\r\n$1\r\n0\r\n*1\r\n$2\r\n21\r\n"},
      {"SSCAN of nothing reads no options", "", "SSCAN s 0 junk", "*2\r\n$1\r\n0\r\n*0\r\n"},
  });
}

TEST(SetCommands, Algebra) {
  expect_of_every_form({
      {"SDIFF", kTwoSets, "SDIFF s none t; SDIFF s s; SDIFF none s", "*1\r\n$1\r\n1\r\n*0\r\n*0\r\n"},
      {"SDIFF by many small sets", "SADD s 1 2 3 4; SADD t 1; SADD u 3 4", "SDIFF s t u a b c d", "*1\r\n$1\r\n2\r\n"},
      {"SINTER", "SADD s 1 2; SADD t 2 3 4", "SINTER t s s; SINTER s none", "*1\r\n$1\r\n2\r\n*0\r\n"},
      {"an absent key hides no wrong type", "SET t x", "SINTER none t", kWrongTypeReply},
      {"SINTERCARD", kTwoSets, "SINTERCARD 2 s t; SINTERCARD 2 s t LIMIT 1; SINTERCARD 1 s LIMIT 0",
       ":2\r\n:1\r\n:3\r\n"},
      {"SINTERCARD of too many keys", "", "SINTERCARD 2 s",
       "-ERR Number of keys can't be greater than number of args\r\n"},
      {"onto a source", kTwoSets, "SUNIONSTORE s s t; SDIFFSTORE t s t; SMEMBERS t", ":4\r\n:1\r\n*1\r\n$1\r\n1\r\n"},
      {"over another type and its deadline", "SADD s 1; SET d x EX 9", "SINTERSTORE d s; TYPE d; TTL d",
       ":1\r\n+set\r\n:-1\r\n"},
      {"an empty result deletes", "SET d x", "SUNIONSTORE d none; EXISTS d", ":0\r\n:0\r\n"},
  });
}

TEST(SetCommands, Encodings) {
  expect_behaviours(
      {
          {"integers are in order", "SADD s 3 1; SADD t 2", "SUNION s t", "*3\r\n$1\r\n1\r\n$1\r\n2\r\n$1\r\n3\r\n"},
          {"many arguments, few members", "SADD s a a a a", "OBJECT ENCODING s", "$9\r\nhashtable\r\n"},
          {"removing changes nothing", "SADD s a 1; SREM s a", "OBJECT ENCODING s", "$8\r\nlistpack\r\n"},
          {"a result takes the smallest", "SADD s a b c 1; SADD t 1; SINTERSTORE s s t", "OBJECT ENCODING s",
           "$6\r\nintset\r\n"},
          {"so does a small remainder", "SADD s a b c d e f; SPOP s 5", "OBJECT ENCODING s", "$8\r\nlistpack\r\n"},
      },
      "--set-max-listpack-entries 3");
}

TEST(SetCommands, AScanMeetsEveryLastingMemberWhileTheSetGrows) {
  TestServer server;
  server.run(add_numbers("s", 600));
  std::set<std::string> met;
  std::string cursor = "0";
  int added = 0;
  do {
    const std::string page = server.run("SSCAN s " + cursor + " MATCH [0-9]*");
    const std::string_view cursor_line = split(page, '\n')[2];
    cursor = cursor_line.substr(0, cursor_line.size() - 1);
    met.merge(numbers_in(page.substr(page.find('*', 1))));
    for (int count = 0; count < 5; ++count) {
      server.run("SADD s new" + std::to_string(added++));
    }
  } while (cursor != "0");
  EXPECT_GT(added, 100);
  EXPECT_EQ(met.size(), 600);
}

TEST(SetCommands, SpopReplicatesWhatItTook) {
  for (const int count : {1, 1500, 2900}) {
    SCOPED_TRACE(count);
    TestServer primary;
    TestServer replica;
    primary.run(add_numbers("s", 3000));
    replica.run(add_numbers("s", 3000));
    const std::multiset<std::string> all = numbers_in(primary.run("SMEMBERS s"));
    const EffectRecorder recorder(primary);
    std::multiset<std::string> popped = numbers_in(primary.run("SPOP s " + std::to_string(count)));
    EXPECT_EQ(popped.size(), count);
    replica.run(recorder.commands());
    std::multiset<std::string> left = numbers_in(primary.run("SMEMBERS s"));
    EXPECT_TRUE(numbers_in(replica.run("SMEMBERS s")) == left);
    popped.merge(left);
    EXPECT_TRUE(popped == all);
  }
}

TEST(SetCommands, AnnounceAndReplicate) {
  expect_effects({
      {"", "SADD s a", "new s, sadd s", "SADD s a"},
      {"SADD s a", "SADD s a; SREM s b; SPOP s 0; SMOVE s s a", "", ""},
      {"SADD s a b", "SPOP s 5", "spop s, del s", "DEL s"},
      {"SADD s a", "SMOVE s t a", "srem s, del s, new t, sadd t", "SMOVE s t a"},
      {"SADD s a; SET d x", "SUNIONSTORE d s", "overwritten d, type_changed d, sunionstore d", "SUNIONSTORE d s"},
      {"SADD s a", "SDIFFSTORE s s s", "del s", "SDIFFSTORE s s s"},
  });
}

}  // namespace
}  // namespace flywheel
