#pragma once

#include <cstddef>
#include <string>
#include <string_view>

struct lua_State;

namespace flywheel {

// A bare Lua state with the script layer's libraries and a bound on its memory, for their tests and fuzzers.
// It also has same(a, b), which compares values deeply, and nest(depth), which makes tables inside one another.
class LibraryState {
 public:
  explicit LibraryState(std::size_t memory_bytes);
  LibraryState(const LibraryState&) = delete;
  LibraryState& operator=(const LibraryState&) = delete;
  ~LibraryState();

  // Runs `code` with `input` as its `...`. Gives the results with spaces between them, or "error: " and the message
  // without its place.
  std::string run(std::string_view code, std::string_view input = "");

  lua_State* lua() const { return lua_; }

 private:
  std::size_t free_bytes_;
  lua_State* lua_;
};

}  // namespace flywheel
