#pragma once

#include <optional>
#include <string>

#include "base/output_file.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// "profile of 4 ranks: 1.04 s, 74% of it in collectives, and 73% waiting for other ranks".
std::string headline(const Report& report);

// That, the heaviest rows and the findings. It fits a screen.
std::string summarise(const Report& report);

// Finishes a job's merged report, prints its summary and writes its file. False if it had to say
// why it could not.
bool publish(Report report, const std::optional<OutputFile>& file);

}  // namespace copse::profile
