#pragma once

#include <array>
#include <string_view>

namespace flywheel::script {

// A SHA-1 digest in lower-case hexadecimal.
struct Sha1 {
  static Sha1 of(std::string_view bytes);

  std::string_view view() const { return {digits.data(), digits.size()}; }

  std::array<char, 40> digits;
};

}  // namespace flywheel::script
