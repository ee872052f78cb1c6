#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "api/api_request.hpp"
#include "api/callbacks.hpp"
#include "base/error.hpp"

namespace copse::api {

// An operation that ends with the last of its parts.
class Joint final : public ApiRequest {
 public:
  using Pointer = std::shared_ptr<Joint>;

  enum class Awaits : std::uint8_t { memory, target, handler };

  Joint(std::shared_ptr<Instance> instance, Notifier&& notifier, Awaits awaits = Awaits::memory)
      : ApiRequest(std::move(instance), std::move(notifier)), awaits_(awaits) {}

  // A copy is one more, and an empty one is of nothing. The courier's mutex guards all parts.
  class Part {
   public:
    Part() = default;
    explicit Part(Pointer joint) : joint_(std::move(joint)) {
      if (joint_) ++joint_->parts_;
    }
    Part(const Part& other) : Part(other.joint_) {}
    Part(Part&&) noexcept = default;
    ~Part() {
      if (joint_ && --joint_->parts_ == 0) joint_->end(joint_);
    }

    void report(const std::optional<Error>& error) const {
      if (joint_ && error) joint_->set_error(*error);
    }

   private:
    Pointer joint_;
  };

  bool uses_programs_memory() const override { return awaits_ == Awaits::memory; }

  void await() override {
    if (awaits_ == Awaits::handler && Callbacks::is_running_here() && !is_complete()) {
      fail(Fault::request,
           "a callback cannot wait for a handler, since that may be waiting for it. Give the "
           "active message a remote notifier");
    }
    ApiRequest::await();
  }

 private:
  Awaits awaits_;
  int parts_ = 0;
};

}  // namespace copse::api
