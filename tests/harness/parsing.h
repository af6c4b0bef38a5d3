#pragma once

#include <string>
#include <string_view>

namespace flywheel {

// Feeds a parser `piece_bytes` at a time, and describes what it finds: "[GET][k];" for a request, "!cause" for an
// error.
std::string parse_in_pieces(std::string_view input, std::size_t piece_bytes, bool authenticated);

}  // namespace flywheel
