#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/function_ref.h"
#include "flywheel/base/random.h"
#include "harness/sliced_server.h"

namespace flywheel {

// Commands with parts left to chance:
//
//   <a | b c>   one of them          {a b}   once or more; now and then hundreds of times
//   [a | b c]   one or none          #{a b}  the same, after the count
//   $name       a word to be drawn   ;       ends a command
class CommandPattern {
 public:
  using WordSource = FunctionRef<std::string(std::string_view name)>;

  explicit CommandPattern(std::string_view text);

  std::vector<Words> draw(Random& random, WordSource word_for) const;

 private:
  struct Part;
  using Sequence = std::vector<Part>;

  struct Part {
    enum class Kind : std::uint8_t { kWord, kDrawnWord, kEnd, kChoice, kOption, kRepeat, kCountedRepeat };

    Kind kind;
    std::string word;
    std::vector<Sequence> branches;
  };

  // Consumes `text` through its first unmatched bracket.
  static std::vector<Sequence> parse(std::string_view& text);
  static Part parse_part(std::string_view& text);
  static void expand(const Sequence& parts, Random& random, WordSource word_for, std::vector<Words>& commands);

  Sequence parts_;
};

}  // namespace flywheel
