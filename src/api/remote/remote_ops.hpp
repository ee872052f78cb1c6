#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "api/callbacks.hpp"
#include "api/remote/target_side.hpp"
#include "base/pool.hpp"
#include "base/spin_lock.hpp"

namespace copse::api {

// Puts, gets, active messages, posts and multicasts, built on the endpoint's tagged messages. Each
// rank is both an origin (origin_side.hpp) and a target (target_side.hpp). Thread-safe. An internal
// error fails the endpoint, and with it all operations under way.
class RemoteOps : Immovable {
 public:
  struct Config {
    p2p::Endpoint& endpoint;
    int job_rank;
    int job_ranks;
    int world_rank;
    std::uint64_t context;
  };

  // A rank of the job, and perhaps a place in one of its segments.
  struct Target {
    const Layout* place_or_null() const { return place ? &*place : nullptr; }

    int rank = 0;
    std::uint64_t segment = 0;
    std::optional<Layout> place{};
  };

  RemoteOps(const Config& config, Callbacks& callbacks);

  // Runs the endpoint's completion callbacks, serves the operations that have come, and sends acks.
  void handle_events() noexcept;
  // Sends the acks that an origin may be waiting for. The others go with a later event.
  void send_due_acks() noexcept;

  // Calls `inspect` while no event is being handled. Its argument says whether any operation of
  // this rank's still lacks its ack.
  auto between_events(auto inspect) {
    const std::scoped_lock lock(mutex_);
    return inspect(!origin_side_.is_empty());
  }

  // Sends one operation to each target. `local` completes when the buffers may be used again, and
  // `remote` when all targets have sent their acks.
  void send(std::span<const Target> targets, Opcode opcode, int handler, const Input& header,
            const Input& payload, const CountedRequest::Pointer& local,
            const CountedRequest::Pointer& remote);
  // The same for one target, if the buffers are then free at once. Otherwise it sends nothing.
  bool try_send_at_once(const Target& target, Opcode opcode, int handler, const Input& header,
                        const Input& payload, const CountedRequest::Pointer& remote);
  void multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                 const CountedRequest::Pointer& sent);
  // A post follows all earlier operations to its target. A full flow-control window delays `sent`.
  void post(int target, const Relay& relay, const CountedRequest::Pointer& sent);
  // Sends a post if it need wait neither for the window nor for puts to other targets.
  bool try_post_at_once(int target, const Relay& relay);

  std::uint64_t last_sequence();
  bool have_puts_landed(std::uint64_t up_to_sequence, int ignored_target);
  std::size_t recommended_payload_bytes(int target, std::size_t header_bytes);

  SegmentKey attach(std::span<std::byte> memory);
  // Returns a predicate that becomes true once no operation uses the segment's memory.
  std::function<bool()> detach(std::uint64_t serial);

  void set_handler(int number, Handler handler);
  void forget_handlers();

 private:
  void guarded(const OriginSide::Completions& completions, const auto& action) noexcept;
  void issue(const CountedRequest::Pointer& local, const CountedRequest::Pointer& remote,
             auto action);
  void send_to(const Target& target, Opcode opcode, int handler, const Input& header,
               const Input& payload, const OriginSide::Completions& completions);
  void handle_oldest() noexcept;
  void call_handler(const IncomingOp& op, std::unique_lock<SpinLock> lock);

  p2p::Endpoint& endpoint_;
  int world_rank_;
  SpinLock mutex_;  // guards the members below. No code of the program's runs under it
  p2p::Events events_;
  CallbackEndpoint callback_endpoint_;
  Segments segments_;
  OriginSide origin_side_;
  TargetSide target_side_;
  // The active messages whose handlers are due. Each has a callback queued.
  std::deque<IncomingOp, pool::Allocator<IncomingOp>> unhandled_;
  std::unordered_map<int, std::shared_ptr<const Handler>> handlers_;
  Segments::Lease handlers_lease_;  // on the segment that holds the running handler's payload
};

}  // namespace copse::api
