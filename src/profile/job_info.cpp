#include "profile/job_info.hpp"

#include <fmt/chrono.h>

#include <ctime>
#include <fstream>
#include <utility>

namespace copse::profile {

JobInfo own_job_info(const Settings& settings, std::string mpi_version) {
  JobInfo job{.date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
              .copse = COPSE_VERSION,
              .mpi = std::move(mpi_version),
              .settings = settings.given()};
  std::ifstream command("/proc/self/cmdline");
  for (std::string word; std::getline(command, word, '\0');) job.command.push_back(word);
  return job;
}

}  // namespace copse::profile
