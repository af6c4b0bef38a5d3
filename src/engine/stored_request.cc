#include "flywheel/engine/stored_request.h"

#include "flywheel/base/bytes.h"

namespace flywheel {

StoredRequest::StoredRequest(const Command& command, Arguments arguments, std::pmr::memory_resource& memory)
    : command_(&command), bytes_(&memory), words_(&memory) {
  std::size_t total = 0;
  for (const std::string_view word : arguments) {
    total += word.size();
  }
  bytes_.resize(total);
  words_.reserve(arguments.size());
  char* next = bytes_.data();
  for (const std::string_view word : arguments) {
    words_.emplace_back(next, word.size());
    next = copy_bytes(next, word);
  }
}

}  // namespace flywheel
