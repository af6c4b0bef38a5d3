#include "flywheel/engine/dispatcher.h"

#include <gtest/gtest.h>

#include "flywheel/engine/databases.h"
#include "flywheel/engine/sessions.h"
#include "harness/behaviours.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

std::size_t used_bytes(TestServer& server) { return server.engine().store().heap().used_bytes(); }
std::size_t key_count(TestServer& server) { return server.engine().databases().dataset().key_count(); }

void fill(TestServer& server, const std::string& prefix, int count, const std::string& rest) {
  std::string commands;
  for (int number = 0; number < count; ++number) {
    commands += "SET " + prefix + std::to_string(number) + " " + rest + "\n";
  }
  server.client().send_raw(commands);
}

TEST(Dispatcher, RefusesInRedissWords) {
  expect_behaviours({
      {"unknown", "", "nosuch", "-ERR unknown command 'nosuch'\r\n"},
      {"with arguments", "", "nosuch a \"b\\n\"",
       "-ERR unknown command 'nosuch', with args beginning with: 'a' 'b ' \r\n"},
      {"an empty name", "", "''", "-ERR unknown command ''\r\n"},
      {"a subcommand", "", "object nosuch", "-ERR unknown subcommand 'nosuch'. Try OBJECT HELP.\r\n"},
      {"arity", "", "oBjEcT FREQ", "-ERR wrong number of arguments for 'object|freq' command\r\n"},
      {"a parent alone", "", "OBJECT", "-ERR wrong number of arguments for 'object' command\r\n"},
  });
  expect_behaviours({{"arity comes before the password", "", "GET; GET k",
                      "-ERR wrong number of arguments for 'get' command\r\n-NOAUTH Authentication required.\r\n"}},
                    "--requirepass secret");
}

TEST(Dispatcher, ARequestInABatchSeesWhatThoseBeforeItChanged) {
  expect_behaviours({
      {"the database", "SET k a", "SELECT 1; SET k b; SELECT 0; GET k", "+OK\r\n+OK\r\n+OK\r\n$1\r\na\r\n"},
      {"the time", "", "SET k a PX 5; DEBUG SLEEP 0.006; GET k", "+OK\r\n+OK\r\n$-1\r\n"},
      {"but not within EXEC", "MULTI; SET k a PX 5; DEBUG SLEEP 0.006; GET k", "EXEC",
       "*3\r\n+OK\r\n+OK\r\n$1\r\na\r\n"},
  });
}

TEST(Dispatcher, AMalformedRequestClosesItsConnectionAfterTheEarlierReplies) {
  TestServer server;
  TestClient bad = server.connect();
  EXPECT_EQ(bad.send_raw("SET a 1\r\n*1\r\n$x\r\nSET b 1\r\n"), "+OK\r\n-ERR Protocol error: invalid bulk length\r\n");
  EXPECT_FALSE(bad.is_open());
  EXPECT_EQ(server.run("EXISTS a b"), ":1\r\n");
}

TEST(Dispatcher, ALongPipelineYieldsToOthers) {
  TestServer server;
  TestClient busy = server.connect();
  server.engine().dispatcher().serve(busy.session(), "INCR n\nDEBUG SLEEP 0.002\nINCR n\n");
  EXPECT_EQ(server.run("INCR n"), ":2\r\n");
  EXPECT_EQ(busy.take(), ":1\r\n+OK\r\n:3\r\n");
}

