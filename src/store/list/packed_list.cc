#include "packed_list.h"

#include "flywheel/store/value.h"

namespace flywheel {
namespace {

void write_packed_list(std::string_view body, ValueSink& sink) {
  const ItemRun run = packed_list::run_of(body);
  sink.begin(Type::kList, run.extent.items, false);
  run.write_to(sink);
}

}  // namespace

const PackedForm kPackedListForm = {.type = Type::kList, .encoding = "listpack", .write = write_packed_list};

}  // namespace flywheel
