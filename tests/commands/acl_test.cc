#include "flywheel/engine/acl.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "flywheel/commands/commands.h"
#include "flywheel/engine/config.h"
#include "flywheel/engine/dispatcher.h"
#include "flywheel/engine/sessions.h"
#include "harness/dialogues.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kHashOfA = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb";
constexpr std::string_view kNoKey = "-NOPERM No permissions to access a key";
constexpr std::string_view kWrongPassword = "-WRONGPASS invalid username-password pair or user is disabled.";

std::string ask(TestServer& server, std::string_view commands) { return flattened(server.run(commands)); }

TestClient log_in(TestServer& server, const std::string& rules) {
  EXPECT_EQ(server.run("ACL SETUSER u on nopass " + rules), "+OK\r\n");
  TestClient client = server.connect();
  EXPECT_EQ(client.run("AUTH u x"), "+OK\r\n");
  return client;
}

TEST(AclRules, AreDescribedInTheirShortestForm) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "off sanitize-payload resetchannels -@all"},
      {"ON nopass >a >a >b <b allkeys allchannels allcommands", "on sanitize-payload #" + kHashOfA + " ~* &* +@all"},
      {">a nopass skip-sanitize-payload alldbs", "off nopass skip-sanitize-payload resetchannels -@all"},
      {"%R~a %W~b %W~a &c &c", "off sanitize-payload ~a %W~b resetchannels &c -@all"},
      {"%RW~* ~a", "off sanitize-payload %RW~* ~a resetchannels -@all"},
      {"+GET +config|get +@read -config -get", "off sanitize-payload resetchannels -@all +@read -config -get"},
      {"(+get ~a) '(+set &b)'",
       "off sanitize-payload resetchannels -@all (~a resetchannels -@all +get) (resetchannels &b -@all +set)"},
      {"'(~a) ~b)'", R"x(off sanitize-payload resetchannels -@all ("~a)" ~b resetchannels -@all))x"},
      {"on >a ~a +get (+set) reset", "off sanitize-payload resetchannels -@all"},
  };
  for (const auto& [rules, description] : cases) {
    TestServer server;
    EXPECT_EQ(server.run("ACL SETUSER u " + rules), "+OK\r\n") << rules;
    EXPECT_EQ(server.engine().acl().find("u")->description(), "user u " + description);
  }
}

TEST(AclRules, ABadOneChangesNothingAndShowsNoPassword) {
  const std::pair<std::string, std::string> cases[] = {
      {"nosuch", "'nosuch': Syntax error"},
      {"+nosuch", "'+nosuch': Unknown command or category name in ACL"},
      {"-select|0", "'-select|0': Unknown command"},
      {"+config|get|a", "Allowing first-arg of a subcommand is not supported"},
      {R"("+get|a\nuser evil on nopass")", "Syntax error"},
      {"'~a b'", "Syntax error"},
      {"allkeys ~a", "Adding a pattern after the * pattern"},
      {"<hunter2", "'<(redacted)': The password you are trying to remove from the user does not exist"},
      {"#hunter2", "'#(redacted)': The password hash must be exactly 64 characters"},
      {"(+get >hunter2)", "'(+get >(redacted)': Syntax error"},
      {"(>hunter2", "Unmatched parenthesis in acl selector starting at '(>(redacted)'."},
      {R"x('(~"a)')x", "Syntax error"},
  };
  for (const auto& [rules, error] : cases) {
    TestServer server;
    const std::string before = server.run("ACL LIST");
    for (const std::string name : {"default", "new"}) {
      const std::string reply = server.run("ACL SETUSER " + name + " off resetkeys " + rules);
      EXPECT_THAT(reply, HasSubstr(error));
      EXPECT_THAT(reply, Not(HasSubstr("hunter2")));
    }
    EXPECT_EQ(server.run("ACL LIST"), before);
  }
}

TEST(AclRules, AreBoundedInNumber) {
  TestServer server;
  std::vector<std::string> words = {"ACL", "SETUSER", "u"};
  for (std::size_t count = 0; count < Selector::kMostItems; ++count) {
    words.push_back("~" + std::to_string(count));
  }
  EXPECT_EQ(server.client().call(words), "+OK\r\n");
  EXPECT_THAT(server.run("ACL SETUSER u ~more"), HasSubstr("at most 10000"));
}

