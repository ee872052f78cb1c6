#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "api/api_request.hpp"
#include "api/callbacks.hpp"
#include "base/error.hpp"

namespace copse::api {

// A request with a completion counter: it ends when the last of its Parts is destroyed.
class CountedRequest final : public ApiRequest {
 public:
  using Pointer = std::shared_ptr<CountedRequest>;

  enum class Awaits : std::uint8_t { memory, target, handler };

  CountedRequest(std::shared_ptr<Instance> instance, Notifier&& notifier,
                 Awaits awaits = Awaits::memory)
      : ApiRequest(std::move(instance), std::move(notifier)), awaits_(awaits) {}

  // One count of a request, or of none if it is empty. A copy is one more count. The mutex of
  // RemoteOps guards the counter.
  class Part {
   public:
    Part() = default;
    explicit Part(Pointer request) : request_(std::move(request)) {
      if (request_) ++request_->parts_;
    }
    Part(const Part& other) : Part(other.request_) {}
    Part(Part&&) noexcept = default;
    ~Part() {
      if (request_ && --request_->parts_ == 0) request_->end(request_);
    }

    // Whether the program could tell when the request ends.
    bool is_watched() const {
      return request_ && (request_.use_count() > request_->parts_ || request_->has_callback());
    }
    void report(const std::optional<Error>& error) const {
      if (request_ && error) request_->set_error(*error);
    }

   private:
    Pointer request_;
  };

  bool uses_programs_memory() const override { return awaits_ == Awaits::memory; }

  void await(const Condition& gives_up) override {
    if (awaits_ == Awaits::handler && Callbacks::is_running_here() && !is_complete()) {
      fail(Fault::request,
           "a callback cannot wait for a handler, since that may be waiting for it. Give the "
           "active message a remote notifier");
    }
    ApiRequest::await(gives_up);
  }

 private:
  Awaits awaits_;
  int parts_ = 0;
};

}  // namespace copse::api
