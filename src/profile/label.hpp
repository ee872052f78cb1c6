#pragma once

#include <fmt/core.h>

#include <compare>
#include <string>
#include <string_view>

#include "copse/op.hpp"

namespace copse::profile {

// Which algorithm ran a call, and why. The strings must outlive the profile.
struct Label {
  Op op{};
  std::string_view algorithm{};
  std::string_view declined{};  // the algorithm that would have run, but for `reason`
  std::string_view reason{};
  Form form = Form::blocking;

  auto operator<=>(const Label&) const = default;
};

// The operation's name in MPI, in lower case: "iallreduce", "bcast_init".
inline std::string name(Op op, Form form) {
  return fmt::format("{}{}{}", form == Form::nonblocking ? "i" : "", copse::name(op),
                     form == Form::persistent && family(op) != Op::halo ? "_init" : "");
}

}  // namespace copse::profile
