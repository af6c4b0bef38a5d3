#include "harness/parsing.h"

#include <algorithm>

#include "flywheel/base/bytes.h"
#include "flywheel/protocol/parser.h"

namespace flywheel {

std::string parse_in_pieces(std::string_view input, std::size_t piece_bytes, bool authenticated) {
  RequestParser parser;
  std::string found;
  std::size_t start = 0;
  std::size_t needed = 1;
  for (std::size_t arrived = 0; arrived < input.size();) {
    arrived = std::min(arrived + piece_bytes, input.size());
    while (arrived - start >= needed) {
      ParsedWords parsed;
      const RequestParser::Step step = parser.parse(
          input.substr(start, arrived - start), {.longest_bulk = 512 * kMiB, .authenticated = authenticated}, parsed);
      if (step.outcome == RequestParser::Outcome::kMalformed) return found + "!" + parsed.error;
      const bool is_complete = step.outcome == RequestParser::Outcome::kComplete;
      for (const std::string_view word : parsed.words) {
        found.append("[").append(word).append("]");
      }
      found += is_complete ? ";" : "";
      start += is_complete ? step.bytes : 0;
      needed = is_complete ? 1 : step.bytes;
    }
  }
  return found;
}

}  // namespace flywheel
