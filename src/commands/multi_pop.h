#pragma once

#include <cstddef>
#include <string_view>

#include "flywheel/engine/call.h"

namespace flywheel {

// "numkeys key [key ...] <END | END> [COUNT count]", as ZMPOP, LMPOP and their blocking forms have it.
struct MultiPop {
  Arguments keys;
  bool from_first_end = true;
  std::size_t count = 1;
};

// `at` is where numkeys is.
Result<MultiPop> read_multi_pop(const Call& call, std::size_t at, std::string_view first_end,
                                std::string_view other_end);

}  // namespace flywheel
