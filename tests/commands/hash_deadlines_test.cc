#include <gtest/gtest.h>

#include <string>

#include "flywheel/engine/housekeeping.h"
#include "flywheel/engine/session.h"
#include "harness/behaviours.h"
#include "harness/effects.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kForms[] = {"", "--hash-max-listpack-entries 0"};
// Field a has 100 seconds, and b has no TTL.
constexpr std::string_view kAb = "HSET h a 1 b 2; HEXPIRE h 100 FIELDS 1 a";
constexpr std::string_view kBrief = "HSET h a 1 b 2; HPEXPIRE h 10 FIELDS 1 a";

void expect_in_both_forms(std::initializer_list<Behaviour> rows) {
  for (const std::string_view flags : kForms) {
    SCOPED_TRACE(flags);
    expect_behaviours(rows, flags);
  }
}

TEST(FieldDeadlines, AreSetReadAndCleared) {
  expect_in_both_forms({
      {"each kind of field", kAb, "HTTL h FIELDS 3 a b z", "*3\r\n:100\r\n:-1\r\n:-2\r\n"},
      {"absent key", "", "HTTL h FIELDS 1 a; HEXPIRE h 1 FIELDS 1 a; HPERSIST h FIELDS 1 a; EXISTS h",
       "*1\r\n:-2\r\n*1\r\n:-2\r\n*1\r\n:-2\r\n:0\r\n"},
      {"seconds round up", kAb, "HTTL h FIELDS 1 a; HPTTL h FIELDS 1 a", "*1\r\n:100\r\n*1\r\n:99001\r\n", 999},
      {"absolute", "HSET h a 1; HPEXPIREAT h 1900000000001 FIELDS 1 a",
       "HEXPIRETIME h FIELDS 1 a; HPEXPIRETIME h FIELDS 1 a", "*1\r\n:1900000001\r\n*1\r\n:1900000000001\r\n"},
      {"NX", kAb, "HEXPIRE h 5 NX FIELDS 2 a b", "*2\r\n:0\r\n:1\r\n"},
      {"XX", kAb, "HEXPIRE h 5 XX FIELDS 2 a b", "*2\r\n:1\r\n:0\r\n"},
      {"GT: no TTL is the greatest", kAb, "HEXPIRE h 101 GT FIELDS 3 a b a", "*3\r\n:1\r\n:0\r\n:0\r\n"},
      {"LT", kAb, "HEXPIRE h 100 LT FIELDS 2 a b", "*2\r\n:0\r\n:1\r\n"},
      {"condition after the fields", kAb, "HEXPIRE h 5 fields 1 a nx", "*1\r\n:0\r\n"},
      {"a time that has passed", kAb, "HEXPIREAT h 0 FIELDS 3 a a b; EXISTS h", "*3\r\n:2\r\n:-2\r\n:2\r\n:0\r\n"},
      {"persist", kAb, "HPERSIST h FIELDS 3 a a z", "*3\r\n:1\r\n:-1\r\n:-2\r\n"},
      {"HSET clears", kAb, "HSET h a 1; HTTL h FIELDS 1 a", ":0\r\n*1\r\n:-1\r\n"},
      {"increments keep", kAb, "HINCRBY h a 1; HINCRBYFLOAT h a 1; HTTL h FIELDS 1 a",
       ":2\r\n$1\r\n3\r\n*1\r\n:100\r\n"},
      {"HGETEX alone", kAb, "HGETEX h FIELDS 1 a; HTTL h FIELDS 1 a", "*1\r\n$1\r\n1\r\n*1\r\n:100\r\n"},
      {"HGETEX sets", kAb, "HGETEX h EX 7 FIELDS 2 b z; HTTL h FIELDS 1 b", "*2\r\n$1\r\n2\r\n$-1\r\n*1\r\n:7\r\n"},
      {"HGETEX clears", kAb, "HGETEX h PERSIST FIELDS 1 a; HTTL h FIELDS 1 a", "*1\r\n$1\r\n1\r\n*1\r\n:-1\r\n"},
      {"HGETEX deletes", kAb, "HGETEX h PX 0 FIELDS 2 a a", "*2\r\n$1\r\n1\r\n$-1\r\n"},
      {"HSETEX sets", "", "HSETEX h PX 5000 FIELDS 2 a 1 b 2; HTTL h FIELDS 1 b", ":1\r\n*1\r\n:5\r\n"},
      {"HSETEX alone clears", kAb, "HSETEX h FIELDS 1 a 9; HTTL h FIELDS 1 a", ":1\r\n*1\r\n:-1\r\n"},
      {"KEEPTTL", kAb, "HSETEX h KEEPTTL FIELDS 2 a 9 z 9; HTTL h FIELDS 2 a z", ":1\r\n*2\r\n:100\r\n:-1\r\n"},
      {"FNX is all or none", kAb, "HSETEX h FNX FIELDS 2 z 9 a 9; HLEN h", ":0\r\n:2\r\n"},
      {"FXX is all or none", kAb, "HSETEX h FXX FIELDS 2 a 9 z 9; HGET h a", ":0\r\n$1\r\n1\r\n"},
      {"FXX leaves no key", "", "HSETEX h FXX FIELDS 1 a 1; EXISTS h", ":0\r\n:0\r\n"},
      {"a past time leaves no key", "", "HSETEX h EXAT 1 FIELDS 1 a 1; EXISTS h", ":1\r\n:0\r\n"},
  });
}

