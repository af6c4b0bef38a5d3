#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace flywheel {

// A fixed error text. One that a client may see starts with its code: "ERR syntax error".
struct Error {
  std::string_view text;
};

// Success, or the text of a failure. Success costs one null pointer.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error);  // Implicit, so that a function can `return errors::kSyntax;`.

  static Status ok() { return {}; }
  static Status failure(std::string text);

  explicit operator bool() const { return text_ == nullptr; }
  std::string_view message() const { return text_ ? std::string_view(*text_) : std::string_view(); }

  // These two let FW_TRY treat Status and Result alike.
  Status take_status() { return std::move(*this); }
  void take_value() {}

 private:
  struct Deleter {
    void operator()(std::string* text) const;  // Out of line: every handler has many exits.
  };
  std::unique_ptr<std::string, Deleter> text_;
};

// A value, or the failure that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <std::convertible_to<T> U>
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Error error) : status_(error) {}
  Result(Status failure) : status_(std::move(failure)) {}  // Requires a failure.

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  std::string_view message() const { return status_.message(); }

  Status take_status() { return std::move(status_); }
  T take_value() { return std::move(*value_); }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace flywheel

// Evaluates a Status or Result: returns from the enclosing function on failure, and otherwise yields the value.
#define FW_TRY(...)                  \
  __extension__({                    \
    auto fw_tried = (__VA_ARGS__);   \
    if (!fw_tried) [[unlikely]] {    \
      return fw_tried.take_status(); \
    }                                \
    fw_tried.take_value();           \
  })
