// The three forms of a collective on a group, each as the observer sees it. A `site` is the return
// address of the program's call.
#pragma once

#include <memory>
#include <optional>

#include "api/binding.hpp"
#include "api/group.hpp"
#include "api/operation.hpp"
#include "coll/persistent.hpp"
#include "observe/ticket.hpp"

namespace copse::api {

void run_collective(Group& group, const Collective& collective, const void* site);

// What the other two forms share.
class Started : public Operation {
 public:
  using Operation::Operation;

  void await() override;

 protected:
  // Calls `start` with the notifier that ends this operation, and keeps the request.
  void adopt(const Pointer& self,
             const std::function<std::unique_ptr<coll::Request>(coll::Request::Notifier)>& start);
  // Both the launch and the request come here when they are over, and the second ends the
  // operation. So no notifier, which may start the next call, runs while this one is being started.
  void arrive(const Pointer& self);

 private:
  // Null unless calls are observed.
  virtual observe::Ticket* ticket() = 0;

  std::unique_ptr<coll::Request> request_;
  std::atomic<bool> has_one_arrived_{false};  // the first releases it, and the second acquires it
};

class Nonblocking final : public Started {
 public:
  Nonblocking(const Group::Pointer& group, const Collective& collective, const void* site,
              Notifier&& notifier);

  void launch(const Pointer& self) override;

 private:
  observe::Ticket* ticket() override;

  Group::Pointer group_;
  Binding binding_;
  const void* site_;
  std::optional<observe::Ticket> ticket_;
};

// A persistent collective.
class Prepared : Pinned {
 public:
  Prepared(Group::Pointer group, const Collective& collective, const void* site);

  static Operation::Pointer start(const std::shared_ptr<Prepared>& self, Notifier&& notifier);

 private:
  class Start;

  Group::Pointer group_;
  Binding binding_;
  std::unique_ptr<coll::Persistent> persistent_;
  std::optional<observe::Ticket> ticket_;
  std::weak_ptr<Operation> last_start_;
};

}  // namespace copse::api
