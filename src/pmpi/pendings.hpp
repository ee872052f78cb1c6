#pragma once

#include <mpi.h>

#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "observe/ticket.hpp"
#include "pmpi/persistents.hpp"

namespace copse::pmpi {

// The tickets of the program's collective requests, whether copse or the MPI runs them. It exists
// only while calls are observed. Thread-safe.
class Pendings : Pinned {
  struct Pending {
    const MPI_Request* place;  // in the program's array
    MPI_Request handle;
    std::shared_ptr<observe::Ticket> ticket;
    std::shared_ptr<coll::Request> request{};  // only while it is being timed
  };

 public:
  void add(MPI_Request handle, std::shared_ptr<observe::Ticket> ticket);
  void remove(MPI_Request handle);

  // After an MPI_Start or MPI_Startall.
  void count_starts(std::span<MPI_Request> handles, Persistents& persistents,
                    Clock::time_point began);

  // A Wait or a Test. Its time is shared equally if all its requests are collectives.
  class Completion : Pinned {
   public:
    Completion() = default;
    ~Completion();

    void begin(Pendings& pendings, std::span<MPI_Request> handles);
    // Once the stand-ins of persistent requests are in the array.
    void time_ends(Requests& requests);

   private:
    bool is_mixed() const { return found_.size() < handle_count_; }
    Clock::duration share_of(const Pending& pending, Clock::duration whole) const;

    Pendings* pendings_ = nullptr;
    std::size_t handle_count_ = 0;  // that are not null
    std::vector<Pending> found_;
    Clock::time_point began_;
  };

 private:
  std::vector<Pending> find(std::span<MPI_Request> handles);

  std::mutex mutex_;
  std::unordered_map<MPI_Request, std::shared_ptr<observe::Ticket>> tickets_;
};

}  // namespace copse::pmpi
