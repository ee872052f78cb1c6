#pragma once

#include <array>
#include <memory>
#include <memory_resource>
#include <set>
#include <unordered_map>
#include <vector>

#include "api/remote/callback_endpoint.hpp"
#include "api/remote/counted_request.hpp"
#include "api/remote/envelope.hpp"
#include "base/free_lists.hpp"

namespace copse::api {

// A tagged message that may pass through other ranks.
struct Relay {
  std::uint64_t context = 0;
  std::uint32_t tag = 0;
  int author = 0;
  std::uint8_t priority = 0;
};

// Sends this rank's operations, and keeps each until its ack comes. Ranks are those of the job. For
// one thread at a time.
//
// A target must buffer the operations that it has not yet served, so there is a flow-control window
// for each target. An operation beyond the window is still sent, but its local completion waits for
// the ack, which slows down an origin that waits for it.
//
// Nobody waits for a post's ack, so most posts ask for none. They stay in the window until a later
// operation of that window is acknowledged, which the target serves after them.
//
// Many programs never look at the remote completion of a put or an active message. Once this one
// seems to be such a program, targets may send those acks after what their own programs reply.
class OriginSide : Immovable {
 public:
  // The requests that an operation completes, and the owner of a payload that is not the program's.
  // Members are destroyed last to first, so local completion comes before remote completion.
  struct Completions {
    CountedRequest::Part remote{};
    CountedRequest::Part local{};
    std::shared_ptr<const void> payloads_owner{};
  };

  OriginSide(const CallbackEndpoint& endpoint, int rank, int ranks)
      : endpoint_(endpoint), rank_(rank), windows_(ranks) {}

  void send(int target, WireHeader wire, const Layout* place, const Input& header,
            const Input& payload, const Completions& completions);
  // Whether send() would leave nothing to be done for local completion.
  bool ends_locally_at_once(int target, Opcode opcode, const Layout* place, const Input& header,
                            const Input& payload) const;
  // Sends a post that asks for no ack. False, with nothing sent, if it must ask for one.
  bool try_post(int target, const Relay& relay);

  void send_directly(int target, const Relay& relay, const Input& data,
                     const Completions& completions) const;
  // Sends down a binomial tree, in which ranks that are adjacent in `targets` share subtrees.
  void multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                 const Completions& completions);
  // Sends a post that asks for an ack.
  void post(int target, const Relay& relay, const Completions& completions);

  // Ends the operation that an ack or a nack names. `error` is the nack's.
  void acknowledge(std::uint64_t sequence, const std::optional<Error>& error);
  void fail_all(const Error& cause);

  // The program has had to wait for an ack, and so is likely to again.
  void ask_for_prompt_acks() { needs_prompt_acks_ = true; }

  bool is_empty() const { return pending_.empty(); }
  std::uint64_t last_sequence() const { return last_sequence_; }
  bool have_puts_landed(std::uint64_t up_to_sequence, int ignored_target) const;
  // The unused share of the target's flow-control window, from 0 to 1.
  double free_share(int target, Opcode opcode) const;

 private:
  struct Window {
    std::size_t used_bytes = 0;
    std::size_t posts_bytes = 0;  // of those, what no pending operation's ack will release
  };
  // Active messages have a window of their own, so that no other operation waits for handlers.
  static std::size_t window_of(Opcode opcode) { return opcode == Opcode::active_message ? 1 : 0; }

  struct Pending {
    int target;
    Opcode opcode;
    std::size_t weight_bytes;
    CountedRequest::Part remote;
    CountedRequest::Part held_local;
  };

  // Sends to `target` after all earlier operations, and has it relay the data to `further` ranks.
  void send_through(int target, std::span<const int> further, const Relay& relay, const Input& data,
                    const Completions& completions);
  bool can_ack_wait(int target, Opcode opcode) const;
  void settle(std::uint64_t sequence, const Pending& pending, const std::optional<Error>& error);

  const CallbackEndpoint& endpoint_;
  int rank_;
  std::uint64_t last_sequence_ = 0;
  std::uint64_t acks_ = 0;
  bool needs_prompt_acks_ = false;
  std::vector<std::array<Window, 2>> windows_;
  FreeLists memory_;
  std::pmr::unordered_map<std::uint64_t, Pending> pending_{&memory_};
  // The target and the sequence number of each put that lacks its ack.
  std::pmr::set<std::pair<int, std::uint64_t>> pending_puts_{&memory_};
};

}  // namespace copse::api
