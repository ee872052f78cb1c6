#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "copse/error.hpp"

namespace copse {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

// Throws a resource fault that says what failed and what errno says about it.
[[noreturn]] void fail_with_errno(std::string_view action);

}  // namespace copse
