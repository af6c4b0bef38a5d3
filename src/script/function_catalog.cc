#include "function_catalog.h"

#include <set>

#include "api.h"
#include "flywheel/base/text.h"

namespace flywheel::script {

FunctionCatalog::FunctionCatalog(Runner& runner, const std::int64_t& memory_limit_bytes)
    : vm_(memory_limit_bytes, runner.engine().host().entropy()), loader_(vm_, runner) {
  open_api(vm_.lua(), runner, ScriptKind::kFunction);
}

std::size_t FunctionCatalog::source_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [name, library] : libraries_) {
    bytes += library->code.size();
  }
  return bytes;
}

const Function* FunctionCatalog::find(std::string_view name) const {
  const auto found = functions_.find(to_lower(name));
  return found != functions_.end() ? found->second : nullptr;
}

Result<std::string> FunctionCatalog::load(std::string_view code, bool replace) {
  Source source = FW_TRY(read_library(code));
  if (!replace && libraries_.contains(source.name)) {
    return Status::failure("ERR Library '" + source.name + "' already exists");
  }
  std::unique_ptr<Library> library = FW_TRY(loader_.load(code, source));
  Libraries incoming;
  incoming.emplace(source.name, std::move(library));
  FW_TRY(merge(std::move(incoming), Policy::kReplace));
  return std::move(source.name);
}

Status FunctionCatalog::restore(std::span<const std::string> codes, Policy policy) {
  Libraries incoming;
  for (const std::string& code : codes) {
    const Source source = FW_TRY(read_library(code));
    if (incoming.contains(source.name)) return Status::failure("ERR Library '" + source.name + "' already exists");
    std::unique_ptr<Library> library = FW_TRY(loader_.load(code, source));
    incoming.emplace(source.name, std::move(library));
  }
  return merge(std::move(incoming), policy);
}

Status FunctionCatalog::merge(Libraries incoming, Policy policy) {
  std::set<std::string_view> taken;
  for (const auto& [name, library] : incoming) {
    if (policy == Policy::kAppend && libraries_.contains(name)) {
      return Status::failure("ERR Library " + name + " already exists");
    }
  }
  for (const auto& [name, library] : incoming) {
    for (const auto& [key, function] : library->functions) {
      const Function* const rival = policy == Policy::kFlush ? nullptr : find(key);
      if (!taken.insert(key).second || (rival != nullptr && !incoming.contains(rival->library->name))) {
        return Status::failure("ERR Function " + function.name + " already exists");
      }
    }
  }
  if (policy == Policy::kFlush) flush();
  for (const auto& [name, library] : incoming) {
    remove(name);
  }
  for (const auto& [name, library] : incoming) {
    for (const auto& [key, function] : library->functions) {
      functions_.emplace(key, &function);
    }
  }
  libraries_.merge(incoming);
  return Status::ok();
}

bool FunctionCatalog::remove(std::string_view name) {
  const auto found = libraries_.find(name);
  if (found == libraries_.end()) return false;
  for (const auto& [key, function] : found->second->functions) {
    functions_.erase(key);
  }
  libraries_.erase(found);
  return true;
}

void FunctionCatalog::flush() {
  functions_.clear();
  libraries_.clear();
  vm_.collect();
}

}  // namespace flywheel::script
