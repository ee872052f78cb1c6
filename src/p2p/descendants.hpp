#pragma once

#include <sys/types.h>

#include <set>

#include "base/pinned.hpp"

namespace copse::p2p {

// The processes that this one starts from now on, and theirs: a rank may be behind a script.
class Descendants : Pinned {
 public:
  Descendants();

  // Returns once they are gone. It misses those whose parents have ended earlier.
  void kill_all() const;

 private:
  std::set<pid_t> elders_;
};

}  // namespace copse::p2p