TEST(FieldDeadlines, ExpireWithoutBeingRead) {
  expect_in_both_forms({
      {"alive at its deadline", kBrief, "HGET h a", "$1\r\n1\r\n", 10},
      {"gone just after", kBrief, "HGET h a", "$-1\r\n", 11},
      {"removed within a tick", kBrief, "HLEN h", ":1\r\n", 18},
      {"the key goes with its last field", "HSETEX h EX 86400 FIELDS 1 a 1", "DBSIZE", ":0\r\n", 86'400'008},
      {"an extended TTL", "HSETEX h PX 10 FIELDS 1 a 1; HPEXPIRE h 99 FIELDS 1 a", "HLEN h", ":1\r\n", 99},
      {"a shortened TTL", "HSETEX h EX 999 FIELDS 1 a 1; HPEXPIRE h 10 FIELDS 1 a", "DBSIZE", ":0\r\n", 18},
      {"renamed", "HSETEX h PX 10 FIELDS 1 a 1; RENAME h g", "DBSIZE", ":0\r\n", 18},
      {"copied and moved", "HSETEX h PX 10 FIELDS 1 a 1; COPY h g; MOVE g 1; SELECT 1", "DBSIZE", ":0\r\n", 18},
      {"overwritten", "HSETEX h PX 10 FIELDS 1 a 1; SET h text", "DBSIZE", ":1\r\n", 18},
  });
}

TEST(FieldDeadlines, BadArgumentsGetRedisErrorsAndChangeNothing) {
  constexpr std::string_view kCases[][2] = {
      {"HEXPIRE h x FIELDS 0 a", "value is not an integer or out of range"},
      {"HEXPIRE h -1 FIELDS 1 a", "invalid expire time, must be >= 0"},
      {"HEXPIRE h 9223372036854775807 FIELDS 1 a", "invalid expire time in 'hexpire' command"},
      {"HPEXPIREAT h 70368744177664 FIELDS 1 a", "invalid expire time in 'hpexpireat' command"},
      {"HEXPIRE h 1 NX XX FIELDS 1 a", "Multiple condition flags specified"},
      {"HEXPIRE h 1 NX LT GT", "missing FIELDS argument"},
      {"HEXPIRE h 1 NX FIELDS 1", "FIELDS requires at least numfields and one field argument"},
      {"HEXPIRE h 1 FIELDS 2147483648 a", "Parameter `numFields` should be greater than 0"},
      {"HEXPIRE h 1 FIELDS 2147483647 a", "wrong number of arguments"},
      {"HEXPIRE h 1 FIELDS 1 a b", "unknown argument: b"},
      {"HEXPIRE h 1 FIELDS 1 a \"x\\r\\n+OK\"", "unknown argument: x  +OK"},
      {"HEXPIRE h 1 FIELDS 1 a \"x\\r\\n\"", "unknown argument: x"},
      {"HEXPIRE h 1 FIELDS 1 a FIELDS 1 b", "FIELDS keyword specified multiple times"},
      {"HTTL h FIELD 1 a", "Mandatory argument FIELDS is missing or not at the right position"},
      {"HPERSIST h FIELDS 0 a", "Number of fields must be a positive integer"},
      {"HGETDEL h FIELDS 1 a b", "The `numfields` parameter must match the number of arguments"},
      {"HGETEX h FIELDS 0 a", "invalid number of fields"},
      {"HGETEX h FIELDS 1 a EX", "missing expire time"},
      {"HGETEX h EX 1 FIELDS", "wrong number of arguments for 'hgetex' command"},
      {"HGETEX h EX 1 PERSIST FIELDS 1 a", "Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified"},
      {"HGETEX h FNX FIELDS 1 a", "unknown argument: FNX"},
      {"HSETEX h KEEPTTL EX 1 FIELDS 1 a 9", "Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified"},
      {"HSETEX h FXX FNX FIELDS 1 a 9", "Only one of FXX or FNX arguments can be specified"},
      {"HSETEX h FIELDS 2 a 9 b", "wrong number of arguments"},
  };
  TestServer server;
  server.run(kAb);
  for (const auto& [command, error] : kCases) {
    EXPECT_EQ(server.run(command), "-ERR " + std::string(error) + "\r\n") << command;
  }
  EXPECT_EQ(server.run("HGET h a; HTTL h FIELDS 2 a b"), "$1\r\n1\r\n*2\r\n:100\r\n:-1\r\n");
}

