#include "pmpi/requests.hpp"

#include <sched.h>

#include <span>
#include <utility>

#ifdef OPEN_MPI
extern "C" int opal_progress_register(int (*)());
extern "C" int opal_progress_unregister(int (*)());
#endif

namespace copse::pmpi {
namespace {

struct Mailbox {
  int watches = 0;
  Failure failure;
  MPI_Comm comm = MPI_COMM_NULL;
};
thread_local Mailbox mailbox;

}  // namespace

struct Requests::Operation : Pinned {
  Operation(Requests& requests, std::shared_ptr<const KeptCall> call,
            std::unique_ptr<coll::Request> started)
      : owner(requests), kept(std::move(call)), request(std::move(started)) {
    owner.count_.fetch_add(1, std::memory_order_relaxed);
  }
  ~Operation() { owner.count_.fetch_sub(1, std::memory_order_relaxed); }

  static Operation& of(void* state) { return *static_cast<Operation*>(state); }
  bool is_finished() const { return request->status() != coll::Request::Status::pending; }

  Requests& owner;
  std::shared_ptr<const KeptCall> kept;
  std::unique_ptr<coll::Request> request;
  std::shared_ptr<Operation> held_by_mpi;
  MPI_Request handle = MPI_REQUEST_NULL;
  std::uint64_t last_seen_turn = 0;
  Failure failure;  // set before the MPI is told
};

Requests::Requests(coll::Engine& engine) {
  if (engine.runtime() == nullptr) return;
  scheduler_ = &engine.runtime()->scheduler;
  worker_ = &engine.runtime()->worker;
  empty_status_.MPI_SOURCE = MPI_ANY_SOURCE;
  empty_status_.MPI_TAG = MPI_ANY_TAG;
  check(PMPI_Status_set_elements(&empty_status_, MPI_BYTE, 0));
  check(PMPI_Status_set_cancelled(&empty_status_, 0));
  instance_ = this;
#ifdef OPEN_MPI
  check(opal_progress_register(on_progress));
#endif
}

Requests::~Requests() {
#ifdef OPEN_MPI
  if (instance_ != nullptr) opal_progress_unregister(on_progress);
#endif
  instance_ = nullptr;
}

coll::Choice Requests::start(const std::shared_ptr<const KeptCall>& kept,
                             const coll::Collective& call, MPI_Request& handle) {
  auto [request, choice] = kept->counterpart->served().start(call);
  if (request) handle = adopt(kept, std::move(request));
  return choice;
}

MPI_Request Requests::adopt(std::shared_ptr<const KeptCall> kept,
                            std::unique_ptr<coll::Request> request) {
  scheduler_->catch_up();
  const auto operation = std::make_shared<Operation>(*this, std::move(kept), std::move(request));
  begin_in_mpi(*operation);
  operation->held_by_mpi = operation;
  if (operation->is_finished()) {
    announce(*operation);
    return operation->handle;
  }
  operation->last_seen_turn = scheduler_->turns();
  {
    const std::scoped_lock lock(mutex_);
    unannounced_.push_back(operation);
    has_unannounced_.store(true, std::memory_order_relaxed);
  }
  worker_->alert();
  return operation->handle;
}

// Open MPI polls through on_progress. MPICH polls a request in most calls that it is given to, but
// MPI_Waitall only waits for it, and neither keeps the MPI itself moving.
void Requests::begin_in_mpi(Operation& operation) {
  const auto on_free = [](void* state) {
    const std::shared_ptr<Operation> last = std::move(Operation::of(state).held_by_mpi);
    return MPI_SUCCESS;
  };
  const auto never_cancel = [](void*, int) { return MPI_SUCCESS; };
#ifdef OPEN_MPI
  check(PMPI_Grequest_start(on_query, on_free, never_cancel, &operation, &operation.handle));
#else
  const auto on_poll = [](void* state, MPI_Status*) {
    return guarded([&] { Operation::of(state).owner.poll(Operation::of(state)); }).code;
  };
  const auto on_wait = [](int count, void** states, double, MPI_Status*) {
    const auto wait_for_each = [&] {
      for (void* state : std::span(states, count))
        Operation::of(state).owner.wait(Operation::of(state));
    };
    return guarded(wait_for_each).code;
  };
  check(PMPIX_Grequest_start(on_query, on_free, never_cancel, on_poll, on_wait, &operation,
                             &operation.handle));
#endif
}

std::unordered_map<MPI_Request, std::shared_ptr<coll::Request>> Requests::under_way() {
  std::unordered_map<MPI_Request, std::shared_ptr<coll::Request>> found;
  const std::scoped_lock lock(mutex_);
  for (const auto& operation : unannounced_)
    found[operation->handle] = {operation, operation->request.get()};
  return found;
}

int Requests::on_progress() {
  guarded([] { instance_->poll(); });
  return 0;
}

void Requests::poll() {
  if (!has_unannounced_.load(std::memory_order_relaxed)) return;
  scheduler_->take_turn();
  announce_finished();
}

// A turn serves all requests, so of many that are polled in a row only the first takes one.
void Requests::poll(Operation& operation) {
  const bool is_due = !operation.is_finished() && operation.last_seen_turn == scheduler_->turns();
  if (is_due && !scheduler_->progress() && !scheduler_->policy().spin) sched_yield();
  operation.last_seen_turn = scheduler_->turns();
  if (operation.is_finished()) announce_finished();
}

// Another thread may be just about to announce it.
void Requests::wait(Operation& operation) {
  operation.request->await();
  announce_finished();
  for (int is_complete = 0; is_complete == 0;) {
    check(PMPI_Request_get_status(operation.handle, &is_complete, MPI_STATUS_IGNORE));
  }
}

void Requests::announce_finished() {
  if (!has_unannounced_.load(std::memory_order_relaxed)) return;
  std::list<std::shared_ptr<Operation>> finished;
  {
    const std::scoped_lock lock(mutex_);
    for (auto next = unannounced_.begin(); next != unannounced_.end();) {
      const auto operation = next++;
      if ((*operation)->is_finished()) finished.splice(finished.end(), unannounced_, operation);
    }
    has_unannounced_.store(!unannounced_.empty(), std::memory_order_relaxed);
  }
  for (const auto& operation : finished) announce(*operation);
}

void Requests::announce(Operation& operation) {
  operation.failure = guarded([&] { operation.request->wait(); });
  check(PMPI_Grequest_complete(operation.handle));
}

int Requests::on_query(void* operation, MPI_Status* status) {
  const Operation& finished = Operation::of(operation);
  *status = finished.owner.empty_status_;
  if (!finished.failure) return MPI_SUCCESS;
  if (mailbox.watches == 0) return status->MPI_ERROR = finished.failure.code;
  status->MPI_SOURCE = MPI_UNDEFINED;
  status->MPI_TAG = finished.failure.code;
  mailbox.failure = finished.failure;
  mailbox.comm = finished.kept->counterpart->handle();
  return MPI_SUCCESS;
}

Requests::Watch::Watch() { ++mailbox.watches; }
Requests::Watch::~Watch() { --mailbox.watches; }

std::optional<int> Requests::Watch::report() {
  const Failure failure = std::exchange(mailbox.failure, {});
  return failure ? std::optional(failure.raise(mailbox.comm)) : std::nullopt;
}

void Requests::Watch::forget() { mailbox.failure = {}; }

void Requests::Watch::fill_in_errors(std::span<MPI_Status> statuses, bool mpi_has_set_them) {
  for (MPI_Status& status : statuses) {
    if (!mpi_has_set_them) status.MPI_ERROR = MPI_SUCCESS;
    if (status.MPI_SOURCE != MPI_UNDEFINED) continue;
    // The program may use the status again for a send, which would leave the mark in place.
    status.MPI_SOURCE = MPI_ANY_SOURCE;
    status.MPI_ERROR = std::exchange(status.MPI_TAG, MPI_ANY_TAG);
  }
}

}  // namespace copse::pmpi
