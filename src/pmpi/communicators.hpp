#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "coll/communicator.hpp"
#include "observe/logbook.hpp"

namespace copse::pmpi {

// What copse knows about one of the program's communicators. Requests keep it alive.
class Counterpart : public std::enable_shared_from_this<Counterpart>, Pinned {
 public:
  explicit Counterpart(observe::Observer& observer) : logbook_(observer) {}

  bool is_served() const { return communicator_ != nullptr; }
  coll::Communicator& served() const { return *communicator_; }
  // Null for an intercommunicator, or with members outside the job. Unless the communicator is
  // served, both need Communicators::examine first.
  const coll::Team* team() const { return team_.get(); }
  const char* why_not_served() const;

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
  bool is_examined_ = false;
  // The same on all members, and shared only with communicators that have none of those members.
  // Null if copse has not seen the communicator being made.
  std::optional<std::uint64_t> lineage_;
  std::uint64_t constructor_calls_ = 0;  // that were collective over it
  observe::Logbook logbook_;
  std::optional<Neighbors> neighbors_;
};

// How a constructor's result stands to its parent.
enum class Birth : std::uint8_t {
  duplicate,
  pending_duplicate,  // whose handle may not be used yet
  subset,             // all ranks of the parent have made the call, and each has got one or none
  by_members,         // only the result's members have made it
};

// The program's communicators, each found through an attribute. Thread-safe, and there is at most
// one.
//
// A communicator gets its context id when it is made, so no collective waits for an agreement. The
// id comes from the parent's, from the count of constructor calls on the parent, and from the
// members. Where no such count is shared, the members agree on an id within the constructor.
class Communicators : Pinned {
 public:
  // Collective over the job. An `obstacle` leaves all of them to the MPI.
  Communicators(coll::Engine& engine, observe::Observer& observer, const char* obstacle);
  ~Communicators();

  // Local.
  Counterpart& find(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? *world_ : look_up(comm); }

  // This thread's call of a constructor. The program's copy callbacks may make further ones.
  class Construction : Pinned {
   public:
    Construction(Birth birth, MPI_Comm parent)
        : birth_(birth), parent_(parent), outer_(std::exchange(innermost_, this)) {}
    ~Construction() { innermost_ = outer_; }

   private:
    friend Communicators;
    static inline thread_local Construction* innermost_ = nullptr;

    Birth birth_;
    MPI_Comm parent_;
    Counterpart* copy_ = nullptr;  // that the MPI's copying of the parent's attributes has made
    Construction* outer_;
  };

  // Once the MPI's constructor has succeeded. Its result may be MPI_COMM_NULL.
  void note_birth(const Construction& construction, MPI_Comm result);

  // Finds out the members, unless they are known. Local, and alike on all of them.
  void examine(MPI_Comm comm, Counterpart& counterpart) const;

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
  void identify(Counterpart& counterpart, std::uint64_t lineage) const;
  std::optional<std::uint64_t> agree_on_lineage(MPI_Comm comm, bool may_be_from_session);
  Counterpart& add();
  void remove(MPI_Comm comm, Counterpart* counterpart);

  static int on_copy(MPI_Comm parent, int, void*, void*, void* copy, int* is_copied);
  static int on_free(MPI_Comm, int, void* counterpart, void*);

  // The MPI calls back for as long as any communicator has the attribute, even once this is gone.
  static inline Communicators* instance_ = nullptr;

  coll::Engine& engine_;
  observe::Observer& observer_;
  const char* obstacle_;
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<std::uint64_t> lineages_proposed_{0};  // orders nothing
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
