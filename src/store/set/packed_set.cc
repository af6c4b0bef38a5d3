#include "flywheel/store/value.h"

namespace flywheel {

const PackedForm kIntegerSetForm = {.type = Type::kSet, .encoding = "intset"};
const PackedForm kPackedSetForm = {.type = Type::kSet, .encoding = "listpack"};

}  // namespace flywheel
