#include "runtime/runtime.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

namespace copse::runtime {
namespace {

std::mutex shared_runtime_mutex;

// Never destroyed, since an exit handler may finalise the MPI.
std::weak_ptr<Runtime>& shared_runtime() {
  static auto& only = *new std::weak_ptr<Runtime>;
  return only;
}

}  // namespace

// The worker may be noting a call for the observer.
Runtime::~Runtime() { progress_->worker().stop(); }

void Runtime::share(const std::shared_ptr<Runtime>& runtime) {
  const bool reaches_all_ranks = runtime && runtime->router_ && runtime->router_->host() == nullptr;
  const std::scoped_lock lock(shared_runtime_mutex);
  shared_runtime() = reaches_all_ranks ? runtime : nullptr;
}

std::shared_ptr<Runtime> Runtime::shared() {
  const std::scoped_lock lock(shared_runtime_mutex);
  return shared_runtime().lock();
}

const coll::Selector& Runtime::selector_without_mpi() {
  if (!selector_without_mpi_) {
    selector_without_mpi_ = std::make_unique<coll::Selector>(settings_);
    selector_without_mpi_->set_model(selector_->model());
    selector_without_mpi_->leave_none_to_mpi();
  }
  return *selector_without_mpi_;
}

std::shared_ptr<const coll::Group> Runtime::make_group(std::vector<int> members,
                                                       const coll::Selector* selector) const {
  return std::make_shared<const coll::Group>(*placement_, std::move(members),
                                             selector != nullptr ? *selector : *selector_);
}

std::shared_ptr<const coll::Group> Runtime::make_world_group() const {
  std::vector<int> members(ranks());
  std::iota(members.begin(), members.end(), 0);
  return make_group(std::move(members));
}

void Runtime::wait_for(std::span<const p2p::Transfer> transfers) const {
  progress_->wait_until([&] {
    if (std::ranges::all_of(transfers, &p2p::Transfer::is_done)) return true;
    router_->throw_if_failed();
    return false;
  });
}

void Runtime::finish(const std::function<void()>& report) {
  if (Client* const client = progress_->client()) client->end();
  // Only a host's communicators have buffered sends. Until all ranks are here, one may need ours.
  if (!has_host_) progress_->worker().stop();
  observer_->finish();
  if (has_host_ && router_) bootstrap_.barrier([&] { progress_->advance(); });
  progress_->worker().stop();
  if (report) report();
  if (router_) router_->close(bootstrap_);
}

}  // namespace copse::runtime