TEST(AclRights, CoverCommandsKeysAndChannels) {
  struct Case {
    std::string rules, request, denied;  // What DRYRUN names, if anything.
  };
  const Case cases[] = {
      {"+@read ~*", "GET k", ""},
      {"+@read -get ~*", "GET k", "'get' command"},
      {"", "HELLO", ""},
      {"+config -config|set", "CONFIG GET a", ""},
      {"+config -config|set", "CONFIG SET a b", "'config|set' command"},
      {"+@all -@dangerous", "DEBUG SLEEP 0", "'debug' command"},
      {"+select|1", "SELECT 1", ""},
      {"+select|1", "SELECT 0", "'select' command"},
      {"+select|1 -@connection", "SELECT 1", "'select' command"},
      {"+@all ~a*", "MSET a1 b b2 a", "'b2' key"},
      {"+@all %R~k", "DEL k", "'k' key"},
      {"+@all %W~k", "SET k v", ""},
      {"+@all %W~k", "SET k v GET", "'k' key"},
      {"+@all %W~k", "STRLEN k", ""},
      {"+@all %R~k", "BITFIELD k GET u8 0", ""},
      {"+@all %R~k* %W~k?", "GETSET k1 v", "'k1' key"},
      {"+@all ~a", "SORT a STORE a STORE b", "'b' key"},
      {"+@all ~a", "GEORADIUS a 0 0 1 m STORE a STORE b", "'b' key"},
      {"+@all ~[sS]* ~c", "XREADGROUP COUNT 1 GROUP streams c STREAMS s b > >", "'b' key"},
      {"+@all &a*", "PUBLISH ab b", ""},
      {"+@all &a*", "SUBSCRIBE a b", "'b' channel"},
      {"+@all &a*", "SPUBLISH b m", "'b' channel"},
      {"+@all &a*", "PSUBSCRIBE a*", ""},
      {"+@all &a*", "PSUBSCRIBE ab*", "'ab*' channel"},
      {"+@all", "UNSUBSCRIBE b", ""},
      {"+get ~a (+set ~b)", "SET b v", ""},
      {"+get ~a (+set ~b)", "SET a v", "'a' key"},
      {"+mget ~a (+mget ~b)", "MGET a b", "'b' key"},
  };
  TestServer server;
  for (const Case& c : cases) {
    SCOPED_TRACE(c.rules + ": " + c.request);
    ASSERT_EQ(server.run("ACL SETUSER u reset " + c.rules), "+OK\r\n");
    EXPECT_THAT(ask(server, "ACL DRYRUN u " + c.request), testing::EndsWith(c.denied.empty() ? "+OK" : c.denied));
  }
}

TEST(AclRights, ApplyAtOnceToOpenConnections) {
  expect_dialogue({
      {1, "ACL SETUSER u on >p +@all ~* &*", "+OK"},
      {2, "AUTH u x", kWrongPassword},
      {2, "AUTH u p; ACL WHOAMI; SET k v", "+OK u +OK"},
      {1, "ACL SETUSER u off resetkeys ~a", "+OK"},
      {2, "GET k", kNoKey},
      {2, "SORT a BY w*", "-ERR BY option of SORT denied due to insufficient ACL permissions."},
      {2, "SORT a GET #", "-ERR GET option of SORT denied due to insufficient ACL permissions."},
      {1, "ACL SETUSER u (+sort %R~*)", "+OK"},
      {2, "SORT a BY w* GET #", "*0"},
      {3, "AUTH u p", kWrongPassword},
      {2, "RESET; ACL WHOAMI; GET k", "+RESET default v"},
      {1, "ACL SETUSER default -get", "+OK"},
      {2, "GET k", "-NOPERM User default has no permissions to run the 'get' command"},
      {1, "ACL SETUSER default off", "+OK"},
      {2, "RESET; PING", "+RESET -NOAUTH Authentication required."},
  });
}

TEST(AclRights, OnlyRestrictedUsersLeaveTheFastPath) {
  TestServer server;
  const TestClient client = log_in(server, "+@all ~* &*");
  EXPECT_FALSE(client.session().has(kRestricted));
  server.run("ACL SETUSER u -keys");
  EXPECT_TRUE(client.session().has(kRestricted));
  server.run("ACL SETUSER u +@all");
  EXPECT_FALSE(client.session().has(kRestricted));
}

