#pragma once

#include <optional>
#include <string>

#include "base/output_file.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// "profile of 4 ranks: 1.04 s, 74% of it in MPI, and 73% waiting for other ranks".
std::string headline(const Report& report);

// The headline, the split of the time, the heaviest rows and the findings, short enough to fit a
// screen.
std::string summarise(const Report& report);

// Finishes a job's merged report, prints its summary and writes its file. On an error, prints that
// and returns false.
bool publish(Report report, const std::optional<OutputFile>& file);

}  // namespace copse::profile
