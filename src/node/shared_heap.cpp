#include "node/shared_heap.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "copse/shared_vector.hpp"

namespace copse {

void* allocate_shared_memory(std::size_t bytes) {
  return node::SharedHeap::instance().allocate_in_file(bytes);
}

void free_shared_memory(void* memory) noexcept { node::SharedHeap::instance().free(memory); }

namespace node {
namespace {

// So that a program which allocates and frees in a loop does not pay for the pages each time.
// glibc's malloc keeps about as much.
constexpr std::size_t most_spare_bytes = 64 * mib;

// The ranks of a node together take at most an eighth of its memory. That is enough for buffers of
// messages. A program's main arrays are better off in huge pages, and a fork need not copy them.
std::size_t share_bytes(int ranks) {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 8 / ranks;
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
  for (Array& spare : spares_) give_back(std::move(spare));
  spares_.clear();
  empty_offsets_.clear();
}

void* SharedHeap::allocate_in_arena(std::size_t bytes) try {
  const std::scoped_lock lock(mutex_);
  if (!arena_ || by_start_.size() >= most_arrays_in_arena || !arena_->can_grow_freely() ||
      bytes_in_arenas_ + bytes > share_bytes(arena_->ranks()))
    return nullptr;
  return enter(take_from_arena(std::bit_ceil(std::max<std::size_t>(bytes, getpagesize()))));
} catch (const Error&) {
  return nullptr;
}

void* SharedHeap::allocate_in_file(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  SharedFile file(bytes, bytes);
  const std::scoped_lock lock(mutex_);
  return enter({.mapping = file.map(), .block = {0, bytes}, .file = std::move(file)});
}

void* SharedHeap::enter(Array array) {
  std::byte* const start = array.mapping.data();
  const Array& entered = by_start_.emplace(start, std::move(array)).first->second;
  if (entered.arena) bytes_in_arenas_ += entered.block.bytes;
  return start;
}

SharedHeap::Array SharedHeap::take_from_arena(std::size_t bytes) {
  const auto fits = [&](const Array& spare) { return spare.block.bytes == bytes; };
  if (const auto spare = std::ranges::find_if(spares_, fits); spare != spares_.end()) {
    Array taken = std::move(*spare);
    spares_.erase(spare);
    return taken;
  }
  const auto empty = empty_offsets_.extract(bytes);
  const Block block = empty ? Block{empty.mapped(), bytes} : arena_->claim(bytes);
  return {arena_->file().map(block.offset_bytes, bytes), block, arena_};
}

void SharedHeap::give_back(Array array) {
  array.mapping = {};
  const auto [offset_bytes, bytes] = array.block;
  array.arena->file().discard(offset_bytes, bytes);
  if (array.arena == arena_) empty_offsets_.emplace(bytes, offset_bytes);
}

bool SharedHeap::free(void* memory) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto entry = by_start_.extract(static_cast<const std::byte*>(memory));
  if (!entry || !entry.mapped().arena) return !entry.empty();
  Array& freed = entry.mapped();
  bytes_in_arenas_ -= freed.block.bytes;
  if (freed.arena != arena_ || freed.block.bytes > most_spare_bytes) {
    give_back(std::move(freed));
    return true;
  }
  spares_.push_back(std::move(freed));
  const auto add = [](std::size_t sum, const Array& spare) { return sum + spare.block.bytes; };
  while (std::accumulate(spares_.begin(), spares_.end(), std::size_t{0}, add) > most_spare_bytes) {
    give_back(std::move(spares_.front()));
    spares_.erase(spares_.begin());
  }
  return true;
}

std::optional<SharedPlace> SharedHeap::find(const std::byte* start, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto below = by_start_.lower_bound(start);
  if (below == by_start_.end()) return {};
  const Array& array = below->second;
  const auto offset_bytes = static_cast<std::size_t>(start - below->first);
  if (offset_bytes + bytes > array.block.bytes) return {};
  if (array.file.address().bytes > 0) return SharedPlace{array.file.address(), offset_bytes};
  if (!array.arena) return {};
  const std::uint64_t end_bytes = array.block.offset_bytes + array.block.bytes;
  return SharedPlace{{array.arena->descriptor(), array.arena->nonce(), end_bytes},
                     array.block.offset_bytes + offset_bytes};
}

}  // namespace node
}  // namespace copse
