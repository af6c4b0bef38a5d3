#include <gtest/gtest.h>

#include <string>

#include "flywheel/engine/transactions.h"
#include "harness/dialogues.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

TEST(Exec, RunsTheQueueAndKeepsGoingPastErrors) {
  expect_dialogue({
      {1, "MULTI; SET k a; INCR k; SELECT 1; GET k; BLPOP l 0", "+OK +QUEUED +QUEUED +QUEUED +QUEUED +QUEUED"},
      {2, "GET k", "$-1"},
      {1, "EXEC", "*5 +OK -ERR value is not an integer or out of range +OK $-1 *-1"},
      {1, "EXEC; DISCARD", "-ERR EXEC without MULTI -ERR DISCARD without MULTI"},
      {1, "MULTI; MULTI; WATCH k; EXEC",
       "+OK -ERR MULTI calls can not be nested -ERR WATCH inside MULTI is not allowed *0"},
      {1, "MULTI; SET k b; DISCARD; MULTI; SET k b; RESET; GET k", "+OK +QUEUED +OK +OK +QUEUED +RESET a"},
  });
}

TEST(Exec, FailsAfterARefusal) {
  expect_dialogue({
      {1, "MULTI; SET k a; GET; SET j a", "+OK +QUEUED -ERR wrong number of arguments for 'get' command +QUEUED"},
      {1, "EXEC; DBSIZE", "-EXECABORT Transaction discarded because of previous errors. :0"},
      {1, "MULTI; EXEC now; EXEC",
       "+OK -EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command "
       "-ERR EXEC without MULTI"},
      {1, "WATCH k; EXEC now; SET k a; MULTI; EXEC",
       "+OK -EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command +OK +OK *0"},
  });
}

TEST(Exec, NeedsMemoryOnlyIfAQueuedCommandDoes) {
  expect_dialogue({
      {1, "MULTI; SET k a", "+OK +QUEUED"},
      {2, "CONFIG SET maxmemory 1", "+OK"},
      {1, "EXEC",
       "-EXECABORT Transaction discarded because of: OOM command not allowed when used memory > 'maxmemory'."},
      {1, "MULTI; GET k; DEL k; EXEC", "+OK +QUEUED +QUEUED *2 $-1 :0"},
      {1, "MULTI; SET k a; EXEC",
       "+OK -OOM command not allowed when used memory > 'maxmemory'. "
       "-EXECABORT Transaction discarded because of previous errors."},
  });
}

TEST(Exec, IsPausedOnlyIfItWrites) {
  expect_dialogue({
      {1, "MULTI; SET k a", "+OK +QUEUED"},
      {2, "CLIENT PAUSE 100 WRITE", "+OK"},
      {1, "EXEC", ""},
      {3, "MULTI; GET k; EXEC", "+OK +QUEUED *1 $-1", 100},
      {1, "", "*1 +OK"},
  });
}

TEST(Exec, WakesBlockedClientsOnlyAtItsEnd) {
  expect_dialogue({
      {2, "BLPOP l 0", ""},
      {1, "MULTI; RPUSH l a b; LPOP l; EXEC", "+OK +QUEUED +QUEUED *2 :2 a"},
      {2, "", "*2 l b"},
  });
}

