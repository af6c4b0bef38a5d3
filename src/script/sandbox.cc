#include "sandbox.h"

#include <cmath>
#include <initializer_list>

#include "libraries/libraries.h"
#include "patterns.h"
#include "read_only.h"
#include "vm.h"

namespace flywheel::script {
namespace {

// Each of the next six stands in front of one of Lua's own functions, which is its first upvalue.
int run_original(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

int reading(lua_State* lua) {
  reveal(lua, 1);
  return run_original(lua);
}

int writing(lua_State* lua) {
  if (!reveal(lua, 1)) return run_original(lua);
  push_string(lua, kReadOnlyMessage);
  return lua_error(lua);
}

// Each coroutine counts instructions from zero, so a tree of short ones would never be polled.
int starting_coroutine(lua_State* lua) {
  Vm::of(lua).poll(lua);
  return run_original(lua);
}

int collect_garbage(lua_State* lua) {
  const std::string_view action = string_at(lua, 1);
  if (action == "stop" || action.starts_with("set")) Vm::of(lua).note_collector_changed();
  return run_original(lua);
}

// Lua's own would work for seconds, with no poll, before it found that there is no room or nothing to do.
int repeat_string(lua_State* lua) {
  const std::size_t size = check_string(lua, 1).size();
  const int count = luaL_checkint(lua, 2);
  if (size == 0 || count <= 0) {
    push_string(lua, "");
    return 1;
  }
  if (size > Vm::of(lua).limit_bytes() / count) raise_reply(lua, Vm::kOutOfLuaMemory.text);
  return run_original(lua);
}

// Lua runs the handler of an interruption with the hook switched off, so a script's own must not get it.
int xpcall_interruptibly(lua_State* lua) {
  const lua_CFunction handle = [](lua_State* thread) {
    if (Vm::of(thread).interrupted()) return 1;
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_insert(thread, 1);
    lua_call(thread, 1, 1);
    return 1;
  };
  if (lua_isfunction(lua, 2)) {
    lua_settop(lua, 2);
    lua_pushcclosure(lua, handle, 1);
  }
  return run_original(lua);
}

// pairs(table), with `next` as its upvalue.
int pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

// As in Redis, pcall() gives the text of an error reply and not its table.
int pcall(lua_State* lua) {
  const bool succeeded = lua_gettop(lua) > 0 && lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == 0;
  if (!succeeded && lua_istable(lua, 1)) {
    push_field(lua, 1, Kept::kErr);
    if (lua_isstring(lua, 2) != 0) lua_replace(lua, 1);
    lua_settop(lua, 1);
  }
  lua_pushboolean(lua, succeeded ? 1 : 0);
  lua_insert(lua, 1);
  return lua_gettop(lua);
}

// Lua's own overflows an int when the range is wide.
int unpack(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const std::int64_t first = luaL_optint(lua, 2, 1);
  const std::int64_t last = lua_isnoneornil(lua, 3) ? static_cast<int>(lua_objlen(lua, 1)) : luaL_checkint(lua, 3);
  const std::int64_t count = last - first + 1;
  if (count <= 0) return 0;
  if (count > LUAI_MAXCSTACK || lua_checkstack(lua, static_cast<int>(count)) == 0) {
    raise(lua, "too many results to unpack");
  }
  for (std::int64_t index = first; index <= last; ++index) {
    lua_rawgeti(lua, 1, static_cast<int>(index));
  }
  return static_cast<int>(count);
}

int fail_softly(lua_State* lua) {
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

// loadstring(text [, name])
int load_string(lua_State* lua) {
  const std::string_view text = check_string(lua, 1);
  const char* const name = luaL_optstring(lua, 2, text.data());
  lua_pushstring(lua, name);  // See Vm::compile().
  return load_source(lua, text, name) == 0 ? 1 : fail_softly(lua);
}

// Joins what a reader gives, until it gives nothing.
int read_all(lua_State* lua) {
  luaL_Buffer text;
  luaL_buffinit(lua, &text);
  while (true) {
    Vm::of(lua).poll(lua);
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (!lua_isnil(lua, -1) && lua_isstring(lua, -1) == 0) raise(lua, "reader function must return a string");
    if (string_at(lua, -1).empty()) break;
    luaL_addvalue(&text);
  }
  lua_pop(lua, 1);
  luaL_pushresult(&text);
  return 1;
}

// load(reader [, name]). It reads everything first: Lua's parser is not safe against code that runs in its midst.
int load_pieces(lua_State* lua) {
  const char* const name = luaL_optstring(lua, 2, "=(load)");
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  lua_pushstring(lua, name);
  lua_pushcfunction(lua, read_all);
  lua_pushvalue(lua, 1);
  return lua_pcall(lua, 1, 1, 0) == 0 && load_source(lua, string_at(lua, -1), name) == 0 ? 1 : fail_softly(lua);
}

// math.random([[least,] most]), from POSIX's lrand48 sequence, so that a seed gives the numbers that it gives on Redis.
int random_number(lua_State* lua) {
  constexpr std::uint64_t kLargest = 0x7fff'ffff;
  std::uint64_t& state = Vm::of(lua).random_state();
  state = state * 0x5'deec'e66d + 0xb;
  const double share = static_cast<double>((state >> 17 & kLargest) % kLargest) / kLargest;
  const int count = lua_gettop(lua);
  if (count > 2) raise(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, share);
    return 1;
  }
  const double least = count == 2 ? luaL_checkint(lua, 1) : 1;
  const double most = luaL_checkint(lua, count);
  if (least > most) luaL_argerror(lua, count, "interval is empty");
  lua_pushnumber(lua, std::floor(share * (most - least + 1)) + least);
  return 1;
}

int seed_random(lua_State* lua) {
  Vm::of(lua).random_state() = std::uint64_t{static_cast<std::uint32_t>(luaL_checkint(lua, 1))} << 16 | 0x330e;
  return 0;
}

// Changes functions of the global table `library`. Each new one gets the old as its upvalue; a null one removes it.
void amend(lua_State* lua, const char* library, std::initializer_list<luaL_Reg> functions) {
  lua_getglobal(lua, library);
  for (const auto& [name, function] : functions) {
    if (function != nullptr) {
      lua_getfield(lua, -1, name);
      lua_pushcclosure(lua, function, 1);
    } else {
      lua_pushnil(lua);
    }
    lua_setfield(lua, -2, name);
  }
  lua_pop(lua, 1);
}

void open_libraries(lua_State* lua) {
  constexpr luaL_Reg kLibraries[] = {{"_G", luaopen_base},   {"table", luaopen_table}, {"string", luaopen_string},
                                     {"math", luaopen_math}, {"os", luaopen_os},       {"bit", open_bit},
                                     {"cjson", open_cjson},  {"struct", open_struct},  {"cmsgpack", open_cmsgpack}};
  for (const auto& [name, open] : kLibraries) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
    lua_setglobal(lua, name);
  }
  lua_newtable(lua);
  lua_getglobal(lua, "os");
  lua_getfield(lua, -1, "clock");
  lua_setfield(lua, -3, "clock");
  lua_pop(lua, 1);
  lua_setglobal(lua, "os");
}

void amend_libraries(lua_State* lua) {
  amend(lua, "_G",
        {{"dofile", nullptr},
         {"loadfile", nullptr},
         {"print", nullptr},
         {"getfenv", nullptr},
         {"setfenv", nullptr},
         {"newproxy", nullptr},
         {"next", reading},
         {"rawget", reading},
         {"getmetatable", reading},
         {"rawset", writing},
         {"setmetatable", writing},
         {"collectgarbage", collect_garbage},
         {"pcall", pcall},
         {"xpcall", xpcall_interruptibly},
         {"unpack", unpack},
         {"loadstring", load_string},
         {"load", load_pieces}});
  lua_getglobal(lua, "next");
  lua_pushcclosure(lua, pairs, 1);
  lua_setglobal(lua, "pairs");
  amend(lua, "table", {{"foreach", reading}, {"insert", writing}});
  amend(lua, "coroutine", {{"create", starting_coroutine}, {"wrap", starting_coroutine}});
  amend(lua, "math", {{"random", random_number}, {"randomseed", seed_random}});
  amend(lua, "string",
        {{"find", string_find},
         {"match", string_match},
         {"gmatch", string_gmatch},
         {"gfind", string_gmatch},
         {"gsub", string_gsub},
         {"rep", repeat_string}});
}

// Methods of strings are still looked up in the real table, but getmetatable("") shows a read-only copy.
void hide_string_metatable(lua_State* lua) {
  push_string(lua, "");
  lua_getmetatable(lua, -1);
  lua_newtable(lua);
  lua_getglobal(lua, "string");
  lua_setfield(lua, -2, "__index");
  make_read_only(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 2);
}

}  // namespace

void open_sandbox(lua_State* lua) {
  open_libraries(lua);
  amend_libraries(lua);
  for (const char* const name :
       {"bit", "cjson", "cmsgpack", "coroutine", "math", "os", "string", "struct", "table", "_G"}) {
    lua_getglobal(lua, name);
    make_read_only(lua);
    lua_setglobal(lua, name);
  }
  hide_string_metatable(lua);
  push(lua, Kept::kGlobals);
  make_strict(lua);
  lua_getfield(lua, -1, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);
  lua_pop(lua, 1);
}

}  // namespace flywheel::script
