#include <bit>
#include <vector>

#include "flywheel/base/glob.h"
#include "flywheel/engine/timekeeper.h"
#include "function_payload.h"
#include "parts.h"

namespace flywheel::script {
namespace {

constexpr std::string_view kEngineName = "LUA";

Status too_many_arguments(const Call& call) {
  return Status::failure("ERR unknown subcommand or wrong number of arguments for '" + std::string(call.arg(1)) +
                         "'. Try FUNCTION HELP.");
}

// FCALL function numkeys [key [key ...]] [arg [arg ...]]
Status call_function(Call& call) {
  show_to_monitors(call);
  Parts& parts = Parts::of(call);
  const Function* const function = parts.functions.find(call.arg(1));
  if (function == nullptr) return Error{"ERR Function not found"};
  const std::size_t key_count = FW_TRY(Runner::key_count(call, {"ERR Bad number of keys provided"}));
  return parts.runner.run(call, {.kind = ScriptKind::kFunction,
                                 .vm = parts.functions.vm(),
                                 .function = function->callback,
                                 .name = function->name,
                                 .flags = function->flags,
                                 .key_count = key_count});
}

// FUNCTION LOAD [REPLACE] function-code
Status function_load(Call& call) {
  const Arguments options = call.args().subspan(2, call.size() - 3);
  for (const std::string_view option : options) {
    if (!equals_ignore_case(option, "REPLACE")) {
      return Status::failure("ERR Unknown option given: " + std::string(option));
    }
  }
  const std::string name = FW_TRY(Parts::of(call).functions.load(call.args().back(), !options.empty()));
  call.replicate(call.args());
  call.reply().bulk(name);
  return Status::ok();
}

// FUNCTION DELETE library-name
Status function_delete(Call& call) {
  if (!Parts::of(call).functions.remove(call.arg(2))) return Error{"ERR Library not found"};
  call.replicate(call.args());
  call.reply().ok();
  return Status::ok();
}

// FUNCTION FLUSH [ASYNC | SYNC]
Status function_flush(Call& call) {
  if (call.size() > 3) return too_many_arguments(call);
  if (call.size() == 3 && !is_flush_mode(call.arg(2)))
    return Error{"ERR FUNCTION FLUSH only supports SYNC|ASYNC option"};
  Parts::of(call).functions.flush();
  call.replicate(call.args());
  call.reply().ok();
  return Status::ok();
}

// FUNCTION DUMP
Status function_dump(Call& call) {
  std::vector<std::string_view> codes;
  for (const auto& [name, library] : Parts::of(call).functions.libraries()) {
    codes.push_back(library->code);
  }
  call.reply().bulk(encode_payload(codes));
  return Status::ok();
}

Result<FunctionCatalog::Policy> parse_policy(std::string_view word) {
  if (equals_ignore_case(word, "APPEND")) return FunctionCatalog::Policy::kAppend;
  if (equals_ignore_case(word, "REPLACE")) return FunctionCatalog::Policy::kReplace;
  if (equals_ignore_case(word, "FLUSH")) return FunctionCatalog::Policy::kFlush;
  return Error{"ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE."};
}

// FUNCTION RESTORE serialized-value [FLUSH | APPEND | REPLACE]
Status function_restore(Call& call) {
  if (call.size() > 4) return too_many_arguments(call);
  const FunctionCatalog::Policy policy = FW_TRY(parse_policy(call.size() == 4 ? call.arg(3) : "APPEND"));
  FunctionCatalog& functions = Parts::of(call).functions;
  const std::vector<std::string> codes = FW_TRY(decode_payload(call.arg(2), functions.vm().limit_bytes()));
  FW_TRY(functions.restore(codes, policy));
  call.replicate(call.args());
  call.reply().ok();
  return Status::ok();
}

void describe(Reply& reply, const Function& function) {
  reply.map(3);
  reply.bulk("name");
  reply.bulk(function.name);
  reply.bulk("description");
  if (function.description) {
    reply.bulk(*function.description);
  } else {
    reply.null();
  }
  reply.bulk("flags");
  reply.set(std::popcount(function.flags.bits));
  for (std::size_t bit = 0; bit < kFlagNames.size(); ++bit) {
    if (function.flags.has(1U << bit)) reply.simple(kFlagNames[bit]);
  }
}

void describe(Reply& reply, const Library& library, bool with_code) {
  reply.map(with_code ? 4 : 3);
  reply.bulk("library_name");
  reply.bulk(library.name);
  reply.bulk("engine");
  reply.bulk(kEngineName);
  reply.bulk("functions");
  reply.array(library.functions.size());
  for (const auto& [key, function] : library.functions) {
    describe(reply, function);
  }
  if (!with_code) return;
  reply.bulk("library_code");
  reply.bulk(library.code);
}

// FUNCTION LIST [LIBRARYNAME library-name-pattern] [WITHCODE]
Status function_list(Call& call) {
  std::optional<std::string> pattern;
  bool with_code = false;
  for (std::size_t index = 2; index < call.size(); ++index) {
    if (!with_code && equals_ignore_case(call.arg(index), "WITHCODE")) {
      with_code = true;
    } else if (pattern || !equals_ignore_case(call.arg(index), "LIBRARYNAME")) {
      return Status::failure("ERR Unknown argument " + std::string(call.arg(index)));
    } else if (++index == call.size()) {
      return Error{"ERR library name argument was not given"};
    } else {
      pattern = to_lower(call.arg(index));
    }
  }
  const Reply::Deferred head = call.reply().defer();
  std::size_t count = 0;
  for (const auto& [name, library] : Parts::of(call).functions.libraries()) {
    if (pattern && !glob_match(*pattern, to_lower(name))) continue;
    describe(call.reply(), *library, with_code);
    ++count;
  }
  call.reply().finish_array(head, count);
  return Status::ok();
}

void describe(Reply& reply, const Runner::Run& run, std::int64_t now_ns) {
  reply.map(3);
  reply.bulk("name");
  reply.bulk(run.job.name);
  reply.bulk("command");
  reply.array(run.words.size());
  for (const std::string_view word : run.words) {
    reply.bulk(word);
  }
  reply.bulk("duration_ms");
  reply.integer((now_ns - run.started_ns) / kNsPerMs);
}

// FUNCTION STATS
Status function_stats(Call& call) {
  const Parts& parts = Parts::of(call);
  const Runner::Run* const run = parts.runner.running();
  if (run != nullptr && run->job.kind != ScriptKind::kFunction) return parts.runner.busy_error();
  Reply& reply = call.reply();
  reply.map(2);
  reply.bulk("running_script");
  if (run != nullptr) {
    describe(reply, *run, call.engine().time().now_ns());
  } else {
    reply.null();
  }
  reply.bulk("engines");
  reply.map(1);
  reply.bulk(kEngineName);
  reply.map(2);
  reply.bulk("libraries_count");
  reply.integer(parts.functions.libraries().size());
  reply.bulk("functions_count");
  reply.integer(parts.functions.function_count());
  return Status::ok();
}

// FUNCTION KILL
Status function_kill(Call& call) {
  FW_TRY(Parts::of(call).runner.kill(ScriptKind::kFunction));
  call.reply().ok();
  return Status::ok();
}

constexpr std::string_view kCallSyntax = "function numkeys [key [key ...]] [arg [arg ...]]";
constexpr std::string_view kOnAllShards = "request_policy:all_shards response_policy:all_succeeded";

constexpr CommandSpec kCommands[] = {
    {.name = "fcall",
     .arity = -3,
     .flags = kRunFlags | kMayReplicate,
     .keys = {kWrittenKeys},
     .syntax = kCallSyntax,
     .summary = "Runs a function of a loaded library as one atomic step.",
     .run = call_function},
    {.name = "fcall_ro",
     .arity = -3,
     .flags = kRunFlags | kReadOnly,
     .keys = {kReadKeys},
     .syntax = kCallSyntax,
     .summary = "Runs a function that has the flag no-writes.",
     .run = call_function},
    {.name = "function", .arity = -2, .summary = "Manages libraries of functions."},
    {.name = "function|delete",
     .arity = 3,
     .flags = kWrite | kNoScript,
     .tips = kOnAllShards,
     .syntax = "library-name",
     .summary = "Removes a library with its functions.",
     .run = function_delete},
    {.name = "function|dump",
     .arity = 2,
     .flags = kNoScript,
     .summary = "Gives all libraries in the form that FUNCTION RESTORE takes.",
     .run = function_dump},
    {.name = "function|flush",
     .arity = -2,
     .flags = kWrite | kNoScript,
     .tips = kOnAllShards,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Removes all libraries.",
     .run = function_flush},
    {.name = "function|help",
     .arity = 2,
     .flags = kLoading | kStale,
     .summary = "Lists the subcommands.",
     .run = reply_help},
    {.name = "function|kill",
     .arity = 2,
     .flags = kNoScript | kAllowBusy,
     .tips = "request_policy:all_shards response_policy:one_succeeded",
     .summary = "Stops the busy function, unless it has written.",
     .run = function_kill},
    {.name = "function|list",
     .arity = -2,
     .flags = kNoScript,
     .tips = "nondeterministic_output_order",
     .syntax = "[LIBRARYNAME library-name-pattern] [WITHCODE]",
     .summary = "Describes libraries and their functions.",
     .run = function_list},
    {.name = "function|load",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNoScript,
     .tips = kOnAllShards,
     .syntax = "[REPLACE] function-code",
     .summary = "Loads a library, and gives its name.",
     .run = function_load},
    {.name = "function|restore",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNoScript,
     .tips = kOnAllShards,
     .syntax = "serialized-value [FLUSH | APPEND | REPLACE]",
     .summary = "Loads the libraries that FUNCTION DUMP gave: all of them, or none.",
     .run = function_restore},
    {.name = "function|stats",
     .arity = 2,
     .flags = kNoScript | kAllowBusy,
     .tips = "nondeterministic_output request_policy:all_shards response_policy:special",
     .summary = "Tells which function is running, and how many there are.",
     .run = function_stats},
};

}  // namespace

void add_function_commands(CommandTable& table) { table.add("scripting", kCommands); }

}  // namespace flywheel::script
