#include "vm.h"

#include <cstdlib>

#include "flywheel/base/bytes.h"
#include "flywheel/base/check.h"
#include "libraries/libraries.h"
#include "sandbox.h"
#include "string_table.h"

namespace flywheel::script {
namespace {

constexpr int kInstructionsPerPoll = 1000;
constexpr std::size_t kToleratedGarbageBytes = 4 * kMiB;
// Lua's lexer counts in ints.
constexpr std::size_t kLongestSource = 512 * kMiB;

// In the order of Kept.
constexpr std::string_view kNames[] = {"err",    "ok",     "double", "big_number", "verbatim_string",
                                       "format", "string", "map",    "set",        "ignore_error_stats_update",
                                       "KEYS",   "ARGV"};

void keep(lua_State* lua, Kept place) { lua_rawseti(lua, LUA_REGISTRYINDEX, static_cast<int>(place)); }

}  // namespace

int push_field(lua_State* lua, int table, Kept name) {
  push(lua, name);
  lua_rawget(lua, table);
  return lua_type(lua, -1);
}

void set_field(lua_State* lua, Kept name) {
  push(lua, name);
  lua_insert(lua, -2);
  lua_rawset(lua, -3);
}

void wrap(lua_State* lua, Kept name) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  set_field(lua, name);
}

void raise_reply(lua_State* lua, std::string_view text) {
  push_string(lua, text);
  wrap(lua, Kept::kErr);
  lua_error(lua);
  std::abort();
}

int load_source(lua_State* lua, std::string_view text, const char* chunk_name) {
  if (text.size() > kLongestSource) {
    push_string(lua, "the source is longer than 512 MiB");
    return LUA_ERRSYNTAX;
  }
  // Lua tells bytecode by its first byte, so it is given a space first.
  std::pair<std::string_view, std::string_view> pieces = {" ", text};
  const lua_Reader read = [](lua_State* /*lua*/, void* state, std::size_t* size) {
    auto& [next, last] = *static_cast<decltype(pieces)*>(state);
    const std::string_view piece = std::exchange(next, std::exchange(last, {}));
    *size = piece.size();
    return piece.data();
  };
  return lua_load(lua, read, &pieces, chunk_name);
}

Vm::Vm(const std::int64_t& limit_bytes, std::uint64_t seed)
    : limit_bytes_(limit_bytes), alarm_bytes_(kToleratedGarbageBytes), seeds_(seed) {
  lua_ = lua_newstate(reallocate, this);
  check_string_table(lua_);
  int place = 0;
  for (const std::string_view name : kNames) {
    push_string(lua_, name);
    lua_rawseti(lua_, LUA_REGISTRYINDEX, ++place);
  }
  lua_pushcfunction(lua_, note_place);
  keep(lua_, Kept::kHandler);
  lua_pushvalue(lua_, LUA_GLOBALSINDEX);
  keep(lua_, Kept::kGlobals);
  lua_newtable(lua_);
  keep(lua_, Kept::kContents);
  open_sandbox(lua_);
}

Vm::~Vm() { lua_close(lua_); }

Vm& Vm::of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Vm*>(self);
}

void* Vm::reallocate(void* self, void* block, std::size_t old_size, std::size_t size) {
  Vm& vm = *static_cast<Vm*>(self);
  const std::size_t used_bytes = vm.used_bytes_ - old_size + size;
  if (size == 0) {
    std::free(block);
    vm.used_bytes_ = used_bytes;
    return nullptr;
  }
  if (size > old_size && !vm.admits(used_bytes)) return nullptr;
  void* const moved = block == nullptr ? std::malloc(size) : std::realloc(block, size);
  FW_CHECK(moved != nullptr || vm.bounded_);
  if (moved != nullptr) vm.used_bytes_ = used_bytes;
  return moved;
}

// Lua 5.1 collects a little at each allocation, however large, and never because one is about to fail. So once it is
// behind, each of its steps is made a whole cycle, which keeps memory within twice what is alive.
bool Vm::admits(std::size_t used_bytes) {
  if (used_bytes > std::min(alarm_bytes_, limit_bytes() / 2)) [[unlikely]] {
    collector_changed_ = true;
    lua_gc(lua_, LUA_GCSETSTEPMUL, 0);
  }
  return !bounded_ || used_bytes <= limit_bytes();
}

