#pragma once

#include <cstdlib>
#include <string>

#include "base/immovable.hpp"

namespace copse::p2p::ofi {

// Gives an environment variable a value for as long as this object lives, unless the user has set
// it. libfabric takes some parameters in no other way, and the MPI and child processes must not
// see them.
class ScopedVariable : Immovable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), is_ours_(std::getenv(name) == nullptr) {
    if (is_ours_) setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() {
    if (is_ours_) unsetenv(name_);
  }

 private:
  const char* name_;
  bool is_ours_;
};

}  // namespace copse::p2p::ofi
