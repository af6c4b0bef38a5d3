#include <gtest/gtest.h>

#include <string>

#include "harness/behaviours.h"
#include "harness/effects.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kAbc = "RPUSH l a b c";
constexpr std::string_view kMixed = "RPUSH l a b a c a";

// Every row must hold for both forms of a list.
void expect_of_both_forms(std::initializer_list<Behaviour> rows) {
  expect_behaviours(rows);
  expect_behaviours(rows, "--list-max-listpack-size 1");
}

TEST(ListCommands, PushAndPop) {
  expect_of_both_forms({
      {"the last pushed is outermost", "LPUSH l a b", "RPUSH l c; LRANGE l 0 -1",
       ":3\r\n*3\r\n$1\r\nb\r\n$1\r\na\r\n$1\r\nc\r\n"},
      {"X needs the list", "", "LPUSHX l a; RPUSHX l a; EXISTS l", ":0\r\n:0\r\n:0\r\n"},
      {"X takes several", kAbc, "LPUSHX l x y; RPUSHX l z", ":5\r\n:6\r\n"},
      {"integers keep their spelling", "RPUSH l 007 -0 -5", "LPOP l 3", "*3\r\n$3\r\n007\r\n$2\r\n-0\r\n$2\r\n-5\r\n"},
      {"both ends", kAbc, "LPOP l; RPOP l", "$1\r\na\r\n$1\r\nc\r\n"},
      {"the last item takes the key", kAbc, "RPOP l 9; EXISTS l", "*3\r\n$1\r\nc\r\n$1\r\nb\r\n$1\r\na\r\n:0\r\n"},
      {"a count of zero", kAbc, "LPOP l 0; LPOP none 0", "*0\r\n*-1\r\n"},
      {"absent", "", "LPOP l; LPOP l 1", "$-1\r\n*-1\r\n"},
      {"absent in RESP3", "HELLO 3", "LPOP l; LPOP l 1", "_\r\n_\r\n"},
      {"negative count", "", "LPOP l -1", "-ERR value is out of range, must be positive\r\n"},
      {"two counts", "", "RPOP l 1 1", "-ERR wrong number of arguments for 'rpop' command\r\n"},
      {"wrong type", "SET l x", "LPUSH l a", kWrongTypeReply},
      {"the deadline survives", "RPUSH l a; PEXPIRE l 500", "RPUSH l b c; LPOP l; PTTL l", ":3\r\n$1\r\na\r\n:500\r\n"},
      {"over an expired list", "RPUSH l a; PEXPIRE l 5", "RPUSH l b; TTL l", ":1\r\n:-1\r\n", 6},
      {"LMPOP takes the first that exists", kAbc, "LMPOP 2 none l RIGHT COUNT 2",
       "*2\r\n$1\r\nl\r\n*2\r\n$1\r\nc\r\n$1\r\nb\r\n"},
      {"LMPOP of nothing", "", "LMPOP 1 l LEFT", "*-1\r\n"},
      {"LMPOP with too many keys", "", "LMPOP 9223372036854775807 l LEFT", kSyntaxErrorReply},
      {"LMPOP with two counts", "", "LMPOP 1 l LEFT COUNT 1 COUNT 1", kSyntaxErrorReply},
      {"LMPOP of none", "", "LMPOP 1 l LEFT COUNT 0", "-ERR count should be greater than 0\r\n"},
  });
}

TEST(ListCommands, Move) {
  expect_of_both_forms({
      {"to a new list", kAbc, "LMOVE l m LEFT RIGHT; RPOPLPUSH l m; LRANGE m 0 -1",
       "$1\r\na\r\n$1\r\nc\r\n*2\r\n$1\r\nc\r\n$1\r\na\r\n"},
      {"rotation", kAbc, "LMOVE l l LEFT RIGHT; LINDEX l -1; LLEN l", "$1\r\na\r\n$1\r\na\r\n:3\r\n"},
      {"rotating one item keeps the key", "RPUSH l a; PEXPIRE l 500", "RPOPLPUSH l l; PTTL l", "$1\r\na\r\n:500\r\n"},
      {"an absent source hides a wrong destination", "SET m x", "RPOPLPUSH l m", "$-1\r\n"},
      {"a wrong destination takes nothing", "RPUSH l a; SET m x; RPOPLPUSH l m", "LLEN l", ":1\r\n"},
      {"no such end", kAbc, "LMOVE l m UP LEFT", kSyntaxErrorReply},
  });
}

