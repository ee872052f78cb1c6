// Each thread of the program's has a cache of free blocks for each size class. One thread may free
// what another has allocated, so full caches go to a depot from which empty ones are filled.
// copse's own threads use the depot directly, or the program's would have to allocate what they
// hoard.
#include "base/pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <new>

#include "base/spin_lock.hpp"
#include "base/thread.hpp"
#include "copse/arithmetic.hpp"

namespace copse::pool {
namespace {

// Blocks are powers of two, from a cache line to 64 KiB.
constexpr int size_classes = 11;
constexpr std::align_val_t block_alignment{cache_line_bytes};
constexpr std::size_t cache_bytes = 64 * kib;  // of one size class
constexpr std::size_t most_depot_caches = 64;  // likewise

// An aligned `new` would be simpler. But glibc does not reuse a freed block for the next aligned
// one of that length, and the heap then grows to twice the size (tests/coll/memory_test.cpp). The
// byte before the block says how far it has been moved.
void* allocate_long(std::size_t bytes) {
  auto* const start = static_cast<std::byte*>(::operator new(bytes + cache_line_bytes));
  const std::size_t shift =
      cache_line_bytes - reinterpret_cast<std::uintptr_t>(start) % cache_line_bytes;
  start[shift - 1] = static_cast<std::byte>(shift);
  return start + shift;
}

void deallocate_long(void* block) {
  auto* const aligned = static_cast<std::byte*>(block);
  ::operator delete(aligned - std::to_integer<int>(aligned[-1]));
}

int size_class_of(std::size_t bytes) {
  return static_cast<int>(
      std::bit_width((std::max(bytes, cache_line_bytes) - 1) / cache_line_bytes));
}

struct FreeBlock {
  FreeBlock* next;
};

struct Cache {
  FreeBlock* first = nullptr;
  std::size_t bytes = 0;

  void push(void* block, std::size_t block_bytes) {
    first = new (block) FreeBlock{first};
    bytes += block_bytes;
  }
  // Null if the cache is empty.
  void* pop(std::size_t block_bytes) {
    if (first == nullptr) return nullptr;
    bytes -= block_bytes;
    return std::exchange(first, first->next);
  }
  void release() {
    while (first != nullptr) ::operator delete(std::exchange(first, first->next), block_alignment);
    bytes = 0;
  }
};

class Depot {
 public:
  // Empty if there is none.
  Cache take() {
    const std::scoped_lock lock(mutex_);
    return count_ > 0 ? caches_[--count_] : Cache();
  }

  void give(Cache cache) {
    std::unique_lock lock(mutex_);
    if (count_ < caches_.size()) caches_[count_++] = std::exchange(cache, {});
    lock.unlock();
    cache.release();
  }

  // Null if there is none.
  void* take_block(std::size_t block_bytes) {
    const std::scoped_lock lock(mutex_);
    if (count_ == 0) return nullptr;
    void* const block = caches_[count_ - 1].pop(block_bytes);
    if (caches_[count_ - 1].first == nullptr) --count_;
    return block;
  }

  void give_block(void* block, std::size_t block_bytes) {
    const std::scoped_lock lock(mutex_);
    if (count_ == 0 || caches_[count_ - 1].bytes >= cache_bytes) {
      if (count_ == caches_.size()) return ::operator delete(block, block_alignment);
      caches_[count_++] = {};
    }
    caches_[count_ - 1].push(block, block_bytes);
  }

 private:
  SpinLock mutex_;
  std::size_t count_ = 0;
  std::array<Cache, most_depot_caches> caches_{};
};

// Neither has a destructor, so other destructors may still free blocks as the thread or the process
// ends.
constinit std::array<Depot, size_classes> depots;
struct ThreadCaches {
  enum class State : std::uint8_t { unused, open, closed };

  std::array<Cache, size_classes> by_size_class{};
  State state = State::unused;
};
constinit thread_local ThreadCaches thread_caches;

// Inlined, a thread's variable would be looked up anew at each use.
[[gnu::noinline]] ThreadCaches& own_caches() { return thread_caches; }

// False for a thread of copse's, and once a thread is ending.
[[gnu::cold]] bool open_caches() {
  struct Closer {
    Closer() { thread_caches.state = ThreadCaches::State::open; }
    ~Closer() {
      thread_caches.state = ThreadCaches::State::closed;
      std::ranges::for_each(thread_caches.by_size_class, &Cache::release);
    }
  };
  if (thread_caches.state == ThreadCaches::State::closed || is_own_thread()) return false;
  thread_local const Closer closer;
  return true;
}

// Null if the thread has no caches.
Cache* cache_for(int size_class) {
  ThreadCaches& own = own_caches();
  return own.state == ThreadCaches::State::open || open_caches() ? &own.by_size_class[size_class]
                                                                 : nullptr;
}

}  // namespace

void* allocate(std::size_t bytes) {
  const int size_class = size_class_of(bytes);
  if (size_class >= size_classes) return allocate_long(bytes);
  const std::size_t block_bytes = cache_line_bytes << size_class;
  Cache* const cache = cache_for(size_class);
  if (cache != nullptr && cache->first == nullptr) *cache = depots[size_class].take();
  void* const block =
      cache != nullptr ? cache->pop(block_bytes) : depots[size_class].take_block(block_bytes);
  return block != nullptr ? block : ::operator new(block_bytes, block_alignment);
}

void deallocate(void* block, std::size_t bytes) noexcept {
  const int size_class = size_class_of(bytes);
  if (size_class >= size_classes) return deallocate_long(block);
  const std::size_t block_bytes = cache_line_bytes << size_class;
  Cache* const cache = cache_for(size_class);
  if (cache == nullptr) return depots[size_class].give_block(block, block_bytes);
  if (cache->bytes >= cache_bytes) depots[size_class].give(std::exchange(*cache, {}));
  cache->push(block, block_bytes);
}

}  // namespace copse::pool