void Vm::collect() {
  // Lua halves its scratch buffer, which is as long as the longest concatenation, once in each cycle.
  std::size_t before = 0;
  do {
    before = used_bytes_;
    lua_gc(lua_, LUA_GCCOLLECT, 0);
  } while (used_bytes_ + kToleratedGarbageBytes / 16 < before);
  lua_gc(lua_, LUA_GCSETPAUSE, LUAI_GCPAUSE);
  lua_gc(lua_, LUA_GCSETSTEPMUL, LUAI_GCMUL);
  collector_changed_ = false;
  alarm_bytes_ = 4 * used_bytes_ + kToleratedGarbageBytes;
}

Result<int> Vm::compile(std::string_view text, const char* chunk_name) {
  // Lua's parser leaves its copy of the name unprotected from the collector for a moment.
  lua_pushstring(lua_, chunk_name);
  bounded_ = true;
  const int status = load_source(lua_, text, chunk_name);
  bounded_ = false;
  Result<int> compiled =
      status == 0 ? Result<int>(luaL_ref(lua_, LUA_REGISTRYINDEX)) : Status::failure(std::string(string_at(lua_, -1)));
  finish();
  return compiled;
}

void Vm::begin(int function_reference) {
  push(lua_, Kept::kHandler);
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, function_reference);
}

std::optional<Vm::Failure> Vm::call(Watcher& watcher) {
  watcher_ = &watcher;
  random_state_ = seeds_.next();
  place_.clear();
  lua_sethook(lua_, on_instructions, LUA_MASKCOUNT, kInstructionsPerPoll);
  bounded_ = true;
  const int status = lua_pcall(lua_, lua_gettop(lua_) - 2, 1, 1);
  bounded_ = false;
  watcher_ = nullptr;
  if (status == 0 && !interruption_) [[likely]] {
    return std::nullopt;
  }
  return read_failure(status);
}

Vm::Failure Vm::read_failure(int status) {
  if (interruption_) return {.error = std::string(interruption_->text), .place = std::move(place_)};
  // A negative status stands for an exception that was not Lua's, which can only be std::bad_alloc.
  if (status == LUA_ERRMEM || status < 0) return {.error = std::string(kOutOfLuaMemory.text)};
  Failure failure = {.place = std::move(place_)};
  const int error = lua_gettop(lua_);
  if (lua_istable(lua_, error)) {
    push_field(lua_, error, Kept::kErr);
    failure.error = lua_isstring(lua_, -1) != 0 ? lua_tostring(lua_, -1) : "ERR unknown error";
    push_field(lua_, error, Kept::kCounted);
    failure.is_counted = lua_toboolean(lua_, -1) != 0;
  } else {
    push(lua_, Kept::kGlobals);
    lua_getfield(lua_, -1, "tostring");
    lua_pushvalue(lua_, error);
    lua_call(lua_, 1, 1);
    failure.error = std::string("ERR ") + lua_tostring(lua_, -1);
  }
  return failure;
}

void Vm::finish() {
  lua_settop(lua_, 0);
  interruption_.reset();
  restore_cjson_defaults(lua_);
  if (!collector_changed_) return;
  push(lua_, Kept::kGlobals);
  for (const Kept name : {Kept::kKeys, Kept::kArgv}) {
    lua_pushnil(lua_);
    set_field(lua_, name);
  }
  lua_pop(lua_, 1);
  collect();
}

void Vm::poll(lua_State* thread) {
  if (!interruption_) interruption_ = watcher_->interruption();
  if (!interruption_) return;
  // Whoever catches the error gets it again at the next instruction.
  lua_sethook(thread, on_instructions, LUA_MASKCOUNT, 1);
  raise_reply(thread, interruption_->text);
}

void Vm::on_instructions(lua_State* thread, lua_Debug* /*event*/) { of(thread).poll(thread); }

// The handler of errors that no pcall catches. It runs no Lua code, which could not be interrupted here.
int Vm::note_place(lua_State* lua) {
  lua_Debug frame;
  for (int level = 1; level <= 2 && lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    of(lua).place_ = frame.source + (":" + std::to_string(frame.currentline));
    if (std::string_view(frame.what) != "C") break;
  }
  return 1;
}

}  // namespace flywheel::script
