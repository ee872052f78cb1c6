#pragma once

#include <sys/types.h>

#include <set>

#include "base/immovable.hpp"

namespace copse::launch {

// The children that this process starts from now on, and their descendants: a rank may be behind a
// script.
class Descendants : Immovable {
 public:
  Descendants();

  // Returns once all descendants are gone, except any whose parents had ended before this call.
  void kill_all() const;

 private:
  std::set<pid_t> earlier_children_;
};

}  // namespace copse::launch