TEST(AclRights, AreCheckedWhenQueuedAndAgainWhenRun) {
  expect_dialogue({
      {1, "ACL SETUSER u on nopass +@all ~a ~b", "+OK"},
      {2, "AUTH u x; MULTI", "+OK +OK"},
      {2, "GET c", kNoKey},
      {2, "EXEC", "-EXECABORT Transaction discarded because of previous errors."},
      {2, "MULTI; INCR a; INCR b", "+OK +QUEUED +QUEUED"},
      {1, "ACL SETUSER u resetkeys ~a", "+OK"},
      {2, "EXEC",
       "*2 :1 -NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. This "
       "command is no longer allowed for the following reason: no permission to touch the specified keys"},
      {2, "DEL a; BLPOP a 0", ":1"},
      {3, "BLPOP a 0", ""},
      {1, "ACL SETUSER u resetkeys; RPUSH a item", "+OK :1"},
      {2, "", kNoKey},
      {3, "", "*2 a item"},
  });
}

TEST(AclRights, AreCheckedForScripts) {
  TestServer server;
  TestClient client = log_in(server, "+@all ~a");
  EXPECT_EQ(client.call({"EVAL", "return redis.acl_check_cmd('get', 'b')", "0"}), "$-1\r\n");
  EXPECT_EQ(ask(server, "ACL LOG"), "*0");
  EXPECT_EQ(client.call({"EVAL", "return redis.pcall('get', 'b')", "0"}),
            "-ERR ACL failure in script: No permissions to access a key\r\n");
  EXPECT_THAT(ask(server, "ACL LOG"), HasSubstr("reason key context lua object b username u"));
}

TEST(AclUsers, SubscribersThatLoseAChannelAreClosed) {
  struct Case {
    std::string subscription, change;
    bool stays;
  };
  const Case cases[] = {
      {"SUBSCRIBE ab", "-@all resetchannels &ab", true}, {"SUBSCRIBE ab", "resetchannels (&a?)", true},
      {"SUBSCRIBE ab ac", "resetchannels &ab", false},   {"SSUBSCRIBE ab", "resetchannels", false},
      {"PSUBSCRIBE a*", "resetchannels &b &a*", true},   {"PSUBSCRIBE a*", "resetchannels &?*", false},
  };
  for (const Case& c : cases) {
    TestServer server;
    TestClient client = log_in(server, "+@all &a*");
    client.run(c.subscription);
    server.run("ACL SETUSER u " + c.change);
    EXPECT_EQ(client.is_open(), c.stays) << c.subscription << ", " << c.change;
  }
}

TEST(AclUsers, OneWhoDeletesItselfGainsNoRights) {
  TestServer server;
  TestClient client = log_in(server, "+@all ~*");
  const TestClient other = log_in(server, "");
  EXPECT_THAT(flattened(client.run("MULTI; ACL DELUSER u; SET k v; EXEC; SET k v")), HasSubstr("*2 :1 -NOPERM"));
  EXPECT_FALSE(client.is_open());
  EXPECT_FALSE(other.is_open());
  EXPECT_EQ(ask(server, "EXISTS k; ACL USERS"), ":0 *1 default");
}

TEST(AclUsers, ShowInClientListAndKill) {
  TestServer server;
  const TestClient client = log_in(server, "");
  const TestClient other = server.connect();
  EXPECT_THAT(server.run("CLIENT LIST ID 2"), HasSubstr(" user=u "));
  EXPECT_EQ(server.run("CLIENT KILL USER u"), ":1\r\n");
  EXPECT_FALSE(client.is_open());
  EXPECT_TRUE(other.is_open());
}

TEST(AclUsers, ProtectedModeGoesByTheDefaultUser) {
  TestServer server;
  server.run("ACL SETUSER u on >p");
  EXPECT_FALSE(server.engine().sessions().open({.is_local = false}));
  server.run("ACL SETUSER default >p");
  EXPECT_TRUE(server.engine().sessions().open({.is_local = false}));
}

TEST(AclPasswords, StayOutOfTheLogs) {
  TestServer server("--slowlog-log-slower-than 0");
  TestClient monitor = server.connect();
  monitor.run("MONITOR");
  std::string seen = server.run(
      "ACL SETUSER u on >hunter2 +@all; ACL DRYRUN u AUTH hunter2; AUTH u hunter2x; HELLO 2 AUTH u hunter2; "
      "CONFIG SET requirepass hunter2; ACL LIST; ACL LOG; SLOWLOG GET -1");
  seen += monitor.take() + testing::PrintToString(server.host().log().lines);
  EXPECT_THAT(seen, HasSubstr("(redacted)"));
  EXPECT_THAT(seen, Not(HasSubstr("hunter2")));
}

TEST(AclPasswords, AreGeneratedToLength) {
  TestServer server;
  EXPECT_THAT(ask(server, "ACL GENPASS; ACL GENPASS 5"), testing::MatchesRegex("[0-9a-f]{64} [0-9a-f]{2}"));
  EXPECT_EQ(ask(server, "ACL GENPASS 4096").size(), 1024U);
  EXPECT_NE(server.run("ACL GENPASS"), server.run("ACL GENPASS"));
}

