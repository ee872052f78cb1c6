// Blocking, nonblocking and persistent collectives on a communicator, each reported to the
// observer. A `site` is the return address of the program's call, unless the collective names
// another.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/api_request.hpp"
#include "api/collective_args.hpp"
#include "api/comm.hpp"
#include "api/timeouts.hpp"
#include "observe/request_record.hpp"
#include "runtime/persistent.hpp"

namespace copse::api {

void run_collective(Comm& comm, const Collective& collective, const void* site);

// The request of a collective or a halo exchange, which the progress engine runs.
class CollectiveRequest : public ApiRequest {
 public:
  using ApiRequest::ApiRequest;

  void await(const Condition& gives_up) override;

 protected:
  // Calls `start`, which gives this request to the progress engine. The request keeps itself alive
  // until the progress engine has finished it.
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
  // Called once at the end of launch() and once when the operation has finished, in either order.
  // The second call ends the request, so that its notifier, which may start the next collective,
  // cannot run while this one is still being started.
  void arrive(const Pointer& self);
  void finish() noexcept override;

 private:
  // Null unless calls are observed.
  virtual observe::RequestRecord* record() = 0;

  Pointer self_;
  std::atomic<bool> has_one_arrived_{false};  // the first arrive() releases, the second acquires
};

class NonblockingRequest final : public CollectiveRequest {
 public:
  NonblockingRequest(const Comm::Pointer& comm, const Collective& collective, const void* site,
                     Notifier&& notifier);

  void launch(const Pointer& self) override;
  std::string describe_delay() override;

 protected:
  void finish() noexcept override;

 private:
  observe::RequestRecord* record() override;

  Comm& comm_;  // kept alive by the base class's aliasing pointer to the instance
  CollectiveArgs args_;
  const void* site_;
  std::chrono::milliseconds timeout_;
  observe::CallRecord call_;  // from the launch on
  std::optional<Timeouts::Watch> watch_;
  std::optional<observe::RequestRecord> record_;
};

// The state behind a copse::Persistent. Each start makes a new request.
class Prepared : Immovable {
 public:
  Prepared(Comm::Pointer comm, const Collective& collective, const void* site);

  static ApiRequest::Pointer start(const std::shared_ptr<Prepared>& self, Notifier&& notifier);

 private:
  class Start;

  Comm::Pointer comm_;
  CollectiveArgs args_;
  std::unique_ptr<runtime::Persistent> persistent_;
  std::optional<observe::RequestRecord> record_;
  std::weak_ptr<ApiRequest> last_start_;
};

}  // namespace copse::api
