#include "observe/side_collectives.hpp"

#include <utility>

namespace copse::observe {
namespace {

coll::Plan plan_for(const coll::Selector& selector, const coll::Collective& call,
                    const coll::Group& group) {
  const Algorithm& algorithm = selector.catalogue().find(
      call.op, call.op == Op::allreduce ? "recursive_doubling" : "pairwise");
  const coll::Situation situation{
      .op = call.op,
      .ranks = group.size(),
      .bytes = call.bytes,
      .element_bytes = call.reduction != nullptr ? call.reduction->element_bytes : 1,
      .nodes = &group.nodes()};
  return selector.model().settle(algorithm, algorithm.defaults, situation.call());
}

}  // namespace

struct SideCollectives::Operation : Immovable {
  Operation(SideCollectives& owner, Address address, const coll::Collective& given, OnDone then)
      : group(std::move(address.group)),
        call(given),
        on_done(std::move(then)),
        executor(call, plan_for(owner.job_.selector, call, *group),
                 {*owner.job_.router, group->members(), group->nodes(), group->rank(),
                  address.context, address.number},
                 owner.workspaces_) {}

  std::shared_ptr<const coll::Group> group;
  coll::Collective call;
  OnDone on_done;
  coll::Executor executor;
};

SideCollectives::~SideCollectives() {
  if (active_.empty()) return;
  job_.router->abandon({Fault::mismatch, "the ranks have not all made the same collective calls"});
}

void SideCollectives::start(Address address, const coll::Collective& call, OnDone on_done) {
  auto operation = std::make_shared<Operation>(*this, std::move(address), call, std::move(on_done));
  {
    const std::scoped_lock lock(mutex_);
    active_.push_back(std::move(operation));
    unfinished_.fetch_add(1, std::memory_order_relaxed);
  }
  poll();
}

void SideCollectives::poll() {
  std::list<std::shared_ptr<Operation>> taken;
  std::list<std::shared_ptr<Operation>> finished;
  std::unique_lock lock(mutex_);
  taken.swap(active_);
  lock.unlock();
  try {
    job_.router->poll();
    for (auto next = taken.begin(); next != taken.end();) {
      const auto operation = next++;
      if ((*operation)->executor.advance() == Progress::done)
        finished.splice(finished.end(), taken, operation);
    }
  } catch (const Error&) {  // the program's own calls report it
    has_failed_.store(true, std::memory_order_relaxed);
    taken.clear();
  }
  lock.lock();
  active_.splice(active_.begin(), taken);
  lock.unlock();
  for (; !finished.empty(); unfinished_.fetch_sub(1, std::memory_order_release)) {
    finished.front()->on_done();
    finished.pop_front();
  }
}

void SideCollectives::wait_until(const std::function<bool()>& is_done) {
  job_.wait_until([&] {
    poll();
    return is_done() || has_failed_.load(std::memory_order_relaxed);
  });
}

}  // namespace copse::observe
