// Shared objects that are made and dropped by the million. malloc's cache holds only seven of a
// size, and a window of requests is longer (bench/point_to_point).
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace copse {

// For single objects. Each thread keeps some of the memory that it frees, until it ends.
template <class T>
class Recycler {
 public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  explicit Recycler(const Recycler<Other>& /*other*/) {}

  T* allocate(std::size_t /*one*/) {
    Shelf& shelf = own_shelf();
    if (shelf.first == nullptr) return std::allocator<T>().allocate(1);
    ++shelf.room;
    return reinterpret_cast<T*>(std::exchange(shelf.first, shelf.first->next));
  }

  void deallocate(T* memory, std::size_t /*one*/) noexcept {
    Shelf& shelf = own_shelf();
    if (!shelf.has_opened) open();
    if (shelf.room == 0) return std::allocator<T>().deallocate(memory, 1);
    --shelf.room;
    shelf.first = new (memory) Link{shelf.first};
  }

  bool operator==(const Recycler&) const = default;

 private:
  struct Link {
    Link* next;
  };

  // It has no destructor, so that the thread's other destructors may still come here.
  struct Shelf {
    Link* first = nullptr;
    std::size_t room = 0;
    bool has_opened = false;
  };

  struct Keeper {
    Keeper() { shelf_ = {.room = 256, .has_opened = true}; }
    ~Keeper() {
      while (shelf_.first != nullptr) std::allocator<T>().deallocate(Recycler().allocate(1), 1);
      shelf_.room = 0;
    }
  };

  // Inlined, a thread's variable would be looked up anew at each use.
  [[gnu::noinline]] static Shelf& own_shelf() { return shelf_; }
  [[gnu::cold]] static void open() { thread_local const Keeper keeper; }

  static inline constinit thread_local Shelf shelf_;
};

template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(Recycler<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace copse
