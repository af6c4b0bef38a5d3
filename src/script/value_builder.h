#pragma once

#include <array>

#include "flywheel/protocol/reply_sink.h"
#include "vm.h"

namespace flywheel::script {

// Builds the Lua value of one reply on top of a thread's stack, while the command runs. Nothing raises meanwhile: when
// the Vm's memory is used up, the rest of the reply is dropped and overflowed() says so.
class ValueBuilder final : public ReplySink {
 public:
  // The stack must have this many free slots.
  static constexpr int kStackSlots = 40;

  ValueBuilder(Vm& vm, lua_State* thread, bool resp3) : vm_(vm), unbounded_(vm), lua_(thread), resp3_(resp3) {}

  void integer(std::int64_t number) override;
  void text(Text kind, std::string_view bytes) override;
  void null() override;
  void open(Aggregate kind, std::size_t count) override;
  void open_deferred() override;
  void close_deferred(Aggregate kind, std::size_t count) override;
  bool overflowed() const override { return overflowed_; }

  // Whether the whole reply is an error.
  bool failed() const { return failed_; }

 private:
  // Every aggregate is built as an array, because the kind of a deferred one is known only at its end.
  struct Level {
    Aggregate kind;
    std::size_t expected;
    std::size_t filled;
  };

  bool has_room(std::size_t bytes);
  void push_level(Aggregate kind, std::size_t expected, std::size_t reserved);
  void close_level();
  // Moves the value on top into the open aggregate, and closes those that this fills.
  void place();

  Vm& vm_;
  Vm::Unbounded unbounded_;
  lua_State* lua_;
  bool resp3_;
  bool overflowed_ = false;
  bool collected_ = false;
  bool failed_ = false;
  std::size_t depth_ = 0;
  std::array<Level, kStackSlots - 6> levels_;
};

}  // namespace flywheel::script
