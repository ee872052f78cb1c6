#pragma once

#include <cstddef>

#include "base/immovable.hpp"

namespace copse {

// The base of an object that can be in one IntrusiveList at a time.
class ListNode {
  template <class T>
  friend class IntrusiveList;

  ListNode* previous_ = this;
  ListNode* next_ = this;
};

// A doubly linked list of objects that it neither owns nor allocates for.
template <class T>
class IntrusiveList : Immovable {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // Null if the list is empty.
  T* front() const { return empty() ? nullptr : static_cast<T*>(end_.next_); }

  void push_back(T& item) {
    ListNode& node = item;
    node.previous_ = end_.previous_;
    node.next_ = &end_;
    end_.previous_ = end_.previous_->next_ = &node;
    ++size_;
  }

  void remove(T& item) {
    const ListNode& node = item;
    node.previous_->next_ = node.next_;
    node.next_->previous_ = node.previous_;
    --size_;
  }

 private:
  ListNode end_;
  std::size_t size_ = 0;
};

}  // namespace copse
