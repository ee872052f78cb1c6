#include "copse/offload.hpp"

#include "api/collectives.hpp"
#include "api/instance.hpp"
#include "api/message.hpp"
#include "base/arithmetic.hpp"
#include "base/pool.hpp"

namespace copse {

Offload::Offload(const Runtime& runtime, OffloadOptions options)
    : instance_(runtime.instance_),
      queue_length_(options.queue_length),
      taken_places_(std::make_shared<std::atomic<std::size_t>>(0)) {
  instance_->require_open();
  if (queue_length_ == 0) fail(Fault::argument, "an offload queue needs at least one place");
  instance_->worker().engage(options.core);
}

Offload::~Offload() { instance_->worker().disengage(); }

Request Offload::submit(std::shared_ptr<api::ApiRequest> operation) const {
  std::size_t taken = taken_places_->load(std::memory_order_relaxed);
  do {
    if (taken == queue_length_) {
      fail(Fault::full,
           "the offload queue is full: its {} operations have not ended. Wait for one, or raise "
           "queue_length",
           taken);
    }
  } while (!taken_places_->compare_exchange_weak(taken, taken + 1, std::memory_order_relaxed));
  operation->hold_queue_slot(taken_places_);
  instance_->worker().submit([operation, arithmetic = Arithmetic::current()] {
    const Arithmetic::Scope as_submitted(arithmetic);
    try {
      operation->launch(operation);
    } catch (...) {
      operation->set_error(Error::current());
      operation->end(operation);
    }
  });
  return Request(std::move(operation));
}

const std::shared_ptr<api::Comm>& Offload::comm_of(const Communicator& communicator) const {
  instance_->require_open();
  api::required(communicator.comm_).instance().require_open();
  return communicator.comm_;
}

Request Offload::send(const Communicator& communicator, int rank, int tag, const Input& data,
                      SendMode mode, Notifier notifier) const {
  return submit(make_pooled<api::MessageRequest>(
      comm_of(communicator), api::SendArgs{rank, tag, mode}, data, std::move(notifier)));
}

Request Offload::receive(const Communicator& communicator, int source, Tags tags,
                         const Output& data, Notifier notifier) const {
  const api::Comm::Pointer& comm = comm_of(communicator);
  return submit(make_pooled<api::MessageRequest>(
      comm, api::ReceiveArgs{comm->context(), source, tags}, data, std::move(notifier)));
}

Request Offload::start(const Communicator& communicator, const Collective& collective,
                       Notifier notifier) const {
  return submit(make_pooled<api::NonblockingRequest>(
      comm_of(communicator), collective, __builtin_return_address(0), std::move(notifier)));
}

}  // namespace copse
