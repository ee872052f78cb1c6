#include "copse/communicator.hpp"

#include <algorithm>
#include <tuple>

#include "api/collectives.hpp"
#include "api/message.hpp"
#include "base/pool.hpp"

namespace copse {
namespace {

using api::Comm;
using api::ReceiveArgs;
using api::SendArgs;

template <class Kind, class... Arguments>
Request launched(Arguments&&... arguments) {
  api::ApiRequest::Pointer operation = make_pooled<Kind>(std::forward<Arguments>(arguments)...);
  operation->launch(operation);
  return Request(std::move(operation));
}

std::shared_ptr<const coll::Group> subgroup_of(const Comm& parent, std::vector<int> members) {
  return parent.runtime().make_group(std::move(members), &parent.group().selector());
}

Communicator child_of(const Comm& parent, std::shared_ptr<const coll::Group> group,
                      std::uint64_t birth_id) {
  return Communicator(
      std::make_shared<Comm>(parent.instance().shared_from_this(), std::move(group), birth_id));
}

std::optional<Status> find(const Comm& comm, const p2p::MatchSpec& spec) {
  const std::optional<p2p::Header> header = comm.instance().endpoint().probe(spec);
  if (!header) return {};
  return api::status_of(comm, header->source, header->tag(), header->bytes);
}

}  // namespace

Request Persistent::start(Notifier notifier) const {
  if (!prepared_) fail(Fault::argument, "the persistent collective is empty");
  return Request(api::Prepared::start(prepared_, std::move(notifier)));
}

Comm& Communicator::comm() const {
  api::required(comm_).instance().enter();
  return *comm_;
}

int Communicator::rank() const { return api::required(comm_).group().rank(); }
int Communicator::size() const { return api::required(comm_).group().size(); }

std::vector<int> Communicator::local_ranks() const {
  const Nodes& nodes = api::required(comm_).group().nodes();
  const int node = nodes.node_of(rank());
  const std::span<const int> ranks = nodes.by_node().subspan(nodes.start(node), nodes.size(node));
  return {ranks.begin(), ranks.end()};
}

void Communicator::set_name(std::string name) const { comm().log().rename(std::move(name)); }

Communicator Communicator::duplicate() const {
  Comm& own = comm();
  return child_of(own, own.shared_group(), own.next_child_id());
}

Communicator Communicator::split(int colour, int key) const {
  struct SplitArgs {
    int colour;
    int key;
    int rank;
  };
  const SplitArgs own{colour, key, rank()};
  std::vector<SplitArgs> all_args(size());
  api::run_collective(comm(), allgather(one(own), all_args), __builtin_return_address(0));
  std::erase_if(all_args,
                [&](const SplitArgs& args) { return args.colour != colour || colour < 0; });
  std::ranges::stable_sort(all_args, {}, &SplitArgs::key);
  std::vector<int> ranks(all_args.size());
  std::ranges::transform(all_args, ranks.begin(), &SplitArgs::rank);
  const std::uint64_t birth_id = comm_->next_child_id();
  if (ranks.empty()) return {};
  return child_of(*comm_, subgroup_of(*comm_, comm_->group().job_ranks(ranks)), birth_id);
}

Communicator Communicator::from_group(std::span<const int> ranks) const {
  std::vector<int> members = comm().group().job_ranks(ranks);
  if (std::ranges::count(ranks, rank()) == 0)
    fail(Fault::rank, "rank {} has called from_group, but is not in the group", rank());
  const auto group = subgroup_of(*comm_, std::move(members));
  return child_of(*comm_, group, comm_->next_subgroup_id(*group));
}

void Communicator::run(const Collective& collective) const {
  api::run_collective(comm(), collective, __builtin_return_address(0));
}

Request Communicator::start(const Collective& collective, Notifier notifier) const {
  comm();
  return launched<api::NonblockingRequest>(comm_, collective, __builtin_return_address(0),
                                           std::move(notifier));
}

Persistent Communicator::prepare(const Collective& collective) const {
  comm();
  return Persistent(
      std::make_shared<api::Prepared>(comm_, collective, __builtin_return_address(0)));
}

void Communicator::leave(const std::string& reason) const {
  comm().require_no_call();
  comm_->dispatcher().revoke({Fault::revoked, reason});
}

void Communicator::revoke(const std::string& reason) const {
  comm().dispatcher().revoke_all({Fault::revoked, reason});
}

void Communicator::send(int rank, int tag, const Input& data, SendMode mode) const {
  const SendArgs args{rank, tag, mode};
  if (!args.try_at_once(comm(), data)) api::Message(*comm_, args, data).run();
}

Status Communicator::receive(int source, Tags tags, const Output& data) const {
  const Comm& own = comm();
  return ReceiveArgs{own.context(), source, tags}.run(own, data);
}

Request Communicator::start_send(int rank, int tag, const Input& data, SendMode mode,
                                 Notifier notifier) const {
  const SendArgs args{rank, tag, mode};
  const Comm& own = comm();
  if (!notifier.callback && args.try_at_once(own, data))
    return Request(Request::Sent{own.group().rank(), tag, data.bytes(), notifier.context});
  return launched<api::MessageRequest>(comm_, args, data, std::move(notifier));
}

Request Communicator::start_receive(int source, Tags tags, const Output& data,
                                    Notifier notifier) const {
  return launched<api::MessageRequest>(comm_, ReceiveArgs{comm().context(), source, tags}, data,
                                       std::move(notifier));
}

std::optional<Status> Communicator::try_probe(int source, Tags tags) const {
  const p2p::MatchSpec spec = ReceiveArgs{comm().context(), source, tags}.spec(*comm_);
  comm_->instance().poll();
  return find(*comm_, spec);
}

Status Communicator::probe(int source, Tags tags) const {
  const p2p::MatchSpec spec = ReceiveArgs{comm().context(), source, tags}.spec(*comm_);
  std::optional<Status> status;
  comm_->instance().wait_for_peers([&] { return (status = find(*comm_, spec)).has_value(); });
  return status.value_or(Status());
}

// The targets are sorted by node, so that most of them get the data from a rank on their own node.
Request Communicator::multicast(std::span<const int> ranks, int tag, const Input& data,
                                SendMode mode, Notifier notifier) const {
  if (mode.synchronous) fail(Fault::argument, "a multicast cannot be synchronous");
  std::vector<int> targets = comm().group().job_ranks(ranks);
  api::Instance& instance = comm_->instance();
  const p2p::Placement& placement = instance.runtime().placement();
  std::ranges::sort(targets, {},
                    [&](int target) { return std::pair(placement.node_of(target), target); });
  const api::Relay relay{comm_->context(), api::checked_tag(tag), placement.rank(),
                         api::checked_priority(mode.priority)};
  api::require_memory(data);
  const auto sent = make_pooled<api::CountedRequest>(Comm::instance_of(comm_), std::move(notifier));
  sent->set_outcome({rank(), tag, data.bytes()});
  instance.remote_ops().multicast(std::move(targets), relay, data, sent);
  return Request(sent);
}

void Communicator::post(int rank, int tag) const {
  const int target = comm().group().job_rank(rank);
  api::Instance& instance = comm_->instance();
  const api::Relay relay{comm_->posts_context(), api::checked_tag(tag), instance.runtime().rank()};
  if (instance.remote_ops().try_post_at_once(target, relay)) return;
  const std::uint64_t now = instance.remote_ops().last_sequence();
  instance.wait_for_peers([&] { return instance.remote_ops().have_puts_landed(now, target); });
  const auto sent = make_pooled<api::CountedRequest>(Comm::instance_of(comm_), Notifier());
  instance.remote_ops().post(target, relay, sent);
  Request(sent).wait();
}

Status Communicator::wait(int source, Tags tags) const {
  const Comm& own = comm();
  return ReceiveArgs{own.posts_context(), source, tags}.run(own, Output());
}

Request Communicator::start_wait(int source, Tags tags, Notifier notifier) const {
  return launched<api::MessageRequest>(comm_, ReceiveArgs{comm().posts_context(), source, tags},
                                       Output(), std::move(notifier));
}

}  // namespace copse
