#include "pmpi/communicators.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "pmpi/errors.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/topology.hpp"

namespace copse::pmpi {
namespace {

// A handle is an int or a pointer.
void set_handle(Communicator& communicator, MPI_Comm comm) {
  std::uintptr_t word = 0;
  std::memcpy(&word, static_cast<const void*>(&comm), sizeof(MPI_Comm));
  communicator.hosted().handle.store(word, std::memory_order_relaxed);
}

}  // namespace

MPI_Comm handle_of(Communicator& communicator) {
  const std::uintptr_t word = communicator.hosted().handle.load(std::memory_order_relaxed);
  MPI_Comm comm = MPI_COMM_SELF;
  if (word != 0) std::memcpy(static_cast<void*>(&comm), &word, sizeof(MPI_Comm));
  return comm;
}

std::vector<int> ranks_in(MPI_Group group, MPI_Comm comm) {
  int size = 0;
  check(PMPI_Comm_size(comm, &size));
  std::vector<int> in_comm(size);
  std::vector<int> in_group(size);
  std::iota(in_comm.begin(), in_comm.end(), 0);
  MPI_Group members = MPI_GROUP_NULL;
  check(PMPI_Comm_group(comm, &members));
  check(PMPI_Group_translate_ranks(members, size, in_comm.data(), group, in_group.data()));
  check(PMPI_Group_free(&members));
  return in_group;
}

const Neighbors* topology_of(Communicator& communicator, MPI_Comm comm) {
  std::optional<Neighbors>& topology = communicator.hosted().topology;
  if (!topology) topology = read_topology(comm);
  return topology ? &*topology : nullptr;
}

const char* why_not_served(Communicator& communicator) {
  if (const char* const obstacle = communicator.hosted().obstacle) return obstacle;
  return Sessions::are_used() ? Sessions::obstacle : "the communicator was made through PMPI";
}

Communicators::Communicators(runtime::Runtime& runtime, MPI_Comm everyone, const char* obstacle)
    : runtime_(runtime), obstacle_(obstacle), world_(std::make_shared<Communicator>(runtime)) {
  check(PMPI_Comm_group(everyone, &everyone_));
  check(PMPI_Comm_create_keyval(on_copy, on_free, &key_, nullptr));
  instance_ = this;
}

Communicators::~Communicators() {
  instance_ = nullptr;
  removals_.fetch_add(1, std::memory_order_relaxed);
  PMPI_Comm_free_keyval(&key_);
  PMPI_Group_free(&everyone_);
}

void Communicators::add_world_model() {
  world_->log().rename("world");
  set_handle(*world_, MPI_COMM_WORLD);
  world_->hosted().obstacle = obstacle_;
  check(PMPI_Comm_set_attr(MPI_COMM_WORLD, key_, world_.get()));
  Communicator& self = attach(MPI_COMM_SELF);
  self.log().rename("self");
  if (obstacle_ != nullptr) return;
  identify(self, runtime_.make_group({runtime_.rank()}), digest("self"));
  identify(*world_, runtime_.make_world_group(), digest("world"));
}

Communicators::Freeing::Freeing(Communicators& communicators, MPI_Comm comm)
    : comm_(comm),
      communicator_(communicators.look_up(comm).shared_from_this()),
      outer_(std::exchange(innermost_, this)) {}

Communicators::Freeing::~Freeing() {
  innermost_ = outer_;
  removals_.fetch_add(1, std::memory_order_relaxed);
}

Communicator* Communicators::Freeing::find(MPI_Comm comm) {
  const Freeing* freeing = innermost_;
  while (freeing != nullptr && freeing->comm_ != comm) freeing = freeing->outer_;
  return freeing != nullptr ? freeing->communicator_.get() : nullptr;
}

Communicator* Communicators::find_attached(MPI_Comm comm) {
  if (Communicator* const leaving = Freeing::find(comm)) return leaving;
  const std::scoped_lock lock(mutex_);
  const auto known = by_handle_.find(comm);
  return known != by_handle_.end() ? known->second : nullptr;
}

Communicator& Communicators::attach(MPI_Comm comm) {
  if (Communicator* const known = find_attached(comm)) return *known;
  const std::scoped_lock attaching(attach_mutex_);
  void* attribute = nullptr;
  int is_set = 0;
  check(PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&attribute), &is_set));
  if (is_set == 0) {
    attribute = &add();
    check(PMPI_Comm_set_attr(comm, key_, attribute));
  }
  set_handle(*static_cast<Communicator*>(attribute), comm);
  const std::scoped_lock lock(mutex_);
  return *(by_handle_[comm] = static_cast<Communicator*>(attribute));
}

Communicator& Communicators::look_up(MPI_Comm comm) {
  Communicator* const known = look_up_known(comm);
  return known != nullptr ? *known : attach(comm);
}

// As find_attached, but most calls are spared its lock.
Communicator* Communicators::look_up_known(MPI_Comm comm) {
  struct Memo {
    MPI_Comm comm;
    Communicator* communicator;
    std::uint64_t removals;
  };
  static thread_local std::array<Memo, 8> memos{};
  Memo& memo = memos[std::hash<MPI_Comm>()(comm) * 0x9e3779b97f4a7c15 >> 61];
  const std::uint64_t removals = removals_.load(std::memory_order_relaxed);
  if (memo.comm != comm || memo.removals != removals || memo.communicator == nullptr)
    memo = {comm, find_attached(comm), removals};
  return memo.communicator;
}

