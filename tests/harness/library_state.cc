#include "harness/library_state.h"

#include <cstdlib>
#include <utility>

#include "../../src/script/libraries/libraries.h"
#include "../../src/script/lua.h"
#include "flywheel/base/check.h"

namespace flywheel {
namespace {

constexpr std::string_view kHelpers = R"(
  function same(a, b)
    if type(a) ~= 'table' or type(b) ~= 'table' then return a == b or (a ~= a and b ~= b) end
    for key, value in pairs(a) do if not same(value, b[key]) then return false end end
    for key in pairs(b) do if a[key] == nil then return false end end
    return true
  end
  function nest(depth)
    local outer = {}
    for _ = 2, depth do outer = {outer} end
    return outer
  end
)";

void* allocate(void* context, void* block, std::size_t old_bytes, std::size_t new_bytes) {
  std::size_t& free_bytes = *static_cast<std::size_t*>(context);
  if (new_bytes > free_bytes + old_bytes) return nullptr;
  free_bytes = free_bytes + old_bytes - new_bytes;
  if (new_bytes != 0) return std::realloc(block, new_bytes);
  std::free(block);
  return nullptr;
}

std::string text_of(lua_State* lua, int index) {
  if (lua_isstring(lua, index) != 0) return std::string(script::string_at(lua, index));
  if (lua_isboolean(lua, index)) return lua_toboolean(lua, index) != 0 ? "true" : "false";
  return luaL_typename(lua, index);
}

}  // namespace

LibraryState::LibraryState(std::size_t memory_bytes)
    : free_bytes_(memory_bytes), lua_(lua_newstate(allocate, &free_bytes_)) {
  luaL_openlibs(lua_);
  for (const auto& [name, open] :
       {std::pair("bit", &script::open_bit), std::pair("cjson", &script::open_cjson),
        std::pair("cmsgpack", &script::open_cmsgpack), std::pair("struct", &script::open_struct)}) {
    open(lua_);
    lua_setglobal(lua_, name);
  }
  FW_CHECK(lua_gettop(lua_) == 0);
  const std::string complaint = run(kHelpers);
  FW_CHECK(complaint.empty());
}

LibraryState::~LibraryState() { lua_close(lua_); }

std::string LibraryState::run(std::string_view code, std::string_view input) {
  int status = luaL_loadbuffer(lua_, code.data(), code.size(), "=test");
  if (status == 0) {
    script::push_string(lua_, input);
    status = lua_pcall(lua_, 1, LUA_MULTRET, 0);
  }
  std::string text;
  for (int index = 1; index <= lua_gettop(lua_); ++index) {
    text += (index == 1 ? "" : " ") + text_of(lua_, index);
  }
  lua_settop(lua_, 0);
  if (status == 0) return text;
  return "error: " + (text.starts_with("test:") ? text.substr(text.find(' ') + 1) : text);
}

}  // namespace flywheel
