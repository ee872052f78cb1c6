#include "pytorch/job.hpp"

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "pytorch/futures.hpp"
#include "pytorch/process.hpp"

namespace copse::pytorch {
namespace {

constexpr const char* destroyed = "it has destroyed the process group, or has ended";
constexpr const char* left_on_exception = "it has destroyed the process group after an exception";

// A launcher learns of a failed rank only once that has exited.
constexpr std::chrono::seconds patience_after_failure(5);

c10::intrusive_ptr<c10d::Store> tcp_store_under(c10::intrusive_ptr<c10d::Store> store) {
  if (auto* const prefixed = dynamic_cast<c10d::PrefixStore*>(store.get()))
    store = prefixed->getUnderlyingNonPrefixStore();
  return dynamic_cast<c10d::TCPStore*>(store.get()) != nullptr ? store : nullptr;
}

}  // namespace

std::shared_ptr<Group> Job::open(const c10d::DistributedBackendOptions& options,
                                 const std::string& library) try {
  require_no_fork();
  const std::scoped_lock lock(mutex_);
  std::vector<std::int64_t> members = options.global_ranks_in_group;
  const bool is_default = members.empty();
  if (is_default) {
    members.resize(options.group_size);
    std::iota(members.begin(), members.end(), 0);
    end({});
  }
  if (!runtime_) start(options, members);
  const std::vector<int> ranks = ranks_of(members);
  const Communicator communicator = runtime_->world().from_group(ranks);
  if (communicator.rank() != options.group_rank)
    throw Error(Fault::rank, "this process has had another rank in an earlier group");
  communicator.set_name(is_default ? "default group" : "group " + options.group_id);
  groups_.push_back(
      std::make_shared<Group>(runtime_, communicator, ranks, bounded(options.timeout), library));
  if (is_default) default_group_ = groups_.back();
  return groups_.back();
} catch (const Error& error) {
  std::rethrow_exception(python_error(error));
}

// Exit handlers run in reverse order, so this one comes before the runtime's own.
void Job::start(const c10d::DistributedBackendOptions& options, std::vector<std::int64_t> members) {
  explain_ranks_in_errors(members);
  auto bootstrap = std::make_unique<StoreBootstrap>(options.store, options.group_rank,
                                                    options.group_size, bounded(options.timeout));
  last_server_ = tcp_store_under(options.store);
  try {
    runtime_ = std::make_shared<Runtime>(bootstrap->bootstrap());
  } catch (const Error& error) {
    if (error.fault() != Fault::timeout) bootstrap->part();  // all ranks have that error
    throw;
  }
  bootstrap_ = std::move(bootstrap);
  members_ = std::move(members);
  set_job_running(true);
  on_exit(end_at_exit, nullptr);
}

std::vector<int> Job::ranks_of(const std::vector<std::int64_t>& members) const {
  std::unordered_map<std::int64_t, int> known;
  for (int rank = 0; const std::int64_t member : members_) known[member] = rank++;
  std::vector<int> ranks;
  for (const std::int64_t member : members) {
    const auto found = known.find(member);
    if (found == known.end()) {
      throw Error(Fault::rank, c10::str("global rank ", member,
                                        " is not in this process's first copse group. "
                                        "Make a copse group of all ranks before any other"));
    }
    ranks.push_back(found->second);
  }
  return ranks;
}

void Job::when_leaving(const std::function<void(const Failure&)>& leave) {
  if (is_forked()) return;
  const Failure failure = is_handling_exception() ? Failure(left_on_exception) : Failure();
  without_python_lock([&] {
    const std::scoped_lock lock(mutex_);
    leave(failure);
  });
}

void Job::close(const std::shared_ptr<Group>& group) {
  when_leaving([&](const Failure& failure) {
    if (is_exiting_) return;
    if (group == default_group_) return end(failure);
    group->leave(failure.value_or(destroyed));
    std::erase_if(groups_, [&](const std::shared_ptr<Group>& known) {
      if (!known->is_over()) return false;
      has_dropped_broken_group_ |= known->is_broken();
      return true;
    });
  });
}

// A rank that is lost meanwhile has been reported, and is no failure of this one's.
void Job::end(Failure failure) {
  if (!runtime_) return;
  if (!failure && (has_dropped_broken_group_ || std::ranges::any_of(groups_, &Group::is_broken)))
    failure = "it has destroyed the process group after an error";
  Request meeting;  // which only abandon() may be able to end
  try {
    for (const std::shared_ptr<Group>& group : groups_) {
      if (failure) group->interrupt(*failure);
      group->leave(failure.value_or(destroyed));
    }
    if (meet_to_finish(failure.has_value(), meeting)) {
      runtime_->finish();
      bootstrap_->part();
    }
  } catch (const std::exception& error) {
    failure = error.what();
  }
  runtime_->abandon(failure.value_or(""));
  for (const std::shared_ptr<Group>& group : std::exchange(groups_, {})) group->fail_unfinished();
  default_group_.reset();
  has_dropped_broken_group_ = false;
  runtime_.reset();
  bootstrap_.reset();
  set_job_running(false);
}

bool Job::meet_to_finish(bool is_hurried, Request& meeting) const {
  const auto deadline = std::chrono::steady_clock::now() + patience_after_failure;
  meeting = runtime_->world().start(barrier());
  runtime_->serve_until([&] {
    return meeting.is_done() || (is_hurried && std::chrono::steady_clock::now() > deadline);
  });
  return meeting.test();
}

void Job::end_before_exit() {
  when_leaving([&](const Failure& failure) { end(failure); });
}

// Some of its ranks may have no more use for copse, and so not come.
void Job::end_if_orphaned() {
  const std::scoped_lock lock(mutex_);
  if (!default_group_) end(destroyed);
}

void Job::prepare_for_exit() {
  if (is_forked()) return;
  the_only<Futures>().stop();
  const std::scoped_lock lock(mutex_);
  is_exiting_ = true;
}

void Job::end_at_exit(int status, void*) {
  if (is_forked()) return;
  Job& job = the_only<Job>();
  const std::scoped_lock lock(job.mutex_);
  job.end(status != 0 ? c10::str("it has exited with status ", status) : Failure());
}

}  // namespace copse::pytorch
