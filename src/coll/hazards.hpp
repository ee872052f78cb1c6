// Which steps of a rank may be under way together. The executor and the verifier share these rules.
#pragma once

#include "copse/schedule.hpp"

namespace copse::coll {

// Conservative: it may be true for regions that share no byte, but is never false for two that do.
bool overlap(const Call& call, const Region& a, const Region& b);

// Whether `later` may touch its data only once `earlier` is finished.
bool must_follow(const Call& call, const Step& later, const Step& earlier);

}  // namespace copse::coll
