#include "flywheel/base/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace flywheel {

std::uint64_t xxh3(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace flywheel
