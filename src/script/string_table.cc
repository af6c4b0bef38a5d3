#include "string_table.h"

#include <climits>
#include <cstdint>
#include <new>
#include <string>

#include "flywheel/base/bytes.h"
#include "flywheel/base/check.h"
#include "flywheel/base/checksum.h"

// Private functions of the library.
void* luaM_realloc_(lua_State* lua, void* block, std::size_t old_size, std::size_t size);
void luaS_resize(lua_State* lua, int bucket_count);

namespace flywheel::script {
namespace {

// Its bytes and a zero follow it.
struct String {
  String* next;
  std::uint8_t type;
  std::uint8_t marks;
  std::uint8_t keyword;
  std::uint32_t hash;
  std::size_t size;

  std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), size}; }
};

// The start of what all threads of a state share.
struct Shared {
  String** buckets;
  std::uint32_t string_count;
  int bucket_count;  // A power of two.
  lua_Alloc allocate;
  void* allocator;
  std::uint8_t white;  // Which of the collector's two white marks new objects get; the other one means dead.
};

constexpr std::uint8_t kWhiteMarks = 3;
constexpr std::size_t kSharedOffsetInThread = 4 * sizeof(void*);
constexpr std::size_t kLongestLikelyName = 256;

Shared& shared_of(const lua_State* lua) {
  return *load<Shared*>(reinterpret_cast<const char*>(lua) + kSharedOffsetInThread);
}

// What may be a table's key gets Lua's function over all its bytes, so that tables are walked in Redis's order.
std::uint32_t hash_of(std::string_view text) {
  if (text.size() > kLongestLikelyName) return static_cast<std::uint32_t>(xxh3(text));
  auto hash = static_cast<std::uint32_t>(text.size());
  for (auto byte = text.rbegin(); byte != text.rend(); ++byte) {
    hash ^= (hash << 5) + (hash >> 2) + static_cast<std::uint8_t>(*byte);
  }
  return hash;
}

}  // namespace

// In place of luaS_newlstr().
void* intern(lua_State* lua, const char* bytes, std::size_t size) __asm__("__wrap__Z12luaS_newlstrP9lua_StatePKcm");

void* intern(lua_State* lua, const char* bytes, std::size_t size) {
  const std::string_view text(bytes, size);
  const std::uint32_t hash = hash_of(text);
  Shared& shared = shared_of(lua);
  const std::uint8_t white = shared.white & kWhiteMarks;
  String*& bucket = shared.buckets[hash & (shared.bucket_count - 1)];
  for (String* known = bucket; known != nullptr; known = known->next) {
    if (known->hash != hash || known->view() != text) continue;
    const bool awaits_sweep = (known->marks & (white ^ kWhiteMarks)) != 0;
    if (awaits_sweep) known->marks ^= kWhiteMarks;
    return known;
  }
  void* const block = luaM_realloc_(lua, nullptr, 0, sizeof(String) + size + 1);
  auto* const made =
      new (block) String{.next = bucket, .type = LUA_TSTRING, .marks = white, .hash = hash, .size = size};
  *copy_bytes(static_cast<char*>(block) + sizeof(String), text) = '\0';
  bucket = made;
  const bool is_crowded = ++shared.string_count > static_cast<std::uint32_t>(shared.bucket_count);
  if (is_crowded && shared.bucket_count <= INT_MAX / 2) luaS_resize(lua, 2 * shared.bucket_count);
  return made;
}

void check_string_table(lua_State* lua) {
  void* allocator = nullptr;
  FW_CHECK(lua_getallocf(lua, &allocator) == shared_of(lua).allocate && allocator == shared_of(lua).allocator);
  const std::string text(2 * kLongestLikelyName, 'x');
  push_string(lua, text);
  FW_CHECK(string_at(lua, -1) == text);
  FW_CHECK(load<String>(lua_tostring(lua, -1) - sizeof(String)).hash == hash_of(text));
  lua_pop(lua, 1);
}

}  // namespace flywheel::script
