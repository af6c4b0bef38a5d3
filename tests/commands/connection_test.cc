#include <gtest/gtest.h>

#include "harness/behaviours.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kWrongPassword = "-WRONGPASS invalid username-password pair or user is disabled.\r\n";
constexpr std::string_view kNoAuthReply = "-NOAUTH Authentication required.\r\n";
constexpr std::string_view kBadName = "-ERR Client names cannot contain spaces, newlines or special characters.\r\n";

// A field of the client's line in CLIENT LIST, as the server's first client sees it.
std::string field(TestServer& server, const TestClient& client, const std::string& name) {
  const std::string line = server.run("CLIENT LIST ID " + std::to_string(client.id()));
  const std::size_t start = line.find(" " + name + "=");
  if (start == std::string::npos) return "(absent)";
  const std::string rest = line.substr(start + name.size() + 2);
  return rest.substr(0, rest.find_first_of(" \n"));
}

TEST(Connection, Handshakes) {
  expect_behaviours({
      {"ping", "", "PING; PING hi; ECHO ''", "+PONG\r\n$2\r\nhi\r\n$0\r\n\r\n"},
      {"ping takes one message", "", "PING a b", "-ERR wrong number of arguments for 'ping' command\r\n"},
      {"a RESP2 subscriber's ping", "SUBSCRIBE c", "PING", "*2\r\n$4\r\npong\r\n$0\r\n\r\n"},
      {"a RESP3 subscriber's ping", "HELLO 3; SUBSCRIBE c", "PING", "+PONG\r\n"},
      {"select", "SET k v; SELECT 15", "EXISTS k; SELECT 0; EXISTS k", ":0\r\n+OK\r\n:1\r\n"},
      {"no such database", "", "SELECT 16", "-ERR DB index is out of range\r\n"},
      {"hello switches at once", "", "HELLO 3; GET k",
       "%7\r\n$6\r\nserver\r\n$5\r\nredis\r\n$7\r\nversion\r\n$5\r\n8.0.0\r\n$5\r\nproto\r\n:3\r\n$2\r\nid\r\n:1\r\n"
       "$4\r\nmode\r\n$10\r\nstandalone\r\n$4\r\nrole\r\n$6\r\nmaster\r\n$7\r\nmodules\r\n*0\r\n_\r\n"},
      {"unknown protocol", "", "HELLO 4", "-NOPROTO unsupported protocol version\r\n"},
      {"short option", "", "HELLO 2 auth a", "-ERR Syntax error in HELLO option 'auth'\r\n"},
      {"a failed hello changes nothing", "", "HELLO 3 SETNAME a AUTH x y; CLIENT GETNAME",
       std::string(kWrongPassword) + "$-1\r\n"},
      {"hello names", "HELLO 2 SETNAME app", "CLIENT GETNAME", "$3\r\napp\r\n"},
      {"any password fits when there is none", "", "AUTH default x", "+OK\r\n"},
      {"reset", "HELLO 3 SETNAME app; SET k v; SELECT 1; MULTI", "RESET; CLIENT GETNAME; EXISTS k",
       "+RESET\r\n$-1\r\n:1\r\n"},
      {"nothing runs after quit", "", "QUIT; PING", "+OK\r\n"},
  });
}

TEST(Connection, Password) {
  expect_behaviours(
      {
          {"needed", "", "PING", kNoAuthReply},
          {"right", "", "AUTH secret; PING", "+OK\r\n+PONG\r\n"},
          {"through hello", "HELLO 3 AUTH default secret", "GET k", "_\r\n"},
          {"a prefix", "", "AUTH secre", kWrongPassword},
          {"twice over", "", "AUTH secretsecret", kWrongPassword},
          {"empty", "", "AUTH ''", kWrongPassword},
          {"one letter off", "", "AUTH secreT; PING", std::string(kWrongPassword) + std::string(kNoAuthReply)},
          {"another user", "", "AUTH root secret", kWrongPassword},
          {"a failure logs nobody out", "AUTH secret", "AUTH x; PING", std::string(kWrongPassword) + "+PONG\r\n"},
          {"reset logs out", "AUTH secret; RESET", "PING", kNoAuthReply},
      },
      "--requirepass secret");
  TestServer server("--requirepass secret");
  EXPECT_TRUE(server.run("HELLO 3").starts_with("-NOAUTH HELLO must be called"));
}

