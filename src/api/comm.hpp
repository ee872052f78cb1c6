#pragma once

#include <memory>
#include <utility>

#include "api/instance.hpp"
#include "runtime/communicator.hpp"

namespace copse::api {

// A runtime::Communicator whose client is the C++ API. The public headers declare this name, since
// a namespace called `runtime` could clash with a program's variable.
class Comm final : public runtime::Communicator {
 public:
  using Pointer = std::shared_ptr<Comm>;

  // `group` and `birth_id` are those of Communicator::identify().
  Comm(const std::shared_ptr<Instance>& instance, std::shared_ptr<const coll::Group> group,
       std::uint64_t birth_id)
      : Communicator(instance->runtime(), instance) {
    identify(std::move(group), birth_id);
  }

  Instance& instance() const { return static_cast<Instance&>(client()); }
  // An aliasing pointer to the instance, which keeps the communicator alive too.
  static std::shared_ptr<Instance> instance_of(const Pointer& comm) {
    return {comm, &comm->instance()};
  }

  std::uint64_t posts_context() const { return mix(context(), digest("posts")); }

  // Throws if a blocking collective is under way on this communicator. Callbacks run within
  // blocking collectives at times that differ between ranks, so ranks would disagree about the
  // order of a collective that a callback starts.
  void require_no_call() {
    if (!log().tracker().is_in_call()) return;
    fail(Fault::request,
         "a collective has been called while a blocking one on the same communicator is under way. "
         "Give callbacks and other threads a duplicate");
  }
};

// The communicator behind a program's handle. Throws if the handle is empty.
inline Comm& required(const Comm::Pointer& comm) {
  if (!comm) fail(Fault::argument, "the communicator is empty");
  return *comm;
}

}  // namespace copse::api
