#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/communicator.hpp"

namespace copse::pmpi {

using runtime::Communicator;

// Where a communicator's errors go: MPI_COMM_SELF once the program has freed it.
MPI_Comm handle_of(Communicator& communicator);
// The rank in `group` of each member, or MPI_UNDEFINED.
std::vector<int> ranks_in(MPI_Group group, MPI_Comm comm);
// Null if it has none.
const Neighbors* topology_of(Communicator& communicator, MPI_Comm comm);
// Of one that has no context id.
const char* why_not_served(Communicator& communicator);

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
// Each gets its context id when it is made. Where its parent has no count of constructor calls that
// all members share, they agree on an id within the constructor.
class Communicators : Immovable {
 public:
  // `everyone` has the ranks of MPI_COMM_WORLD. An `obstacle` leaves all of them to the MPI.
  Communicators(runtime::Runtime& runtime, MPI_Comm everyone, const char* obstacle);
  ~Communicators();

  // Local, once MPI_Init has made MPI_COMM_WORLD and MPI_COMM_SELF.
  void add_world_model();
  // From now on members agree on an id for the child of a communicator that has none. That is safe
  // only if the shim has begun before any such parent was made, as it has in MPI_Init.
  void adopt_orphans() { adopts_orphans_ = true; }

  const Communicator& world() const { return *world_; }
  MPI_Group everyone() const { return everyone_; }

  // Local.
  Communicator& find(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? *world_ : look_up(comm); }
  // The same without a call of the MPI's, so `comm` may be invalid. Null if it has not been met
  // yet.
  Communicator* find_known(MPI_Comm comm) {
    return comm == MPI_COMM_WORLD ? world_.get() : look_up_known(comm);
  }

  // This thread's call of a constructor. The program's copy callbacks may make further ones.
  class Construction : Immovable {
   public:
    Construction(Birth birth, MPI_Comm parent)
        : birth_(birth), parent_(parent), outer_(std::exchange(innermost_, this)) {}
    ~Construction() { innermost_ = outer_; }

   private:
    friend Communicators;
    static inline thread_local Construction* innermost_ = nullptr;

    Birth birth_;
    MPI_Comm parent_;
    Communicator* copy_ = nullptr;  // that the MPI's copying of the parent's attributes has made
    Construction* outer_;
  };

  // Once the MPI's constructor has succeeded. Its result may be MPI_COMM_NULL.
  void note_birth(const Construction& construction, MPI_Comm result);

  // The same for MPI_Comm_create_from_group.
  void note_birth_from_group(MPI_Comm result);

  // Finds out the members, unless they are known. Local, and alike on all of them.
  void examine(MPI_Comm comm, Communicator& communicator);

  // False once its communicator has been freed.
  bool has(Communicator* communicator);

  // Local, and due before the program sets an attribute. The MPI deletes the newest first, and the
  // program's callback may still use the communicator, so ours must be the oldest.
  Communicator& attach(MPI_Comm comm);

  // Keeps a communicator for this thread while it frees the communicator. Open MPI copies
  // attributes to a duplicate in any order, and so may delete ours before one whose callback needs
  // it.
  class Freeing : Immovable {
   public:
    Freeing(Communicators& communicators, MPI_Comm comm);
    ~Freeing();

    // Null unless this thread is freeing `comm`.
    static Communicator* find(MPI_Comm comm);

   private:
    static inline thread_local const Freeing* innermost_ = nullptr;

    MPI_Comm comm_;
    std::shared_ptr<Communicator> communicator_;
    const Freeing* outer_;
  };

 private:
  Communicator& look_up(MPI_Comm comm);
  Communicator* look_up_known(MPI_Comm comm);
  Communicator* find_attached(MPI_Comm comm);
  std::shared_ptr<const coll::Group> group_of(std::vector<int> members);
  void identify(Communicator& communicator, std::shared_ptr<const coll::Group> group,
                std::uint64_t birth_id) const;
  std::optional<std::uint64_t> agree_on_birth_id(MPI_Comm comm, bool may_be_from_session);
  Communicator& add();
  void remove(MPI_Comm comm, Communicator* communicator);

  // A session's communicator may still have the attribute of an earlier shim.
  static bool is_current(int key) { return instance_ != nullptr && instance_->key_ == key; }
  static int on_copy(MPI_Comm parent, int key, void*, void*, void* copy, int* is_copied);
  static int on_free(MPI_Comm, int key, void* communicator, void*);

  // The MPI calls back for as long as any communicator has the attribute, even once this is gone.
  static inline Communicators* instance_ = nullptr;

  runtime::Runtime& runtime_;
  MPI_Group everyone_ = MPI_GROUP_NULL;
  const char* obstacle_;
  bool adopts_orphans_ = false;
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<std::uint64_t> ids_proposed_{0};  // orders nothing
  // Ends what threads remember. One that gets a reused handle has synchronised with its freeing.
  static inline std::atomic<std::uint64_t> removals_{1};
  std::shared_ptr<Communicator> world_;
  std::mutex attach_mutex_;  // so that no thread replaces an attribute that another has just set
  std::mutex mutex_;         // never held during a call to the MPI, which may call back
  std::unordered_map<Communicator*, std::shared_ptr<Communicator>> others_;
  std::array<std::shared_ptr<const coll::Group>, 4> recent_groups_;
  // Spares asking the MPI, which inside a delete callback would walk attributes that it has freed.
  std::unordered_map<MPI_Comm, Communicator*> by_handle_;
};

}  // namespace copse::pmpi