TEST(AclLog, CountsRepeatsAndIsBounded) {
  TestServer server("--acllog-max-len 3");
  TestClient client = log_in(server, "+get +publish");
  client.run("GET a; PING");
  server.advance_ms(60'000);
  client.run("GET a");
  server.advance_ms(500);
  EXPECT_THAT(ask(server, "ACL LOG 1"),
              testing::MatchesRegex(R"(\*1 \*20 count :2 reason key context toplevel object a username u age-seconds )"
                                    "0.5 client-info id=2 .* entry-id :0 timestamp-created :1800000000000 "
                                    "timestamp-last-updated :1800000060000"));
  client.run("PING; PUBLISH c m; AUTH " + std::string(3000, 'n') + " x");
  const auto& records = server.engine().acl().log().records();
  ASSERT_EQ(records.size(), 3U);
  EXPECT_EQ(records[0].user_name.size(), 1024U);
  EXPECT_EQ(records[2].count, 1U) << "its forerunner was more than a minute old";
  EXPECT_THAT(server.run("INFO stats"), HasSubstr("auth:1\r\nacl_access_denied_cmd:2\r\nacl_access_denied_key:2\r\n"
                                                  "acl_access_denied_channel:1\r\n"));
  EXPECT_EQ(ask(server, "ACL LOG RESET; ACL LOG"), "+OK *0");
}

TEST(Strangers, HoldLittleInputAndOutput) {
  TestServer server("--requirepass secret");
  const Account& memory = server.engine().sessions().memory();
  TestClient client = server.connect();
  const std::size_t before = memory.bytes();
  client.send_raw("\n*");
  client.send_raw("0\r\n" + std::string(60'000, '\n') + "*2\r\n$4\r\nAUTH\r\n$16000\r\n");
  for (int piece = 0; piece < 4; ++piece) {
    client.send_raw(std::string(1000, 'x'));
    EXPECT_LT(memory.bytes() - before, 9000U);
  }
  EXPECT_TRUE(client.is_open());
  client.send_raw(std::string(100, 'x'));
  EXPECT_FALSE(client.is_open());

  TestClient echoed = server.connect();
  EXPECT_EQ(echoed.call({"HELLO", "2", std::string(16'000, 'x')}), "");
  EXPECT_FALSE(echoed.is_open());

  TestClient known = server.connect();
  EXPECT_GT(known.run("AUTH secret; ECHO " + std::string(20'000, 'x') + "; RESET").size(), 20'000U);
  EXPECT_TRUE(known.is_open());
}

TEST(Strangers, AFirstPipelineOutlastsAPause) {
  TestServer server("--requirepass secret");
  server.run("AUTH secret; CLIENT PAUSE 10");
  TestClient client = server.connect();
  EXPECT_EQ(client.run("AUTH secret; SET k " + std::string(20'000, 'x')), "");
  server.advance_ms(20);
  EXPECT_EQ(client.take(), "+OK\r\n+OK\r\n");
}

TEST(RenameCommand, ChangesWhatClientsCallButNotWhatRulesName) {
  expect_dialogue(
      {
          {1, "FLUSHALL", "-ERR unknown command 'FLUSHALL'"},
          {1, "CONFIG", "-ERR unknown command 'CONFIG'"},
          {1, "CFG GET port", "*2 port 6379"},
          {1, "COMMAND LIST FILTERBY PATTERN flush*", "*1 flushdb"},
          {2, "AUTH u x; cfg get port", "+OK *2 port 6379"},
          {2, "cfg resetstat", "-NOPERM User u has no permissions to run the 'config|resetstat' command"},
      },
      "--rename-command FLUSHALL '' --rename-command config Cfg --user u on nopass +config|get -flushall");
}

// An engine that starts from /f.conf, which may use /other.
struct FromFiles {
  explicit FromFiles(std::string_view settings, std::string_view other = "", std::vector<std::string> flags = {}) {
    host.files().contents = {{"/f.conf", std::string(settings)}, {"/other", std::string(other)}};
    flags.insert(flags.begin(), "/f.conf");
    EXPECT_EQ(config.load(flags).message(), "");
    engine.emplace(config, host);
    install_commands(*engine);
    error = engine->finish_setup().message();
  }

  Acl& acl() { return engine->acl(); }
  std::string rewritten() {
    const Status written = config.rewrite();
    return written ? host.files().contents["/f.conf"] : std::string(written.message());
  }

  FakeHost host;
  Config config{host.files()};
  std::optional<Engine> engine;
  std::string error;
};

TEST(AclFiles, MistakesAreNamedWithTheirPlace) {
  using namespace std::string_view_literals;
  const std::string_view cases[][3] = {
      {"user", "", "/f.conf:1: user: a user needs a name"},
      {"user a\nuser a", "", "/f.conf:2: user: Duplicate user \"a\""},
      {"user a on +gett", "", "/f.conf:1: user: rule 2, \"+gett\": Unknown command or category name in ACL"},
      {"user a\naclfile /other", "", "/f.conf:1: user: declare users either here or in the aclfile, not in both"},
      {"aclfile /other", "\nusr a", "/other:2: a line should start with the word user, then a plain space and a name"},
      {"aclfile /other", "user a >top -secret", "/other:1: rule 2: Unknown command or category name in ACL"},
      {"aclfile /other", "user a (+get", "/other:1: Unmatched parenthesis in selector definition"},
      {"aclfile /other", "u\0s\0"sv, "/other:1: a zero byte: the file must be UTF-8 or ASCII text, not UTF-16"},
      {"rename-command get set", "", "/f.conf:1: rename-command: Target command name already exists"},
      {"rename-command get", "",
       "/f.conf:1: rename-command: wrong number of arguments: it takes a command and its new name"},
  };
  for (const auto& [settings, other, error] : cases) {
    EXPECT_EQ(FromFiles(settings, other).error, error);
  }
}

TEST(AclFiles, AreReadAsPeopleSaveThem) {
  for (const std::string_view content : {
           "user a on >a ~k (+get ~j)",
           "\xef\xbb\xbfuser a on >a ~k (+get ~j)\r\n",
           "\r\n# A comment.\r \t\r\n\tUSER\ta  ON\t>a ~k ( +GET\t~j ) \t\n\n",
       }) {
    FromFiles node("aclfile /other", content);
    ASSERT_EQ(node.error, "");
    EXPECT_EQ(node.acl().find("a")->description(),
              "user a on sanitize-payload #" + kHashOfA + " ~k resetchannels -@all (~j resetchannels -@all +get)");
  }
}

TEST(AclFiles, RequirepassHoldsUnlessTheDefaultUserIsDeclared) {
  EXPECT_FALSE(FromFiles("requirepass p\naclfile /other", "user a").acl().default_user().accepts("x"));
  FromFiles declared("requirepass p\nuser default on nopass");
  EXPECT_TRUE(declared.acl().default_user().accepts("x"));
  EXPECT_THAT(declared.host.log().lines, testing::Contains(HasSubstr("requirepass has no effect")));
}

TEST(AclFiles, LoadChangesAllOrNothing) {
  FromFiles node("aclfile /other", "user kept on nopass +@all ~* &*\nuser gone on nopass");
  const auto open_as = [&](const std::string& name) -> Session& {
    Session& session = **node.engine->sessions().open({});
    node.engine->dispatcher().serve(session, "AUTH " + name + " x\n");
    return session;
  };
  const Session& kept = open_as("kept");
  const Session& gone = open_as("gone");
  node.host.files().contents["/other"] = "user kept +get\nuser new oops";
  EXPECT_THAT(std::string(node.acl().load_file().message()),
              testing::StartsWith("ERR /other:2: rule 1: Syntax error. "));
  EXPECT_FALSE(kept.has(kRestricted) || gone.has(kClosing));

  node.host.files().contents["/other"] = "user kept +get";
  EXPECT_TRUE(node.acl().load_file());
  EXPECT_EQ(kept.user, node.acl().find("kept"));
  EXPECT_TRUE(kept.has(kRestricted) && !kept.has(kClosing) && gone.has(kClosing));
}

TEST(AclFiles, RewriteKeepsUsersInPlace) {
  const std::string rest = " sanitize-payload resetchannels -@all";
  FromFiles node("user a on\r\n# Next.\r\nuser b on\r\nuser c on\r\ninclude /other\r\n", "user i", {"--user", "c"});
  node.acl().remove_user("b");
  EXPECT_TRUE(node.acl().set_user("d", {}));
  EXPECT_EQ(node.rewritten(), "user a on" + rest + "\r\n# Next.\r\nuser c off" + rest +
                                  "\r\ninclude /other\r\n\r\n# Added by CONFIG REWRITE\r\nuser d off" + rest + "\r\n");
  node.acl().remove_user("i");
  EXPECT_EQ(node.rewritten(), "user 'i' has changed, but is declared in an included file");
}

}  // namespace
}  // namespace flywheel
