#include "p2p/ofi/rail_check.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "base/clock.hpp"

namespace copse::p2p::ofi {
namespace {

// One rank's part in the check.
class Greetings final : Driver::Listener {
 public:
  explicit Greetings(Driver& driver) : driver_(driver) {}

  void send_to(int rank) { unsent_.push_back(rank); }
  void expect_one() { is_waiting_ = true; }

  bool is_done() const { return unsent_.empty() && !is_waiting_; }
  bool has_failed() const { return has_failed_; }

  void advance() try {
    if (has_failed_) return;
    const std::array greeting{Outgoing{}};
    std::erase_if(unsent_,
                  [&](int rank) { return driver_.send_frame(rank, greeting).packets > 0; });
    if (!driver_.poll(*this)) sched_yield();
  } catch (const Error&) {
    has_failed_ = true;
  }

 private:
  bool on_frame(std::span<const std::byte> /*frame*/) override {
    is_waiting_ = false;
    return true;
  }
  void on_packet_sent(Transfer& /*owner*/) override {}
  void on_piece_sent(const Piece& /*piece*/) override {}
  void on_piece_received(const Piece& /*piece*/) override {}

  Driver& driver_;
  std::vector<int> unsent_;
  bool is_waiting_ = false;
  bool has_failed_ = false;
};

}  // namespace

bool are_rails_joined(const Bootstrap& bootstrap, const Placement& placement, Driver& driver,
                      std::uint64_t nic, std::chrono::seconds patience) {
  const std::vector<std::uint64_t> nics = bootstrap.allgather(nic);
  std::set<std::pair<int, std::uint64_t>> seen;
  std::vector<int> first_on_machine;
  std::vector<int> first_on_nic;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    const int machine = placement.machine_of(rank);
    if (std::cmp_equal(machine, first_on_machine.size())) first_on_machine.push_back(rank);
    if (seen.emplace(machine, nics[rank]).second) first_on_nic.push_back(rank);
  }
  if (first_on_nic.size() == first_on_machine.size()) return true;

  Greetings greetings(driver);
  for (const int to : first_on_nic) {
    const int from = first_on_machine[(placement.machine_of(to) + 1) % placement.machine_count()];
    if (from == to) continue;
    if (from == placement.rank()) greetings.send_to(to);
    if (to == placement.rank()) greetings.expect_one();
  }
  const Clock::time_point deadline = Clock::now() + patience;
  while (!greetings.is_done() && !greetings.has_failed() && Clock::now() < deadline)
    greetings.advance();
  // A greeting may need its sender's polls until it has arrived. The second allgather has none, so
  // that no rank takes the first frame of a faster rank's endpoint for a greeting.
  bootstrap.allgather(char{}, [&] { greetings.advance(); });
  const char is_well = greetings.is_done() && !greetings.has_failed() ? 1 : 0;
  return std::ranges::count(bootstrap.allgather(is_well), 0) == 0;
}

}  // namespace copse::p2p::ofi
