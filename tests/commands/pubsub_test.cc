#include "flywheel/engine/pubsub.h"

#include <gtest/gtest.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "flywheel/base/glob.h"
#include "flywheel/engine/feed.h"
#include "flywheel/engine/sessions.h"
#include "harness/dialogues.h"
#include "harness/effects.h"
#include "harness/long_form.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

TEST(PubSub, CountsShardChannelsApart) {
  expect_dialogue({
      {1, "SUBSCRIBE a b a; PSUBSCRIBE a*",
       "*3 subscribe a :1 *3 subscribe b :2 *3 subscribe a :2 *3 psubscribe a* :3"},
      {1, "SSUBSCRIBE a", "*3 ssubscribe a :1"},
      {2, "PUBLISH a x; SPUBLISH a y; SPUBLISH b z", ":2 :1 :0"},
      {1, "", "*3 message a x *4 pmessage a* a x *3 smessage a y"},
      {2, "PUBSUB NUMSUB a c; PUBSUB SHARDNUMSUB a b; PUBSUB NUMPAT", "*4 a :1 c :0 *4 a :1 b :0 :1"},
      {2, "PUBSUB CHANNELS [b-z]; PUBSUB SHARDCHANNELS", "*1 b *1 a"},
      {1, "UNSUBSCRIBE b c; UNSUBSCRIBE; UNSUBSCRIBE",
       "*3 unsubscribe b :2 *3 unsubscribe c :2 *3 unsubscribe a :1 *3 unsubscribe $-1 :1"},
      {1, "PUNSUBSCRIBE; PING", "*3 punsubscribe a* :0 *2 pong "},
      {1, "SUNSUBSCRIBE; PING", "*3 sunsubscribe a :0 +PONG"},
      {2, "PUBSUB CHANNELS a b",
       "-ERR unknown subcommand or wrong number of arguments for 'CHANNELS'. Try PUBSUB HELP."},
  });
}

TEST(PubSub, OwnMessagesFollowTheWholeReply) {
  expect_dialogue({
      {1, "HELLO 3", kAnyReply},
      {1, "SUBSCRIBE a; PUBLISH a x", ">3 subscribe a :1 :1 >3 message a x"},
      {1, "MULTI; PUBLISH a y; SSUBSCRIBE s; EXEC",
       "+OK +QUEUED +QUEUED *2 :1 -ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client >3 message a y"},
  });
}

TEST(PubSub, ConfirmationsAndMessagesIgnoreClientReply) {
  expect_dialogue({
      {1, "CLIENT REPLY OFF; SUBSCRIBE a; PING", "*3 subscribe a :1"},
      {2, "PUBLISH a x", ":1"},
      {1, "UNSUBSCRIBE", "*3 message a x *3 unsubscribe a :0"},
  });
}

TEST(PubSub, ResetAndLeavingEndSubscriptions) {
  expect_dialogue({
      {1, "SUBSCRIBE a; PSUBSCRIBE *; SSUBSCRIBE a; RESET", kAnyReply},
      {2, "SUBSCRIBE a; PSUBSCRIBE *; SSUBSCRIBE a; QUIT", kAnyReply},
      {1, "PUBLISH a x; SPUBLISH a x; PUBSUB NUMPAT; PUBSUB CHANNELS", ":0 :0 :0 *0"},
  });
}

TEST(PubSub, PublishingIsAnEffectEvenWithoutReceivers) {
  TestServer server;
  const EffectRecorder effects(server);
  server.run("PUBLISH a x; SPUBLISH b y");
  EXPECT_EQ(effects.commands(), "PUBLISH a x; SPUBLISH b y");
}

TEST(PubSub, ReceiversShareOneCopyOfAMessage) {
  constexpr std::size_t kPayloadBytes = 100'000;
  TestServer server;
  std::vector<TestClient> receivers;
  for (int index = 0; index < 50; ++index) {
    receivers.push_back(server.connect());
    receivers.back().run(index % 2 == 0 ? "HELLO 3; SUBSCRIBE a" : "PSUBSCRIBE *");
  }
  const Account& memory = server.engine().sessions().memory();
  const std::size_t before = memory.bytes();
  const std::string payload(kPayloadBytes, 'x');
  EXPECT_EQ(server.engine().pubsub().publish("a", payload), receivers.size());
  EXPECT_LT(memory.bytes() - before, 2 * kPayloadBytes);
  server.turn();
  EXPECT_EQ(flattened(receivers[0].take()), ">3 message a " + payload);
  EXPECT_EQ(flattened(receivers[1].take()), "*4 pmessage * a " + payload);
}

TEST(PubSub, AFloodClosesOnlyTheSubscriber) {
  TestServer server("--client-output-buffer-limit pubsub 10000 0 0");
  TestClient subscriber = server.connect();
  subscriber.run("SUBSCRIBE a");
  const std::string publish = "PUBLISH a " + std::string(6000, 'x') + "; ";
  EXPECT_EQ(flattened(server.run(publish + publish + "PING")), ":1 :1 +PONG");
  EXPECT_FALSE(subscriber.is_open());
  EXPECT_EQ(server.run("PUBLISH a x"), ":0\r\n");
}

