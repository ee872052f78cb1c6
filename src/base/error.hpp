#pragma once

#include <fmt/core.h>

#include <optional>
#include <string_view>
#include <utility>

#include "copse/error.hpp"

namespace copse {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

// Runs `action`, and returns what it has thrown.
std::optional<Error> error_from(auto&& action) {
  try {
    action();
    return {};
  } catch (...) {
    return Error::current();
  }
}

// Throws a resource fault that says what failed and what errno says about it.
[[noreturn]] void fail_with_errno(std::string_view action);

}  // namespace copse
