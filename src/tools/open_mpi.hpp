// Unlike other launchers, Open MPI's send to other nodes only the variables that they are told to.
#pragma once

#include <string>
#include <vector>

namespace copse::tools {

// If `command` starts a launcher of Open MPI's, this has it pass the variables of those names to
// every rank. It may change the command and this process's environment.
void export_through_open_mpi(std::vector<std::string>& command,
                             const std::vector<std::string>& names);

}  // namespace copse::tools
