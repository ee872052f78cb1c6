// Long reductions on GPUs. Each rank folds one slice of all inputs, in the order of the ranks, and
// the slices are then gathered.
//
// If all ranks can open each other's buffers, no data leaves the GPUs. Otherwise slices travel as
// messages between pinned buffers, and a rank that has its input on the host folds there.
#pragma once

#include <functional>

#include "coll/collective.hpp"
#include "coll/group.hpp"
#include "coll/selector.hpp"

namespace copse::coll {

// The answer depends only on what all ranks have alike, so they agree on it.
bool suits_gpu_fold(const Collective& call, int ranks);

// Runs a collective on host memory to its end, by the named schedule.
using RunSchedule = std::function<void(const Collective& call, std::string_view algorithm)>;

// Collective and blocking. False if no rank's input is on a GPU, and then nothing has been done.
bool fold_on_gpus(const Collective& call, const Group& group, const RunSchedule& run);

// The choice under which the profile counts a call that fold_on_gpus() has run.
Choice gpu_fold_choice(Op op);

}  // namespace copse::coll
