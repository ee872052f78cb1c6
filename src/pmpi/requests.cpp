#include "pmpi/requests.hpp"

#include <utility>

#include "pmpi/abi.hpp"

namespace copse::pmpi {
namespace {

// Each holds a request of the MPI's, of which MPICH has only 2^18.
constexpr std::size_t most_spare_requests = 1 << 14;

void require_inactive(const MpiRequest& request, const char* action) {
  if (request.state == MpiRequest::State::inactive) return;
  fail(Fault::request, "cannot {} a persistent collective that is active. Complete it first",
       action);
}

}  // namespace

Requests::Requests(runtime::ProgressEngine& progress, const Communicator& world, MPI_Comm own_comm,
                   bool has_threads)
    : progress_(progress), world_(world), own_comm_(own_comm), mutex_(has_threads) {
  empty_status_.MPI_SOURCE = MPI_ANY_SOURCE;
  empty_status_.MPI_TAG = MPI_ANY_TAG;
  check(PMPI_Status_set_elements(&empty_status_, MPI_BYTE, 0));
  check(PMPI_Status_set_cancelled(&empty_status_, 0));
  instance_ = this;
}

Requests::~Requests() {
  if (has_hook_.load(std::memory_order_relaxed)) Abi::remove_progress_hook(on_progress);
  instance_ = nullptr;
  for (MpiRequest* const request : std::exchange(spare_, {})) free_generalized(*request);
}

MpiRequest& Requests::take_spare() {
  std::unique_lock lock(mutex_);
  if (spare_.empty()) {
    lock.unlock();
    return make_generalized();
  }
  MpiRequest& request = *spare_.back();
  spare_.pop_back();
  return request;
}

// The world lasts anyway, and keeping it spares the next call two atomic operations.
void Requests::give_back(MpiRequest& request) {
  request.arguments.reset();
  if (request.communicator.get() != &world_) request.communicator.reset();
  std::unique_lock lock(mutex_);
  if (spare_.size() < most_spare_requests) return spare_.push_back(&request);
  lock.unlock();
  free_generalized(request);
}

void Requests::activate(MpiRequest& request, Communicator& communicator, MPI_Request& handle) {
  if (request.communicator.get() != &communicator)
    request.communicator = communicator.shared_from_this();
  handle = request.handle;
  {
    const std::scoped_lock lock(mutex_);
    request.state = MpiRequest::State::active;
    untold_.push_back(request);
    add_to(active_count_, 1);
  }
  progress_.catch_up();
}

MPI_Request Requests::add(Communicator& communicator, std::unique_ptr<KeptArguments> arguments,
                          std::unique_ptr<runtime::Persistent> persistent) {
  add_hook();
  auto request = std::make_unique<MpiRequest>(*this);
  request->communicator = communicator.shared_from_this();
  request->arguments = std::move(arguments);
  request->persistent = std::move(persistent);
  // Not from MPI_PROC_NULL: MPICH 4.0 would leave that rank in the request's memory, and later skip
  // the start of a persistent collective of its own that reuses it.
  check(PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, own_comm_, &request->handle));
  const MPI_Request handle = request->handle;
  const std::scoped_lock lock(mutex_);
  by_handle_[handle] = std::move(request);
  add_to(persistent_count_, 1);
  return handle;
}

void Requests::restart(MpiRequest& request) {
  require_inactive(request, "start");
  request.persistent->start(request);
  {
    const std::scoped_lock lock(mutex_);
    request.state = MpiRequest::State::active;
    add_to(active_count_, 1);
  }
  progress_.catch_up();
}

// If the MPI has been told of the request, another thread may be just about to tell it, so this
// waits. The failure is then copse's to report.
RequestOutcome Requests::release(MpiRequest& request, MPI_Request& handle) {
  std::unique_lock lock(mutex_);
  if (request.state == MpiRequest::State::handed_to_mpi) {
    const RequestOutcome outcome{std::exchange(request.failure, {}),
                                 handle_of(*request.communicator)};
    lock.unlock();
    PMPI_Wait(&handle, MPI_STATUS_IGNORE);
    return outcome;
  }
  request.state = MpiRequest::State::inactive;
  add_to(active_count_, -1);
  if (!request.persistent) untold_.remove(request);
  lock.unlock();

  const RequestOutcome outcome = outcome_of(request);
  if (request.persistent) return outcome;
  handle = MPI_REQUEST_NULL;
  give_back(request);
  return outcome;
}

// Open MPI frees a generalized request only once it is complete.
void Requests::remove(MpiRequest& request) {
  if (!request.persistent) return hand_to_mpi(request);
  require_inactive(request, "free");
  decltype(by_handle_)::node_type removed;
  const std::scoped_lock lock(mutex_);
  removed = by_handle_.extract(request.handle);
  add_to(persistent_count_, -1);
}

}  // namespace copse::pmpi
