// Failures on their way from the MPI to copse, and from copse to the program.
#pragma once

#include <mpi.h>

#include <exception>

#include "copse/error.hpp"

namespace copse::pmpi {

// A call of ours to the MPI failed, and the MPI has already told an error handler.
class MpiError : public std::exception {
 public:
  explicit MpiError(int code) : code_(code) {}

  int code() const { return code_; }
  const char* what() const noexcept override { return "the MPI refused a call of copse's"; }

 private:
  int code_;
};

inline void check(int code) {
  if (code != MPI_SUCCESS) throw MpiError(code);
}

struct Failure {
  int code = MPI_SUCCESS;
  bool is_raised = false;

  explicit operator bool() const { return code != MPI_SUCCESS; }

  // Prints the error.
  static Failure of(const Error& error);
  // Prints the exception being handled, unless it is the MPI's. Call it only inside a catch block.
  static Failure current() noexcept;

  // Tells the communicator's error handler, and returns what the MPI call should.
  int raise(MPI_Comm comm) const;
};

// No exception leaves the shim. The program's error handler may throw or jump, so a failure is
// raised only after this has returned.
[[gnu::always_inline]] inline Failure guarded(auto action) noexcept {
  try {
    action();
    return {};
  } catch (...) {
    return Failure::current();
  }
}

}  // namespace copse::pmpi