TEST(ListCommands, ByIndex) {
  expect_of_both_forms({
      {"from either end", kAbc, "LINDEX l 1; LINDEX l -3", "$1\r\nb\r\n$1\r\na\r\n"},
      {"outside", kAbc, "LINDEX l 3; LINDEX l -4; LINDEX l -9223372036854775808", "$-1\r\n$-1\r\n$-1\r\n"},
      {"the key is judged before the index", "", "LINDEX l x; LSET l x v", "$-1\r\n-ERR no such key\r\n"},
      {"a range is clamped", kAbc, "LRANGE l -9 1", "*2\r\n$1\r\na\r\n$1\r\nb\r\n"},
      {"empty ranges", kAbc, "LRANGE l 2 1; LRANGE l 3 9; LRANGE l 0 -4", "*0\r\n*0\r\n*0\r\n"},
      {"LSET", kAbc, "LSET l -1 long; RPOP l", "+OK\r\n$4\r\nlong\r\n"},
      {"LSET outside", kAbc, "LSET l 3 v", "-ERR index out of range\r\n"},
      {"LSET wraps at 32 bits, as the peers do", kAbc, "LSET l 4294967297 v; LINDEX l 1", "+OK\r\n$1\r\nv\r\n"},
      {"LTRIM", kAbc, "LTRIM l 1 -2; LRANGE l 0 -1", "+OK\r\n*1\r\n$1\r\nb\r\n"},
      {"LTRIM to nothing", kAbc, "LTRIM l 2 1; EXISTS l", "+OK\r\n:0\r\n"},
      {"LTRIM of nothing", "", "LTRIM l 0 1; EXISTS l", "+OK\r\n:0\r\n"},
  });
}

TEST(ListCommands, ByValue) {
  expect_of_both_forms({
      {"LINSERT at the first pivot", kMixed, "LINSERT l AFTER a x; LINSERT l BEFORE a y; LRANGE l 0 2",
       ":6\r\n:7\r\n*3\r\n$1\r\ny\r\n$1\r\na\r\n$1\r\nx\r\n"},
      {"no pivot, no list", kAbc, "LINSERT l AFTER z x; LINSERT m AFTER z x", ":-1\r\n:0\r\n"},
      {"LREM from the front", kMixed, "LREM l 2 a; LPOS l a", ":2\r\n:2\r\n"},
      {"LREM from the back", kMixed, "LREM l -2 a; LPOS l a COUNT 0", ":2\r\n*1\r\n:0\r\n"},
      {"LREM of all", "RPUSH l 1 1", "LREM l 0 01; LREM l 0 1; EXISTS l", ":0\r\n:2\r\n:0\r\n"},
      {"LPOS by rank", kMixed, "LPOS l a RANK 2; LPOS l a RANK -1; LPOS l a RANK 4", ":2\r\n:4\r\n$-1\r\n"},
      {"LPOS backward", kMixed, "LPOS l a RANK -2 COUNT 5", "*2\r\n:2\r\n:0\r\n"},
      {"LPOS within MAXLEN", kMixed, "LPOS l a COUNT 0 MAXLEN 3; LPOS l c MAXLEN 3", "*2\r\n:0\r\n:2\r\n$-1\r\n"},
      {"LPOS of nothing", "", "LPOS l a; LPOS l a COUNT 1", "$-1\r\n*0\r\n"},
      {"a rank that cannot be negated", "", "LPOS l a RANK -9223372036854775808",
       "-ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807\r\n"},
  });
}

TEST(ListCommands, BlockingFormsAnswerAtOnceIfTheyCan) {
  expect_behaviours({
      {"the first list that exists", kAbc, "BRPOP none l 0", "*2\r\n$1\r\nl\r\n$1\r\nc\r\n"},
      {"inside EXEC", "MULTI; BLPOP l 0; BLMPOP 0 1 l LEFT; BLMOVE l m LEFT LEFT 0", "EXEC",
       "*3\r\n*-1\r\n*-1\r\n$-1\r\n"},
      {"wrong type", "SET l x", "BLPOP l 0", kWrongTypeReply},
      {"negative timeout", kAbc, "BLPOP l -1", "-ERR timeout is negative\r\n"},
      {"BLMPOP reads its timeout last", "", "BLMPOP x 0 l LEFT", "-ERR numkeys should be greater than 0\r\n"},
  });
}

