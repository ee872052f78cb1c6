// The three forms of a collective on a communicator, each as the observer sees it. A `site` is the
// return address of the program's call.
#pragma once

#include <memory>
#include <optional>

#include "api/api_request.hpp"
#include "api/binding.hpp"
#include "api/comm.hpp"
#include "observe/request_record.hpp"
#include "runtime/persistent.hpp"

namespace copse::api {

void run_collective(Comm& comm, const Collective& collective, const void* site);

// The request of a collective or a halo exchange, which the progress engine runs.
class Started : public ApiRequest {
 public:
  using ApiRequest::ApiRequest;

  void await() override;

 protected:
  // `start` gives this request to the progress engine. The request keeps itself alive from then on.
  void hand_over(const Pointer& self, auto start) {
    instance().collectives.fetch_add(1, std::memory_order_relaxed);
    self_ = self;
    try {
      start();
    } catch (...) {
      self_.reset();
      instance().collectives.fetch_sub(1, std::memory_order_relaxed);
      throw;
    }
  }
  // Both the launch and the work come here when they are over, and the second ends the request. So
  // no notifier, which may start the next call, runs while this call is being started.
  void arrive(const Pointer& self);
  void finish() noexcept override;

 private:
  // Null unless calls are observed.
  virtual observe::RequestRecord* record() = 0;

  Pointer self_;
  std::atomic<bool> has_one_arrived_{false};  // the first releases it, and the second acquires it
};

class Nonblocking final : public Started {
 public:
  Nonblocking(const Comm::Pointer& comm, const Collective& collective, const void* site,
              Notifier&& notifier);

  void launch(const Pointer& self) override;

 private:
  observe::RequestRecord* record() override;

  Comm& comm_;  // the pointer to the instance keeps it
  Binding binding_;
  const void* site_;
  std::optional<observe::RequestRecord> record_;
};

// A persistent collective.
class Prepared : Immovable {
 public:
  Prepared(Comm::Pointer comm, const Collective& collective, const void* site);

  static ApiRequest::Pointer start(const std::shared_ptr<Prepared>& self, Notifier&& notifier);

 private:
  class Start;

  Comm::Pointer comm_;
  Binding binding_;
  std::unique_ptr<runtime::Persistent> persistent_;
  std::optional<observe::RequestRecord> record_;
  std::weak_ptr<ApiRequest> last_start_;
};

}  // namespace copse::api
