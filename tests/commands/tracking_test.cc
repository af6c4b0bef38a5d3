#include "flywheel/engine/tracking.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "harness/dialogues.h"
#include "harness/long_form.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

TEST(Tracking, InvalidatesEachReadOnce) {
  expect_dialogue({
      {1, "HELLO 3; CLIENT TRACKING ON; MGET a b; GET a; GETDEL c", kAnyReply},
      {2, "SELECT 1; SET a 1; SET a 2; SET c 1", kAnyReply},
      {1, "", ">2 invalidate *1 a"},
      {1, "MULTI; SET b 1 PX 5; GET b; EXEC", "+OK +QUEUED +QUEUED *2 +OK 1 >2 invalidate *1 b", 50},
      {1, "GET a; CLIENT TRACKING OFF; SET a 1", ">2 invalidate *1 b _ +OK +OK"},
  });
}

TEST(Tracking, FlushesAndSwapsInvalidateEverything) {
  expect_dialogue({
      {1, "HELLO 3; CLIENT TRACKING ON NOLOOP; GET a", kAnyReply},
      {2, "SWAPDB 0 1; SET a 1", kAnyReply},
      {1, "", ">2 invalidate _"},
      {1, "FLUSHDB; FLUSHALL ASYNC", ">2 invalidate _ +OK +OK >2 invalidate _"},
      {1, "MULTI; FLUSHALL; PING; EXEC", "+OK +QUEUED +QUEUED *2 +OK +PONG >2 invalidate _"},
  });
}

TEST(Tracking, NoLoopHidesOnlyTheClientsOwnWrites) {
  expect_dialogue({
      {1, "HELLO 3; DEBUG SET-ACTIVE-EXPIRE 0; CLIENT TRACKING ON NOLOOP", kAnyReply},
      {1, "GET a; SET a 1 PX 5; GET a", "_ +OK 1", 6},
      {1, "EXISTS a", ":0 >2 invalidate *1 a"},
  });
}

TEST(Tracking, CachingOptsOneCommandOrTransaction) {
  expect_dialogue({
      {1, "HELLO 3; CLIENT TRACKING ON OPTIN", kAnyReply},
      {1, "GET a; CLIENT CACHING YES; CLIENT ID; GET b; GET c", kAnyReply},
      {1, "CLIENT CACHING YES; MULTI; PING; GET d; EXEC; GET e", kAnyReply},
      {1, "MSET a 1 b 1 c 1 d 1 e 1", "+OK >2 invalidate *1 b >2 invalidate *1 d"},
      {2, "HELLO 3; CLIENT TRACKING ON OPTOUT; CLIENT CACHING NO; GET a; GET b; CLIENT CACHING NO", kAnyReply},
      {2, "CLIENT TRACKINGINFO", "%3 flags ~3 on optout caching-no redirect :0 prefixes *0"},
      {2, "NOSUCH; GET c", "-ERR unknown command 'NOSUCH' 1"},
      {2, "DEL a b c", ":3 >2 invalidate *1 b >2 invalidate *1 c"},
  });
}

TEST(Tracking, BroadcastsEachTurnsKeysByPrefix) {
  expect_dialogue({
      {1, "HELLO 3; CLIENT TRACKING ON BCAST PREFIX u PREFIX c NOLOOP", kAnyReply},
      {2, "HELLO 3; CLIENT TRACKING ON BCAST PREFIX u", kAnyReply},
      {3, "MSET u2 1 u1 1 c 1 x 1 u2 2", "+OK"},
      {1, "SET u3 1", ">2 invalidate *1 c >2 invalidate *2 u1 u2 +OK"},
      {2, "", ">2 invalidate *2 u1 u2 >2 invalidate *1 u3"},
      {1, "CLIENT TRACKINGINFO", "%3 flags ~3 on bcast noloop redirect :0 prefixes *2 c u"},
      {1, "SET c 1; CLIENT TRACKING OFF; CLIENT TRACKING ON BCAST; SET x 1", "+OK +OK +OK +OK >2 invalidate *1 x"},
  });
}

TEST(Tracking, Redirects) {
  expect_dialogue({
      {1, "CLIENT GETREDIR; CLIENT TRACKING ON REDIRECT 2; CLIENT GETREDIR; GET a; SET a 1", ":-1 +OK :2 $-1 +OK"},
      {2, "SUBSCRIBE __redis__:invalidate", "*3 subscribe __redis__:invalidate :1"},
      {1, "GET a; SET a 2; FLUSHALL", "1 +OK +OK"},
      {2, "QUIT", "*3 message __redis__:invalidate *1 a *3 message __redis__:invalidate $-1 +OK"},
      {1, "GET a; SET a 1; CLIENT TRACKINGINFO", "$-1 +OK *6 flags *2 on broken_redirect redirect :2 prefixes *0"},
      {1, "HELLO 3", kAnyReply},
      {1, "GET a; SET a 2", "1 +OK >2 tracking-redir-broken :2"},
      {3, "HELLO 3", kAnyReply},
      {1, "CLIENT TRACKING ON REDIRECT 3; GET a; SET a 3", "+OK 2 +OK"},
      {3, "", ">2 invalidate *1 a"},
  });
}