// With an obstacle to the whole shim, other ranks' calls may pass copse by.
void Communicators::note_birth(const Construction& construction, MPI_Comm result) {
  if (obstacle_ != nullptr) return;
  const Birth birth = construction.birth_;
  Communicator* const copy = construction.copy_;
  Communicator& parent = find(construction.parent_);
  if (!parent.is_identified() && !adopts_orphans_) return;
  std::optional<std::uint64_t> birth_id;
  if (parent.is_identified() && birth != Birth::by_members) birth_id = parent.next_child_id();
  const bool is_pending = birth == Birth::pending_duplicate;
  if (is_pending ? copy == nullptr || !birth_id : result == MPI_COMM_NULL) return;

  Communicator& child = is_pending ? *copy : attach(result);
  if (child.is_identified()) return;  // another tool has made it with another constructor
  child.log().note_origin();
  if (birth_id && birth != Birth::subset) child.set_group(parent.shared_group());
  child.hosted().is_from_session = parent.hosted().is_from_session;
  examine(result, child);
  if (!child.has_group()) return;
  if (!birth_id)
    birth_id = agree_on_birth_id(result, !parent.is_identified() && Sessions::are_used());
  if (birth_id) identify(child, child.shared_group(), *birth_id);
}

void Communicators::note_birth_from_group(MPI_Comm result) {
  if (obstacle_ != nullptr) return;
  Communicator& child = attach(result);
  child.log().note_origin();
  child.hosted().is_from_session = true;
  examine(result, child);
  if (const auto birth_id = agree_on_birth_id(result, false))
    identify(child, child.shared_group(), *birth_id);
}

// A GPU's buffer comes back whole from the host, so it could not keep its spare room.
void Communicators::identify(Communicator& communicator, std::shared_ptr<const coll::Group> group,
                             std::uint64_t birth_id) const {
  communicator.identify(std::move(group), birth_id, !runtime_.settings().takes_gpu_buffers());
}

bool Communicators::has(Communicator* communicator) {
  const std::scoped_lock lock(mutex_);
  return communicator == world_.get() || others_.contains(communicator);
}

// Programs often make the same communicator over and over.
std::shared_ptr<const coll::Group> Communicators::group_of(std::vector<int> members) {
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<const coll::Group>& group : recent_groups_) {
    if (group && group->members() == members) return group;
  }
  std::ranges::rotate(recent_groups_, recent_groups_.end() - 1);
  return recent_groups_.front() = runtime_.make_group(std::move(members));
}

void Communicators::examine(MPI_Comm comm, Communicator& communicator) {
  if (communicator.has_group() || communicator.hosted().obstacle != nullptr) return;
  int is_inter = 0;
  check(PMPI_Comm_test_inter(comm, &is_inter));
  std::vector<int> members = ranks_in(everyone_, comm);
  if (is_inter != 0) {
    communicator.hosted().obstacle = "an intercommunicator";
  } else if (std::ranges::count(members, MPI_UNDEFINED) > 0) {
    communicator.hosted().obstacle = "members outside MPI_COMM_WORLD";
  } else {
    communicator.set_group(group_of(std::move(members)));
  }
}

// The constructor has just made the members wait for each other, so this adds no dependency. Counts
// for each group and tag would need no message, but would grow for as long as the parent lives.
std::optional<std::uint64_t> Communicators::agree_on_birth_id(MPI_Comm comm,
                                                              bool may_be_from_session) {
  constexpr std::int64_t veto = std::numeric_limits<std::int64_t>::max();
  const std::uint64_t unique = mix(mix(digest("agreed"), runtime_.rank()),
                                   ids_proposed_.fetch_add(1, std::memory_order_relaxed));
  std::int64_t highest = may_be_from_session ? veto : static_cast<std::int64_t>(unique >> 1);
  check(PMPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_INT64_T, MPI_MAX, comm));
  return highest != veto ? std::optional<std::uint64_t>(highest) : std::nullopt;
}

Communicator& Communicators::add() {
  auto owned = std::make_shared<Communicator>(runtime_);
  Communicator& added = *owned;
  added.hosted().obstacle = obstacle_;
  const std::scoped_lock lock(mutex_);
  others_.emplace(&added, std::move(owned));
  return added;
}

void Communicators::remove(MPI_Comm comm, Communicator* communicator) {
  set_handle(*communicator, MPI_COMM_SELF);
  const std::scoped_lock lock(mutex_);
  removals_.fetch_add(1, std::memory_order_relaxed);
  by_handle_.erase(comm);
  others_.erase(communicator);
}

// This tells nothing about the new communicator: Open MPI also copies in MPI_Comm_create_group.
int Communicators::on_copy(MPI_Comm parent, int key, void*, void*, void* copy, int* is_copied) try {
  *is_copied = is_current(key) ? 1 : 0;
  if (*is_copied == 0) return MPI_SUCCESS;
  Communicator& added = instance_->add();
  *static_cast<void**>(copy) = &added;
  Construction* const construction = Construction::innermost_;
  if (construction != nullptr && construction->parent_ == parent && construction->copy_ == nullptr)
    construction->copy_ = &added;
  return MPI_SUCCESS;
} catch (...) {
  return Failure::current().code;
}

int Communicators::on_free(MPI_Comm comm, int key, void* communicator, void*) {
  if (is_current(key)) instance_->remove(comm, static_cast<Communicator*>(communicator));
  return MPI_SUCCESS;
}

}  // namespace copse::pmpi
