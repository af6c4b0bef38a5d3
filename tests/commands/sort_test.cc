#include <gtest/gtest.h>

#include <string>

#include "flywheel/engine/command_table.h"
#include "harness/behaviours.h"
#include "harness/effects.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kNumbers = "RPUSH l 3 1 2";
constexpr std::string_view kWeighted = "RPUSH l 3 1 2; MSET w_1 20 w_2 3; HSET h_1 f 9; HSET h_3 f 5";
constexpr std::string_view k123 = "*3\r\n$1\r\n1\r\n$1\r\n2\r\n$1\r\n3\r\n";
constexpr std::string_view k321 = "*3\r\n$1\r\n3\r\n$1\r\n2\r\n$1\r\n1\r\n";
constexpr std::string_view k312 = "*3\r\n$1\r\n3\r\n$1\r\n1\r\n$1\r\n2\r\n";

TEST(Sort, Orders) {
  expect_behaviours({
      {"a list", kNumbers, "SORT l", k123},
      {"a set", "SADD s 2 3 1", "SORT_RO s DESC", k321},
      {"a sorted set, by member", "ZADD z 1 3 2 2 3 1", "SORT z", k123},
      {"absent", "", "SORT l", "*0\r\n"},
      {"wrong type", "HSET l f v", "SORT l", kWrongTypeReply},
      {"equal numbers go by their text", "RPUSH l 1.0 1 01", "SORT l", "*3\r\n$2\r\n01\r\n$1\r\n1\r\n$3\r\n1.0\r\n"},
      {"not a number", "RPUSH l 1 nan", "SORT l", "-ERR One or more scores can't be converted into double\r\n"},
      {"ALPHA", "RPUSH l b 10 9", "SORT l ALPHA", "*3\r\n$2\r\n10\r\n$1\r\n9\r\n$1\r\nb\r\n"},
      {"LIMIT", "RPUSH l 5 0 3 1 4 2", "SORT l LIMIT 1 3", k123},
      {"LIMIT is clamped", kNumbers, "SORT l LIMIT -5 9223372036854775807", k123},
      {"LIMIT selects nothing", kNumbers, "SORT l LIMIT 3 1; SORT l LIMIT 0 0", "*0\r\n*0\r\n"},
      {"LIMIT cut short", kNumbers, "SORT l LIMIT 1", kSyntaxErrorReply},
  });
}

TEST(Sort, FollowsPatterns) {
  expect_behaviours({
      {"a missing weight is zero", kWeighted, "SORT l BY w_*", k321},
      {"under ALPHA it comes first", kWeighted, "SORT l BY w_* ALPHA", k312},
      {"ties under ALPHA keep their order", kNumbers, "SORT l BY w_* ALPHA DESC", k312},
      {"a field", kWeighted, "SORT l BY h_*->f DESC LIMIT 0 2", "*2\r\n$1\r\n1\r\n$1\r\n3\r\n"},
      {"no star, no sorting", kWeighted, "SORT l BY nosort BY w_*", k312},
      {"unsorted but reversed", "RPUSH l 1 2 3 4", "SORT l BY nosort DESC LIMIT 1 -1", k321},
      {"a sorted set keeps its order", "ZADD z 0 2 1 1 2 3 3 4", "SORT z BY nosort DESC LIMIT 1 3", k312},
      {"GET", kWeighted, "SORT l LIMIT 0 1 GET # GET w_* GET h_*->f", "*3\r\n$1\r\n1\r\n$2\r\n20\r\n$1\r\n9\r\n"},
      {"GET finds nothing", kWeighted, "SORT l LIMIT 0 1 GET w_1 GET h_* GET w_*->f GET h_*->",
       "*4\r\n$-1\r\n$-1\r\n$-1\r\n$-1\r\n"},
      {"an expired field", "RPUSH l 1; HSET h_1 f v g w; HPEXPIRE h_1 5 FIELDS 1 f", "SORT l GET h_*->f",
       "*1\r\n$-1\r\n", 6},
  });
}

TEST(Sort, Stores) {
  expect_behaviours({
      {"over its source", "RPUSH l 3 1 2; EXPIRE l 9; SORT l STORE l", "TTL l; LINDEX l 0", ":-1\r\n$1\r\n1\r\n"},
      {"nothing becomes the empty string", kNumbers, "SORT l GET w_* STORE d; LINDEX d 0", ":3\r\n$0\r\n\r\n"},
      {"a set is sorted regardless", "SADD s b c a; SORT s BY nosort STORE d", "LRANGE d 0 -1",
       "*3\r\n$1\r\na\r\n$1\r\nb\r\n$1\r\nc\r\n"},
      {"an empty result deletes", "SET d x", "SORT l STORE d; EXISTS d", ":0\r\n:0\r\n"},
      {"not read-only", kNumbers, "SORT_RO l STORE d", kSyntaxErrorReply},
  });
}

TEST(Sort, HasItsLastDestinationAmongItsKeys) {
  TestServer server;
  const std::string_view request[] = {"SORT", "l", "STORE", "b", "STORE", "d", "BY", "store", "GET", "x"};
  std::string keys;
  server.engine().commands().find("sort")->for_each_key(
      request, [&](std::size_t index, std::uint16_t /*flags*/) { keys += request[index]; });
  EXPECT_EQ(keys, "ld");
}

TEST(Sort, ReplicatesItsResultIfThatDependsOnTime) {
  TestServer server;
  server.run("DEBUG SET-ACTIVE-EXPIRE 0; RPUSH l 1; HSET h_1 f v g w; HPEXPIRE h_1 5 FIELDS 1 f");
  const EffectRecorder recorder(server);
  server.run("SORT l GET h_*->f STORE d");
  server.advance_ms(6);
  server.run("SORT l GET h_*->f STORE d");
  EXPECT_EQ(recorder.commands(), R"(SORT l GET h_*->f STORE d; DEL d; RPUSH d "")");
}

}  // namespace
}  // namespace flywheel
