#include "observe/exchanges.hpp"

#include <utility>

namespace copse::observe {
namespace {

coll::Plan plan_for(const coll::Selector& selector, const coll::Collective& call,
                    const coll::Team& team) {
  const Algorithm& algorithm = selector.catalogue().find(
      call.op, call.op == Op::allreduce ? "recursive_doubling" : "pairwise");
  const coll::Situation situation{
      .op = call.op,
      .ranks = team.size(),
      .bytes = call.bytes,
      .element_bytes = call.reduction != nullptr ? call.reduction->element_bytes : 1,
      .nodes = &team.nodes()};
  return selector.model().settle(algorithm, algorithm.defaults, situation.call());
}

}  // namespace

struct Exchanges::Exchange : Pinned {
  Exchange(Exchanges& owner, Address address, const coll::Collective& given, OnDone then)
      : team(std::move(address.team)),
        call(given),
        on_done(std::move(then)),
        executor(call, plan_for(owner.engine_.selector(), call, *team),
                 {owner.runtime_.transport, team->members(), team->nodes(), team->rank(),
                  address.context, address.number},
                 owner.workspaces_) {}

  std::shared_ptr<const coll::Team> team;
  coll::Collective call;
  OnDone on_done;
  coll::Executor executor;
};

Exchanges::~Exchanges() {
  if (moving_.empty()) return;
  runtime_.transport.endpoint().abandon(
      {Fault::mismatch, "the ranks have not all made the same collective calls"});
}

void Exchanges::start(Address address, const coll::Collective& call, OnDone on_done) {
  auto exchange = std::make_shared<Exchange>(*this, std::move(address), call, std::move(on_done));
  {
    const std::scoped_lock lock(mutex_);
    moving_.push_back(std::move(exchange));
    unfinished_.fetch_add(1, std::memory_order_relaxed);
  }
  poll();
}

void Exchanges::poll() {
  std::list<std::shared_ptr<Exchange>> finished;
  {
    const std::scoped_lock lock(mutex_);
    try {
      runtime_.transport.endpoint().poll();
      for (auto next = moving_.begin(); next != moving_.end();) {
        const auto exchange = next++;
        if ((*exchange)->executor.advance() == Progress::done)
          finished.splice(finished.end(), moving_, exchange);
      }
    } catch (const Error&) {  // the program's own calls report it
      has_failed_.store(true, std::memory_order_relaxed);
      moving_.clear();
    }
  }
  for (; !finished.empty(); unfinished_.fetch_sub(1, std::memory_order_release)) {
    finished.front()->on_done();
    finished.pop_front();
  }
}

void Exchanges::wait_until(const std::function<bool()>& is_done) {
  runtime_.scheduler.wait_until(runtime_.transport.doorbell(), [&] {
    poll();
    return is_done() || has_failed_.load(std::memory_order_relaxed);
  });
}

}  // namespace copse::observe
