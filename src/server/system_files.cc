#include "system_files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "descriptor.h"

namespace flywheel {
namespace {

Status write_durably(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0) return system_failure();
    content.remove_prefix(static_cast<std::size_t>(written));
  }
  return ::fsync(file.get()) == 0 ? Status::ok() : system_failure();
}

}  // namespace

bool SystemFiles::exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<std::string> SystemFiles::read(const std::string& path, std::size_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure();
  std::string content;
  std::array<char, 4096> piece;
  while (content.size() <= max_bytes) {
    const ssize_t got = ::read(file.get(), piece.data(), piece.size());
    if (got < 0) return system_failure();
    if (got == 0) return content;
    content.append(piece.data(), static_cast<std::size_t>(got));
  }
  return Status::failure(std::generic_category().message(EFBIG));
}

Status SystemFiles::replace(const std::string& path, std::string_view content) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return Status::failure(error.message());
  std::string temporary = target.string() + ".XXXXXX";
  const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) return system_failure();
  struct stat old = {};
  const mode_t mode = ::stat(target.c_str(), &old) == 0 ? old.st_mode : 0644;
  Status status = ::fchmod(file.get(), mode) == 0 ? write_durably(file, content) : system_failure();
  if (status && ::rename(temporary.c_str(), target.c_str()) != 0) status = system_failure();
  if (!status) {
    ::unlink(temporary.c_str());
    return status;
  }
  const Descriptor folder(::open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  return folder ? write_durably(folder, "") : system_failure();
}

std::vector<std::string> SystemFiles::expand(const std::string& pattern) {
  glob_t found = {};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

std::string SystemFiles::working_directory() {
  std::error_code error;
  return std::filesystem::current_path(error);
}

Status SystemFiles::change_directory(const std::string& path) {
  return ::chdir(path.c_str()) == 0 ? Status::ok() : system_failure();
}

}  // namespace flywheel
