#include "node/arena.hpp"

#include <sys/resource.h>

#include <bit>

namespace copse::node {
namespace {

constexpr std::size_t page_bytes = 4 * kib;
// A longer block gives its memory back when it is freed. Shorter ones come and go with
// communicators and calls, and would pay for their pages each time.
constexpr std::size_t most_kept_bytes = 256 * kib;

std::size_t size_class(std::size_t bytes) {
  return bytes <= 4 * page_bytes ? divide_up(bytes, page_bytes) * page_bytes : std::bit_ceil(bytes);
}

}  // namespace

Arena::Arena(std::uint64_t nonce) : file_(first_bytes, 0, nonce), own_{file_.map(), {}} {}

void Arena::attach(std::span<const Peer> peers, int place) {
  place_ = place;
  can_map_again_ = !error_from([&] { own_.first.again(page_bytes); });
  others_.resize(peers.size());
  for (int other = 0; other < std::ssize(peers); ++other) {
    const auto& [rank, owner, descriptor] = peers[other];
    if (other != place)
      others_[other].first = SharedFile::map(rank, owner, {descriptor, owner.secret, first_bytes});
  }
}

Block Arena::allocate(std::size_t bytes) {
  const std::size_t class_bytes = size_class(bytes);
  const std::scoped_lock lock(mutex_);
  std::vector<std::uint64_t>& free = free_offsets_[class_bytes];
  const bool is_backed = !free.empty() && class_bytes <= most_kept_bytes;
  const Block block = free.empty() ? extend(room_, class_bytes) : Block{free.back(), class_bytes};
  if (!is_backed &&
      !file_.reserve(block.offset_bytes, class_bytes <= most_kept_bytes ? class_bytes : bytes)) {
    fail_with_errno("cannot reserve shared memory");
  }
  if (!free.empty()) free.pop_back();
  return block;
}

Block Arena::claim(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return extend(room_for_claims_, bytes);
}

bool Arena::can_grow_freely() const {
  const auto is_unlimited = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
  };
  return can_map_again_ && is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_FSIZE);
}

// A block lies within one doubling of the file.
Block Arena::extend(Block& room, std::size_t bytes) {
  while (room.bytes < bytes) {
    const std::size_t end = file_.address().bytes;
    file_.resize(2 * end);
    room = {end, end};
  }
  room = {room.offset_bytes + bytes, room.bytes - bytes};
  return {room.offset_bytes - bytes, bytes};
}

void Arena::free(Block block) {
  if (block.bytes > most_kept_bytes) file_.discard(block.offset_bytes, block.bytes);
  const std::scoped_lock lock(mutex_);
  free_offsets_[block.bytes].push_back(block.offset_bytes);
}

// A core dump would hold all ranks' arrays, and fill each hole in their files.
std::byte* Arena::longer_view(Views& views, std::uint64_t offset_bytes) {
  const std::size_t bytes = std::bit_ceil(offset_bytes + 1);
  const std::scoped_lock lock(mutex_);
  Mapping& view = views.longer[bytes];
  if (view.data() == nullptr) {
    view = views.first.again(bytes);
    view.leave_out_of_core_dumps();
  }
  return view.data();
}

}  // namespace copse::node
