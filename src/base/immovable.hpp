#pragma once

namespace copse {

// A base for objects that others point to, and that therefore neither move nor copy.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  Immovable() = default;
  ~Immovable() = default;
};

}  // namespace copse
