#pragma once

#include <cstddef>

#include "copse/op.hpp"
#include "pmpi/arguments.hpp"

namespace copse::pmpi {

// A call's bytes as the profile counts them, on a communicator that copse does not serve. That may
// be an intercommunicator. It reads only the arguments that are significant on this rank.
std::size_t bytes_of(Op op, const Arguments& given);

}  // namespace copse::pmpi
