#pragma once

namespace flywheel {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace flywheel

// Asserts what only a bug of ours could break. It stays on in release builds, so keep the condition cheap.
#define FW_CHECK(condition) \
  (__builtin_expect(!!(condition), 1) ? void() : ::flywheel::check_failed(#condition, __FILE__, __LINE__))
