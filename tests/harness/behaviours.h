#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace flywheel {

// On a new server: run `given`, let `wait_ms` pass, and run `command`. Both may be several commands, separated by "; ".
struct Behaviour {
  std::string_view why;
  std::string_view given;
  std::string_view command;
  std::string_view reply;  // The exact bytes.
  std::int64_t wait_ms = 0;
};

// Fails the running test for each row that does not hold, or whose `given` gets an error.
void expect_behaviours(std::initializer_list<Behaviour> rows, std::string_view server_flags = "");

inline constexpr std::string_view kWrongTypeReply =
    "-WRONGTYPE Operation against a key holding the wrong kind of value\r\n";
inline constexpr std::string_view kSyntaxErrorReply = "-ERR syntax error\r\n";
inline constexpr std::string_view kNotAnIntegerReply = "-ERR value is not an integer or out of range\r\n";

}  // namespace flywheel
