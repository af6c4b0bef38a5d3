#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "flywheel/base/function_ref.h"
#include "flywheel/base/glob.h"
#include "flywheel/engine/call.h"
#include "flywheel/store/table.h"

// What SCAN, HSCAN, SSCAN and ZSCAN share.
namespace flywheel {

struct ScanOptions {
  std::size_t count = 10;
  std::string_view pattern = "*";
  std::optional<std::string_view> type_name;  // SCAN alone.
  bool omits_values = false;                  // HSCAN alone.

  bool selects(std::string_view name) const { return glob_selects(pattern, name); }
};

Result<std::uint64_t> to_cursor(std::string_view text);
// The options after the cursor. `scanned` is the type of the collection, or nothing for SCAN.
Result<ScanOptions> read_scan_options(const Call& call, std::optional<Type> scanned);

// The start of a page. An array of its items must follow.
void reply_cursor(Reply& reply, std::uint64_t cursor);

struct ScanPage {
  std::uint64_t cursor = 0;  // 0 at the end.
  std::vector<const Entry*> entries;
};

// Goes through about `options.count` members of a big collection, and keeps those that the pattern selects.
ScanPage scan_members(const Table& members, std::uint64_t cursor, const ScanOptions& options);

}  // namespace flywheel
