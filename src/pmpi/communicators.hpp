#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "coll/communicator.hpp"

namespace copse::pmpi {

// What copse knows about one of the program's communicators.
struct Counterpart {
  const char* obstacle = nullptr;       // why all its calls go to the MPI
  coll::Communicator::Members members;  // null, like the obstacle, until the ranks have agreed
  std::uint64_t context = 0;
  std::uint64_t duplicates = 0;
  std::optional<coll::Communicator> communicator;  // from its first call on, but for an obstacle
};

// The program's communicators, each found through an attribute. No constructor is wrapped: a
// duplicate derives its context from its parent's, and any other communicator agrees on one in its
// first collective. Thread-safe, and there is at most one.
class Communicators : Pinned {
 public:
  // Collective over the job.
  explicit Communicators(coll::Engine& engine);
  ~Communicators();

  // Collective over `comm` the first time.
  Counterpart& find(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? world_ : find_other(comm); }

  // Local, and due before the program sets an attribute. The MPI deletes the newest first, and the
  // program's callback may still use the communicator, so ours must be the oldest.
  Counterpart& attach(MPI_Comm comm);

 private:
  Counterpart& find_other(MPI_Comm comm);
  void adopt(MPI_Comm comm, Counterpart& counterpart);
  std::uint64_t agree_on_context(MPI_Comm comm);
  Counterpart& add();
  void remove(MPI_Comm comm, Counterpart* counterpart);

  static int on_duplicate(MPI_Comm, int, void*, void* parent, void* copy, int* is_copied);
  static int on_free(MPI_Comm, int, void* counterpart, void*);

  // The MPI calls back for as long as any communicator has the attribute, even once this is gone.
  static inline Communicators* instance_ = nullptr;

  coll::Engine& engine_;
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<std::uint64_t> contexts_named_{0};  // orders nothing
  Counterpart world_;
  std::mutex attach_mutex_;  // so that no thread replaces an attribute that another has just set
  std::mutex mutex_;         // never held during a call to the MPI, which may call back
  std::unordered_map<Counterpart*, std::unique_ptr<Counterpart>> others_;
  // Spares asking the MPI, which inside a delete callback would walk attributes that it has freed.
  std::unordered_map<MPI_Comm, Counterpart*> by_handle_;
};

}  // namespace copse::pmpi
