#include "node/channel.hpp"

#include <utility>

namespace copse::node {

Channel::Channel(Directory& directory, std::uint64_t context, std::span<const Peer> peers,
                 int place, bool hands_lines_back)
    : directory_(directory),
      arena_(directory.arena()),
      doorbell_(directory.doorbell_for(context)),
      context_(context),
      place_(place),
      size_(static_cast<int>(peers.size())),
      hands_lines_back_(hands_lines_back),
      own_block_(directory.open(mix(context, place), size_ - 1)),
      own_(*reinterpret_cast<Segment*>(arena_.own(own_block_.offset_bytes))) {
  members_.reserve(size_);
  for (const Peer& peer : peers) members_.push_back({peer});
  members_[place].segment = &own_;
}

Channel::~Channel() {
  give_ring_back();
  PooledVector<Directory::Name> others;
  others.reserve(size_);
  for (int other = 0; other < size_; ++other) {
    if (other != place_) others.push_back(name_of(other));
  }
  directory_.close(own_block_, std::move(others));
}

Segment* Channel::look_up(int place) {
  return members_[place].segment = directory_.find(name_of(place));
}

// A rank publishes a stamp before it finishes it.
bool Channel::has_skipped(int place, Stamp stamp) {
  const Segment* const segment = segment_of(place);
  return segment != nullptr && segment->finished.load(std::memory_order_acquire) > stamp &&
         look(place, stamp).data == nullptr;
}

// Asks only those readers of which too little is known, and stops at the first that is behind.
bool Channel::poll_readers(Stamp stamp) {
  Stamp first_unread = published_ + 1;
  for (int other = 0; other < size_; ++other) {
    Member& member = members_[other];
    const Stamp last = must_read(other);
    if (last == 0) continue;
    if (member.finished <= std::min(stamp, last) && segment_of(other) != nullptr)
      member.finished = member.segment->finished.load(std::memory_order_acquire);
    if (member.finished <= std::min(stamp, last)) return false;
    if (member.finished <= last) first_unread = std::min(first_unread, member.finished);
  }
  first_unread_ = first_unread;
  return true;
}

void Channel::take_ring(std::size_t bytes) {
  give_ring_back();
  const bool is_kept = directory_.try_keep_ring();
  const Block block = directory_.take(2 * (is_kept ? most_bytes : RingBuffer::room_for(bytes)));
  is_ring_borrowed_ = !is_kept;
  ring_ = RingBuffer(block);
  ring_data_ = arena_.own(block.offset_bytes);
  if (is_kept && size_ == 2)
    own_.chunks_offset_bytes.store(directory_.take(TradedChunks::bytes_each).offset_bytes,
                                   std::memory_order_release);
}

void Channel::find_traded_chunks() {
  for (const int place : {0, 1}) {
    const Segment* const segment = segment_of(place);
    const std::uint64_t offset_bytes =
        segment != nullptr ? segment->chunks_offset_bytes.load(std::memory_order_acquire) : 0;
    if (offset_bytes != 0) traded_.add(place, arena_.of(members_[place].arena_place, offset_bytes));
  }
}

void Channel::give_ring_back() {
  if (ring_.block().bytes == 0) return;
  PooledVector<Directory::Reader> readers;
  for (int other = 0; other < size_; ++other) {
    const Stamp last = must_read(other);
    if (last != 0 && members_[other].finished <= last) readers.push_back({name_of(other), last});
  }
  directory_.give_back(ring_.block(), name_of(place_).key, std::move(readers));
  if (!std::exchange(is_ring_borrowed_, false)) directory_.stop_keeping_ring();
  ring_ = {};
}

}  // namespace copse::node
