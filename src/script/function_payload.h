#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/result.h"

// What FUNCTION DUMP gives and FUNCTION RESTORE takes, in RDB's encodings:
//
//   { 0xF5, the library's code as a string }...  |  version (2 bytes)  |  CRC-64 of all before it (8 bytes)
namespace flywheel::script {

std::string encode_payload(std::span<const std::string_view> codes);
// The codes may add up to `most_bytes`.
Result<std::vector<std::string>> decode_payload(std::string_view payload, std::size_t most_bytes);

}  // namespace flywheel::script