TEST(Tracking, RefusesWhatRedisDoes) {
  struct Case {
    std::string_view given, command, error;
  };
  constexpr Case kCases[] = {
      {"OFF", "TRACKING MAYBE", "syntax error"},
      {"OFF", "TRACKING ON PREFIX", "syntax error"},
      {"OFF", "TRACKING OFF REDIRECT 9", "The client ID you want redirect to does not exist"},
      {"OFF", "TRACKING ON REDIRECT 1 REDIRECT x", "A client can only redirect to a single other client"},
      {"OFF", "TRACKING ON PREFIX a", "PREFIX option requires BCAST mode"},
      {"OFF", "TRACKING ON BCAST OPTIN", "OPTIN and OPTOUT are not compatible with BCAST"},
      {"OFF", "TRACKING ON OPTIN OPTOUT", "You can't specify both"},
      {"ON", "TRACKING ON BCAST", "You can't switch BCAST mode on/off"},
      {"ON OPTIN", "TRACKING ON OPTOUT", "You can't switch OPTIN/OPTOUT mode"},
      {"OFF", "TRACKING ON BCAST PREFIX c PREFIX bx PREFIX ab PREFIX a PREFIX b",
       "Prefix 'bx' overlaps with another provided prefix 'b'."},
      {"ON BCAST PREFIX ac PREFIX ab", "TRACKING ON BCAST PREFIX a",
       "Prefix 'a' overlaps with an existing prefix 'ab'."},
      {"ON BCAST PREFIX a PREFIX c", "TRACKING ON BCAST PREFIX ab",
       "Prefix 'ab' overlaps with an existing prefix 'a'."},
      {"ON BCAST", "TRACKING ON BCAST PREFIX a", "Prefix 'a' overlaps with an existing prefix ''."},
      {"OFF", "CACHING YES", "CLIENT CACHING can be called only"},
      {"ON OPTOUT", "CACHING YES", "CLIENT CACHING YES is only valid"},
      {"ON OPTIN", "CACHING NO", "CLIENT CACHING NO is only valid"},
  };
  for (const Case& c : kCases) {
    TestServer server;
    ASSERT_EQ(server.run("CLIENT TRACKING " + std::string(c.given)), "+OK\r\n");
    const std::string before = server.run("CLIENT TRACKINGINFO");
    const std::string error = "-ERR " + std::string(c.error);
    EXPECT_EQ(server.run("CLIENT " + std::string(c.command)).substr(0, error.size()), error);
    EXPECT_EQ(server.run("CLIENT TRACKINGINFO"), before) << c.command;
  }
}

std::size_t count_pushes(std::string_view received) {
  return static_cast<std::size_t>(std::ranges::count(received, '>'));
}

// Runs the command on so many keys, and counts the invalidations that come back.
std::size_t invalidations_from(TestServer& server, std::string_view command, std::size_t keys) {
  std::string requests;
  for (std::size_t key = 0; key < keys; ++key) {
    requests.append(command).append(" key:").append(std::to_string(key)).append("\r\n");
  }
  return count_pushes(server.client().send_raw(requests));
}

TEST(TrackingTable, StaysWithinItsBoundAndTellsOfWhatItDrops) {
  const std::size_t bound = long_form() ? 1'000'000 : 3000;
  TestServer server("--tracking-table-max-keys " + std::to_string(bound));
  server.set_finishes_work(false);
  const Tracking& tracking = server.engine().tracking();
  server.run("HELLO 3; CLIENT TRACKING ON NOLOOP");
  EXPECT_EQ(invalidations_from(server, "GET", bound + 1000), 1000U);
  EXPECT_EQ(tracking.key_count(), bound);

  std::string received = server.run("CONFIG SET tracking-table-max-keys 10");
  EXPECT_GT(tracking.key_count(), bound - 1000) << "one turn trims only a share";
  server.set_finishes_work(true);
  received += server.run("PING");
  EXPECT_EQ(count_pushes(received), bound - 10);
  EXPECT_EQ(tracking.key_count(), 10U);
  EXPECT_EQ(tracking.item_count(), 10U);
}

TEST(TrackingTable, IsFreedInTheBackgroundOnceNobodyTracks) {
  TestServer server;
  const Store& store = server.engine().store();
  const std::size_t before = store.heap().used_bytes();
  server.run("CLIENT TRACKING ON");
  invalidations_from(server, "GET", 3000);
  const std::size_t full = store.heap().used_bytes();
  server.engine().tracking().stop(server.client().session());
  EXPECT_EQ(store.garbage_pending(), 1U);
  EXPECT_FALSE(server.engine().feed().wants(Feed::Topic::kKeys));
  server.advance_ms(0);
  EXPECT_LT(store.heap().used_bytes(), before + (full - before) / 20);
}

TEST(TrackingTable, ForgetsReadersThatHaveLeft) {
  TestServer server;
  server.run("HELLO 3; CLIENT TRACKING ON; GET k");
  for (int count = 0; count < 100; ++count) {
    server.connect().run("CLIENT TRACKING ON; GET k; QUIT");
  }
  EXPECT_LT(server.engine().tracking().item_count(), 8U);
  EXPECT_EQ(flattened(server.run("SET k v")), "+OK >2 invalidate *1 k");
  EXPECT_EQ(server.engine().tracking().item_count(), 0U);
}

TEST(TrackingTable, IsCompacted) {
  constexpr std::size_t kKeys = 20'000;
  TestServer server;
  const Heap& heap = server.engine().store().heap();
  server.run("HELLO 3; CLIENT TRACKING ON");
  invalidations_from(server, "GET", kKeys);
  server.run("CONFIG SET tracking-table-max-keys 500");
  server.run("MEMORY PURGE");
  EXPECT_GT(heap.objects_moved(), 100U);
  EXPECT_EQ(invalidations_from(server, "INCR", kKeys), 500U);
}

}  // namespace
}  // namespace flywheel
