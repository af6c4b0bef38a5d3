// The `cjson` library's table and settings. Each function has its table's JsonSettings, a userdata, as its upvalue.

#include <climits>
#include <new>

#include "json.h"
#include "libraries.h"
#include "support.h"

namespace flywheel::script {
namespace {

// Its address is the registry's key for the settings that all scripts share.
constexpr char kSharedSettings = 0;

void push_shared_settings_key(lua_State* lua) { lua_pushlightuserdata(lua, const_cast<char*>(&kSharedSettings)); }

JsonSettings& own_settings(lua_State* lua) {
  return *static_cast<JsonSettings*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

void require_one_argument(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_bad_argument(lua, 1, "expected 1 argument");
}

// cjson.encode(value)
int encode(lua_State* lua) {
  require_one_argument(lua);
  push_json_text(lua, own_settings(lua));
  return 1;
}

// cjson.decode(text)
int decode(lua_State* lua) {
  require_one_argument(lua);
  const std::string_view text = check_string(lua, 1);
  if (text.size() >= 2 && (text[0] == '\0' || text[1] == '\0')) {
    raise_formatted(lua, "JSON parser does not support UTF-16 or UTF-32");
  }
  push_json_value(lua, own_settings(lua), text.data());
  return 1;
}

// The functions below change a setting for each argument that is not nil, and return the values then in force.

JsonSettings& begin_configuring(lua_State* lua, int arguments) {
  if (lua_gettop(lua) > arguments) raise_bad_argument(lua, arguments + 1, "found too many arguments");
  lua_settop(lua, arguments);
  return own_settings(lua);
}

void configure_integer(lua_State* lua, int position, int& setting, int lowest, int highest) {
  if (!lua_isnil(lua, position)) {
    const auto value = static_cast<int>(check_int64(lua, position));
    if (value < lowest || value > highest) {
      // Redis blames the first argument, whichever it was.
      raise_bad_argument(lua, 1, lua_pushfstring(lua, "expected integer between %d and %d", lowest, highest));
    }
    setting = value;
  }
  lua_pushinteger(lua, setting);
}

// The place in `choices` of the first argument. False and true stand for the first two.
int check_choice(lua_State* lua, const char* const* choices) {
  return lua_isboolean(lua, 1) ? lua_toboolean(lua, 1) : luaL_checkoption(lua, 1, nullptr, choices);
}

void configure_switch(lua_State* lua, bool& setting) {
  constexpr const char* kChoices[] = {"off", "on", nullptr};
  if (!lua_isnil(lua, 1)) setting = check_choice(lua, kChoices) != 0;
  lua_pushboolean(lua, setting ? 1 : 0);
}

template <bool JsonSettings::*kSetting>
int switch_setting(lua_State* lua) {
  configure_switch(lua, begin_configuring(lua, 1).*kSetting);
  return 1;
}

template <int JsonSettings::*kSetting, int kHighest>
int positive_setting(lua_State* lua) {
  configure_integer(lua, 1, begin_configuring(lua, 1).*kSetting, 1, kHighest);
  return 1;
}

// cjson.encode_sparse_array([convert [, ratio [, safe]]])
int encode_sparse_array(lua_State* lua) {
  JsonSettings& settings = begin_configuring(lua, 3);
  configure_switch(lua, settings.sparse_convert);
  configure_integer(lua, 2, settings.sparse_ratio, 0, INT_MAX);
  configure_integer(lua, 3, settings.sparse_safe, 0, INT_MAX);
  return 3;
}

// cjson.encode_invalid_numbers([true | false | "null"])
int encode_invalid_numbers(lua_State* lua) {
  constexpr const char* kChoices[] = {"off", "on", "null", nullptr};  // In InvalidNumbers's order.
  InvalidNumbers& setting = begin_configuring(lua, 1).encode_invalid_numbers;
  if (!lua_isnil(lua, 1)) setting = static_cast<InvalidNumbers>(check_choice(lua, kChoices));
  if (setting == InvalidNumbers::kWriteNull) {
    lua_pushliteral(lua, "null");
  } else {
    lua_pushboolean(lua, setting == InvalidNumbers::kWrite ? 1 : 0);
  }
  return 1;
}

int make_instance(lua_State* lua);

constexpr luaL_Reg kFunctions[] = {
    {"encode", encode},
    {"decode", decode},
    {"encode_sparse_array", encode_sparse_array},
    {"encode_max_depth", positive_setting<&JsonSettings::encode_max_depth, INT_MAX>},
    {"decode_max_depth", positive_setting<&JsonSettings::decode_max_depth, INT_MAX>},
    {"encode_number_precision", positive_setting<&JsonSettings::number_precision, 14>},
    {"encode_keep_buffer", switch_setting<&JsonSettings::keep_buffer>},
    {"encode_invalid_numbers", encode_invalid_numbers},
    {"decode_invalid_numbers", switch_setting<&JsonSettings::decode_invalid_numbers>},
    {"decode_array_with_array_mt", switch_setting<&JsonSettings::decode_array_with_array_mt>},
    {"new", make_instance},
};

// cjson.new() gives a cjson table with default settings of its own. Those are left on the stack below it.
int make_instance(lua_State* lua) {
  new (lua_newuserdata(lua, sizeof(JsonSettings))) JsonSettings();
  lua_newtable(lua);
  for (const luaL_Reg& function : kFunctions) {
    lua_pushvalue(lua, -2);
    lua_pushcclosure(lua, function.func, 1);
    lua_setfield(lua, -2, function.name);
  }
  lua_pushlightuserdata(lua, nullptr);
  lua_setfield(lua, -2, "null");
  // The interface that scripts can count on.
  set_text_field(lua, "_NAME", "cjson");
  set_text_field(lua, "_VERSION", "2.1.0");
  return 1;
}

}  // namespace

int open_cjson(lua_State* lua) {
  make_instance(lua);
  push_shared_settings_key(lua);
  lua_pushvalue(lua, -3);
  lua_rawset(lua, LUA_REGISTRYINDEX);
  lua_remove(lua, -2);
  return 1;
}

void restore_cjson_defaults(lua_State* lua) {
  push_shared_settings_key(lua);
  lua_rawget(lua, LUA_REGISTRYINDEX);
  *static_cast<JsonSettings*>(lua_touserdata(lua, -1)) = JsonSettings();
  lua_pop(lua, 1);
}

}  // namespace flywheel::script
