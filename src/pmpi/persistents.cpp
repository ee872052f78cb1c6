#include "pmpi/persistents.hpp"

namespace copse::pmpi {
namespace {

void require_inactive(const Persistents::Entry& entry, const char* action) {
  if (entry.stand_in == MPI_REQUEST_NULL) return;
  fail(Fault::request, "cannot {} a persistent collective that is active. Complete it first",
       action);
}

}  // namespace

coll::Choice Persistents::add(const std::shared_ptr<const KeptCall>& kept,
                              const coll::Collective& call, MPI_Request& handle) {
  const auto entry = std::make_shared<Entry>(kept, call);
  const coll::Choice& choice = entry->persistent.choice();
  if (choice.kind() == Algorithm::Kind::mpi) return choice;
  // Not from MPI_PROC_NULL: MPICH 4.0 would leave that rank in the request's memory, and later skip
  // the start of a persistent collective of its own that reuses it. Nor on MPI_COMM_SELF, which
  // MPI_Finalize takes apart before the program's last callbacks have run.
  check(PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &handle));
  const std::scoped_lock lock(mutex_);
  entries_[handle] = entry;
  is_empty_.store(false, std::memory_order_relaxed);
  return choice;
}

std::shared_ptr<Persistents::Entry> Persistents::look_up(MPI_Request handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(handle);
  return found != entries_.end() ? found->second : nullptr;
}

void Persistents::start(const std::shared_ptr<Entry>& entry) {
  require_inactive(*entry, "start");
  entry->stand_in = requests_.adopt(entry, entry->persistent.start());
}

void Persistents::remove(MPI_Request handle, const Entry& entry) {
  require_inactive(entry, "free");
  const std::scoped_lock lock(mutex_);
  entries_.erase(handle);
  is_empty_.store(entries_.empty(), std::memory_order_relaxed);
}

void Persistents::Substitution::apply(Persistents& persistents, std::span<MPI_Request> handles) {
  for (MPI_Request& handle : handles) {
    std::shared_ptr<Entry> entry = persistents.find(handle);
    if (!entry || entry->stand_in == MPI_REQUEST_NULL) continue;
    handle = swaps_.emplace_back(Swap{&handle, handle, std::move(entry)}).entry->stand_in;
  }
}

// The MPI has made a stand-in null if it has completed it.
Persistents::Substitution::~Substitution() {
  for (const Swap& swap : swaps_) swap.entry->stand_in = std::exchange(*swap.place, swap.handle);
}

}  // namespace copse::pmpi
