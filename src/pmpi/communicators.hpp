#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "coll/communicator.hpp"
#include "observe/logbook.hpp"

namespace copse::pmpi {

// What copse knows about one of the program's communicators. Requests keep it alive.
class Counterpart : public std::enable_shared_from_this<Counterpart>, Pinned {
 public:
  // Those two are null until they are known.
  Counterpart(observe::Observer& observer, std::shared_ptr<const coll::Team> team,
              std::optional<std::uint64_t> context)
      : team_(std::move(team)), context_(context), logbook_(observer, team_, context) {}

  bool is_served() const { return communicator_ != nullptr; }
  coll::Communicator& served() const { return *communicator_; }
  // Null for an intercommunicator, or with members outside the job.
  const coll::Team* team() const { return team_.get(); }
  const char* why_not_served() const {
    return obstacle_ != nullptr ? obstacle_ : "the communicator has had no blocking call";
  }

  // Where its errors go: MPI_COMM_SELF once the program has freed it.
  MPI_Comm handle() const { return handle_.load(std::memory_order_relaxed); }

  observe::Logbook& logbook() { return logbook_; }
  std::shared_ptr<observe::Logbook> shared_logbook() { return {shared_from_this(), &logbook_}; }

  // Null without a topology.
  const Neighbors* neighbors(MPI_Comm comm);

 private:
  friend class Communicators;

  std::unique_ptr<coll::Communicator> communicator_;
  std::atomic<MPI_Comm> handle_{MPI_COMM_SELF};  // orders nothing
  const char* obstacle_ = nullptr;               // why all its calls go to the MPI
  std::shared_ptr<const coll::Team> team_;
  std::optional<std::uint64_t> context_;  // once the ranks have agreed
  std::uint64_t duplicates_ = 0;
  observe::Logbook logbook_;
  std::optional<Neighbors> neighbors_;
};

// The program's communicators, each found through an attribute. No constructor is wrapped: a
// duplicate derives its context from its parent's, and any other communicator agrees on one in its
// first collective that may wait. Thread-safe, and there is at most one.
class Communicators : Pinned {
 public:
  // Collective over the job. An `obstacle` leaves all of them to the MPI.
  Communicators(coll::Engine& engine, observe::Observer& observer, const char* obstacle);
  ~Communicators();

  // Local.
  Counterpart& find(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? *world_ : look_up(comm); }

  // Due before each collective, and itself collective the first time that it may wait.
  void prepare(MPI_Comm comm, Counterpart& counterpart, bool may_wait) {
    if (!counterpart.is_served() && counterpart.obstacle_ == nullptr)
      try_to_serve(comm, counterpart, may_wait);
  }

  // False once its communicator has been freed.
  bool has(Counterpart* counterpart);

  // Local, and due before the program sets an attribute. The MPI deletes the newest first, and the
  // program's callback may still use the communicator, so ours must be the oldest.
  Counterpart& attach(MPI_Comm comm);

  // Keeps a counterpart for this thread while it frees the communicator. Open MPI copies attributes
  // to a duplicate in any order, and so may delete ours before one whose callback needs it.
  class Freeing : Pinned {
   public:
    Freeing(Communicators& communicators, MPI_Comm comm);
    ~Freeing();

    // Null unless this thread is freeing `comm`.
    static Counterpart* find(MPI_Comm comm);

   private:
    static inline thread_local const Freeing* innermost_ = nullptr;

    Communicators& communicators_;
    MPI_Comm comm_;
    std::shared_ptr<Counterpart> counterpart_;
    const Freeing* outer_;
  };

 private:
  Counterpart& look_up(MPI_Comm comm);
  void try_to_serve(MPI_Comm comm, Counterpart& counterpart, bool may_wait);
  void examine(MPI_Comm comm, Counterpart& counterpart) const;
  void agree_on_context(MPI_Comm comm, Counterpart& counterpart);
  Counterpart& add(std::shared_ptr<const coll::Team> team = {},
                   std::optional<std::uint64_t> context = {});
  void remove(MPI_Comm comm, Counterpart* counterpart);

  static int on_duplicate(MPI_Comm, int, void*, void* parent, void* copy, int* is_copied);
  static int on_free(MPI_Comm, int, void* counterpart, void*);

  // The MPI calls back for as long as any communicator has the attribute, even once this is gone.
  static inline Communicators* instance_ = nullptr;

  coll::Engine& engine_;
  observe::Observer& observer_;
  const char* obstacle_;
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<std::uint64_t> contexts_named_{0};  // orders nothing
  // Ends what threads remember. One that gets a reused handle has synchronised with its freeing.
  std::atomic<std::uint64_t> removals_{1};
  std::shared_ptr<Counterpart> world_;
  std::mutex attach_mutex_;  // so that no thread replaces an attribute that another has just set
  std::mutex mutex_;         // never held during a call to the MPI, which may call back
  std::unordered_map<Counterpart*, std::shared_ptr<Counterpart>> others_;
  // Spares asking the MPI, which inside a delete callback would walk attributes that it has freed.
  std::unordered_map<MPI_Comm, Counterpart*> by_handle_;
};

}  // namespace copse::pmpi
