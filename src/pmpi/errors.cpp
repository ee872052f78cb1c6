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

Failure Failure::current() noexcept {
  try {
    throw;
  } catch (const MpiError& error) {
    return {.code = error.code(), .is_raised = true};
  } catch (...) {
    const Error error = Error::current();
    notice(error.what());
    return {.code = error_class(error.fault())};
  }
}

int Failure::raise(MPI_Comm comm) const {
  if (!is_raised) PMPI_Comm_call_errhandler(comm, code);
  return code;
}

}  // namespace copse::pmpi
