#include <fcntl.h>

#include "base/posix.hpp"
#include "launch/local_job.hpp"
#include "tools/commands.hpp"

namespace copse::tools {

int launch(int ranks, const std::vector<std::string>& command) {
  return launch::launch_local_job(ranks, [&](int rank) {
    if (rank > 0) {
      const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
      if (!nothing.is_open() || dup2(nothing.number(), STDIN_FILENO) < 0)
        fail_with_errno("cannot close the standard input");
    }
    return become_or_explain(command, rank == 0);
  });
}

}  // namespace copse::tools
