#pragma once

#include <cfenv>
#include <cstring>

#include "base/immovable.hpp"

namespace copse {

// How a thread rounds, and whether it flushes denormals. Work that another thread may take over
// carries this along, or one rank would get other bits than the rest.
class Arithmetic {
 public:
  static Arithmetic current() {
    Arithmetic arithmetic;
    fegetmode(&arithmetic.mode_);
    return arithmetic;
  }

  class Scope;

 private:
  femode_t mode_{};
};

// This thread computes as given for as long as the scope lasts.
class Arithmetic::Scope : Immovable {
 public:
  explicit Scope(const Arithmetic& wanted)
      : differs_(std::memcmp(&wanted.mode_, &outer_.mode_, sizeof(femode_t)) != 0) {
    if (differs_) fesetmode(&wanted.mode_);
  }
  ~Scope() {
    if (differs_) fesetmode(&outer_.mode_);
  }

 private:
  Arithmetic outer_ = current();
  bool differs_;
};

}  // namespace copse
