#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "flywheel/base/function_ref.h"
#include "flywheel/engine/command.h"
#include "flywheel/protocol/parser.h"

namespace flywheel {

struct CommandStats {
  std::uint64_t calls = 0;
  std::uint64_t duration_ns = 0;
  std::uint64_t rejected_calls = 0;
  std::uint64_t failed_calls = 0;
};

// A row as one server holds it.
struct Command {
  CommandSpec spec;
  std::string_view group;      // As COMMAND DOCS has it: "string", "sorted-set".
  std::string_view word;       // The name, without the parent's.
  std::uint8_t first_key = 0;  // Which argument to hash and prefetch; 0 for none.
  std::vector<Command*> subcommands;
  bool is_subcommand = false;
  mutable CommandStats stats;

  bool has(std::uint32_t any_of_flags) const { return (spec.flags & any_of_flags) != 0; }
  bool takes(std::size_t words) const {
    return spec.arity >= 0 ? words == static_cast<std::size_t>(spec.arity)
                           : words >= static_cast<std::size_t>(-spec.arity);
  }
  const Command* find_subcommand(std::string_view name) const;

  // Visits the position and KeyFlags of each key. Returns false if a count among the arguments is wrong.
  bool for_each_key(Arguments arguments, FunctionRef<void(std::size_t index, std::uint16_t flags)> visit) const;
};

class CommandTable {
 public:
  // A parent's row comes before those of its subcommands, in this call or an earlier one.
  void add(std::string_view group, std::span<const CommandSpec> rows);

  // Commands and subcommands, in the order of their rows.
  const std::deque<Command>& all() const { return commands_; }
  // By first word, in any letter case.
  const Command* find(std::string_view name) const;
  // The command or subcommand that a request names; null if there is none.
  const Command* resolve(Arguments arguments) const {
    const Command* const command = find(arguments[0]);
    if (command == nullptr || command->subcommands.empty() || arguments.size() == 1) return command;
    return command->find_subcommand(arguments[1]);
  }

 private:
  std::deque<Command> commands_;
  std::array<Command*, 2048> by_hash_{};
};

// The handler of every HELP subcommand: it lists the rows of its siblings.
Status reply_help(Call& call);

}  // namespace flywheel
