#include "harness/fake_host.h"

#include "flywheel/base/glob.h"

namespace flywheel {
namespace {

constexpr Error kNoSuchFile = {"No such file or directory"};

bool is_missing(const std::string& path) { return path.find("missing") != std::string::npos; }

}  // namespace

Result<std::string> FakeFiles::read(const std::string& path, std::size_t max_bytes) {
  const auto file = contents.find(absolute(path));
  if (file == contents.end()) return kNoSuchFile;
  if (file->second.size() > max_bytes) return Error{"File too large"};
  return file->second;
}

Status FakeFiles::replace(const std::string& path, std::string_view content) {
  if (is_missing(path)) return kNoSuchFile;
  contents[absolute(path)] = content;
  return Status::ok();
}

std::vector<std::string> FakeFiles::expand(const std::string& pattern) {
  std::vector<std::string> paths;
  for (const auto& [path, content] : contents) {
    if (glob_match(absolute(pattern), path)) paths.push_back(path);
  }
  return paths;
}

Status FakeFiles::change_directory(const std::string& path) {
  if (is_missing(path)) return kNoSuchFile;
  if (path != "." && path != "./") directory = absolute(path);
  return Status::ok();
}

}  // namespace flywheel