TEST(PubSub, GivesBackItsMemory) {
  TestServer server;
  server.run("SUBSCRIBE warm; PSUBSCRIBE warm; RESET");
  const std::size_t before = server.engine().sessions().memory().bytes();
  std::string names;
  for (int index = 0; index < 2000; ++index) {
    names += " " + std::to_string(index);
  }
  server.run("SUBSCRIBE" + names + "; PSUBSCRIBE" + names + "; RESET");
  EXPECT_LT(server.engine().sessions().memory().bytes(), before + 4096);
}

std::string random_text(Random& random, std::string_view alphabet) {
  std::string text(random.below(6), ' ');
  for (char& letter : text) {
    letter = alphabet[random.below(alphabet.size())];
  }
  return text;
}

TEST(PubSub, DeliversAsIfItTriedEveryPattern) {
  TestServer server;
  PubSub& pubsub = server.engine().pubsub();
  Random random(1);
  std::array<TestClient, 3> clients = {server.connect(), server.connect(), server.connect()};
  std::array<std::set<std::string>, 3> patterns;
  for (int step = 0; step < (long_form() ? 100'000 : 2000); ++step) {
    const std::size_t who = random.below(clients.size());
    const std::string pattern = random_text(random, random.one_in(2) ? "ab*" : "aab*?[]-\\");
    if (random.one_in(150)) {
      pubsub.unsubscribe_all(clients[who].session(), PubSub::Kind::kPattern,
                             [&](std::string_view name) { EXPECT_EQ(patterns[who].erase(std::string(name)), 1U); });
      ASSERT_TRUE(patterns[who].empty());
    } else if (random.one_in(2)) {
      pubsub.subscribe(clients[who].session(), PubSub::Kind::kPattern, pattern);
      patterns[who].insert(pattern);
    } else {
      pubsub.unsubscribe(clients[who].session(), PubSub::Kind::kPattern, pattern);
      patterns[who].erase(pattern);
    }

    const std::string channel = random_text(random, "aaabb*]\\");
    pubsub.publish(channel, "");
    server.turn();
    for (std::size_t index = 0; index < clients.size(); ++index) {
      const std::string received = flattened(clients[index].take()) + " ";
      std::size_t expected_bytes = 0;
      for (const std::string& subscribed : patterns[index]) {
        if (!glob_match(subscribed, channel)) continue;
        const std::string message = std::string("*4 pmessage ").append(subscribed).append(" ").append(channel) + "  ";
        ASSERT_NE(received.find(message), std::string::npos) << message;
        expected_bytes += message.size();
      }
      ASSERT_EQ(received.size(), std::max<std::size_t>(expected_bytes, 1)) << channel << ": " << received;
    }
  }
}

TEST(Notifications, FollowTheClassesAndChannelsThatAreSet) {
  expect_dialogue({
      {2, "PSUBSCRIBE __*", kAnyReply},
      {1, "SET k v; CONFIG SET notify-keyspace-events A; SET k v; CONFIG SET notify-keyspace-events KE; DEL k",
       kAnyReply},
      {2, "", ""},
      {1, "CONFIG SET notify-keyspace-events KE$; SELECT 12; SET k v; DEL k", kAnyReply},
      {2, "", "*4 pmessage __* __keyspace@12__:k set *4 pmessage __* __keyevent@12__:set k"},
      {1, "CONFIG SET notify-keyspace-events Kxnm; GET k; SET k v PX 5", kAnyReply, 50},
      {2, "",
       "*4 pmessage __* __keyspace@12__:k keymiss *4 pmessage __* __keyspace@12__:k new "
       "*4 pmessage __* __keyspace@12__:k expired"},
      {1, "SET k v; CONFIG SET notify-keyspace-events Ee maxmemory-policy allkeys-lru maxmemory 1", kAnyReply},
      {2, "", "*4 pmessage __* __keyspace@12__:k new *4 pmessage __* __keyevent@12__:evicted k"},
  });
}

TEST(Notifications, NameFields) {
  expect_dialogue(
      {
          {2, "PSUBSCRIBE *", kAnyReply},
          {1, "SET s v; HSET key f 1 g: 2", "+OK :2"},
          {2, "",
           "*4 pmessage * __subkeyspace@0__:key hset|1:f,2:g: *4 pmessage * __subkeyevent@0__:hset 3:key|1:f,2:g: "
           "*4 pmessage * __subkeyspaceitem@0__:key\nf hset *4 pmessage * __subkeyspaceitem@0__:key\ng: hset "
           "*4 pmessage * __subkeyspaceevent@0__:hset|key 1:f,2:g:"},
          {1, R"(CONFIG SET notify-keyspace-events hIV; HSET "a\nb" "" 1)", "+OK :1"},
          {2, "", "*4 pmessage * __subkeyspaceevent@0__:hset|a\nb 0:"},
      },
      "--notify-keyspace-events ASTIV");
}

TEST(Notifications, CostNothingWithoutSubscribers) {
  TestServer server("--notify-keyspace-events KEA");
  const auto listening = [&] { return server.engine().feed().wants(Feed::Topic::kKeys); };
  server.run("SSUBSCRIBE a");
  EXPECT_FALSE(listening());
  server.run("SUBSCRIBE a");
  EXPECT_TRUE(listening());
  server.run("UNSUBSCRIBE");
  EXPECT_FALSE(listening());
}

}  // namespace
}  // namespace flywheel
