#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace flywheel {

// RESP on one line: a space in place of each line end, and bulk strings without their lengths, which must be right.
// So "*2\r\n$1\r\na\r\n:1\r\n" is "*2 a :1".
std::string flattened(std::string_view resp);

// Clients are named by their ids: 1, 2 and 3.
struct Exchange {
  std::size_t client;
  std::string_view sends;     // Commands separated by "; ", or none.
  std::string_view receives;  // Flattened; all that has come since the client's last exchange.
  std::int64_t then_wait_ms = 0;
};

// Plays the exchanges on a new server. At the end, no client may have anything unread.
void expect_dialogue(std::initializer_list<Exchange> exchanges, std::string_view server_flags = "");

// In place of `receives`, for a reply that is beside the point. It may hold no error.
inline constexpr std::string_view kAnyReply = "(any)";

}  // namespace flywheel
