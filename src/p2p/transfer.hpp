#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>

#include "base/immovable.hpp"
#include "datav/datav.hpp"
#include "p2p/tag.hpp"
#include "p2p/wildcards.hpp"

namespace copse::p2p {

using Callback = std::function<void()>;

class Transfer;

// Is told that a transfer is complete, on any thread and under the transport's lock. The listener
// must call the transfer's mark_done(), and can do so under a lock of its own.
class CompletionListener {
 public:
  virtual void on_completion(Transfer& transfer) noexcept = 0;

 protected:
  ~CompletionListener() = default;
};

// One send or receive. The caller fills in the public part and keeps the object alive and
// untouched until it is done or the endpoint has failed. It may then be used again.
class Transfer : Immovable {
 public:
  // `peer` is a rank of the job. A match sets a receive's peer and tag to those of its message.
  int peer = 0;
  Tag tag;
  datav::Datav data;
  CompletionListener* listener = nullptr;

  // With a collective tag only.
  std::uint32_t signature = 0;  // a hash of what all ranks of the call must have alike
  bool has_spare_room = false;  // of a receive: the message may be shorter

  // With a user tag only. A receive may then also be from `any_peer`.
  std::uint32_t tag_mask = whole_tag;  // of a receive: the bits that must be equal
  std::uint8_t priority = 0;           // of a send: it overtakes lower ones that have to wait
  bool is_synchronous = false;         // of a send: it is not done until it has been matched

  // The data is visible once this is true.
  bool is_done() const { return done_.load(std::memory_order_acquire); }
  void mark_done() { done_.store(true, std::memory_order_release); }

  // The functions below describe a finished transfer.
  bool is_cancelled() const { return is_cancelled_; }

  // The length of the message that a receive has matched. What did not fit was dropped.
  std::size_t message_bytes() const { return message_bytes_; }
  bool is_truncated() const { return message_bytes_ > data.bytes(); }

 private:
  friend class Endpoint;
  friend class Transport;

  MatchSpec spec() const { return {tag.context(), peer, tag.number() & tag_mask, tag_mask}; }

  std::atomic<bool> done_{true};
  bool is_cancelled_ = false;
  int pending_parts_ = 0;  // packets, the match and bulk data that are not yet finished
  std::size_t message_bytes_ = 0;
  std::size_t bulk_bytes_ = 0;  // to be moved in pieces
  std::size_t moved_bytes_ = 0;
  std::uint32_t serial_ = 0;
  bool has_sent_early_cts_ = false;
  std::optional<WaitingReceives<Transfer*>::Place> place_;  // until it is matched
  std::optional<std::pmr::list<Callback>::iterator> callback_;
};

}  // namespace copse::p2p
