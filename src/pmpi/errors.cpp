#include "pmpi/errors.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

namespace copse::pmpi {
namespace {

int error_class(Fault fault) {
  switch (fault) {
    case Fault::argument: return MPI_ERR_ARG;
    case Fault::request: return MPI_ERR_REQUEST;
    case Fault::mismatch: return MPI_ERR_TRUNCATE;
    default: return MPI_ERR_OTHER;
  }
}

}  // namespace

Failure Failure::of(const Error& error) {
  notice(error.what());
  return {.code = error_class(error.fault())};
}

Failure Failure::current() noexcept {
  try {
    throw;
  } catch (const MpiError& error) {
    return {.code = error.code(), .is_raised = true};
  } catch (...) {
    return of(Error::current());
  }
}

int Failure::raise(MPI_Comm comm) const {
  if (!is_raised) PMPI_Comm_call_errhandler(comm, code);
  return code;
}

}  // namespace copse::pmpi
