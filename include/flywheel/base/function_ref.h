#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace flywheel {

template <typename Signature>
class FunctionRef;

// A borrowed callable, for parameters only: it never allocates, and must not outlive the call that it is passed to.
template <typename Return, typename... Parameters>
class FunctionRef<Return(Parameters...)> {
 public:
  template <typename Callable>
    requires(!std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef> &&
             std::is_invocable_r_v<Return, const Callable&, Parameters...>)
  FunctionRef(const Callable& callable)
      : callable_(std::addressof(callable)), invoke_([](const void* target, Parameters... parameters) -> Return {
          return (*static_cast<const Callable*>(target))(std::forward<Parameters>(parameters)...);
        }) {}

  Return operator()(Parameters... parameters) const {
    return invoke_(callable_, std::forward<Parameters>(parameters)...);
  }

 private:
  const void* callable_;
  Return (*invoke_)(const void*, Parameters...);
};

}  // namespace flywheel
