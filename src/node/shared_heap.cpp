#include "node/shared_heap.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

#include "copse/shared_vector.hpp"

namespace copse {

void* allocate_shared_memory(std::size_t bytes) {
  return node::SharedHeap::instance().allocate(bytes);
}

void free_shared_memory(void* memory) noexcept { node::SharedHeap::instance().free(memory); }

namespace node {
namespace {

// So that a program which allocates and frees in a loop does not pay for the pages each time.
// glibc's malloc keeps about as much.
constexpr std::size_t most_spare_bytes = 64 * mib;

std::size_t system_page_bytes() { return sysconf(_SC_PAGESIZE); }

// Each rank may come to map the arrays of all others.
bool can_all_map(std::size_t bytes, int ranks) {
  rlimit address_space{};
  return getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur == RLIM_INFINITY &&
         bytes <= sysconf(_SC_PHYS_PAGES) * system_page_bytes() / ranks;
}

}  // namespace

SharedHeap& SharedHeap::instance() {
  static SharedHeap& only = *new SharedHeap;
  return only;
}

SharedHeap::SharedHeap() {
  pthread_atfork([] { instance().before_fork(); }, [] { instance().after_fork_in_parent(); },
                 [] { instance().after_fork_in_child(); });
}

void SharedHeap::begin_using(std::shared_ptr<Arena> arena) {
  const std::scoped_lock lock(mutex_);
  drop_spares();
  arena_ = std::move(arena);
}

void SharedHeap::stop_using(const Arena& arena) {
  const std::scoped_lock lock(mutex_);
  if (arena_.get() != &arena) return;
  drop_spares();
  arena_.reset();
}

void SharedHeap::drop_spares() {
  for (Allocation& spare : spares_) give_back(std::move(spare));
  spares_.clear();
  empty_offsets_.clear();
}

void* SharedHeap::allocate_in_arena(std::size_t bytes) try {
  const std::scoped_lock lock(mutex_);
  if (!arena_ || !can_all_map(bytes, arena_->ranks())) return nullptr;
  bytes = std::max(bytes, system_page_bytes());
  return enter(take_from_arena(std::bit_ceil(bytes)), bytes);
} catch (const Error&) {
  return nullptr;
}

void* SharedHeap::allocate(std::size_t bytes) {
  if (void* const memory = allocate_in_arena(bytes)) return memory;
  bytes = std::max<std::size_t>(bytes, 1);
  SharedFile file(bytes, bytes);
  const std::scoped_lock lock(mutex_);
  return enter({.mapping = file.map(), .bytes = bytes, .file = std::move(file)}, bytes);
}

void* SharedHeap::enter(Allocation allocation, std::size_t asked_bytes) {
  allocation.asked_bytes = asked_bytes;
  std::byte* const start = allocation.mapping.data();
  by_start_.emplace(start, std::move(allocation));
  return start;
}

SharedHeap::Allocation SharedHeap::take_from_arena(std::size_t bytes) {
  if (const auto spare = std::ranges::find(spares_, bytes, &Allocation::bytes);
      spare != spares_.end()) {
    Allocation taken = std::move(*spare);
    spares_.erase(spare);
    return taken;
  }
  const auto empty = empty_offsets_.extract(bytes);
  const Block block = empty ? Block{empty.mapped(), bytes} : arena_->claim(bytes);
  return {arena_->map(block), bytes, arena_, block.offset_bytes};
}

void SharedHeap::give_back(Allocation allocation) {
  allocation.mapping = {};
  if (!allocation.arena) return;
  allocation.arena->discard(allocation.block());
  if (allocation.arena == arena_) empty_offsets_.emplace(allocation.bytes, allocation.offset_bytes);
}

bool SharedHeap::free(void* memory) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto entry = by_start_.extract(static_cast<const std::byte*>(memory));
  if (!entry) return false;
  Allocation& freed = entry.mapped();
  if (!arena_ || freed.arena != arena_ || freed.bytes > most_spare_bytes) {
    give_back(std::move(freed));
    return true;
  }
  spares_.push_back(std::move(freed));
  const auto lengths = spares_ | std::views::transform(&Allocation::bytes);
  while (std::accumulate(lengths.begin(), lengths.end(), std::size_t{0}) > most_spare_bytes) {
    give_back(std::move(spares_.front()));
    spares_.erase(spares_.begin());
  }
  return true;
}

std::optional<SharedPlace> SharedHeap::find(const std::byte* start, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto below = by_start_.lower_bound(start);
  if (below == by_start_.end()) return {};
  const Allocation& found = below->second;
  const auto offset_bytes = static_cast<std::size_t>(start - below->first);
  if (offset_bytes + bytes > found.bytes) return {};
  if (found.arena) {
    return SharedPlace{
        {found.arena->descriptor(), found.arena->nonce(), found.offset_bytes + found.bytes},
        found.offset_bytes + offset_bytes};
  }
  if (found.file.address().bytes == 0) return {};
  return SharedPlace{found.file.address(), offset_bytes};
}

}  // namespace node
}  // namespace copse
