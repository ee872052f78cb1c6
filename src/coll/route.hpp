#pragma once

#include <cstdint>
#include <span>

#include "copse/levels.hpp"
#include "copse/nodes.hpp"
#include "p2p/router.hpp"

namespace copse::coll {

// How one call's messages find their ranks and stay apart from all others.
struct Route {
  p2p::Router& router;
  std::span<const int> members;  // the job's rank of each of the communicator's
  const Nodes& nodes;
  int rank;
  std::uint64_t context;
  std::uint64_t call_number;
  bool is_lenient = false;                      // see leniency.hpp
  p2p::CompletionListener* listener = nullptr;  // of its transfers
  const Levels* levels = nullptr;
  bool is_prelude = false;

  p2p::Tag tag(int round) const {
    return p2p::Tag::collective(context, call_number,
                                round | (is_prelude ? p2p::Tag::prelude_bit : 0));
  }

  // Makes this call and all later ones of its communicator fail, on all ranks.
  void revoke(const Error& cause) const { router.revoke({context, call_number, cause}, members); }
  void throw_if_revoked() const { router.throw_if_revoked(context, call_number); }
};

}  // namespace copse::coll
