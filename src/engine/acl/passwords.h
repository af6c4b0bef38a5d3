#pragma once

#include <string>
#include <string_view>

namespace flywheel {

// SHA-256, as 64 lower-case hexadecimal digits.
std::string hash_password(std::string_view password);
bool is_password_hash(std::string_view text);
// In constant time. Requires two hashes.
bool equal_hashes(std::string_view first, std::string_view second);

}  // namespace flywheel
