// Pictures of the messages that a schedule sends.
#pragma once

#include <string>
#include <string_view>

#include "analysis/simulated_job.hpp"

namespace copse::analysis {

// With more ranks than this, a picture shows nothing that a person could read.
constexpr int max_drawn_ranks = 128;

// For a rooted collective: the trees that the first parts of the data follow.
std::string draw_trees(const SimulatedJob& job);

// A line for each rank, a column for each round, and an arrow for each message.
std::string draw_rounds_as_svg(const SimulatedJob& job, std::string_view title);

}  // namespace copse::analysis
