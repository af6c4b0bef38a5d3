#pragma once

#include "flywheel/base/result.h"

// Causes for which both a user and a selector refuse a rule.
namespace flywheel {

inline constexpr Error kRuleSyntax = {"Syntax error"};
inline constexpr Error kTooManyItems = {"There can be at most 10000 rules of this kind"};

}  // namespace flywheel
