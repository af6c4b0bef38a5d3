#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "flywheel/base/random.h"
#include "flywheel/base/result.h"
#include "lua.h"

namespace flywheel::script {

// Values at fixed places in the registry. Pushing one hashes nothing and never starts the collector.
enum class Kept : std::uint8_t {
  // The names of fields and globals.
  kErr = 1,
  kOk,
  kDouble,
  kBigNumber,
  kVerbatimString,
  kFormat,
  kString,
  kMap,
  kSet,
  kCounted,  // Marks an error that INFO has counted already.
  kKeys,
  kArgv,

  kHandler,
  kGlobals,   // The table behind the read-only one that scripts see.
  kContents,  // From each read-only table to the one behind it.
};

inline void push(lua_State* lua, Kept value) { lua_rawgeti(lua, LUA_REGISTRYINDEX, static_cast<int>(value)); }
// Pushes a field of the table at a positive index, ignoring metatables, and returns its type.
int push_field(lua_State* lua, int table, Kept name);
// Pops a value, and sets it as a field of the table under it.
void set_field(lua_State* lua, Kept name);
// Replaces the value on top with a table that has it as its one field.
void wrap(lua_State* lua, Kept name);
// Raises {err = text}, the form of error that reaches the client as it is. `text` starts with its code.
[[noreturn]] void raise_reply(lua_State* lua, std::string_view text);

// Compiles source text, never bytecode, and pushes the function or the message. Returns Lua's status.
int load_source(lua_State* lua, std::string_view text, const char* chunk_name);

// Decides how long Lua may go on.
class Watcher {
 public:
  virtual ~Watcher() = default;
  // Asked every few microseconds. An error ends the script, whatever it does to catch it.
  virtual std::optional<Error> interruption() = 0;
};

// A sandboxed Lua state, with a bound on its memory and a way to stop what it runs.
//
// The bound holds within compile() and call(). Outside them no allocation fails, so the server's own use of the state
// needs no protected call.
class Vm {
 public:
  struct Failure {
    std::string error;  // It starts with its code.
    std::string place;  // "@user_script:3"; empty if unknown.
    bool is_counted = false;
  };

  // Lifts the bound while it lives, for code that no error may interrupt.
  class Unbounded {
   public:
    explicit Unbounded(Vm& vm) : vm_(vm), was_bounded_(std::exchange(vm.bounded_, false)) {}
    Unbounded(const Unbounded&) = delete;
    Unbounded& operator=(const Unbounded&) = delete;
    ~Unbounded() { vm_.bounded_ = was_bounded_; }

   private:
    Vm& vm_;
    bool was_bounded_;
  };

  static constexpr Error kOutOfLuaMemory = {"ERR not enough memory: Lua would pass 'flywheel-lua-max-memory'"};

  // `limit_bytes` must outlive it, and may change.
  Vm(const std::int64_t& limit_bytes, std::uint64_t seed);
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;
  ~Vm();

  static Vm& of(lua_State* lua);
  lua_State* lua() const { return lua_; }

  // Gives a reference in the registry to the compiled chunk, or Lua's message.
  Result<int> compile(std::string_view text, const char* chunk_name);
  void release(int reference) { luaL_unref(lua_, LUA_REGISTRYINDEX, reference); }

  // One run is: begin(), push the arguments, call(), read the result on top of the stack, finish().
  void begin(int function_reference);
  std::optional<Failure> call(Watcher& watcher);
  // Clears the stack, and undoes all that the next run could notice.
  void finish();

  // For loops in C during call(): asks the watcher, and raises its error on `thread`.
  void poll(lua_State* thread);
  bool interrupted() const { return interruption_.has_value(); }
  // The state of math.random, which is new for each run.
  std::uint64_t& random_state() { return random_state_; }
  void note_collector_changed() { collector_changed_ = true; }

  std::size_t used_bytes() const { return used_bytes_; }
  std::size_t limit_bytes() const { return static_cast<std::size_t>(limit_bytes_); }
  // Frees all garbage. Not during call().
  void collect();

 private:
  static void* reallocate(void* self, void* block, std::size_t old_size, std::size_t size);
  static void on_instructions(lua_State* thread, lua_Debug* event);
  static int note_place(lua_State* lua);
  bool admits(std::size_t used_bytes);
  Failure read_failure(int status);

  const std::int64_t& limit_bytes_;
  std::size_t used_bytes_ = 0;
  std::size_t alarm_bytes_;  // Past this, the incremental collector has fallen behind.
  bool bounded_ = false;
  bool collector_changed_ = false;
  Watcher* watcher_ = nullptr;
  std::optional<Error> interruption_;
  std::string place_;
  Random seeds_;
  std::uint64_t random_state_ = 0;
  lua_State* lua_ = nullptr;
};

}  // namespace flywheel::script
