#pragma once

#include <cstdint>
#include <vector>

#include "p2p/placement.hpp"

namespace copse::test {

// The placement of one rank in a made-up job, whose ranks run on these machines of two cores. They
// are dealt to the sockets in turn.
inline p2p::Placement place(int rank, const std::vector<std::uint64_t>& machines,
                            const Environment& given = {}, std::uint8_t quota_of_rank_1 = 0,
                            int sockets = 1) {
  std::vector<p2p::ProcessInfo> all(machines.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].machine = machines[i];
    all[i].locality.socket = static_cast<std::int8_t>(i % sockets);
    all[i].set_cores(CoreSet(0b11));
  }
  if (all.size() > 1) all[1].core_quota = quota_of_rank_1;
  return {rank, all, Settings::load(given)};
}

}  // namespace copse::test
