#include "result_writer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "flywheel/engine/command_table.h"
#include "flywheel/engine/dispatcher.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/protocol/reply_sink.h"
#include "read_only.h"

namespace flywheel::script {
namespace {

// Adds up what a reply's values would take in Lua if none were shared.
class Scale final : public ReplySink {
 public:
  explicit Scale(std::size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  void integer(std::int64_t /*number*/) override { bytes_ += kValueBytes; }
  void text(Text /*kind*/, std::string_view bytes) override { bytes_ += kValueBytes + bytes.size(); }
  void null() override { bytes_ += kValueBytes; }
  void open(Aggregate /*kind*/, std::size_t /*count*/) override { bytes_ += kTableBytes; }
  void open_deferred() override { bytes_ += kTableBytes; }
  void close_deferred(Aggregate /*kind*/, std::size_t /*count*/) override {}
  bool overflowed() const override { return bytes_ > limit_bytes_; }

 private:
  static constexpr std::size_t kValueBytes = 16;
  static constexpr std::size_t kTableBytes = 80;

  std::size_t limit_bytes_;
  std::size_t bytes_ = 0;
};

// What has no int64 becomes the least one, as it does in Redis on x86-64.
std::int64_t truncated(double number) {
  return number >= -0x1p63 && number < 0x1p63 ? static_cast<std::int64_t>(number)
                                              : std::numeric_limits<std::int64_t>::min();
}

// It never allocates a Lua object, so no collection can change a weak table between its counting and its writing.
class Writer {
 public:
  // `call` is null when the reply is only being weighed.
  Writer(lua_State* lua, Reply reply, Call* call, bool booleans)
      : lua_(lua), reply_(reply), call_(call), booleans_(booleans) {}

  bool too_deep() const { return too_deep_; }
  bool wrote_error() const { return wrote_error_; }

  // Writes the value on top, and leaves the stack as it was.
  void write(int depth) {
    const int value = lua_gettop(lua_);
    switch (lua_type(lua_, value)) {
      case LUA_TSTRING:
        reply_.bulk(string_at(lua_, value));
        break;
      case LUA_TNUMBER:
        reply_.integer(truncated(lua_tonumber(lua_, value)));
        break;
      case LUA_TBOOLEAN:
        write_boolean(lua_toboolean(lua_, value) != 0);
        break;
      case LUA_TTABLE:
        too_deep_ = too_deep_ || depth == kDeepestResult || lua_checkstack(lua_, kSlotsPerTable) == 0;
        if (!too_deep_) write_table(value, depth + 1);
        break;
      default:
        reply_.null();
    }
  }

 private:
  static constexpr int kSlotsPerTable = 8;

  bool stopped() const { return too_deep_ || reply_.overflowed(); }

  // Leaves the field on top if it has the type.
  bool has_field(int table, Kept name, int type) {
    if (push_field(lua_, table, name) == type) return true;
    lua_pop(lua_, 1);
    return false;
  }

  void write_table(int table, int depth) {
    if (has_field(table, Kept::kErr, LUA_TSTRING)) {
      write_error(table, trim_line_breaks(lua_tostring(lua_, -1)));
    } else if (has_field(table, Kept::kOk, LUA_TSTRING)) {
      reply_.simple(lua_tostring(lua_, -1));
    } else if (has_field(table, Kept::kDouble, LUA_TNUMBER)) {
      write_real(lua_tonumber(lua_, -1));
    } else if (has_field(table, Kept::kBigNumber, LUA_TSTRING)) {
      write_big_number(std::string(string_at(lua_, -1)));
    } else if (has_field(table, Kept::kVerbatimString, LUA_TTABLE) &&
               has_field(table + 1, Kept::kFormat, LUA_TSTRING) && has_field(table + 1, Kept::kString, LUA_TSTRING)) {
      write_verbatim(lua_tostring(lua_, -2), string_at(lua_, -1));
    } else if (has_field(table, Kept::kMap, LUA_TTABLE)) {
      write_entries(true, depth);
    } else if (has_field(table, Kept::kSet, LUA_TTABLE)) {
      write_entries(false, depth);
    } else {
      write_array(table, depth);
    }
    lua_settop(lua_, table);
  }

