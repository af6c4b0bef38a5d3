#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "library_loader.h"

namespace flywheel::script {

// The libraries of functions, and the Vm that they run in. Each change is made whole or not at all.
class FunctionCatalog {
 public:
  // What to do about libraries that are there already.
  enum class Policy : std::uint8_t { kAppend, kReplace, kFlush };
  using Libraries = std::map<std::string, std::unique_ptr<Library>, std::less<>>;

  FunctionCatalog(Runner& runner, const std::int64_t& memory_limit_bytes);

  Vm& vm() { return vm_; }
  const Vm& vm() const { return vm_; }
  const Libraries& libraries() const { return libraries_; }
  std::size_t function_count() const { return functions_.size(); }
  std::size_t source_bytes() const;
  // In any letter case; null if there is none.
  const Function* find(std::string_view name) const;

  // FUNCTION LOAD. Returns the library's name.
  Result<std::string> load(std::string_view code, bool replace);
  Status restore(std::span<const std::string> codes, Policy policy);
  // Returns false if there is no such library.
  bool remove(std::string_view name);
  void flush();

 private:
  // Takes the libraries in, in place of any of the same names.
  Status merge(Libraries incoming, Policy policy);

  Vm vm_;
  LibraryLoader loader_;
  Libraries libraries_;
  std::map<std::string, const Function*, std::less<>> functions_;  // By name in lower case.
};

}  // namespace flywheel::script
