#pragma once

#include <utility>

#include "base/immovable.hpp"

namespace copse::pmpi {

// Marks this thread as being in copse while it calls the MPI. The MPI's progress may call back, and
// that callback must then do nothing.
class InsideCopse : Immovable {
 public:
  InsideCopse() : was_inside_(std::exchange(is_inside_, true)) {}
  ~InsideCopse() { is_inside_ = was_inside_; }

  static bool is_true() { return is_inside_; }

 private:
  static inline constinit thread_local bool is_inside_ = false;
  bool was_inside_;
};

}  // namespace copse::pmpi
