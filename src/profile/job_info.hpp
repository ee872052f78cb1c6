#pragma once

#include <string>

#include "base/settings.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// Of this process, which starts now. Of its environment it takes only copse's own settings.
JobInfo own_job_info(const Settings& settings, std::string mpi_version);

}  // namespace copse::profile
