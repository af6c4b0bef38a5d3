#pragma once

#include <memory_resource>
#include <string_view>
#include <vector>

#include "flywheel/protocol/parser.h"

namespace flywheel {

struct Command;

// A copy of a request, for running it later.
class StoredRequest {
 public:
  StoredRequest(const Command& command, Arguments arguments, std::pmr::memory_resource& memory);
  StoredRequest(StoredRequest&&) noexcept = default;
  StoredRequest& operator=(StoredRequest&&) = delete;

  const Command& command() const { return *command_; }
  Arguments arguments() const { return words_; }
  std::size_t memory_bytes() const { return bytes_.size() + words_.size() * sizeof(std::string_view); }

 private:
  const Command* command_;
  std::pmr::vector<char> bytes_;
  std::pmr::vector<std::string_view> words_;
};

}  // namespace flywheel
