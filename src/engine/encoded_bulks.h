#pragma once

#include <memory_resource>
#include <span>
#include <string_view>

#include "flywheel/base/shared_bytes.h"

namespace flywheel {

// The strings as RESP bulk strings, one after another, for Reply::encoded().
SharedBytes encode_bulks(std::span<const std::string_view> strings, std::pmr::memory_resource& memory);

}  // namespace flywheel