  // An array ends at its first nil.
  void write_array(int table, int depth) {
    int size = 0;
    for (lua_rawgeti(lua_, table, 1); !lua_isnil(lua_, -1); lua_rawgeti(lua_, table, ++size + 1)) {
      lua_pop(lua_, 1);
    }
    reply_.array(size);
    for (int index = 1; index <= size && !stopped(); ++index) {
      lua_rawgeti(lua_, table, index);
      write(depth);
      lua_pop(lua_, 1);
    }
  }

  // The keys of the table on top, as a set, or with their values as a map.
  void write_entries(bool with_values, int depth) {
    const int table = lua_gettop(lua_);
    reveal(lua_, table);
    const Reply::Deferred head = reply_.defer();
    std::size_t count = 0;
    for (lua_pushnil(lua_); !stopped() && lua_next(lua_, table) != 0; lua_pop(lua_, 1)) {
      lua_pushvalue(lua_, -2);
      write(depth);
      lua_pop(lua_, 1);
      if (with_values) write(depth);
      ++count;
    }
    if (with_values) {
      reply_.finish_map(head, count);
    } else {
      reply_.finish_set(head, count);
    }
  }

  void write_error(int table, std::string_view text) {
    reply_.error(text);
    wrote_error_ = true;
    push_field(lua_, table, Kept::kCounted);
    if (call_ != nullptr && lua_toboolean(lua_, -1) == 0) call_->engine().dispatcher().count_error(text);
  }

  void write_real(double number) {
    if (!std::isnan(number)) {
      reply_.real(number);
    } else {
      reply_.real("nan");
    }
  }

  void write_boolean(bool value) {
    if (booleans_ && reply_.resp3()) {
      write_encoded(value ? "#t" : "#f");
    } else if (booleans_ || value) {
      reply_.integer(value ? 1 : 0);
    } else {
      reply_.null();
    }
  }

  void write_big_number(std::string digits) {
    std::ranges::replace_if(
        digits, [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
    if (reply_.resp3()) {
      write_encoded("(" + digits);
    } else {
      reply_.bulk(digits);
    }
  }

  void write_verbatim(std::string_view format, std::string_view text) {
    if (!reply_.resp3()) {
      reply_.bulk(text);
      return;
    }
    std::string content(format.substr(0, 3));
    content.resize(3, ' ');
    content.append(":").append(text);
    write_encoded("=" + std::to_string(content.size()) + "\r\n" + content);
  }

  // For the types of RESP3 that no command replies with.
  void write_encoded(const std::string& item) {
    reply_.encoded(SharedBytes::copy_of(call_->engine().sessions().memory(), item + "\r\n"));
  }

  lua_State* lua_;
  Reply reply_;
  Call* call_;
  bool booleans_;
  bool too_deep_ = false;
  bool wrote_error_ = false;
};

}  // namespace

std::string_view trim_line_breaks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

Status write_result(Vm& vm, Call& call, bool booleans) {
  if (lua_istable(vm.lua(), -1)) {
    Scale scale(vm.limit_bytes());
    Writer trial(vm.lua(), Reply(scale, Protocol::kResp2), nullptr, booleans);
    trial.write(0);
    if (trial.too_deep()) return Error{"ERR reached lua stack limit"};
    if (scale.overflowed()) return Error{"ERR the script's reply is larger than 'flywheel-lua-max-memory'"};
  }
  Writer writer(vm.lua(), call.reply(), &call, booleans);
  writer.write(0);
  if (writer.wrote_error()) ++call.command().stats.failed_calls;
  return Status::ok();
}

}  // namespace flywheel::script
