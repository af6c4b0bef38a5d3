#pragma once

#include <span>
#include <string_view>

namespace flywheel {

// What a Workload may send.
struct WorkloadRow {
  std::string_view family;  // Its keys are "family:0" and so on. With "any", the family is drawn too.
  unsigned weight;
  std::string_view pattern;  // A CommandPattern, whose drawn words are those of WorkloadWords.
};

std::span<const WorkloadRow> workload_rows();

}  // namespace flywheel
