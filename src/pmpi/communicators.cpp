#include "pmpi/communicators.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "pmpi/errors.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/topology.hpp"

namespace copse::pmpi {
namespace {

// MPI_UNDEFINED for a member that is not in MPI_COMM_WORLD.
std::vector<int> world_ranks(MPI_Comm comm) {
  int size = 0;
  check(PMPI_Comm_size(comm, &size));
  std::vector<int> own(size);
  std::vector<int> in_world(size);
  std::iota(own.begin(), own.end(), 0);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check(PMPI_Comm_group(comm, &group));
  check(PMPI_Comm_group(MPI_COMM_WORLD, &world));
  check(PMPI_Group_translate_ranks(group, size, own.data(), world, in_world.data()));
  check(PMPI_Group_free(&group));
  check(PMPI_Group_free(&world));
  return in_world;
}

}  // namespace

const Neighbors* Counterpart::neighbors(MPI_Comm comm) {
  if (!neighbors_) neighbors_ = read_topology(comm);
  return neighbors_ ? &*neighbors_ : nullptr;
}

const char* Counterpart::why_not_served() const {
  if (obstacle_ != nullptr) return obstacle_;
  return Sessions::are_used() ? Sessions::obstacle : "the communicator was made through PMPI";
}

Communicators::Communicators(coll::Engine& engine, observe::Observer& observer,
                             const char* obstacle)
    : engine_(engine),
      observer_(observer),
      obstacle_(obstacle),
      world_(std::make_shared<Counterpart>(observer)) {
  world_->logbook_.rename("world");
  world_->handle_ = MPI_COMM_WORLD;
  world_->obstacle_ = obstacle;
  check(PMPI_Comm_create_keyval(on_copy, on_free, &key_, nullptr));
  check(PMPI_Comm_set_attr(MPI_COMM_WORLD, key_, world_.get()));
  instance_ = this;
  Counterpart& self = attach(MPI_COMM_SELF);
  self.logbook_.rename("self");
  if (obstacle != nullptr) return;
  examine(MPI_COMM_SELF, self);
  identify(self, digest("self"));
  std::vector<int> all(engine.ranks());
  std::iota(all.begin(), all.end(), 0);
  world_->team_ = std::make_shared<const coll::Team>(engine, std::move(all));
  world_->is_examined_ = true;
  identify(*world_, digest("world"));
  if (world_->is_served()) world_->served().claim_slots();
}

Communicators::~Communicators() {
  instance_ = nullptr;
  PMPI_Comm_free_keyval(&key_);
}

Communicators::Freeing::Freeing(Communicators& communicators, MPI_Comm comm)
    : communicators_(communicators),
      comm_(comm),
      counterpart_(communicators.look_up(comm).shared_from_this()),
      outer_(std::exchange(innermost_, this)) {}

Communicators::Freeing::~Freeing() {
  innermost_ = outer_;
  communicators_.removals_.fetch_add(1, std::memory_order_relaxed);
}

Counterpart* Communicators::Freeing::find(MPI_Comm comm) {
  const Freeing* freeing = innermost_;
  while (freeing != nullptr && freeing->comm_ != comm) freeing = freeing->outer_;
  return freeing != nullptr ? freeing->counterpart_.get() : nullptr;
}

Counterpart& Communicators::attach(MPI_Comm comm) {
  if (Counterpart* const leaving = Freeing::find(comm)) return *leaving;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = by_handle_.find(comm); known != by_handle_.end()) return *known->second;
  }
  const std::scoped_lock attaching(attach_mutex_);
  void* attribute = nullptr;
  int is_set = 0;
  check(PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&attribute), &is_set));
  if (is_set == 0) {
    attribute = &add();
    check(PMPI_Comm_set_attr(comm, key_, attribute));
  }
  static_cast<Counterpart*>(attribute)->handle_.store(comm, std::memory_order_relaxed);
  const std::scoped_lock lock(mutex_);
  return *(by_handle_[comm] = static_cast<Counterpart*>(attribute));
}

// As attach, but most calls are spared its lock.
Counterpart& Communicators::look_up(MPI_Comm comm) {
  struct Memo {
    MPI_Comm comm;
    Counterpart* counterpart;
    std::uint64_t removals;
  };
  static thread_local std::array<Memo, 8> memos{};
  Memo& memo = memos[std::hash<MPI_Comm>()(comm) * 0x9e3779b97f4a7c15 >> 61];
  const std::uint64_t removals = removals_.load(std::memory_order_relaxed);
  if (memo.comm != comm || memo.removals != removals) memo = {comm, &attach(comm), removals};
  return *memo.counterpart;
}