TEST(ListBlocking, FirstComeFirstServed) {
  TestServer server;
  TestClient first = server.connect();
  TestClient second = server.connect();
  TestClient third = server.connect();
  EXPECT_EQ(first.run("BRPOP other l 0"), "");
  EXPECT_EQ(second.run("BLMPOP 0 1 l LEFT COUNT 5"), "");
  EXPECT_EQ(third.run("BLPOP l 0; PING"), "");
  EXPECT_EQ(server.run("RPUSH l a b c; EXISTS l"), ":3\r\n:0\r\n");
  EXPECT_EQ(first.take(), "*2\r\n$1\r\nl\r\n$1\r\nc\r\n");
  EXPECT_EQ(second.take(), "*2\r\n$1\r\nl\r\n*2\r\n$1\r\na\r\n$1\r\nb\r\n");
  EXPECT_EQ(third.take(), "");

  EXPECT_EQ(first.run("BLPOP l 0"), "");
  server.run("RPUSH l d");
  EXPECT_EQ(third.take(), "*2\r\n$1\r\nl\r\n$1\r\nd\r\n+PONG\r\n");
  EXPECT_EQ(first.take(), "");
}

TEST(ListBlocking, TimesOutAfterAFractionOfASecond) {
  for (const char* command :
       {"BLPOP l 0.25", "BLMPOP 0.25 1 l LEFT", "BLMOVE l m LEFT LEFT .25", "BRPOPLPUSH l m 25e-2"}) {
    SCOPED_TRACE(command);
    TestServer server;
    EXPECT_EQ(server.run(command), "");
    server.advance_ms(249);
    EXPECT_EQ(server.client().take(), "");
    server.advance_ms(2);
    EXPECT_EQ(server.client().take(), "*-1\r\n");
    EXPECT_EQ(server.run("RPUSH l a; LLEN l"), ":1\r\n:1\r\n");
  }
}

TEST(ListBlocking, AClientThatLeftTakesNothing) {
  TestServer server;
  TestClient leaver = server.connect();
  TestClient stayer = server.connect();
  leaver.run("BLPOP l l 0");
  stayer.run("BLPOP l 0");
  leaver.close();
  EXPECT_EQ(server.run("RPUSH l a b; LLEN l"), ":2\r\n:1\r\n");
  EXPECT_EQ(stayer.take(), "*2\r\n$1\r\nl\r\n$1\r\na\r\n");
}

TEST(ListBlocking, WakesOnlyForAListThatIsStillThere) {
  TestServer server;
  TestClient waiter = server.connect();
  waiter.run("BLPOP l 0");
  server.run("SET l x; DEL l; MULTI; RPUSH l a; LPOP l; EXEC");
  EXPECT_EQ(waiter.take(), "");
  server.run("RPUSH m 2 1; SORT m STORE l");
  EXPECT_EQ(waiter.take(), "*2\r\n$1\r\nl\r\n$1\r\n1\r\n");
}

TEST(ListBlocking, AMoveWakesTheNextWaiterOrFailsWithoutLoss) {
  TestServer server;
  TestClient misled = server.connect();
  TestClient mover = server.connect();
  TestClient last = server.connect();
  misled.run("BRPOPLPUSH todo text 0");
  mover.run("BRPOPLPUSH todo done 0");
  last.run("BLPOP done 0");
  server.run("SET text x; RPUSH todo job");
  EXPECT_EQ(misled.take(), kWrongTypeReply);
  EXPECT_EQ(mover.take(), "$3\r\njob\r\n");
  EXPECT_EQ(last.take(), "*2\r\n$4\r\ndone\r\n$3\r\njob\r\n");
}

TEST(ListCommands, AnnounceAndReplicate) {
  expect_effects({
      {"", "LPUSH l a", "new l, lpush l", "LPUSH l a"},
      {kAbc, "LPOP l 0; LPUSHX m a; LREM l 0 z; LINSERT l AFTER z x", "", ""},
      {kAbc, "LSET l 0 x; LINSERT l AFTER x y", "lset l, linsert l", "LSET l 0 x; LINSERT l AFTER x y"},
      {kAbc, "LTRIM l 1 0", "ltrim l, del l", "LTRIM l 1 0"},
      {kAbc, "BLPOP none l 0", "lpop l", "LPOP l"},
      {kAbc, "BLMPOP 0 1 l RIGHT COUNT 9", "rpop l, del l", "RPOP l 3"},
      {"RPUSH l a", "BRPOPLPUSH l m 0", "new m, lpush m, rpop l, del l", "LMOVE l m RIGHT LEFT"},
  });
}

}  // namespace
}  // namespace flywheel
