#include "flywheel/store/value.h"

namespace flywheel {

const PackedForm kPackedSortedSetForm = {.type = Type::kSortedSet, .encoding = "listpack"};

}  // namespace flywheel