// With an obstacle to the whole job, other ranks' calls may pass copse by.
void Communicators::note_birth(const Construction& construction, MPI_Comm result) {
  if (obstacle_ != nullptr) return;
  const Birth birth = construction.birth_;
  Counterpart* const copy = construction.copy_;
  Counterpart& parent = find(construction.parent_);
  std::optional<std::uint64_t> lineage;
  if (parent.lineage_ && birth != Birth::by_members)
    lineage = mix(*parent.lineage_, ++parent.constructor_calls_);
  const bool is_pending = birth == Birth::pending_duplicate;
  if (is_pending ? copy == nullptr || !lineage : result == MPI_COMM_NULL) return;

  Counterpart& child = is_pending ? *copy : attach(result);
  if (child.lineage_) return;  // another tool has made it with another constructor
  if (lineage && birth != Birth::subset) {
    child.team_ = parent.team_;
    child.is_examined_ = true;
  }
  examine(result, child);
  if (!child.team_) return;
  if (!lineage) lineage = agree_on_lineage(result, !parent.lineage_ && Sessions::are_used());
  if (lineage) identify(child, *lineage);
}

void Communicators::identify(Counterpart& counterpart, std::uint64_t lineage) const {
  const std::shared_ptr<const coll::Team>& team = counterpart.team_;
  const std::uint64_t context = mix(lineage, team->lineup());
  counterpart.lineage_ = lineage;
  counterpart.logbook_.identify(team, context);
  if (team->is_connected()) {
    // A GPU's buffer comes back whole from the host, so it could not keep its spare room.
    const bool is_lenient = !engine_.settings().takes_gpu_buffers();
    counterpart.communicator_ =
        std::make_unique<coll::Communicator>(engine_, team, context, is_lenient);
  } else {
    counterpart.obstacle_ = "the MPI has an RDMA network";
  }
}

bool Communicators::has(Counterpart* counterpart) {
  const std::scoped_lock lock(mutex_);
  return counterpart == world_.get() || others_.contains(counterpart);
}

void Communicators::examine(MPI_Comm comm, Counterpart& counterpart) const {
  if (obstacle_ != nullptr || std::exchange(counterpart.is_examined_, true)) return;
  int is_inter = 0;
  check(PMPI_Comm_test_inter(comm, &is_inter));
  std::vector<int> members = world_ranks(comm);
  if (is_inter != 0) {
    counterpart.obstacle_ = "an intercommunicator";
  } else if (std::ranges::count(members, MPI_UNDEFINED) > 0) {
    counterpart.obstacle_ = "members outside MPI_COMM_WORLD";
  } else {
    counterpart.team_ = std::make_shared<const coll::Team>(engine_, std::move(members));
  }
}

// The constructor has just made the members wait for each other, so this adds no dependency. Counts
// for each group and tag would need no message, but would grow for as long as the parent lives.
std::optional<std::uint64_t> Communicators::agree_on_lineage(MPI_Comm comm,
                                                             bool may_be_from_session) {
  constexpr std::int64_t veto = std::numeric_limits<std::int64_t>::max();
  const std::uint64_t unique = mix(mix(digest("agreed"), engine_.rank()),
                                   lineages_proposed_.fetch_add(1, std::memory_order_relaxed));
  std::int64_t highest = may_be_from_session ? veto : static_cast<std::int64_t>(unique >> 1);
  check(PMPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_INT64_T, MPI_MAX, comm));
  return highest != veto ? std::optional<std::uint64_t>(highest) : std::nullopt;
}

Counterpart& Communicators::add() {
  auto owned = std::make_shared<Counterpart>(observer_);
  Counterpart& added = *owned;
  added.obstacle_ = obstacle_;
  const std::scoped_lock lock(mutex_);
  others_.emplace(&added, std::move(owned));
  return added;
}

void Communicators::remove(MPI_Comm comm, Counterpart* counterpart) {
  counterpart->handle_.store(MPI_COMM_SELF, std::memory_order_relaxed);
  const std::scoped_lock lock(mutex_);
  removals_.fetch_add(1, std::memory_order_relaxed);
  by_handle_.erase(comm);
  others_.erase(counterpart);
}

// This tells nothing about the new communicator: Open MPI also copies in MPI_Comm_create_group.
int Communicators::on_copy(MPI_Comm parent, int, void*, void*, void* copy, int* is_copied) try {
  *is_copied = instance_ != nullptr ? 1 : 0;
  if (instance_ == nullptr) return MPI_SUCCESS;
  Counterpart& added = instance_->add();
  *static_cast<void**>(copy) = &added;
  Construction* const construction = Construction::innermost_;
  if (construction != nullptr && construction->parent_ == parent && construction->copy_ == nullptr)
    construction->copy_ = &added;
  return MPI_SUCCESS;
} catch (...) {
  return Failure::current().code;
}

int Communicators::on_free(MPI_Comm comm, int, void* counterpart, void*) {
  if (instance_ != nullptr) instance_->remove(comm, static_cast<Counterpart*>(counterpart));
  return MPI_SUCCESS;
}

}  // namespace copse::pmpi
