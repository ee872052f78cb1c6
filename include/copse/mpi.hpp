// Starts copse from an MPI communicator. It is all in this header, so that the library needs no
// MPI.
#pragma once

#include <mpi.h>

#include <memory>
#include <string>
#include <thread>

#include "copse/copse.hpp"

namespace copse {
namespace api {

// A duplicate of the program's communicator, for start-up and shutdown. Its calls go to PMPI_
// names, since they are none of the program's.
class MpiLink {
 public:
  MpiLink(const MpiLink&) = delete;
  MpiLink& operator=(const MpiLink&) = delete;

 protected:
  explicit MpiLink(MPI_Comm given) {
    int is_running = 0;
    int has_ended = 0;
    int is_inter = 0;
    PMPI_Initialized(&is_running);
    PMPI_Finalized(&has_ended);
    if (is_running == 0 || has_ended != 0)
      throw Error(Fault::argument, "an MpiRuntime must start between MPI_Init and MPI_Finalize");
    if (given != MPI_COMM_NULL) check(PMPI_Comm_test_inter(given, &is_inter));
    if (given == MPI_COMM_NULL || is_inter != 0)
      throw Error(Fault::argument, "an MpiRuntime needs an intracommunicator");
    check(PMPI_Comm_dup(given, &comm_));
  }
  ~MpiLink() { close(); }

  static void check(int code) {
    if (code != MPI_SUCCESS)
      throw Error(Fault::transport, "the MPI has returned error " + std::to_string(code));
  }

  void close() {
    if (comm_ != MPI_COMM_NULL) PMPI_Comm_free(&comm_);
  }

  Bootstrap bootstrap() const {
    Bootstrap bootstrap;
    check(PMPI_Comm_rank(comm_, &bootstrap.rank));
    check(PMPI_Comm_size(comm_, &bootstrap.ranks));
    bootstrap.start_allgather = [comm = comm_](std::span<const std::byte> mine,
                                               std::span<std::byte> all) {
      auto request = std::make_unique<MPI_Request>();
      const int bytes = static_cast<int>(mine.size());
      check(PMPI_Iallgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm,
                            request.get()));
      return static_cast<void*>(request.release());
    };
    bootstrap.test_allgather = [](void* request) {
      int is_done = 0;
      check(PMPI_Test(static_cast<MPI_Request*>(request), &is_done, MPI_STATUS_IGNORE));
      return is_done != 0;
    };
    bootstrap.free_allgather = [](void* request) { delete static_cast<MPI_Request*>(request); };
    bootstrap.idle = idle();
    return bootstrap;
  }

 private:
  // Keeps the MPI moving, from the threads that may call it whatever the others are doing.
  std::function<void()> idle() const {
    int level = MPI_THREAD_SINGLE;
    check(PMPI_Query_thread(&level));
    if (level == MPI_THREAD_SERIALIZED) return {};
    return [comm = comm_, level, starter = std::this_thread::get_id()] {
      int is_there = 0;
      if (level == MPI_THREAD_MULTIPLE || std::this_thread::get_id() == starter)
        PMPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &is_there, MPI_STATUS_IGNORE);
    };
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace api

// A runtime whose world has the ranks of an MPI communicator. MPI_Finalize finishes it, unless it
// has ended before. Under `copse run` it shares the connections and the profile of the MPI's calls.
// NOLINTNEXTLINE(misc-multiple-inheritance): the link is a base only in order to be made first
class MpiRuntime : api::MpiLink, public Runtime {
 public:
  // Collective over `communicator`.
  explicit MpiRuntime(MPI_Comm communicator, const Options& options = {})
      : MpiLink(communicator), Runtime(bootstrap(), options) {
    check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr));
    check(PMPI_Comm_set_attr(MPI_COMM_SELF, key_, this));
  }

  ~MpiRuntime() {
    if (!has_attribute_) return;
    end();
    PMPI_Comm_delete_attr(MPI_COMM_SELF, key_);
  }

 private:
  // MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while the MPI still runs.
  static int on_delete(MPI_Comm, int, void* attribute, void*) {
    MpiRuntime& runtime = *static_cast<MpiRuntime*>(attribute);
    runtime.has_attribute_ = false;
    runtime.end();
    runtime.close();
    return PMPI_Comm_free_keyval(&runtime.key_);
  }

  int key_ = MPI_KEYVAL_INVALID;
  bool has_attribute_ = true;
};

}  // namespace copse
