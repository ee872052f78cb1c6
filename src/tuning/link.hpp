#pragma once

#include "runtime/dispatcher.hpp"

namespace copse::tuning {

// Times messages between rank 0 and a rank of another node, which `world` must have. Collective,
// and all ranks get the same.
coll::Link measure_link(runtime::Runtime& runtime, runtime::Dispatcher& world);

}  // namespace copse::tuning
