#include <gmock/gmock.h>

#include "flywheel/engine/feed.h"
#include "harness/effects.h"
#include "scripts.h"

namespace flywheel {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kOom = "-OOM command not allowed when used memory > 'maxmemory'.";
constexpr std::string_view kReadOnlyScript = "-ERR Write commands are not allowed from read-only scripts.";

TEST(Eval, TurnsValuesIntoReplies) {
  expect_scripts({
      {"return {KEYS, ARGV}", "*2 *1 key *1 7"},
      {"return {7.9, -7.9, true, false, 'x', nil, 1}", "*5 :7 :-7 :1 $-1 x"},
      {"return {1e30, 0/0}", "*2 :-9223372036854775808 :-9223372036854775808"},
      {"return", "$-1"},
      {"return type", "$-1"},
      {"return {ok='a\\nb'}", "+a b"},
      {"return {1, {err='MY a\\r\\nb\\n'}}", "*2 :1 -MY a  b"},
      {"return {err=1, ok=2, 3}", "*1 :3"},
      {"return {{double=1.5}, {map={a=1}}, {set={a=0}}, {big_number='12'}}", "*4 1.5 *2 a :1 *1 a 12"},
      {"return setmetatable({}, {__index=function() return 'x' end})", "*0"},
      {"return {redis.error_reply('x'), redis.error_reply('-MY x'), redis.status_reply('s')}", "*3 -ERR x -MY x +s"},
      {"redis.setresp(3) return {true, false}", "*2 :1 :0"},
  });
  expect_scripts(
      {
          {"return {true, false, {double=1.5}, {map={a=1}}, {set={a=0}}}", "*5 :1 _ ,1.5 %1 a :1 ~1 a"},
          {"return {{big_number='1\\n2'}, {verbatim_string={format='md', string='x'}}}", "*2 (1 2 =5 md :x"},
          {"redis.setresp(3) return {true, false}", "*2 #t #f"},
          {"redis.call('hset', 'h', 'f', 'v') return redis.call('hgetall', 'h')", "*2 f v"},
      },
      "", "HELLO 3");
}

TEST(Eval, TurnsRepliesIntoValues) {
  expect_scripts(
      {
          {"return cjson.encode{redis.call('ping'), redis.call('get', 'no'), redis.call('zscore', 'z', 'm')}",
           R"([{"ok":"PONG"},false,"1.5"])"},
          {"return cjson.encode(redis.call('scan', 0, 'match', 'h'))", R"(["0",["h"]])"},
          {"return {redis.call('lrange', 'no', 0, -1), redis.call('lpop', 'no', 1) == false}", "*2 *0 :1"},
          {"redis.setresp(3) return cjson.encode{redis.call('zscore', 'z', 'm'), redis.call('hgetall', 'h'), "
           "redis.call('smembers', 's'), redis.call('sunion', 's', 'no'), redis.call('get', 'no') == nil}",
           R"([{"double":1.5},{"map":{"f":"v"}},{"set":{"m":true}},{"set":{"m":true}},true])"},
          {"redis.setresp(3) return redis.call('info', 'nosuch').verbatim_string.format", "txt"},
          {"redis.setresp(3) return redis.call('command', 'docs').map.xadd.map.group", "stream"},
          {"return coroutine.wrap(function() return redis.call('hgetall', 'h') end)()", "*2 f v"},
      },
      "", "ZADD z 1.5 m; HSET h f v; SADD s m");
}

TEST(Eval, SpellsNumbersAsClientsExpect) {
  expect_scripts({
      {"local t = {1e15, 3.0, 0.1, 92233720368547758, 1790000000123 * 4096, 1e21, 1/3, -1/0} "
       "for i, n in ipairs(t) do t[i] = redis.call('echo', n) end return t",
       "*8 1000000000000000 3 0.1 92233720368547760 7331840000503808 1e+21 0.3333333333333333 -inf"},
      {"return {KEYS[1] .. ':' .. 2 / 2, tostring(1e15), math.max(5, '30000'), table.getn{1, 2}}",
       "*4 key:1 1e+15 :30000 :2"},
      {"local t = {} for i = 1, 7990 do t[i] = i end return #redis.call('mget', unpack(t))", ":7990"},
      {"return unpack({}, 1, 8000)", "-ERR user_script:1: too many results to unpack"},
      {"return unpack({}, -2^31, 2^31 - 1)", "-ERR user_script:1: too many results to unpack"},
  });
}

TEST(Eval, ReportsErrors) {
  expect_scripts({
      {"redis.call('set', 'k', 1) return redis.call('lpop', 'k')",
       "-WRONGTYPE Operation against a key holding the wrong kind of value"},
      {"return redis.call('nosuch')", "-ERR Unknown Redis command called from script"},
      {"return redis.call('get')", "-ERR Wrong number of args calling Redis command from script"},
      {"return redis.call('multi')", "-ERR This Redis command is not allowed from script"},
      {"return redis.call('debug', 'sleep', 0)", "-ERR This Redis command is not allowed from script"},
      {"return redis.call('eval', 'return 1', 0)", "-ERR This Redis command is not allowed from script"},
      {"return redis.call('get', {})", "-ERR Lua redis lib command arguments must be strings or integers"},
      {"return redis.pcall('incrby', 'k', 'x').err", "ERR value is not an integer or out of range"},
      {"return {pcall(redis.call, 'incrby', 'k', 'x')}", "*2 $-1 ERR value is not an integer or out of range"},
      {"assert(false, 'no')", "-ERR user_script:1: no"},
      {"error{err='MY a\\r\\nb'}", "-MY a  b"},
      {"error{}", "-ERR unknown error"},
      {"error()", "-ERR nil"},
      {"return +", "-ERR Error compiling script (new function): user_script:1: unexpected symbol near '+'"},
      {"#!lua flags=x\nreturn 1", "-ERR Unexpected flag in script shebang: x"},
      {"#!lua flags=no-writes\r\nreturn redis.call('publish', 'c', 1)", kReadOnlyScript},
  });
  TestServer server;
  EXPECT_EQ(server.call({"EVAL", "#!lua\n\nredis.call('get')", "0"}),
            "-ERR Wrong number of args calling Redis command from script script: " +
                flattened(server.call({"SCRIPT", "LOAD", "#!lua\n\nredis.call('get')"})) + ", on @user_script:3.\r\n");
  EXPECT_EQ(flattened(server.run("EVAL x -1; EVAL x 1; EVALSHA abc 0")),
            "-ERR Number of keys can't be negative -ERR Number of keys can't be greater than number of args "
            "-NOSCRIPT No matching script. Please use EVAL.");
  EXPECT_THAT(server.call({"EVAL_RO", "redis.call('del', 'k')", "0"}), StartsWith(kReadOnlyScript));
  EXPECT_THAT(server.run("SCRIPT DEBUG YES"), StartsWith("-ERR SCRIPT DEBUG is not supported"));
}

TEST(Eval, CountsEachErrorOnce) {
  TestServer server;
  eval(server, "redis.call('incrby', 'k', 'x')");
  eval(server, "return redis.pcall('get')");
  eval(server, "return {err='MY x'}");
  EXPECT_EQ(info_field(server, "errorstat_ERR"), "count=2");
  EXPECT_EQ(info_field(server, "errorstat_MY"), "count=1");
  EXPECT_THAT(info_field(server, "cmdstat_eval"), HasSubstr("rejected_calls=0,failed_calls=3"));
  EXPECT_THAT(info_field(server, "cmdstat_get"), HasSubstr("rejected_calls=1,failed_calls=0"));
}

TEST(Eval, IsOneStepOnItsOwnDatabase) {
  expect_dialogue({
      {2, "BLPOP list 0", ""},
      {1, R"x(EVAL "redis.call('rpush', 'list', 1, 2) return redis.call('lpop', 'list')" 0)x", "1"},
      {2, "", "*2 list 2"},
      {1, R"x(EVAL "return redis.call('blpop', 'list', 0)" 0)x", "$-1"},
      {1, R"x(EVAL "redis.call('select', 1) redis.call('set', 'k', 1) error('x', 0)" 0; EXISTS k; SELECT 1; GET k)x",
       "-ERR x script: 5078e4ca5f6192d20ab46aa6ecdbd7036e0bac97, on @user_script:1. :0 +OK 1"},
      {1, R"x(MULTI; EVAL "return redis.call('incr', 'k')" 0; EXEC)x", "+OK +QUEUED *1 :2"},
  });
}

TEST(Eval, SeesTimeStandStill) {
  TestServer server("--busy-reply-threshold 0");
  server.host().clock().step_us = 1000;
  EXPECT_EQ(eval(server, "redis.call('set', 'k', 1, 'px', 2) for i = 1, 1e5 do end return redis.call('pttl', 'k')"),
            ":2");
}

TEST(Eval, ReplicatesItsEffectsAsOneStep) {
  struct Commits : FeedListener {
    void on_commit() override { ++count; }
    int count = 0;
  } commits;
  TestServer server;
  const EffectRecorder recorder(server);
  const Feed::Switch listening = server.engine().feed().add(commits, Feed::Topic::kEffects);
  listening.set(true);
  eval(server, "redis.call('sadd', 's', 'a') redis.call('get', 'k') redis.call('spop', 's') error('late')");
  server.run("SCRIPT LOAD return; SCRIPT FLUSH");
  listening.set(false);
  EXPECT_EQ(recorder.commands(), "sadd s a; DEL s");
  EXPECT_EQ(commits.count, 1);
}

TEST(Eval, ShowsMonitorsItsLineFirst) {
  TestServer server;
  TestClient monitor = server.connect();
  monitor.run("MONITOR");
  server.call({"EVAL", "redis.call('select', 2) redis.call('get', 1)", "0"});
  EXPECT_EQ(monitor.take(),
            "+1800000000.000000 [0 127.0.0.1:50000] \"EVAL\" \"redis.call('select', 2) redis.call('get', 1)\" \"0\"\r\n"
            "+1800000000.000000 [2 lua] \"select\" \"2\"\r\n+1800000000.000000 [2 lua] \"get\" \"1\"\r\n");
}

TEST(Eval, TracksTheKeysThatItReads) {
  expect_dialogue({
      {1, "HELLO 3; CLIENT TRACKING ON OPTIN; CLIENT CACHING YES", kAnyReply},
      {1, R"x(EVAL_RO "redis.call('get', 'a') redis.call('get', 'b')" 1 declared; GET c)x", "_ _"},
      {2, "MSET a 1 b 1 c 1 declared 1", "+OK"},
      {1, "", ">2 invalidate *1 a >2 invalidate *1 b"},
  });
}

TEST(Eval, FollowsItsFlagsOverMaxmemory) {
  expect_scripts(
      {
          {"return redis.call('get', 'k')", "$-1"},
          {"return redis.call('set', 'k', 1)", kOom},
          {"redis.call('del', 'k') return redis.call('set', 'k', 1)", "+OK"},
          {"#!lua\nreturn 1", kOom},
          {"#!lua flags=no-writes\nreturn 1", ":1"},
          {"#!lua flags=allow-oom\nreturn redis.call('set', 'k', 1)", "+OK"},
      },
      "--maxmemory 1");
}

TEST(Eval, HasItsCallersRights) {
  expect_scripts(
      {
          {"return {redis.acl_check_cmd('get', 'key'), redis.acl_check_cmd('get', 'other'), redis.call('get', 'key')}",
           "*3 :1 $-1 $-1"},
          {"return redis.call('get', 'other')", "-ERR ACL failure in script: No permissions to access a key"},
          {"#!lua flags=no-writes\nreturn redis.call('del', 'key')",
           "-ERR ACL failure in script: User u has no permissions to run the 'del' command"},
      },
      "", "ACL SETUSER u on nopass +eval +get ~key; AUTH u x");
}

TEST(Eval, WaitsForAPauseUnlessItCannotWrite) {
  expect_dialogue({
      {1, "CLIENT PAUSE 100 WRITE", "+OK"},
      {2, R"(EVAL_RO "return 1" 0; EVAL "#!lua flags=no-writes\nreturn 2" 0; EVAL "return 3" 0)", ":1 :2"},
      {3, R"(MULTI; EVAL "#!lua flags=no-writes\nreturn 2" 0; EXEC)", "+OK +QUEUED *1 :2", 101},
      {2, "", ":3"},
  });
}

TEST(ScriptCache, EvictsOnlyWhatEvalGaveAndWasNotUsed) {
  TestServer server;
  const auto sha = [&](const std::string& text) { return eval(server, "return redis.sha1hex('" + text + "')"); };
  const std::string loaded = sha("return 0");
  const std::string used = sha("return 1");
  const std::string unused = sha("return 2");
  EXPECT_EQ(used, "e0e1f9fabfc9d4800c877a703b823ac0578ff8db");
  server.run(R"(SCRIPT FLUSH; EVAL "return 0" 0; SCRIPT LOAD "return 0"; EVAL "return 1" 0; EVAL "return 2" 0)");
  EXPECT_EQ(server.run("EVALSHA E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0"), ":1\r\n");
  for (int number = 3; number < 502; ++number) {
    eval(server, "return " + std::to_string(number));
  }
  const std::string exists = "SCRIPT EXISTS " + loaded + " " + used + " " + unused;
  EXPECT_EQ(flattened(server.run(exists)), "*3 :1 :1 :0");
  EXPECT_EQ(info_field(server, "number_of_cached_scripts"), "501");
  EXPECT_EQ(info_field(server, "evicted_scripts"), "1");

  const std::size_t full_bytes = std::stoul(info_field(server, "used_memory_lua"));
  EXPECT_EQ(flattened(server.run("SCRIPT FLUSH; CONFIG RESETSTAT; " + exists)), "+OK +OK *3 :0 :0 :0");
  EXPECT_LT(std::stoul(info_field(server, "used_memory_lua")), full_bytes - 500 * 100);
  EXPECT_EQ(info_field(server, "evicted_scripts"), "0");
}

TEST(ScriptCache, BoundsTheBytesOfEvalTexts) {
  TestServer server;
  for (const char letter : {'a', 'b', 'c'}) {
    eval(server, "--" + std::string(22 << 20, letter));
  }
  EXPECT_EQ(info_field(server, "number_of_cached_scripts"), "2");
}

std::string library(const std::string& name, const std::string& function, const std::string& body = "return 1") {
  return "#!lua name=" + name + "\nlocal n = 0 redis.register_function('" + function + "', function(keys, args) " +
         body + " end)";
}

std::string load(TestServer& server, const std::string& code, const std::string& option = "REPLACE") {
  return flattened(option.empty() ? server.call({"FUNCTION", "LOAD", code})
                                  : server.call({"FUNCTION", "LOAD", option, code}));
}

TEST(Function, LoadsRunsAndSurvivesFlushes) {
  TestServer server;
  EXPECT_EQ(load(server, library("lib", "Count", "n = n + 1 return {n, keys, args, math.abs(-1)}")), "lib");
  EXPECT_EQ(flattened(server.run("FCALL count 1 k a; FLUSHALL; SCRIPT FLUSH; FCALL COUNT 0")),
            "*4 :1 *1 k *1 a :1 +OK +OK *4 :2 *0 *0 :1");
  EXPECT_EQ(flattened(server.run("FCALL_RO count 0; FCALL nosuch 0")),
            "-ERR Can not execute a script with write flag using *_ro command. -ERR Function not found");
  EXPECT_EQ(load(server,
                 "#!lua name=lib\r\nredis.register_function{function_name='ro', description='d', flags={'no-writes'}, "
                 "callback=function() return redis.call('del', 'k') end}"),
            "lib");
  EXPECT_EQ(flattened(server.run("FCALL_RO ro 0; FCALL count 0")),
            std::string(kReadOnlyScript) + " script: ro, on @user_function:2. -ERR Function not found");
  EXPECT_EQ(flattened(server.run("FUNCTION LIST LIBRARYNAME L*; FUNCTION LIST LIBRARYNAME x")),
            "*1 *6 library_name lib engine LUA functions *1 *6 name ro description d flags *1 +no-writes *0");
  EXPECT_EQ(flattened(server.run("FUNCTION DELETE lib; FUNCTION DELETE lib; FUNCTION STATS")),
            "+OK -ERR Library not found *4 running_script $-1 engines *2 LUA *4 libraries_count :0 functions_count :0");
}

TEST(Function, ALoadThatFailsChangesNothing) {
  TestServer server;
  server.host().clock().step_us = 1000;
  load(server, library("a", "f"));
  load(server, library("b", "g"));
  const std::string before = server.run("FUNCTION DUMP");
  const std::string registering = "-ERR Error registering functions: ERR ";
  EXPECT_EQ(load(server, library("a", "f"), ""), "-ERR Library 'a' already exists");
  EXPECT_EQ(load(server, library("a", "G")), "-ERR Function G already exists");
  EXPECT_EQ(load(server, "#!lua name=a\n"), "-ERR No functions registered");
  EXPECT_EQ(load(server, "return 1"), "-ERR Missing library metadata");
  EXPECT_EQ(load(server, library("a", "h") + " while true do end"), registering + "FUNCTION LOAD timeout");
  EXPECT_EQ(load(server, library("a", "h") + " redis.register_function('H', function() end)"),
            registering + "Function already exists in the library");
  EXPECT_EQ(load(server, library("a", "h") + " redis.call('ping')"),
            registering + "user_function:2: Script attempted to access nonexistent global variable 'call'");
  EXPECT_EQ(server.run("FUNCTION DUMP"), before);
  EXPECT_EQ(flattened(server.run("FCALL f 0; FCALL h 0")), ":1 -ERR Function not found");
}

TEST(Function, RestoresByItsPolicy) {
  TestServer server;
  load(server, library("a", "f", "return 'dumped'"));
  const std::string payload = flattened(server.run("FUNCTION DUMP"));
  const auto restore = [&](const std::string& bytes, const std::string& policy) {
    return flattened(server.call({"FUNCTION", "RESTORE", bytes, policy}));
  };
  load(server, library("a", "f"));
  load(server, library("b", "g"));
  EXPECT_EQ(restore(payload, "APPEND"), "-ERR Library a already exists");
  EXPECT_EQ(restore(payload, "REPLACE"), "+OK");
  EXPECT_EQ(flattened(server.run("FCALL f 0; FCALL g 0; FUNCTION DELETE a")), "dumped :1 +OK");
  load(server, library("b", "f"));
  EXPECT_EQ(restore(payload, "REPLACE"), "-ERR Function f already exists");

  for (std::size_t at = 0; at < payload.size(); ++at) {
    std::string damaged = payload;
    damaged[at] ^= 1;
    EXPECT_EQ(restore(damaged, "FLUSH"), "-ERR DUMP payload version or checksum are wrong");
  }
  const std::string unchecked_footer = '\x0b' + std::string(9, '\0');
  for (const std::string body :
       {"\xf5", "\xf5\x05x", "\xf5\x81\xff\xff\xff\xff\xff\xff\xff\xff", "\xf5\xc3\x01\x09\xff"}) {
    EXPECT_EQ(restore(body + unchecked_footer, "FLUSH"), "-ERR Failed loading library payload");
  }
  EXPECT_EQ(server.run("FCALL f 0"), ":1\r\n");
  EXPECT_EQ(restore(payload, "FLUSH"), "+OK");
  EXPECT_EQ(flattened(server.run("FUNCTION DUMP")), payload);
}

TEST(Function, ReplicatesItsOwnWrites) {
  TestServer server;
  load(server, library("a", "f", "return redis.call('incr', 'n')"));
  const EffectRecorder recorder(server);
  server.run("FCALL f 0; FUNCTION DELETE nosuch; FUNCTION DELETE a; FUNCTION FLUSH");
  EXPECT_EQ(recorder.commands(), "incr n; FUNCTION DELETE a; FUNCTION FLUSH");

  TestServer replica;
  load(server, library("b", "g"));
  server.call({"FUNCTION", "RESTORE", flattened(server.run("FUNCTION DUMP")), "REPLACE"});
  EXPECT_THAT(recorder.commands(), HasSubstr("; FUNCTION RESTORE "));
  replica.run(recorder.commands());
  EXPECT_EQ(replica.run("FCALL g 0"), ":1\r\n");
}

}  // namespace
}  // namespace flywheel
