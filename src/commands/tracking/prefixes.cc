#include "prefixes.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "../quoting_errors.h"

namespace flywheel {
namespace {

bool overlap(std::string_view a, std::string_view b) { return a.starts_with(b) || b.starts_with(a); }

// Existing prefixes are apart, but for the empty one, which BCAST alone adds unchecked. So only neighbours can overlap.
std::optional<std::string_view> first_overlap(std::string_view prefix, const Tracking::Prefixes& existing) {
  if (!existing.empty() && existing.begin()->empty()) return "";
  const auto next = existing.lower_bound(prefix);
  if (next != existing.begin() && overlap(*std::prev(next), prefix)) return *std::prev(next);
  if (next != existing.end() && overlap(*next, prefix)) return *next;
  return std::nullopt;
}

// The least index of one that overlaps another, or the size. In byte order, a prefix's extensions follow it directly.
std::size_t first_overlapping(Arguments prefixes) {
  std::vector<std::size_t> order(prefixes.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t index) { return prefixes[index]; });
  std::size_t first = prefixes.size();
  std::optional<std::size_t> root;
  for (const std::size_t index : order) {
    if (root && prefixes[index].starts_with(prefixes[*root])) {
      first = std::min({first, *root, index});
    } else {
      root = index;
    }
  }
  return first;
}

Status overlap_error(std::string_view prefix, std::string_view whose, std::string_view other) {
  return errors::joined({"ERR Prefix '", errors::as_c_string(prefix), "' overlaps with ", whose, " prefix '",
                         errors::as_c_string(other), "'. Prefixes for a single client must not overlap."});
}

}  // namespace

Status check_prefixes_apart(Arguments given, const Tracking::Prefixes& existing) {
  const std::size_t overlapping = first_overlapping(given);
  for (std::size_t index = 0; index < given.size(); ++index) {
    const std::string_view prefix = given[index];
    if (const auto other = first_overlap(prefix, existing)) return overlap_error(prefix, "an existing", *other);
    if (index != overlapping) continue;
    const Arguments later = given.subspan(index + 1);
    const auto other = std::ranges::find_if(later, [&](std::string_view next) { return overlap(prefix, next); });
    return overlap_error(prefix, "another provided", *other);
  }
  return Status::ok();
}

}  // namespace flywheel