TEST(FieldDeadlines, ReplicateAsCommandsThatNeedNoClock) {
  expect_effects({
      {"", "HSET h a 1", "new h, hset h", "HSET h a 1"},
      {kAb, "HSETNX h a 1; HDEL h z; HGETDEL h FIELDS 1 z; HGETEX h FIELDS 1 a; HEXPIRE h 1 NX FIELDS 1 a", "", ""},
      {kAb, "HGETDEL h FIELDS 3 a z b", "hdel h, del h", "HDEL h a b"},
      {kAb, "HINCRBYFLOAT h b 0.5", "hincrbyfloat h", "HSET h b 2.5"},
      {kAb, "HINCRBYFLOAT h a 0.5", "hincrbyfloat h", "HSET h a 1.5; HPEXPIREAT h 1800000100000 FIELDS 1 a"},
      {kAb, "HEXPIRE h 5 NX FIELDS 3 a b z", "hexpire h", "HPEXPIREAT h 1800000005000 FIELDS 1 b"},
      {kAb, "HEXPIRE h 0 FIELDS 2 a b", "hdel h, del h", "HDEL h a b"},
      {kAb, "HGETEX h PX 5 FIELDS 1 b", "hexpire h", "HPEXPIREAT h 1800000000005 FIELDS 1 b"},
      {kAb, "HGETEX h PERSIST FIELDS 2 a b", "hpersist h", "HPERSIST h FIELDS 1 a"},
      {kAb, "HSETEX h FIELDS 1 z 9 FNX EX 5", "hset h, hexpire h", "HSET h z 9; HPEXPIREAT h 1800000005000 FIELDS 1 z"},
      {kAb, "HSETEX h KEEPTTL FIELDS 2 a 8 b 9", "hset h", "HSET h a 8 b 9; HPEXPIREAT h 1800000100000 FIELDS 1 a"},
      {"", "HSETEX h EX 0 FIELDS 1 a 1", "new h, hset h, hdel h, del h", "HDEL h a"},
      {"", "HSETEX h EX 0 FIELDS 2 a 1 a 2", "new h, hset h, hdel h, del h", "HDEL h a a"},
  });
}

// Sets field a to lapse, with nothing to remove it in the background.
void let_lapse(TestServer& server, std::string_view given = kBrief) {
  server.engine().housekeeping().set_active_expiry(false);
  server.run(given);
  server.advance_ms(11);
}

TEST(FieldDeadlines, CommandExpiresTheLapsedFieldsThatItNames) {
  struct Case {
    std::string_view command, reply, events, replicated;
  };
  constexpr Case kCases[] = {
      {"HGET h a", "$-1\r\n", "hexpired h", "HDEL h a"},
      {"HGET h b; HLEN h", "$1\r\n2\r\n:2\r\n", "", ""},
      {"HKEYS h; HSCAN h 0 NOVALUES", "*1\r\n$1\r\nb\r\n*2\r\n$1\r\n0\r\n*1\r\n$1\r\nb\r\n", "", ""},
      {"HTTL h FIELDS 2 a a", "*2\r\n:-2\r\n:-2\r\n", "hexpired h", "HDEL h a"},
      {"HINCRBY h a 5", ":5\r\n", "hexpired h, hincrby h", "HDEL h a; HINCRBY h a 5"},
      {"HEXPIRE h 100 FIELDS 1 a", "*1\r\n:-2\r\n", "hexpired h", "HDEL h a"},
      {"HSETEX h KEEPTTL FIELDS 1 a 9; HGET h a", ":1\r\n$1\r\n9\r\n", "hexpired h, hset h", "HDEL h a; HSET h a 9"},
      {"HDEL h b; HSETNX h a 9", ":1\r\n:1\r\n", "hdel h, hexpired h, del h, new h, hset h",
       "HDEL h b; HDEL h a; HSETNX h a 9"},
  };
  for (const std::string_view flags : kForms) {
    for (const Case& c : kCases) {
      SCOPED_TRACE(std::string(c.command) + " " + std::string(flags));
      TestServer server(flags);
      let_lapse(server);
      const EffectRecorder recorder(server);
      EXPECT_EQ(server.run(c.command), c.reply);
      EXPECT_EQ(recorder.events(), c.events);
      EXPECT_EQ(recorder.commands(), c.replicated);
    }
  }
}

