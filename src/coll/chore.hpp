#pragma once

#include <utility>

#include "base/arithmetic.hpp"
#include "base/waiting.hpp"

namespace copse::coll {

// Something that the scheduler advances until it is done, on any thread but on one at a time.
// It always computes as the thread did that made it.
class Chore {
 public:
  virtual Progress advance() noexcept = 0;
  // The scheduler's last use of it.
  virtual void finish() noexcept = 0;

  const Arithmetic& arithmetic() const { return arithmetic_; }

 protected:
  ~Chore() = default;

 private:
  friend class ChoreQueue;

  Arithmetic arithmetic_ = Arithmetic::current();
  Chore* next_ = nullptr;
};

// It links the chores themselves, and so allocates nothing.
class ChoreQueue {
 public:
  void push(Chore& chore) {
    chore.next_ = nullptr;
    (first_ == nullptr ? first_ : last_->next_) = &chore;
    last_ = &chore;
  }

  void append(const ChoreQueue& others) {
    if (others.first_ == nullptr) return;
    (first_ == nullptr ? first_ : last_->next_) = others.first_;
    last_ = others.last_;
  }

  // Null if it is empty.
  Chore* pop() { return first_ == nullptr ? nullptr : std::exchange(first_, first_->next_); }

 private:
  Chore* first_ = nullptr;
  Chore* last_ = nullptr;
};

}  // namespace copse::coll
