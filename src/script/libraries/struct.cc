// The `struct` library: numbers and strings to bytes and back, by a format.
//
//   < >      little-endian (the default), big-endian       b B   1 byte, signed and unsigned
//   ![n]     align to at most n bytes (default 8)          h H   2 bytes
//   x        a zero byte                                   l L   8 bytes; T is L
//   s        a string and a zero byte                      i I   [n] bytes (default 4)
//   c[n]     n bytes of a string (default 1)               f d   float, double
//   c0       a whole string; when unpacking, the value before it is its length
//
// Sizes are those of Redis on a 64-bit machine, because scripts store these bytes.

#include <algorithm>
#include <bit>
#include <cctype>
#include <climits>

#include "libraries.h"
#include "scratch.h"
#include "support.h"

namespace flywheel::script {
namespace {

enum class Kind : std::uint8_t { kSigned, kUnsigned, kFloat, kDouble, kBytes, kTerminated, kPadding, kOther };

struct Field {
  Kind kind;
  std::size_t size;  // 0 if it depends on the value.
};

// Reads the format in argument 1, which ends at its first NUL.
class Format {
 public:
  explicit Format(lua_State* lua) : lua_(lua), next_(luaL_checkstring(lua, 1)) {}

  bool at_end() const { return *next_ == '\0'; }
  bool is_big_endian() const { return is_big_endian_; }

  // After a field of Kind::kOther, the caller calls apply_option().
  Field next() {
    letter_ = *next_++;
    switch (letter_) {
      case 'b':
        return {Kind::kSigned, 1};
      case 'B':
        return {Kind::kUnsigned, 1};
      case 'h':
        return {Kind::kSigned, 2};
      case 'H':
        return {Kind::kUnsigned, 2};
      case 'l':
        return {Kind::kSigned, 8};
      case 'L':
      case 'T':
        return {Kind::kUnsigned, 8};
      case 'i':
        return {Kind::kSigned, integer_size()};
      case 'I':
        return {Kind::kUnsigned, integer_size()};
      case 'f':
        return {Kind::kFloat, sizeof(float)};
      case 'd':
        return {Kind::kDouble, sizeof(double)};
      case 'c':
        return {Kind::kBytes, count_or(1)};
      case 's':
        return {Kind::kTerminated, 0};
      case 'x':
        return {Kind::kPadding, 1};
      default:
        return {Kind::kOther, 0};
    }
  }

  bool option_is_alphanumeric() const { return std::isalnum(static_cast<unsigned char>(letter_)) != 0; }

  void apply_option() {
    if (letter_ == '<' || letter_ == '>') {
      is_big_endian_ = letter_ == '>';
    } else if (letter_ == '!') {
      alignment_ = count_or(8);
      if (!std::has_single_bit(alignment_)) {
        raise_formatted(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
      }
    } else if (letter_ != ' ') {
      raise_bad_argument(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter_));
    }
  }

  // The bytes to skip at `offset` before `field`. The masks give Redis's layout for sizes that are no power of two,
  // too.
  std::size_t gap_before(Field field, std::size_t offset) const {
    if (alignment_ == 1 || field.size == 0 || field.kind == Kind::kBytes) return 0;
    const std::size_t step = std::min(field.size, alignment_);
    return (step - (offset & (step - 1))) & (step - 1);
  }

 private:
  bool at_digit() const { return *next_ >= '0' && *next_ <= '9'; }

  std::size_t count_or(std::size_t otherwise) {
    if (!at_digit()) return otherwise;
    std::size_t count = 0;
    while (at_digit()) {
      count = 10 * count + (*next_++ - '0');
      if (count > INT_MAX) raise_formatted(lua_, "integral size overflow");
    }
    return count;
  }

  std::size_t integer_size() {
    constexpr int kWidest = 32;
    const std::size_t size = count_or(4);
    if (size > kWidest) {
      raise_formatted(lua_, "integral size %d is larger than limit of %d", static_cast<int>(size), kWidest);
    }
    return size;
  }