TEST(FieldDeadlines, RandomPicksExpireFieldsThatLapsedATickAgo) {
  for (const std::string_view flags : kForms) {
    TestServer server(flags);
    let_lapse(server);
    server.advance_ms(8);
    EXPECT_EQ(server.run("HLEN h; HRANDFIELD h 0; HLEN h"), ":2\r\n*0\r\n:1\r\n");
  }
}

TEST(FieldDeadlines, FieldsDeletedAtOnceDoNotAddUpToOutgrowTheCompactForm) {
  TestServer server("--hash-max-listpack-entries 2");
  server.run("HSET h a 1; HSETEX h EX 0 FIELDS 2 b 1 c 1");
  EXPECT_EQ(server.run("HLEN h; OBJECT ENCODING h"), ":1\r\n$10\r\nlistpackex\r\n");
}

TEST(FieldDeadlines, PauseHidesLapsedFieldsAndReplayKeepsThem) {
  for (const std::string_view flags : kForms) {
    TestServer server(flags);
    let_lapse(server, "HSETEX h PX 10 FIELDS 1 a 1");
    server.run("CLIENT PAUSE 1000 WRITE");
    EXPECT_EQ(server.run("HGET h a; HTTL h FIELDS 1 a; HRANDFIELD h; HVALS h; HLEN h"),
              "$-1\r\n*1\r\n:-2\r\n$-1\r\n*0\r\n:1\r\n");
    server.run("CLIENT UNPAUSE");

    TestClient primary = server.connect();
    primary.session().set(kReplaying);
    EXPECT_EQ(primary.run("HINCRBY h a 1; HPEXPIREAT h 0 FIELDS 1 a; HLEN h"), ":2\r\n*1\r\n:1\r\n:1\r\n");
    EXPECT_EQ(server.run("HRANDFIELD h; EXISTS h"), "$-1\r\n:0\r\n");
  }
}

TEST(FieldDeadlines, EventsNameTheirFields) {
  TestServer server("--notify-keyspace-events Th");
  TestClient listener = server.connect();
  listener.run("SUBSCRIBE __subkeyevent@0__:hexpired __subkeyevent@0__:hexpire");
  server.run("HSET h a 1 bb 2 c 3; HPEXPIRE h 10 FIELDS 3 a z bb");
  server.advance_ms(18);
  EXPECT_EQ(listener.take(),
            "*3\r\n$7\r\nmessage\r\n$25\r\n__subkeyevent@0__:hexpire\r\n$12\r\n1:h|1:a,2:bb\r\n"
            "*3\r\n$7\r\nmessage\r\n$26\r\n__subkeyevent@0__:hexpired\r\n$12\r\n1:h|1:a,2:bb\r\n");
}

TEST(FieldDeadlines, ManyFallingDueTogetherTakeManyTurnsAndReachAReplica) {
  constexpr std::size_t kFields = 28'000;
  TestServer server;
  TestServer replica;
  const EffectRecorder recorder(server);
  for (std::size_t first = 0; first < kFields; first += 1000) {
    std::string command = "HSETEX h EX 60 FIELDS 1000";
    for (std::size_t number = first; number < first + 1000; ++number) {
      command += " " + std::to_string(number) + " v";
    }
    server.run(command);
  }
  server.run("HSET h lasting v");
  server.set_finishes_work(false);
  server.advance_ms(60'008);
  EXPECT_GT(server.engine().stats().expired_subkeys, 0U);
  EXPECT_LT(server.engine().stats().expired_subkeys, kFields);
  EXPECT_EQ(server.run("HKEYS h"), "*1\r\n$7\r\nlasting\r\n");
  while (server.turn()) {
  }
  EXPECT_EQ(server.engine().stats().expired_subkeys, kFields);
  replica.run(recorder.commands());
  EXPECT_EQ(replica.run("HKEYS h"), "*1\r\n$7\r\nlasting\r\n");
}

}  // namespace
}  // namespace flywheel