TEST(Client, OwnSettings) {
  expect_behaviours({
      {"a name is one word", "", "CLIENT SETNAME 'a b'", kBadName},
      {"and one line", "", R"(CLIENT SETNAME "a\nb")", kBadName},
      {"an empty name is none", "CLIENT SETNAME a; CLIENT SETNAME ''", "CLIENT GETNAME", "$-1\r\n"},
      {"library", "", "CLIENT SETINFO lib-ver 'a b'",
       "-ERR lib-ver cannot contain spaces, newlines or special characters.\r\n"},
      {"unknown attribute", "", "CLIENT SETINFO x y", "-ERR Unrecognized option 'x'\r\n"},
      {"unknown capability", "", "CLIENT CAPA redirect later", "+OK\r\n"},
      {"replies off", "", "CLIENT REPLY OFF; INCR n; NOSUCH; CLIENT REPLY ON; GET n", "+OK\r\n$1\r\n1\r\n"},
      {"one reply skipped", "", "CLIENT REPLY SKIP; INCR n; INCR n", ":2\r\n"},
      {"ON is never skipped", "", "CLIENT REPLY SKIP; CLIENT REPLY ON; PING", "+OK\r\n+PONG\r\n"},
      {"reset turns replies on", "", "CLIENT REPLY OFF; RESET", "+RESET\r\n"},
      {"EXEC's array stays whole", "MULTI; CLIENT REPLY OFF; PING", "EXEC; PING", "*2\r\n+OK\r\n+PONG\r\n"},
      {"no touch", "SET k v; CLIENT NO-TOUCH ON", "GET k; OBJECT IDLETIME k", "$1\r\nv\r\n:2\r\n", 2000},
      {"on or off", "", "CLIENT NO-EVICT maybe", kSyntaxErrorReply},
  });
}

TEST(Client, ListShowsWhatEachHasDone) {
  struct Case {
    std::string commands, name, value;
  };
  const Case cases[] = {
      {"PING", "addr", "127.0.0.1:50001"},
      {"PING", "laddr", "127.0.0.1:6379"},
      {"PING", "flags", "N"},
      {"PING", "multi", "-1"},
      {"PING", "redir", "-1"},
      {"PING", "age", "5"},
      {"PING", "idle", "3"},
      {"PING; PING", "tot-cmds", "2"},
      {"CLIENT SETNAME app", "name", "app"},
      {"CLIENT SETNAME app", "cmd", "client|setname"},
      {"CLIENT SETINFO LIB-NAME lib", "lib-name", "lib"},
      {"CLIENT SETINFO LIB-VER 1.2", "lib-ver", "1.2"},
      {"SELECT 3", "db", "3"},
      {"HELLO 3", "resp", "3"},
      {"SUBSCRIBE a b; PSUBSCRIBE c", "sub", "2"},
      {"SUBSCRIBE a b; PSUBSCRIBE c", "psub", "1"},
      {"SSUBSCRIBE a", "ssub", "1"},
      {"SSUBSCRIBE a", "flags", "P"},
      {"MULTI; PING", "multi", "1"},
      {"WATCH a b", "watch", "2"},
      {"WATCH a; SET a 1; MULTI", "flags", "xd"},
      {"BLPOP list 0", "flags", "b"},
      {"BLPOP list 0; PING", "qbuf", "6"},
      {"MONITOR", "flags", "O"},
      {"CLIENT NO-TOUCH ON; CLIENT NO-EVICT ON", "flags", "eT"},
      {"CLIENT TRACKING ON BCAST", "flags", "tB"},
      {"CLIENT TRACKING ON", "redir", "0"},
      {"CLIENT TRACKING ON REDIRECT 1", "redir", "1"},
  };
  for (const Case& c : cases) {
    TestServer server;
    TestClient client = server.connect();
    server.advance_ms(2000);
    client.run(c.commands);
    server.advance_ms(3000);
    EXPECT_EQ(field(server, client, c.name), c.value) << c.name << " after " << c.commands;
  }
}

