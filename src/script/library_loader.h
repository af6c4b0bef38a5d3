#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "source.h"
#include "vm.h"

namespace flywheel::script {

class Runner;
struct Library;

struct Function {
  const Library* library;
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags;
  int callback;  // A reference in the Vm's registry, which its library owns.
};

struct Library {
  Library(Vm& its_vm, std::string_view its_name, std::string_view its_code)
      : vm(its_vm), name(its_name), code(its_code) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  Vm& vm;
  std::string name;
  std::string code;
  std::map<std::string, Function> functions;  // By name in lower case.
};

// Runs a library's code, which sees nothing but a small `redis` table, and collects the functions that it registers.
class LibraryLoader final : private Watcher {
 public:
  static constexpr std::int64_t kLongestLoadMs = 500;

  LibraryLoader(Vm& vm, Runner& runner);

  // `source` was read from `code`.
  Result<std::unique_ptr<Library>> load(std::string_view code, const Source& source);

 private:
  static int register_function(lua_State* lua);
  std::optional<Error> interruption() override;
  void show_globals(int reference);

  Vm& vm_;
  Runner& runner_;
  int globals_;  // References in the registry: what code sees while it is loaded, and at any other time.
  int usual_globals_;
  Library* loading_ = nullptr;
  std::size_t registered_bytes_ = 0;
  std::int64_t deadline_ns_ = 0;
};

}  // namespace flywheel::script
