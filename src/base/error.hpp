#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace copse {

enum class Fault : std::uint8_t {
  setting,    // the user's variables or config file
  argument,   // a caller's mistake that one rank can see
  request,    // the same, about the state of a request
  mismatch,   // ranks that disagree about a call
  resource,   // memory, descriptors, permissions
  transport,  // the network or a peer
};

// Every failure in copse. The message names the cause and is fit to show to a user.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  // The exception being handled, whatever its type. Call it only inside a catch block.
  static Error current();

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

// Throws a resource fault that says what failed and what errno says about it.
[[noreturn]] void fail_with_errno(std::string_view action);

}  // namespace copse
