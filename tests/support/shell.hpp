// Runs the built programs as a user would.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "support/checks.hpp"

namespace copse::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

// Runs a shell command in `folder` under a time limit. CTest has put `copse` and the test programs
// on the PATH, the MPI's launcher in $MPIEXEC, and the build folder in $BUILD.
inline Outcome shell(const std::string& command, const Folder& folder = Folder()) {
  const Folder logs;
  const std::string line =
      fmt::format("cd '{}' && timeout -k 5 100 sh '{}' >'{}' 2>'{}' </dev/null", folder.path(),
                  logs.write("script", command), logs.path("out"), logs.path("err"));
  const int status = std::system(line.c_str());
  return {WEXITSTATUS(status), read_file(logs.path("out")), read_file(logs.path("err"))};
}

}  // namespace copse::test
