#include <charconv>

#include "flywheel/base/files.h"
#include "flywheel/base/numbers.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/event.h"
#include "kinds.h"

namespace flywheel::kinds {
namespace {

struct EventLetter {
  char letter;
  std::uint32_t bits;
};

constexpr std::uint32_t kAllTypes = kGenericEvents | kStringEvents | kListEvents | kSetEvents | kHashEvents |
                                    kSortedSetEvents | kExpiredEvents | kEvictedEvents | kStreamEvents | kModuleEvents |
                                    kArrayEvents;

// In the order of Redis's spelling.
constexpr EventLetter kEventLetters[] = {
    {'A', kAllTypes},
    {'g', kGenericEvents},
    {'$', kStringEvents},
    {'l', kListEvents},
    {'s', kSetEvents},
    {'h', kHashEvents},
    {'z', kSortedSetEvents},
    {'x', kExpiredEvents},
    {'e', kEvictedEvents},
    {'t', kStreamEvents},
    {'d', kModuleEvents},
    {'a', kArrayEvents},
    {'n', kNewKeyEvents},
    {'o', kOverwrittenEvents},
    {'c', kTypeChangedEvents},
    {'K', kKeyspaceChannel},
    {'E', kKeyeventChannel},
    {'m', kKeyMissEvents},
    {'S', kSubkeyspaceChannel},
    {'T', kSubkeyeventChannel},
    {'I', kSubkeyspaceItemChannel},
    {'V', kSubkeyspaceEventChannel},
};

std::optional<std::uint32_t> event_bits(char letter) {
  for (const EventLetter& known : kEventLetters) {
    if (known.letter == letter) return known.bits;
  }
  return std::nullopt;
}

std::string spell_events(std::uint32_t bits) {
  std::string letters;
  for (const EventLetter& known : kEventLetters) {
    if ((bits & known.bits) != known.bits) continue;
    letters += known.letter;
    bits &= ~known.bits;
  }
  return letters;
}

constexpr std::array<std::string_view, 3> kClientClasses = {"normal", "slave", "pubsub"};

std::optional<std::size_t> client_class_of(std::string_view name) {
  if (equals_ignore_case(name, "replica")) return static_cast<std::size_t>(ClientClass::kReplica);
  for (std::size_t i = 0; i < kClientClasses.size(); ++i) {
    if (equals_ignore_case(name, kClientClasses[i])) return i;
  }
  return std::nullopt;
}

std::optional<OutputLimit> output_limit_of(std::string_view hard, std::string_view soft, std::string_view seconds) {
  OutputLimit limit;
  if (!bytes(&limit.hard_bytes).assign(hard) || !bytes(&limit.soft_bytes).assign(soft) ||
      !integer(&limit.soft_seconds, 0, kMaxInt).assign(seconds)) {
    return std::nullopt;
  }
  return limit;
}

}  // namespace

SettingKind permissions(std::int64_t* target) {
  const auto assign = [target](std::string_view text) -> Result<std::string> {
    std::int64_t mode = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mode, 8);
    if (error != std::errc() || end != text.data() + text.size()) {
      return Error{"argument couldn't be parsed as an octal number"};
    }
    if (mode < 0 || mode > 0777) return Error{"argument must be between 0 and 777 inclusive"};
    *target = mode;
    std::array<char, 3> digits{};
    return std::string(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), mode, 8).ptr);
  };
  return {assign, "octal, 0 to 777"};
}

SettingKind addresses(std::vector<std::string>* target) {
  const auto assign = [target](std::string_view text) -> Result<std::string> {
    const std::vector<std::string_view> words = split(text, ' ');
    if (words.size() > 16) return Error{"Too many bind addresses specified."};
    target->assign(words.begin(), words.end());
    return std::string(text);
  };
  return {assign, "up to 16 addresses"};
}

SettingKind event_classes(std::uint32_t* target) {
  const auto assign = [target](std::string_view text) -> Result<std::string> {
    std::uint32_t classes = 0;
    for (const char letter : text) {
      const std::optional<std::uint32_t> bits = event_bits(letter);
      if (!bits) return Error{"Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'."};
      classes |= *bits;
    }
    *target = classes;
    return spell_events(classes);
  };
  return {assign, "letters"};
}

SettingKind output_limits(std::array<OutputLimit, 3>* target) {
  const auto assign = [target](std::string_view text) -> Result<std::string> {
    const std::vector<std::string_view> words = split(text, ' ');
    if (words.empty() || words.size() % 4 != 0) {
      return Error{"Wrong number of arguments in buffer limit configuration."};
    }
    std::array<OutputLimit, 3> limits = *target;
    for (std::size_t i = 0; i < words.size(); i += 4) {
      const std::optional<std::size_t> client_class = client_class_of(words[i]);
      if (!client_class) return Error{"Invalid client class specified in buffer limit configuration."};
      const std::optional<OutputLimit> limit = output_limit_of(words[i + 1], words[i + 2], words[i + 3]);
      if (!limit) return Error{"Error in hard, soft or soft_seconds setting in buffer limit configuration."};
      limits[*client_class] = *limit;
    }
    *target = limits;

    std::string spelt;
    for (std::size_t i = 0; i < limits.size(); ++i) {
      spelt += i == 0 ? "" : " ";
      spelt += kClientClasses[i];
      for (const std::int64_t number : {limits[i].hard_bytes, limits[i].soft_bytes, limits[i].soft_seconds}) {
        spelt += ' ' + std::to_string(number);
      }
    }
    return spelt;
  };
  return {assign, "class, hard size, soft size, seconds"};
}

SettingKind directory(std::string* target, Files& files) {
  const auto assign = [target, &files](std::string_view path) -> Result<std::string> {
    if (path != ".") FW_TRY(files.change_directory(std::string(path)));
    *target = files.working_directory();
    return *target;
  };
  return {assign, "folder"};
}

}  // namespace flywheel::kinds