  lua_State* lua_;
  const char* next_;
  std::size_t alignment_ = 1;
  char letter_ = 0;
  bool is_big_endian_ = false;
};

// Two's complement from -2^63 up to 2^64. Outside that, what Redis gives on x86-64.
std::uint64_t to_word(double number) {
  if (number >= 0x1p64) return 0;
  return number >= 0x1p63 ? static_cast<std::uint64_t>(number) : truncate_to_int64(number);
}

// Bytes beyond the word's eight are zero, even for a negative number.
void write_word(Scratch& out, std::uint64_t word, std::size_t size, bool is_big_endian) {
  char* to = out.extend(size);
  if (size == sizeof(word)) {
    store(to, is_big_endian ? __builtin_bswap64(word) : word);
    return;
  }
  for (std::size_t at = 0; at < size; ++at) {
    to[is_big_endian ? size - 1 - at : at] = static_cast<char>(word);
    word >>= 8;
  }
}

// Bytes beyond the low eight are ignored.
std::uint64_t read_word(const char* from, std::size_t size, bool is_big_endian) {
  if (size == sizeof(std::uint64_t)) {
    const auto word = load<std::uint64_t>(from);
    return is_big_endian ? __builtin_bswap64(word) : word;
  }
  std::uint64_t word = 0;
  for (std::size_t at = 0; at < size; ++at) {
    word = word << 8 | static_cast<unsigned char>(from[is_big_endian ? at : size - 1 - at]);
  }
  return word;
}

// As in Redis, the sign's place wraps around for an integer wider than the word.
std::int64_t extend_sign(std::uint64_t word, std::size_t size) {
  const std::uint64_t sign_and_above = ~std::uint64_t{0} << ((8 * size - 1) % 64);
  return static_cast<std::int64_t>((word & sign_and_above) != 0 ? word | sign_and_above : word);
}

std::uint64_t number_to_word(Kind kind, double number) {
  if (kind == Kind::kDouble) return std::bit_cast<std::uint64_t>(number);
  if (kind == Kind::kFloat) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  return to_word(number);
}

double word_to_number(Field field, std::uint64_t word) {
  if (field.kind == Kind::kUnsigned) return static_cast<double>(word);
  if (field.kind == Kind::kSigned) return static_cast<double>(extend_sign(word, field.size));
  return field.kind == Kind::kDouble ? std::bit_cast<double>(word)
                                     : std::bit_cast<float>(static_cast<std::uint32_t>(word));
}

// struct.pack(format, value...)
int pack(lua_State* lua) {
  Format format(lua);
  lua_pushnil(lua);  // Stands for a missing value, so that the scratch slot is never taken for one.
  Scratch out(lua);
  int position = 2;
  while (!format.at_end()) {
    const Field field = format.next();
    out.append_zeros(format.gap_before(field, out.size()));
    switch (field.kind) {
      case Kind::kBytes:
      case Kind::kTerminated: {
        const std::string_view bytes = check_string(lua, position++);
        // Redis blames the argument after the short one.
        if (bytes.size() < field.size) raise_bad_argument(lua, position, "string too short");
        out.append(field.size == 0 ? bytes : bytes.substr(0, field.size));
        if (field.kind == Kind::kTerminated) out.append('\0');
        break;
      }
      case Kind::kPadding:
        out.append('\0');
        break;
      case Kind::kOther:
        format.apply_option();
        break;
      default:
        write_word(out, number_to_word(field.kind, luaL_checknumber(lua, position++)), field.size,
                   format.is_big_endian());
    }
  }
  out.push_string();
  return 1;
}

// struct.unpack(format, data [, position]) gives the values, and then the position after them.
int unpack(lua_State* lua) {
  Format format(lua);
  const std::string_view data = check_string(lua, 2);
  const std::int64_t start = optional_int64(lua, 3, 1);
  if (start == 0) raise_bad_argument(lua, 3, "offset must be 1 or greater");
  std::size_t at = static_cast<std::size_t>(start) - 1;
  const auto require = [&](std::size_t size) {
    if (at > data.size() || size > data.size() - at) raise_bad_argument(lua, 2, "data string too short");
  };

  int values = 0;
  while (!format.at_end()) {
    Field field = format.next();
    at += format.gap_before(field, at);
    require(field.size);
    // A C function starts with LUA_MINSTACK free slots.
    if (values + 2 > LUA_MINSTACK) luaL_checkstack(lua, 2, "too many results");
    switch (field.kind) {
      case Kind::kBytes:
        if (field.size == 0) {
          if (values == 0 || lua_isnumber(lua, -1) == 0) raise_formatted(lua, "format 'c0' needs a previous size");
          field.size = to_word(lua_tonumber(lua, -1));
          lua_pop(lua, 1);
          --values;
          require(field.size);
        }
        lua_pushlstring(lua, data.data() + at, field.size);
        ++values;
        break;
      case Kind::kTerminated: {
        const std::size_t end = data.find('\0', at);
        if (end == std::string_view::npos) raise_formatted(lua, "unfinished string in data");
        lua_pushlstring(lua, data.data() + at, end - at);
        ++values;
        field.size = end - at + 1;
        break;
      }
      case Kind::kPadding:
        break;
      case Kind::kOther:
        format.apply_option();
        break;
      default:
        lua_pushnumber(lua, word_to_number(field, read_word(data.data() + at, field.size, format.is_big_endian())));
        ++values;
    }
    at += field.size;
  }
  lua_pushnumber(lua, static_cast<double>(static_cast<std::int64_t>(at + 1)));
  return values + 1;
}

// struct.size(format). Unlike the others, it passes over unknown letters and digits.
int size(lua_State* lua) {
  Format format(lua);
  std::size_t total = 0;
  while (!format.at_end()) {
    const Field field = format.next();
    if (field.kind == Kind::kTerminated) raise_bad_argument(lua, 1, "option 's' has no fixed size");
    if (field.kind == Kind::kBytes && field.size == 0) raise_bad_argument(lua, 1, "option 'c0' has no fixed size");
    if (field.kind == Kind::kOther && !format.option_is_alphanumeric()) format.apply_option();
    total += format.gap_before(field, total) + field.size;
  }
  lua_pushnumber(lua, static_cast<double>(total));
  return 1;
}

constexpr luaL_Reg kFunctions[] = {{"pack", pack}, {"unpack", unpack}, {"size", size}, {nullptr, nullptr}};

}  // namespace

int open_struct(lua_State* lua) {
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
  return 1;
}

}  // namespace flywheel::script
