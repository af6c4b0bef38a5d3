#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "loader.h"

namespace flywheel {

// Edits a file's content, as little as it can, so that loading it gives the present values.
//
// A setting that the file already gets right keeps its lines, and so do comments and lines that are not understood. Any
// other has its first line replaced and the rest removed; or gets a line at the end, if it has none or if an included
// file would override it. Included files are never written, and are taken to be as they were when they were loaded.
// Given `users`, each user's line is replaced, removed or added likewise.
std::string rewrite_content(std::string_view content, const SettingTable& table, const Inclusions& inclusions,
                            std::optional<Config::UserLines> users);

}  // namespace flywheel
