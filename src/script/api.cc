#include "api.h"

#include <initializer_list>
#include <string>
#include <utility>

#include "flywheel/base/text.h"
#include "flywheel/engine/acl.h"
#include "flywheel/engine/command_table.h"
#include "read_only.h"
#include "result_writer.h"
#include "sha1.h"

namespace flywheel::script {
namespace {

Runner& runner_of(lua_State* lua) { return *static_cast<Runner*>(lua_touserdata(lua, lua_upvalueindex(1))); }

// redis.call(command, ...)
int call(lua_State* lua) { return runner_of(lua).call_command(lua) ? 1 : lua_error(lua); }

// redis.pcall(command, ...)
int protected_call(lua_State* lua) {
  runner_of(lua).call_command(lua);
  return 1;
}

// redis.acl_check_cmd(command, ...)
int check_rights(lua_State* lua) {
  Runner& runner = runner_of(lua);
  const Result<Arguments> words = runner.read_words(lua);
  if (!words) raise_reply(lua, words.message());
  const Command* const command = runner.engine().commands().resolve(*words);
  if (command == nullptr) raise_reply(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
  if (!command->takes(words->size())) raise_reply(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
  lua_pushboolean(lua, runner.engine().acl().permits(runner.running()->session, *command, *words) ? 1 : 0);
  return 1;
}

bool has_one_string(lua_State* lua) { return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING; }

int push_error_reply(lua_State* lua, std::string_view text) {
  push_string(lua, text);
  wrap(lua, Kept::kErr);
  return 1;
}

constexpr std::string_view kNotOneString = "ERR wrong number or type of arguments";

// redis.status_reply(text)
int status_reply(lua_State* lua) {
  if (!has_one_string(lua)) return push_error_reply(lua, kNotOneString);
  wrap(lua, Kept::kOk);
  return 1;
}

// redis.error_reply(text). Its first word is the code, unless it is the only one.
int error_reply(lua_State* lua) {
  if (!has_one_string(lua)) return push_error_reply(lua, kNotOneString);
  std::string_view message = lua_tostring(lua, 1);
  if (message.starts_with('-')) message.remove_prefix(1);
  std::string_view code = "ERR";
  if (const std::size_t space = message.find(' '); space != std::string_view::npos) {
    code = message.substr(0, space);
    message.remove_prefix(space + 1);
  }
  return push_error_reply(lua, std::string(code).append(" ").append(trim_line_breaks(message)));
}

// redis.sha1hex(text)
int sha1_hex(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_reply(lua, "ERR wrong number of arguments");
  push_string(lua, Sha1::of(string_at(lua, 1)).view());
  return 1;
}

// redis.log(level, text, ...)
int write_log(lua_State* lua) {
  constexpr std::size_t kLongestLine = 1024;
  if (lua_gettop(lua) < 2) raise_reply(lua, "ERR redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0) raise_reply(lua, "ERR First argument must be a number (log level).");
  const double number = lua_tonumber(lua, 1);
  if (!(number > -1 && number < static_cast<int>(LogLevel::kNothing))) raise_reply(lua, "ERR Invalid log level.");
  const auto level = static_cast<LogLevel>(static_cast<int>(number));
  Log& log = runner_of(lua).engine().host().log();
  if (!log.wants(level)) return 0;
  std::string line;
  for (int index = 2; index <= lua_gettop(lua) && line.size() < kLongestLine; ++index) {
    if (lua_isstring(lua, index) == 0) continue;
    if (index > 2) line += ' ';
    line += string_at(lua, index).substr(0, kLongestLine - line.size());
  }
  log.write(level, line);
  return 0;
}

// redis.setresp(version)
int set_protocol(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_reply(lua, "ERR redis.setresp() requires one argument.");
  const double version = lua_tonumber(lua, 1);
  if (!(version >= 2 && version < 4)) raise_reply(lua, "ERR RESP version must be 2 or 3.");
  runner_of(lua).running()->protocol = version < 3 ? Protocol::kResp2 : Protocol::kResp3;
  return 0;
}

// redis.set_repl(targets). Every effect is replicated whatever it is given, so that a copy stays exact.
int set_replication(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_reply(lua, "ERR redis.set_repl() requires one argument.");
  const double targets = lua_tonumber(lua, 1);
  if (!(targets > -1 && targets < 4)) {
    raise_reply(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  }
  return 0;
}

// Effects are always replicated as commands.
int replicate_commands(lua_State* lua) {
  lua_pushboolean(lua, 1);
  return 1;
}

// These two answer as they do on Redis when no debugger is attached.
int breakpoint(lua_State* lua) {
  lua_pushboolean(lua, 0);
  return 1;
}

int debug(lua_State* /*lua*/) { return 0; }

void add_functions(lua_State* lua, Runner& runner, std::initializer_list<luaL_Reg> functions) {
  for (const auto& [name, function] : functions) {
    lua_pushlightuserdata(lua, &runner);
    lua_pushcclosure(lua, function, 1);
    lua_setfield(lua, -2, name);
  }
}

void add_numbers(lua_State* lua, std::initializer_list<std::pair<const char*, int>> numbers) {
  for (const auto& [name, number] : numbers) {
    lua_pushinteger(lua, number);
    lua_setfield(lua, -2, name);
  }
}

// One byte for each part.
int version_number() {
  int number = 0;
  for (const std::string_view part : split(kRedisVersion, '.')) {
    number = number << 8 | static_cast<int>(parse_int64(part).value());
  }
  return number;
}

}  // namespace

void push_basic_api(lua_State* lua, Runner& runner) {
  lua_newtable(lua);
  add_functions(lua, runner, {{"log", write_log}});
  add_numbers(lua, {{"LOG_DEBUG", 0},
                    {"LOG_VERBOSE", 1},
                    {"LOG_NOTICE", 2},
                    {"LOG_WARNING", 3},
                    {"REDIS_VERSION_NUM", version_number()}});
  push_string(lua, kRedisVersion);
  lua_setfield(lua, -2, "REDIS_VERSION");
}

void publish_api(lua_State* lua) {
  make_read_only(lua);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "server");
  lua_setfield(lua, -2, "redis");
}

void open_api(lua_State* lua, Runner& runner, ScriptKind kind) {
  push(lua, Kept::kGlobals);
  push_basic_api(lua, runner);
  add_functions(lua, runner,
                {{"call", call},
                 {"pcall", protected_call},
                 {"acl_check_cmd", check_rights},
                 {"status_reply", status_reply},
                 {"error_reply", error_reply},
                 {"sha1hex", sha1_hex},
                 {"setresp", set_protocol},
                 {"set_repl", set_replication}});
  add_numbers(lua, {{"REPL_NONE", 0}, {"REPL_AOF", 1}, {"REPL_SLAVE", 2}, {"REPL_REPLICA", 2}, {"REPL_ALL", 3}});
  if (kind == ScriptKind::kScript) {
    add_functions(lua, runner,
                  {{"replicate_commands", replicate_commands}, {"breakpoint", breakpoint}, {"debug", debug}});
  }
  publish_api(lua);
  lua_pop(lua, 1);
}

}  // namespace flywheel::script
