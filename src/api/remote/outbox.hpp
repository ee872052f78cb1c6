#pragma once

#include <array>
#include <memory>
#include <memory_resource>
#include <set>
#include <unordered_map>
#include <vector>

#include "api/remote/envelope.hpp"
#include "api/remote/joint.hpp"
#include "api/remote/porter.hpp"
#include "base/free_lists.hpp"

namespace copse::api {

// A tagged message that may pass through other ranks.
struct Relay {
  std::uint64_t context = 0;
  std::uint32_t tag = 0;
  int author = 0;
  std::uint8_t priority = 0;
};

// The parcels that this rank has sent, until their receipts come. Its ranks are the job's. For one
// thread at a time.
//
// A target must keep the parcels that it has not dealt with, so each has a window. A parcel beyond
// that is sent too, but its local end waits for the receipt, which holds up a sender that waits.
class Outbox : Immovable {
 public:
  // Whom a parcel is to tell, and what must last for as long as its payload is read. Members are
  // destroyed last to first, so the local end comes before the remote one.
  struct Ends {
    Joint::Part remote{};
    Joint::Part local{};
    std::shared_ptr<const void> payloads_owner{};
  };

  Outbox(const Porter& porter, int rank, int ranks) : porter_(porter), rank_(rank), loads_(ranks) {}

  void send(int target, Cover cover, const Layout* place, const Input& header, const Input& payload,
            const Ends& ends);

  // Down a binomial tree, in which neighbours in the list share subtrees.
  void multicast(std::vector<int> targets, const Relay& relay, const Input& data, const Ends& ends);
  // To `target` after all earlier parcels, and through it to `further` ranks.
  void send_through(int target, std::span<const int> further, const Relay& relay, const Input& data,
                    const Ends& ends);

  // With a receipt or a refusal.
  void close(std::uint64_t serial, const std::optional<Error>& error);
  void close_all(const Error& cause);

  bool is_empty() const { return open_.empty(); }
  std::uint64_t last_serial() const { return last_serial_; }
  bool have_puts_landed(std::uint64_t up_to_serial, int ignored_target) const;
  // From 0 to 1.
  double free_share(int target, Errand errand) const;

 private:
  // Calls have a window of their own, so that nothing else waits for handlers.
  using Load = std::array<std::size_t, 2>;
  static std::size_t window_of(Errand errand) { return errand == Errand::call ? 1 : 0; }

  struct Open {
    int target;
    Errand errand;
    std::size_t weight_bytes;
    Joint::Part remote;
    Joint::Part held_local;
  };

  void settle(std::uint64_t serial, const Open& open, const std::optional<Error>& error);

  const Porter& porter_;
  int rank_;
  std::uint64_t last_serial_ = 0;
  std::vector<Load> loads_;
  FreeLists memory_;
  std::pmr::unordered_map<std::uint64_t, Open> open_{&memory_};
  std::pmr::set<std::pair<int, std::uint64_t>> open_puts_{&memory_};  // targets and serials
};

}  // namespace copse::api
