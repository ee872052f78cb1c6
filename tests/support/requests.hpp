#pragma once

#include "runtime/request.hpp"
#include "runtime/runtime.hpp"

namespace copse::test {

// Throws the request's error.
inline void wait(const runtime::Runtime& runtime, runtime::Request& request) {
  runtime.progress().wait(request);
  if (const auto& error = request.error()) throw Error(*error);
}

}  // namespace copse::test
