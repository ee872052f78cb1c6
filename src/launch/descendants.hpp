#pragma once

#include <sys/types.h>

#include <set>

#include "base/immovable.hpp"

namespace copse::launch {

// The processes that this one starts from now on, and theirs: a rank may be behind a script.
class Descendants : Immovable {
 public:
  Descendants();

  // Returns once they are gone. It misses those whose parents have ended earlier.
  void kill_all() const;

 private:
  std::set<pid_t> elders_;
};

}  // namespace copse::launch
