#include "copse/communicator.hpp"

#include <algorithm>
#include <tuple>

#include "api/collectives.hpp"
#include "api/message.hpp"
#include "base/recycled.hpp"

namespace copse {
namespace {

using api::Group;
using api::Receiving;
using api::Sending;

template <class Kind, class... Arguments>
Request launched(Arguments&&... arguments) {
  api::Operation::Pointer operation = make_recycled<Kind>(std::forward<Arguments>(arguments)...);
  operation->launch(operation);
  return Request(std::move(operation));
}

std::optional<Status> find(const Group& group, const p2p::Wish& wish) {
  const std::optional<p2p::Header> header = group.core().endpoint().probe(wish);
  if (!header) return {};
  return api::status_of(group, header->source, header->tag(), header->bytes);
}

}  // namespace

Request Persistent::start(Notifier notifier) const {
  if (!prepared_) fail(Fault::argument, "the persistent collective is empty");
  return Request(api::Prepared::start(prepared_, std::move(notifier)));
}

Group& Communicator::group() const {
  api::required(group_).core().enter();
  return *group_;
}

int Communicator::rank() const { return api::required(group_).team().rank(); }
int Communicator::size() const { return api::required(group_).team().size(); }

std::vector<int> Communicator::local_ranks() const {
  const Nodes& nodes = api::required(group_).team().nodes();
  const int node = nodes.node_of(rank());
  const std::span<const int> ranks = nodes.by_node().subspan(nodes.start(node), nodes.size(node));
  return {ranks.begin(), ranks.end()};
}

void Communicator::set_name(std::string name) const { group().logbook().rename(std::move(name)); }

Communicator Communicator::duplicate() const { return Communicator(group().duplicate()); }

Communicator Communicator::split(int colour, int key) const {
  struct Vote {
    int colour;
    int key;
    int rank;
  };
  const Vote own{colour, key, rank()};
  std::vector<Vote> votes(size());
  api::run_collective(group(), allgather(one(own), votes), __builtin_return_address(0));
  std::erase_if(votes, [&](const Vote& vote) { return vote.colour != colour || colour < 0; });
  std::ranges::stable_sort(votes, {}, &Vote::key);
  std::vector<int> ranks(votes.size());
  std::ranges::transform(votes, ranks.begin(), &Vote::rank);
  return Communicator(group_->split(group_->job_ranks(ranks)));
}

Communicator Communicator::from_group(std::span<const int> ranks) const {
  std::vector<int> members = group().job_ranks(ranks);
  if (std::ranges::count(ranks, rank()) == 0)
    fail(Fault::rank, "rank {} has called from_group, but is not in the group", rank());
  return Communicator(group_->subgroup(std::move(members)));
}

void Communicator::run(const Collective& collective) const {
  api::run_collective(group(), collective, __builtin_return_address(0));
}

Request Communicator::start(const Collective& collective, Notifier notifier) const {
  group();
  return launched<api::Nonblocking>(group_, collective, __builtin_return_address(0),
                                    std::move(notifier));
}

Persistent Communicator::prepare(const Collective& collective) const {
  group();
  return Persistent(
      std::make_shared<api::Prepared>(group_, collective, __builtin_return_address(0)));
}

void Communicator::send(int rank, int tag, const Input& data, SendMode mode) const {
  const Sending sending{rank, tag, mode};
  if (!sending.try_at_once(group(), data)) api::Letter(*group_, sending, data).run();
}

Status Communicator::receive(int source, Tags tags, const Output& data) const {
  const Group& own = group();
  return Receiving{own.context(), source, tags}.run(own, data);
}

Request Communicator::start_send(int rank, int tag, const Input& data, SendMode mode,
                                 Notifier notifier) const {
  const Sending sending{rank, tag, mode};
  const Group& own = group();
  if (!notifier.callback && sending.try_at_once(own, data))
    return Request(Request::Sent{own.team().rank(), tag, data.bytes(), notifier.context});
  return launched<api::Message>(group_, sending, data, std::move(notifier));
}

Request Communicator::start_receive(int source, Tags tags, const Output& data,
                                    Notifier notifier) const {
  return launched<api::Message>(group_, Receiving{group().context(), source, tags}, data,
                                std::move(notifier));
}

std::optional<Status> Communicator::try_probe(int source, Tags tags) const {
  const p2p::Wish wish = Receiving{group().context(), source, tags}.wish(*group_);
  group_->core().poll();
  return find(*group_, wish);
}

Status Communicator::probe(int source, Tags tags) const {
  const p2p::Wish wish = Receiving{group().context(), source, tags}.wish(*group_);
  std::optional<Status> status;
  group_->core().wait_for_peers([&] { return (status = find(*group_, wish)).has_value(); });
  return status.value_or(Status());
}

// Ranks of one node come together, so that most of them get the data from a neighbour.
Request Communicator::multicast(std::span<const int> ranks, int tag, const Input& data,
                                SendMode mode, Notifier notifier) const {
  if (mode.synchronous) fail(Fault::argument, "a multicast cannot be synchronous");
  std::vector<int> targets = group().job_ranks(ranks);
  api::Core& core = group_->core();
  const p2p::Placement& placement = core.home().engine().placement();
  std::ranges::sort(targets, {},
                    [&](int target) { return std::pair(placement.node_of(target), target); });
  const api::Relay relay{group_->context(), api::checked_tag(tag), placement.rank(),
                         api::checked_priority(mode.priority)};
  api::require_memory(data);
  const auto sent = std::make_shared<api::Joint>(Group::core_of(group_), std::move(notifier));
  sent->set_outcome({rank(), tag, data.bytes()});
  core.courier().multicast(std::move(targets), relay, data, sent);
  return Request(sent);
}

void Communicator::post(int rank, int tag) const {
  const int target = group().job_rank(rank);
  api::Core& core = group_->core();
  const api::Relay relay{group_->posts_context(), api::checked_tag(tag),
                         core.home().engine().rank()};
  const std::uint64_t now = core.courier().last_serial();
  core.wait_for_peers([&] { return core.courier().have_puts_landed(now, target); });
  const auto sent = std::make_shared<api::Joint>(Group::core_of(group_), Notifier());
  core.courier().post(target, relay, sent);
  Request(sent).wait();
}

Status Communicator::wait(int source, Tags tags) const {
  const Group& own = group();
  return Receiving{own.posts_context(), source, tags}.run(own, Output());
}

Request Communicator::start_wait(int source, Tags tags, Notifier notifier) const {
  return launched<api::Message>(group_, Receiving{group().posts_context(), source, tags}, Output(),
                                std::move(notifier));
}

}  // namespace copse
