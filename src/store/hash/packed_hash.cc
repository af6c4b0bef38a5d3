#include "flywheel/store/value.h"

namespace flywheel {

const PackedForm kPackedHashForm = {.type = Type::kHash, .encoding = "listpack"};
const PackedForm kPackedHashWithDeadlinesForm = {.type = Type::kHash, .encoding = "listpackex"};

}  // namespace flywheel
