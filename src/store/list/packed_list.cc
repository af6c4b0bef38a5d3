#include "flywheel/store/value.h"

namespace flywheel {

const PackedForm kPackedListForm = {.type = Type::kList, .encoding = "listpack"};

}  // namespace flywheel