TEST(Client, KillClosesThoseThatMatchEveryFilter) {
  struct Case {
    std::string filters, reply, survivors;
  };
  // a asks, b is subscribed, and c is five seconds younger.
  const Case cases[] = {
      {"ID 2", ":1\r\n", "ac"},
      {"ID 1", ":0\r\n", "abc"},
      {"ID 1 SKIPME no", ":1\r\n", "bc"},
      {"TYPE pubsub", ":1\r\n", "ac"},
      {"TYPE normal", ":1\r\n", "ab"},
      {"TYPE replica", ":0\r\n", "abc"},
      {"TYPE normal ID 2", ":0\r\n", "abc"},
      {"ADDR 127.0.0.1:50002", ":1\r\n", "ab"},
      {"LADDR 127.0.0.1:6379", ":2\r\n", "a"},
      {"LADDR 127.0.0.1:1", ":0\r\n", "abc"},
      {"USER default", ":2\r\n", "a"},
      {"MAXAGE 5", ":1\r\n", "ac"},
      {"MAXAGE 6", ":0\r\n", "abc"},
      {"127.0.0.1:50001", "+OK\r\n", "ac"},
      {"127.0.0.1:50000", "+OK\r\n", "bc"},
      {"127.0.0.1:1", "-ERR No such client\r\n", "abc"},
      {"ID 2 USER x", "-ERR No such user 'x'\r\n", "abc"},
      {"ID 2 TYPE", std::string(kSyntaxErrorReply), "abc"},
      {"ID 2; CLIENT KILL ID 2; PUBLISH channel m", ":1\r\n:0\r\n:0\r\n", "ac"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.filters);
    TestServer server;
    TestClient subscriber = server.connect();
    subscriber.run("SUBSCRIBE channel");
    server.advance_ms(5000);
    const TestClient young = server.connect();
    EXPECT_EQ(server.run("CLIENT KILL " + c.filters), c.reply);
    EXPECT_EQ(std::string(server.client().is_open() ? "a" : "") + (subscriber.is_open() ? "b" : "") +
                  (young.is_open() ? "c" : ""),
              c.survivors);
  }
}

TEST(Client, AKilledWaiterTakesNoItem) {
  TestServer server;
  server.connect().run("BLPOP list 0");
  EXPECT_EQ(server.run("CLIENT KILL ID 2; RPUSH list a; LLEN list"), ":1\r\n:1\r\n:1\r\n");
}

TEST(Client, Unblock) {
  TestServer server;
  TestClient waiter = server.connect();
  EXPECT_EQ(server.run("CLIENT UNBLOCK 2; CLIENT UNBLOCK 99"), ":0\r\n:0\r\n");
  waiter.run("BLPOP list 0; BLPOP list 0; PING");
  EXPECT_EQ(server.run("CLIENT UNBLOCK 2"), ":1\r\n");
  EXPECT_EQ(waiter.take(), "*-1\r\n");
  EXPECT_EQ(server.run("CLIENT UNBLOCK 2 ERROR"), ":1\r\n");
  EXPECT_EQ(waiter.take(), "-UNBLOCKED client unblocked via CLIENT UNBLOCK\r\n+PONG\r\n");
}

TEST(Client, PauseHoldsCommandsUntilItEnds) {
  TestServer server;
  TestClient other = server.connect();
  server.run("CLIENT PAUSE 100");
  EXPECT_EQ(other.run("PING"), "");
  server.advance_ms(99);
  EXPECT_EQ(other.take(), "");
  server.advance_ms(1);
  EXPECT_EQ(other.take(), "+PONG\r\n");

  server.run("CLIENT PAUSE 100 WRITE");
  EXPECT_EQ(other.run("EXISTS k; SET k v; EXISTS k"), ":0\r\n");
  EXPECT_EQ(field(server, other, "flags"), "b");
  server.run("CLIENT UNPAUSE");
  EXPECT_EQ(other.take(), "+OK\r\n:1\r\n");
}

}  // namespace
}  // namespace flywheel
