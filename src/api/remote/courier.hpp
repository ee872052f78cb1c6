#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "api/callbacks.hpp"
#include "api/remote/inlet.hpp"

namespace copse::api {

// Remote memory, active messages, posts and multicast, as parcels between the couriers of a
// runtime. Thread-safe. Whatever goes wrong within it fails the endpoint, and with that all its
// operations.
class Courier : Immovable {
 public:
  struct Station {
    p2p::Endpoint& endpoint;
    int job_rank;
    int job_ranks;
    int world_rank;
    std::uint64_t context;
  };

  // A rank of the job, and perhaps a place in one of its segments.
  struct Target {
    int rank = 0;
    std::uint64_t segment = 0;
    std::optional<Layout> place{};
  };

  Courier(const Station& station, Callbacks& callbacks);

  // Runs all the endpoint's callbacks, and deals with the parcels that have come.
  void handle_events() noexcept;

  // `look` gets whether any parcel lacks its receipt, at a time when no events is being heard.
  auto between_events(auto look) {
    const std::scoped_lock lock(mutex_);
    return look(!outbox_.is_empty());
  }

  // The operations end when all targets have had their part.
  void send(std::span<const Target> targets, Errand errand, int handler, const Input& header,
            const Input& payload, const Joint::Pointer& local, const Joint::Pointer& remote);
  void multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                 const Joint::Pointer& sent);
  // It follows all earlier parcels to its target. `sent` may be held up by the window.
  void post(int target, const Relay& relay, const Joint::Pointer& sent);

  std::uint64_t last_serial();
  bool have_puts_landed(std::uint64_t up_to_serial, int ignored_target);
  std::size_t recommended_payload_bytes(int target, std::size_t header_bytes);

  SegmentKey attach(std::span<std::byte> memory);
  // The result is true once the memory is not in use.
  std::function<bool()> detach(std::uint64_t serial);

  void set_handler(int number, Handler handler);
  void forget_handlers();

 private:
  void guarded(const Outbox::Ends& ends, const auto& action) noexcept;
  void dispatch(const Joint::Pointer& local, const Joint::Pointer& remote, auto action);
  void handle(Parcel& parcel) noexcept;
  void call_handler(const Parcel& parcel);

  p2p::Endpoint& endpoint_;
  int world_rank_;
  std::mutex mutex_;  // guards the rest. No code of the program's runs under it
  std::vector<p2p::Callback> callbacks_;
  Porter porter_;
  Segments segments_;
  Outbox outbox_;
  Inlet inlet_;
  std::unordered_map<int, std::shared_ptr<const Handler>> handlers_;
  Segments::Lease handlers_lease_;  // of the payload that the running one has been shown
};

}  // namespace copse::api
