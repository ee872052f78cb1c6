#pragma once

namespace copse {

// A base for objects that others point to, and that therefore neither move nor copy.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

}  // namespace copse