TEST(Sessions, AnIdleOneHoldsNoBuffers) {
  TestServer server;
  const std::size_t before = used_bytes(server);
  TestClient client = server.connect();
  client.send_raw("*2\r\n$4\r\nECHO\r\n$100000\r\n" + std::string(50'000, 'x'));
  EXPECT_EQ(client.send_raw(std::string(50'000, 'x') + "\r\n").size(), 100'011U);
  EXPECT_LT(used_bytes(server) - before, 640U);
  client.close();
  EXPECT_EQ(used_bytes(server), before);
}

TEST(Sessions, ProtectedModeAdmitsRemoteClientsOnlyWithAPassword) {
  TestServer server;
  EXPECT_TRUE(server.engine().sessions().open({.is_local = false}).message().starts_with("DENIED "));
  server.run("CONFIG SET requirepass secret");
  EXPECT_TRUE(server.engine().sessions().open({.is_local = false}));
}

TEST(Housekeeping, KeysExpireUnreadWithinATickOfTheWheel) {
  TestServer server;
  fill(server, "short", 3000, "v PX 5000");
  fill(server, "long", 100, "v EX 86400");
  server.advance_ms(5000);
  EXPECT_EQ(key_count(server), 3100U);
  server.advance_ms(TimingWheel::kTickMs + 1);
  EXPECT_EQ(key_count(server), 100U);
  server.host().clock().wall_shift_us = std::int64_t{86'400} * 1'000'000;
  server.advance_ms(0);
  EXPECT_EQ(key_count(server), 0U);
  EXPECT_EQ(server.engine().stats().expired_keys, 3100U);
}

TEST(Housekeeping, NothingExpiresDuringAPause) {
  TestServer server;
  server.run("SET k v PX 10; CLIENT PAUSE 100 WRITE");
  server.advance_ms(50);
  EXPECT_EQ(server.run("GET k; DBSIZE"), "$-1\r\n:1\r\n");
  server.advance_ms(50);
  EXPECT_EQ(server.run("DBSIZE"), ":0\r\n");
}

TEST(Housekeeping, PagesGoBackAfterScatteredDeletes) {
  TestServer server;
  constexpr int kKeys = 20'000;
  fill(server, "k", kKeys, std::string(300, 'v'));
  const PageHeap& pages = server.engine().store().heap().pages();
  const std::size_t full_bytes = pages.active_bytes();
  std::string deletes;
  for (int number = 0; number < kKeys; ++number) {
    if (number % 10 != 0) deletes += "DEL k" + std::to_string(number) + "\n";
  }
  server.client().send_raw(deletes);
  for (int tick = 0; tick < 100; ++tick) {
    server.advance_ms(100);
  }
  EXPECT_LT(pages.active_bytes() + pages.dirty_bytes(), full_bytes / 5);
  EXPECT_EQ(server.run("DBSIZE; STRLEN k19990"), ":2000\r\n:300\r\n");
}

TEST(Housekeeping, IdleTimesStayRightForDays) {
  TestServer server;
  server.run("SET k v");
  for (int step = 0; step < 2000; ++step) {
    server.advance_ms(100'000);
  }
  EXPECT_NEAR(std::stod(server.run("OBJECT IDLETIME k").substr(1)), 200'000, 14'000);
}

TEST(MemoryLimit, EvictionAdmitsEveryWriteAndCountsItsVictims) {
  TestServer server("--maxmemory 1mb --maxmemory-policy allkeys-lfu");
  for (int batch = 0; batch < 100; ++batch) {
    fill(server, std::to_string(batch) + ":", 50, std::string(500, 'v'));
    ASSERT_LE(used_bytes(server), kMiB);
  }
  EXPECT_EQ(server.engine().stats().total_error_replies, 0U);
  EXPECT_EQ(key_count(server) + server.engine().stats().evicted_keys, 5000U);
  EXPECT_GT(key_count(server), 1500U);
}

TEST(MemoryLimit, GarbageGoesBeforeAnyKeyIsEvictedOrWriteRefused) {
  TestServer server;
  server.run("DEBUG POPULATE 20000; SELECT 1; SET kept v; SELECT 0");
  EXPECT_EQ(server.run("CONFIG SET maxmemory 500kb; SET k v"),
            "+OK\r\n-OOM command not allowed when used memory > 'maxmemory'.\r\n");
  EXPECT_EQ(server.run("FLUSHDB ASYNC; CONFIG SET maxmemory-policy allkeys-random; SET k v"), "+OK\r\n+OK\r\n+OK\r\n");
  EXPECT_EQ(key_count(server), 2U);
}

}  // namespace
}  // namespace flywheel
