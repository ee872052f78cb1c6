#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "base/error.hpp"

namespace copse::analysis {

// What the verifier proves.
enum class Property : std::uint8_t { matching, progress, buffers, delivery, order, cost };

// The text of each Property, in the order of the enum.
inline constexpr std::array<std::string_view, 6> promises{
    "every send meets a receive of its length, and every read a publication",
    "no deadlock without buffering, at a window of one round",
    "no buffer is written while in flight, reused before it is read, or overrun",
    "every block or contribution arrives exactly once",
    "operands are in the promised order, and alike on all ranks",
    "rounds and bytes are the documented cost",
};

// A counterexample to a property.
class Flaw : public Error {
 public:
  template <class... Args>
  Flaw(Property property, fmt::format_string<Args...> format, Args&&... args)
      : Error(Fault::mismatch, fmt::format(format, std::forward<Args>(args)...)),
        property_(property) {}

  Property property() const { return property_; }

 private:
  Property property_;
};

}  // namespace copse::analysis
