#include <gmock/gmock.h>

#include <memory>

#include "../../src/script/lua.h"
#include "flywheel/base/random.h"
#include "harness/long_form.h"
#include "scripts.h"

namespace flywheel {
namespace {

using testing::EndsWith;
using testing::StartsWith;

constexpr std::string_view kNoMemory = "-ERR not enough memory: Lua would pass 'flywheel-lua-max-memory'";
constexpr std::string_view kKilled = "-ERR Script killed by user with SCRIPT KILL...";
constexpr std::string_view kBusy =
    "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";

TEST(Sandbox, OffersOnlyTheseGlobals) {
  expect_scripts({
      {"local t = {} for name in pairs(_G) do t[#t + 1] = name end table.sort(t) return table.concat(t, ' ')",
       "ARGV KEYS _G _VERSION assert bit cjson cmsgpack collectgarbage coroutine error gcinfo getmetatable ipairs load "
       "loadstring math next os pairs pcall rawequal rawget rawset redis select server setmetatable string struct "
       "table tonumber tostring type unpack xpcall"},
      {"return {next(os), next(os, 'clock') == nil, server == redis}", "*3 clock :1 :1"},
      {"return io", "-ERR user_script:1: Script attempted to access nonexistent global variable 'io'"},
      {"return loadstring('return ARGV[1]')()", "7"},
      {"local t = {'return ', 4, '2'} return load(function() return table.remove(t, 1) end)()", ":42"},
      {"return {select(2, loadstring(string.dump(function() end), '=code'))}",
       "*1 code:1: unexpected symbol near 'char(27)'"},
      {"local t = {string.dump(function() end)} return {select(2, load(function() return table.remove(t) end))}",
       "*1 (load):1: unexpected symbol near 'char(27)'"},
      {"\x1bLua", "-ERR Error compiling script (new function): user_script:1: unexpected symbol near 'char(27)'"},
  });
}

// Walks all that a script can reach, by every way of reading, and tries every way of writing on each table.
TEST(Sandbox, NoReachableTableCanBeChanged) {
  TestServer server;
  const std::string reply = eval(server, R"(
      local seen, tables = {[KEYS] = true, [ARGV] = true}, 0
      local function visit(t)
        if type(t) ~= 'table' or seen[t] then return end
        seen[t], tables = true, tables + 1
        local first = next(t)
        for _, write in ipairs{
            function() t.fresh = 1 end, function() t[first] = nil end, function() rawset(t, first, 1) end,
            function() setmetatable(t, nil) end, function() table.insert(t, 1) end} do
          local worked, why = pcall(write)
          assert(not worked and why:find('readonly table'), why)
        end
        visit(getmetatable(t))
        visit((select(2, pairs(t))))
        table.foreach(t, function(key, value) visit(value) visit(rawget(t, key)) visit(getmetatable(value)) end)
      end
      visit(_G)
      return tables)");
  EXPECT_EQ(reply, ":13");
  EXPECT_THAT(eval(server, "loadstring('x = 1')()"), EndsWith("Attempt to modify a readonly table"));
  EXPECT_THAT(eval(server, "coroutine.wrap(function() x = 1 end)()"), EndsWith("Attempt to modify a readonly table"));
}

TEST(Sandbox, OneScriptLeavesNothingForTheNext) {
  expect_scripts({
      {"KEYS[1] = 'changed' KEYS.more = 1 redis.setresp(3) cjson.encode_number_precision(2)", "$-1"},
      {"return {KEYS[1], KEYS.more == nil, redis.call('get', 'no') == false, cjson.encode(1.2345)}",
       "*4 key :1 :1 1.2345"},
      {"collectgarbage('setpause', 999) collectgarbage('setstepmul', 1) collectgarbage('stop')", "$-1"},
      {"return {collectgarbage('setpause', 200), collectgarbage('setstepmul', 200)}", "*2 :200 :200"},
      {"math.randomseed(5) return {math.random(1000), math.random(5, 1000)}", "*2 :525 :276"},
      {"local drawn = math.random() math.randomseed(5) math.random() math.random() return drawn ~= math.random()",
       ":1"},
  });
}

TEST(Bounds, MemoryRunsOutWithAnErrorAndComesBack) {
  TestServer server("--flywheel-lua-max-memory 8mb");
  server.run("SETRANGE huge 9000000 x; SETRANGE large 1000000 x; SADD set member");
  const std::size_t idle_bytes = std::stoul(info_field(server, "used_memory_lua"));
  for (const std::string_view script : {
           "local t = {} for i = 1, 1e9 do t[i] = {} end",
           "local s = 'x' while true do s = s .. s end",
           "return ('x'):rep(2^31 - 1)",
           "return redis.call('get', 'huge')",
           "return redis.pcall('srandmember', 'set', -1e7)",
       }) {
    EXPECT_EQ(eval(server, script), kNoMemory) << script;
    EXPECT_LT(std::stoul(info_field(server, "used_memory_lua")), idle_bytes + 500'000) << script;
  }
  // Garbage is no reason to fail.
  EXPECT_EQ(eval(server, "for i = 1, 100 do local s = redis.call('get', 'large') .. i end return 1"), ":1");
}

// With Lua's own hash, all these values would share a bucket, and reading them would take many minutes.
TEST(Strings, AllTheirBytesAreHashed) {
  expect_scripts({
      {"local pad, seen = ('x'):rep(600), {} for i = 100001, 300000 do seen[pad .. i .. pad] = i end "
       "collectgarbage() return seen[pad .. 234567 .. pad]",
       ":234567"},
      {"local t, order = {}, {} for i = 1, 4 do t[('k'):rep(40) .. i .. 'x'] = i end "
       "for _, i in pairs(t) do order[#order + 1] = i end return table.concat(order)",
       "4132"},
      // Strings that are dead but not yet swept are found again, and must then survive the sweep.
      {"local kept = {} for i = 1, 1e5 do local name = 'n' .. i % 997 if i % 101 == 0 then kept[i] = name end end "
       "for i, name in pairs(kept) do assert(name == 'n' .. i % 997) end return 1",
       ":1"},
  });
}

TEST(Bounds, RepliesAndRecursionEndInErrors) {
  expect_scripts(
      {
          {"local t = {} t[1] = t t[2] = t return t", "-ERR reached lua stack limit"},
          {"local t = {} t.map = {[t] = t} return t", "-ERR reached lua stack limit"},
          {"local t = {} for i = 1, 60 do t = {t, t} end return t",
           "-ERR the script's reply is larger than 'flywheel-lua-max-memory'"},
          {"local function f() return 1 + f() end return f()", "-ERR user_script:1: stack overflow"},
          {"local function f() return ('a'):gsub('a', f) end return f()", "-ERR C stack overflow"},
          {"return ('a'):rep(3e5):find(('a?'):rep(3e5))", "-ERR user_script:1: pattern too complex"},
          {"return select(2, loadstring(('('):rep(1e5), '=deep'))", "deep:1: chunk has too many syntax levels"},
      },
      "--flywheel-lua-max-memory 8mb");
  TestServer server;
  EXPECT_THAT(eval(server, "local t = {7} for i = 2, 1000 do t = {t} end return t"), EndsWith("*1 *1 :7"));
  EXPECT_EQ(eval(server, "local t = {7} for i = 1, 1000 do t = {t} end return t"), "-ERR reached lua stack limit");
}

// Its other client sends `commands` each time that a script lets it.
class BusyServer : public TestServer {
 public:
  explicit BusyServer(std::string_view commands, std::string_view flags = "--busy-reply-threshold 20")
      : TestServer(flags), other_(connect()) {
    host().clock().step_us = 1000;
    host().on_serve_others = [this, commands] { answers = flattened(other_.run(commands)); };
  }

  std::string answers;

 private:
  TestClient other_;
};

TEST(Busy, NothingOutlastsAKill) {
  BusyServer server("SCRIPT KILL");
  for (const std::string_view script : {
           "while true do end",
           "while true do pcall(function() while true do end end) end",
           "return pcall(function() while true do end end)",
           "local function spin() while true do end end while true do xpcall(spin, spin) end",
           "xpcall(error, function() while true do end end)",
           "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
           "coroutine.resume(coroutine.create(function() while true do end end)) redis.call('set', 'k', 1)",
           "local function f(n) if n > 0 then coroutine.wrap(f)(n - 1) coroutine.wrap(f)(n - 1) end end f(90)",
           "while true do load(math.random) end",
           "table.sort({1, 2}, function() while true do end end)",
           "return ('a'):rep(99):find(('a*'):rep(30) .. 'b')",
           "return ('('):rep(1e6):gsub('%b()', '')",
           "while true do redis.pcall('get', 'k') end",
       }) {
    EXPECT_EQ(eval(server, script), kKilled) << script;
  }
  EXPECT_EQ(eval(server, "return redis.call('exists', 'k')"), ":0");
  EXPECT_EQ(server.run("SCRIPT KILL"), "-NOTBUSY No scripts in execution right now.\r\n");
}

TEST(Busy, OthersAreRefusedAndTheScriptGoesOn) {
  constexpr std::string_view kLong = "redis.call('incr', 'n') for i = 1, 1e5 do end return redis.call('incr', 'n')";
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"GET n", kBusy},
      {"FUNCTION STATS", kBusy},
      {"SHUTDOWN", kBusy},
      {"SCRIPT KILL", "-UNKILLABLE "},
      {"MULTI; EXEC", "+OK -EXECABORT Transaction discarded because of: BUSY "},
      {"RESET", "+RESET"},
  };
  for (const auto& [commands, answer] : cases) {
    BusyServer server(commands);
    EXPECT_EQ(eval(server, kLong), ":2");
    EXPECT_THAT(server.answers, StartsWith(answer));
  }
  BusyServer never("PING", "--lua-time-limit 0");
  EXPECT_EQ(eval(never, kLong), ":2");
  EXPECT_EQ(never.answers, "");
}

TEST(Busy, AShutdownShowsNobodyHalfAScript) {
  BusyServer server("SHUTDOWN NOSAVE");
  TestClient reader = server.connect();
  reader.run("BLPOP list 0");
  server.run(R"(MULTI; EVAL "redis.call('rpush', 'list', 1) while true do end" 0; EVAL "while true do end" 0; EXEC)");
  EXPECT_FALSE(server.client().is_open());
  EXPECT_TRUE(server.host().was_shut_down);
  EXPECT_EQ(reader.take(), "");
}

// Lua's own string library is the model, results and errors alike.
TEST(Patterns, MatchAsLuasOwnDo) {
  const std::string script = R"(
      local text, pattern, out = ARGV[1], ARGV[2], {}
      local function note(...)
        for i = 1, select('#', ...) do out[#out + 1] = type(select(i, ...)) .. tostring((select(i, ...))) end
      end
      local start = #pattern % 9 - 4
      note(pcall(string.find, text, pattern))
      note(pcall(string.find, text, pattern, start * 4, #text % 2 == 0))
      note(pcall(string.match, text, pattern, start))
      for _, by in ipairs{'<%0%%%1>', '%2%', 7, {a = 'A', b = false, c = {}, [1] = 2}, function(a, b) return b end} do
        note(pcall(string.gsub, text, pattern, by))
      end
      note(pcall(string.gsub, text, pattern, '', start))
      local step = text:gmatch(pattern)
      for i = 1, #text + 2 do note(pcall(step)) end
      return table.concat(out, ' '))";
  constexpr std::string_view kParts[] = {
      "a",  "b",    "c",   ".",      " ",      "%a",   "%A",   "%d",    "%s",     "%W",   "%p",   "%x",   "%u",
      "%l", "%c",   "%z",  "%%",     "%.",     "[ab]", "[^a]", "[a-c]", "[%d%]]", "[]-]", "[^]]", "[a-]", "%b()",
      "%b", "%baa", "%f",  "%f[%w]", "%f[%z]", "%1",   "%2",   "%0",    "*",      "*",    "+",    "-",    "?",
      "(",  ")",    "(a)", "(.-)",   "(%w+)",  "()",   "^",    "$",     "%",      "[",    "]",    "\xe9", {"\0", 1}};
  constexpr std::string_view kLetters("aaaabbbcA1 ()]%-.\xe9\0", 19);

  TestServer server;
  const std::unique_ptr<lua_State, decltype(&lua_close)> model(luaL_newstate(), lua_close);
  lua_State* const lua = model.get();
  luaL_openlibs(lua);
  ASSERT_EQ(luaL_loadbuffer(lua, script.data(), script.size(), "@user_script"), 0);
  const std::string sha = flattened(server.call({"SCRIPT", "LOAD", script}));
  Random random(1);
  for (int round = long_form() ? 500'000 : 5000; round > 0; --round) {
    std::string text;
    std::string pattern;
    for (std::uint64_t left = random.below(12); left > 0; --left) {
      text += kLetters[random.below(kLetters.size())];
    }
    for (std::uint64_t left = random.below(7); left > 0; --left) {
      pattern += kParts[random.below(std::size(kParts))];
    }
    lua_newtable(lua);
    script::push_string(lua, text);
    lua_rawseti(lua, -2, 1);
    script::push_string(lua, pattern);
    lua_rawseti(lua, -2, 2);
    lua_setglobal(lua, "ARGV");
    lua_pushvalue(lua, 1);
    ASSERT_EQ(lua_pcall(lua, 0, 1, 0), 0) << script::string_at(lua, -1);
    ASSERT_EQ(flattened(server.call({"EVALSHA", sha, "0", text, pattern})), script::string_at(lua, -1))
        << testing::PrintToString(text) << ' ' << testing::PrintToString(pattern);
    lua_pop(lua, 1);
  }
}

}  // namespace
}  // namespace flywheel
