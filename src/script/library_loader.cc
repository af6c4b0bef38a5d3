#include "library_loader.h"

#include "api.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/session.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/engine/timekeeper.h"
#include "read_only.h"

namespace flywheel::script {
namespace {

// Both readers leave the callback on top of the stack.
Function read_positional(lua_State* lua) {
  if (lua_isstring(lua, 1) == 0) raise_reply(lua, "ERR first argument to redis.register_function must be a string");
  if (!lua_isfunction(lua, 2)) raise_reply(lua, "ERR second argument to redis.register_function must be a function");
  return {.name = std::string(string_at(lua, 1))};
}

std::string read_text(lua_State* lua, const std::string& argument) {
  if (lua_isstring(lua, -1) == 0) {
    raise_reply(lua, "ERR " + argument + " argument given to redis.register_function must be a string");
  }
  return std::string(string_at(lua, -1));
}

ScriptFlags read_flags(lua_State* lua) {
  if (!lua_istable(lua, -1)) {
    raise_reply(lua, "ERR flags argument to redis.register_function must be a table representing function flags");
  }
  ScriptFlags flags;
  int index = 0;
  for (lua_rawgeti(lua, -1, ++index); !lua_isnil(lua, -1); lua_rawgeti(lua, -1, ++index)) {
    if (!flags.add(to_lower(string_at(lua, -1)))) raise_reply(lua, "ERR unknown flag given");
    lua_pop(lua, 1);
  }
  lua_pop(lua, 1);
  return flags;
}

Function read_named(lua_State* lua) {
  if (!lua_istable(lua, 1)) {
    raise_reply(lua,
                "ERR calling redis.register_function with a single argument is only applicable to Lua table "
                "(representing named arguments).");
  }
  constexpr int kCallback = 2;
  lua_settop(lua, kCallback);
  Function function = {};
  bool is_named = false;
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1)) {
    if (lua_isstring(lua, -2) == 0) {
      raise_reply(lua, "ERR named argument key given to redis.register_function is not a string");
    }
    const std::string argument = to_lower(string_at(lua, -2));
    if (argument == "function_name") {
      function.name = read_text(lua, argument);
      is_named = true;
    } else if (argument == "description") {
      function.description = read_text(lua, argument);
    } else if (argument == "flags") {
      function.flags = read_flags(lua);
    } else if (argument != "callback") {
      raise_reply(lua, "ERR unknown argument given to redis.register_function");
    } else if (lua_isfunction(lua, -1)) {
      lua_pushvalue(lua, -1);
      lua_replace(lua, kCallback);
    } else {
      raise_reply(lua, "ERR callback argument given to redis.register_function must be a function");
    }
  }
  if (!is_named) raise_reply(lua, "ERR redis.register_function must get a function name argument");
  if (lua_isnil(lua, kCallback)) raise_reply(lua, "ERR redis.register_function must get a callback argument");
  return function;
}

}  // namespace

Library::~Library() {
  for (const auto& [key, function] : functions) {
    vm.release(function.callback);
  }
}

LibraryLoader::LibraryLoader(Vm& vm, Runner& runner) : vm_(vm), runner_(runner) {
  lua_State* const lua = vm.lua();
  push(lua, Kept::kGlobals);
  usual_globals_ = luaL_ref(lua, LUA_REGISTRYINDEX);
  lua_newtable(lua);
  make_strict(lua);
  push_basic_api(lua, runner);
  make_strict(lua);
  lua_pushlightuserdata(lua, this);
  lua_pushcclosure(lua, register_function, 1);
  lua_setfield(lua, -2, "register_function");
  publish_api(lua);
  globals_ = luaL_ref(lua, LUA_REGISTRYINDEX);
}

// A callback keeps the environment of the code that made it, so that stays one table, and what it shows is changed.
void LibraryLoader::show_globals(int reference) {
  lua_State* const lua = vm_.lua();
  lua_getmetatable(lua, LUA_GLOBALSINDEX);
  lua_rawgeti(lua, LUA_REGISTRYINDEX, reference);
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 1);
}

Result<std::unique_ptr<Library>> LibraryLoader::load(std::string_view code, const Source& source) {
  const Result<int> chunk = vm_.compile(source.body, "@user_function");
  if (!chunk) return Status::failure("ERR Error compiling function: " + std::string(chunk.message()));
  auto library = std::make_unique<Library>(vm_, source.name, code);
  Timekeeper& time = runner_.engine().time();
  time.read();
  deadline_ns_ = time.after_ms(kLongestLoadMs);
  registered_bytes_ = 0;
  loading_ = library.get();
  show_globals(globals_);
  vm_.begin(*chunk);
  const std::optional<Vm::Failure> failure = vm_.call(*this);
  show_globals(usual_globals_);
  loading_ = nullptr;
  vm_.release(*chunk);
  vm_.finish();
  if (failure) return Status::failure("ERR Error registering functions: " + failure->error);
  if (library->functions.empty()) return Error{"ERR No functions registered"};
  return library;
}

std::optional<Error> LibraryLoader::interruption() {
  // What another server has loaded must load here too, however slow this one is.
  const Session* const session = runner_.engine().sessions().running();
  const bool is_timed = session != nullptr && !session->has(kReplaying);
  if (is_timed && runner_.engine().time().read() > deadline_ns_) return Error{"ERR FUNCTION LOAD timeout"};
  return std::nullopt;
}

// redis.register_function(name, callback), or with a table of named arguments.
int LibraryLoader::register_function(lua_State* lua) {
  auto& loader = *static_cast<LibraryLoader*>(lua_touserdata(lua, lua_upvalueindex(1)));
  Library* const library = loader.loading_;
  if (library == nullptr) raise_reply(lua, "ERR redis.register_function can only be called on FUNCTION LOAD command");
  const int count = lua_gettop(lua);
  if (count != 1 && count != 2) raise_reply(lua, "ERR wrong number of arguments to redis.register_function");
  Function function = count == 1 ? read_named(lua) : read_positional(lua);
  if (const Status named = check_name(function.name); !named) raise_reply(lua, named.message());
  std::string key = to_lower(function.name);
  if (library->functions.contains(key)) raise_reply(lua, "ERR Function already exists in the library");
  // These copies are outside Lua's memory, and one long string could be the description of many.
  loader.registered_bytes_ +=
      sizeof(Function) + 3 * key.size() + (function.description ? function.description->size() : 0);
  if (loader.registered_bytes_ > loader.vm_.limit_bytes()) raise_reply(lua, Vm::kOutOfLuaMemory.text);

  const Vm::Unbounded unbounded(loader.vm_);
  function.library = library;
  function.callback = luaL_ref(lua, LUA_REGISTRYINDEX);
  library->functions.emplace(std::move(key), std::move(function));
  return 0;
}

}  // namespace flywheel::script
