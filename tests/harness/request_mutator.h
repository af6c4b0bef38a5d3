#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/random.h"
#include "harness/command_pattern.h"

namespace flywheel {

struct Command;

// Changes lines of inline requests by the syntax in the command table, for fuzzers: random bytes seldom spell a command
// with all its options. Its keys are named after the commands' groups: "hash", "hash2", "sorted-set".
class RequestMutator {
 public:
  explicit RequestMutator(bool (*is_wanted)(const Command&));

  // Adds some lines, or removes or moves one, or changes a word.
  std::string mutate(std::string_view text, Random& random) const;

  // A script that runs its arguments as a command. Some of the lines that are added go through it.
  static constexpr std::string_view kRelay = "return redis.pcall(unpack(ARGV))";

 private:
  struct Form {
    std::string group;
    CommandPattern pattern;
  };

  Words draw_request(Random& random) const;
  std::string draw_word(std::string_view name, std::string_view group, Random& random) const;
  void change_word(Words& words, Random& random) const;

  std::vector<Form> forms_;
};

}  // namespace flywheel
