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

  // As Communicator::identify.
  Comm(const std::shared_ptr<Instance>& instance, std::shared_ptr<const coll::Group> group,
       std::uint64_t birth_id)
      : Communicator(instance->runtime(), instance) {
    identify(std::move(group), birth_id);
  }

  Instance& instance() const { return static_cast<Instance&>(client()); }
  // A pointer that keeps the communicator alive too.
  static std::shared_ptr<Instance> instance_of(const Pointer& comm) {
    return {comm, &comm->instance()};
  }

  std::uint64_t posts_context() const { return mix(context(), digest("posts")); }

  // Callbacks run within blocking collectives, at times that differ from rank to rank. So a second
  // collective on the same communicator is refused meanwhile.
  void require_no_call() {
    if (!log().tracker().is_in_call()) return;
    fail(Fault::request,
         "a collective has been called while a blocking one on the same communicator is under way. "
         "Give callbacks and other threads a duplicate");
  }
};

// Of a program's handle, which may be empty.
inline Comm& required(const Comm::Pointer& comm) {
  if (!comm) fail(Fault::argument, "the communicator is empty");
  return *comm;
}

}  // namespace copse::api