TEST(Multi, QueueCountsTowardsTheInputLimit) {
  TestServer server("--client-query-buffer-limit 1mb");
  TestClient client = server.connect();
  const std::string value(400'000, 'v');
  client.run("MULTI");
  EXPECT_EQ(client.call({"SET", "a", value}), "+QUEUED\r\n");
  EXPECT_EQ(client.call({"SET", "b", value}), "+QUEUED\r\n");
  EXPECT_EQ(client.call({"SET", "c", value}), "");
  EXPECT_FALSE(client.is_open());
  EXPECT_EQ(server.engine().stats().client_query_buffer_limit_disconnections, 1U);
  EXPECT_EQ(server.run("DBSIZE"), ":0\r\n");
}

TEST(Watch, BreaksOnChangesThatCanBeSeen) {
  struct Case {
    std::string_view why, given, meanwhile;
    bool breaks;
  };
  // 10 ms pass before WATCH, and 10 more after it. Nothing expires unless it is looked up.
  constexpr Case kCases[] = {
      {"written", "SET k a", "SET k a", true},
      {"created and deleted", "", "SET k a; DEL k", true},
      {"given a deadline", "SET k a", "EXPIRE k 100", true},
      {"read", "SET k a", "GET k", false},
      {"a write that did nothing", "SET k a", "SETNX k b", false},
      {"deleted while absent", "", "DEL k", false},
      {"another database's", "", "SELECT 1; SET k a", false},
      {"lapsed, and never looked up", "SET k a PX 15", "", true},
      {"expired", "SET k a PX 15", "GET k", true},
      {"had lapsed already", "SET k a PX 5", "", false},
      {"had lapsed, and expired", "SET k a PX 5", "GET k", false},
      {"had lapsed, and written", "SET k a PX 5", "SET k b", true},
      {"had lapsed, and flushed", "SET k a PX 5", "FLUSHALL", false},
      {"had lapsed, and swapped out", "SET k a PX 5", "SWAPDB 0 1", false},
      {"evicted", "SET k a", "CONFIG SET maxmemory-policy allkeys-lru maxmemory 1", true},
      {"flushed", "SET k a", "FLUSHDB", true},
      {"lapsed, and flushed", "SET k a PX 15", "FLUSHALL", true},
      {"flushed while absent", "", "FLUSHALL", false},
      {"another database flushed", "SET k a", "SELECT 1; FLUSHDB", false},
      {"swapped out", "SET k a", "SWAPDB 1 0", true},
      {"swapped in", "SET k a; MOVE k 1", "SWAPDB 0 1", true},
      {"a lapsed one swapped in", "SET k a PX 15; MOVE k 1", "SWAPDB 0 1", false},
      {"swapped while absent", "", "SWAPDB 0 1", false},
      {"other databases swapped", "SET k a", "SWAPDB 1 2", false},
  };
  for (const Case& c : kCases) {
    SCOPED_TRACE(c.why);
    expect_dialogue({
        {2, "DEBUG SET-ACTIVE-EXPIRE 0", "+OK"},
        {2, c.given, kAnyReply, 10},
        {1, "WATCH j k k", "+OK", 10},
        {2, c.meanwhile, kAnyReply},
        {1, "MULTI; PING; EXEC", c.breaks ? "+OK +QUEUED *-1" : "+OK +QUEUED *1 +PONG"},
        {1, "MULTI; EXEC", "+OK *0"},
    });
  }
}

TEST(Watch, JudgesEachWatcherByWhatItSaw) {
  expect_dialogue({
      {1, "DEBUG SET-ACTIVE-EXPIRE 0; SET k a PX 5; WATCH k", kAnyReply, 10},
      {2, "WATCH k; GET k; MULTI; EXEC", "+OK $-1 +OK *0"},
      {1, "MULTI; EXEC", "+OK *-1"},
  });
}

TEST(Watch, LeavesNothingBehind) {
  for (const char* const ending : {"UNWATCH", "MULTI; DISCARD", "MULTI; EXEC", "RESET", "MULTI; QUIT", "SET b 1"}) {
    SCOPED_TRACE(ending);
    TestServer server;
    const Watches& watches = server.engine().transactions().watches();
    server.run("WATCH a; SELECT 1; WATCH a b");
    EXPECT_EQ(watches.key_count(), 3U);
    EXPECT_EQ(watches.client_count(), 1U);
    server.run(ending);
    EXPECT_EQ(watches.key_count(), 0U);
    EXPECT_FALSE(server.engine().feed().wants(Feed::Topic::kKeys));
  }
}

}  // namespace
}  // namespace flywheel
