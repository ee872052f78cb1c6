#include "pmpi/own_session.hpp"

#include <dlfcn.h>

#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

// One back end serves MPIs with and without sessions, and so cannot link to their functions.
template <class... Types>
int call_by_name(const char* name, Types... arguments) {
  return reinterpret_cast<int (*)(Types...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

}  // namespace

OwnSession::OwnSession() {
  check(call_by_name("PMPI_Session_init", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session_));
  world_ = make_group("mpi://WORLD");
}

OwnSession::~OwnSession() {
  PMPI_Group_free(&world_);
  call_by_name("PMPI_Session_finalize", &session_);
}

bool OwnSession::has_size_of(MPI_Comm comm) const {
  int members = 0;
  int ranks = 0;
  check(PMPI_Comm_size(comm, &members));
  check(PMPI_Group_size(world_, &ranks));
  return members == ranks;
}

MPI_Group OwnSession::make_group(const char* process_set) const {
  MPI_Group group = MPI_GROUP_NULL;
  check(call_by_name("PMPI_Group_from_session_pset", session_, process_set, &group));
  return group;
}

MPI_Comm OwnSession::make_communicator(const char* process_set) const {
  MPI_Group group = make_group(process_set);
  MPI_Comm comm = MPI_COMM_NULL;
  check(call_by_name("PMPI_Comm_create_from_group", group, "copse", MPI_INFO_NULL,
                     MPI_ERRORS_ARE_FATAL, &comm));
  check(PMPI_Group_free(&group));
  return comm;
}

}  // namespace copse::pmpi
