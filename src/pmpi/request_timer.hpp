#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "observe/request_record.hpp"
#include "pmpi/requests.hpp"

namespace copse::pmpi {

// The records of the program's collective requests, whether copse or the MPI runs them. It exists
// only while calls are observed. Thread-safe.
class RequestTimer : Immovable {
  struct Found {
    const MPI_Request* place;  // in the program's array
    MPI_Request handle;
    std::shared_ptr<observe::RequestRecord> record;
  };

 public:
  void add(MPI_Request handle, std::shared_ptr<observe::RequestRecord> record);
  void remove(MPI_Request handle);
  bool has_records() const { return has_records_.load(std::memory_order_relaxed); }

  // After an MPI_Start or MPI_Startall.
  void count_starts(std::span<MPI_Request> handles, Requests& requests, Clock::time_point began);

  // A Wait or a Test. Its time is shared equally if all its requests are collectives.
  class Wait : Immovable {
   public:
    Wait() = default;
    ~Wait();

    void begin(RequestTimer& timer, std::span<MPI_Request> handles);
    // copse's requests have held the call up until now.
    void note_own_completion() {
      if (!found_.empty()) own_time_ = QuickClock::now() - began_;
    }

   private:
    Clock::duration share_of(const Found& entry, Clock::duration whole) const;

    RequestTimer* timer_ = nullptr;
    std::size_t handle_count_ = 0;  // that are not null
    std::vector<Found> found_;
    Clock::time_point began_;
    Clock::duration own_time_{};
  };

 private:
  std::vector<Found> find(std::span<MPI_Request> handles);
  // The caller holds the mutex.
  void erase(MPI_Request handle);

  // A thread that waits for a request has synchronised with its making, so this orders nothing.
  std::atomic<bool> has_records_{false};
  std::mutex mutex_;
  std::unordered_map<MPI_Request, std::shared_ptr<observe::RequestRecord>> records_;
};

}  // namespace copse::pmpi
