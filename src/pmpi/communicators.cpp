#include "pmpi/communicators.hpp"

#include <algorithm>
#include <array>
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

Communicators::Communicators(coll::Engine& engine, observe::Observer& observer,
                             const char* obstacle)
    : engine_(engine),
      observer_(observer),
      obstacle_(obstacle),
      world_(std::make_shared<Counterpart>(observer, nullptr, std::nullopt)) {
  world_->logbook_.rename("world");
  world_->handle_ = MPI_COMM_WORLD;
  world_->obstacle_ = obstacle;
  if (obstacle == nullptr) {
    world_->communicator_ = std::make_unique<coll::Communicator>(engine);
    world_->team_ = world_->served().team();
    world_->context_ = world_->served().context();
    world_->logbook_.identify(world_->team_, world_->context_);
  }
  check(PMPI_Comm_create_keyval(on_duplicate, on_free, &key_, nullptr));
  check(PMPI_Comm_set_attr(MPI_COMM_WORLD, key_, world_.get()));
  instance_ = this;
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
    Counterpart& added = add();
    if (comm == MPI_COMM_SELF) added.logbook_.rename("self");
    attribute = &added;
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

void Communicators::try_to_serve(MPI_Comm comm, Counterpart& counterpart, bool may_wait) {
  if (!counterpart.team_) examine(comm, counterpart);
  if (counterpart.obstacle_ == nullptr && !counterpart.context_ && may_wait)
    agree_on_context(comm, counterpart);
  if (counterpart.context_) {
    counterpart.communicator_ =
        std::make_unique<coll::Communicator>(engine_, counterpart.team_, *counterpart.context_);
  }
}

bool Communicators::has(Counterpart* counterpart) {
  const std::scoped_lock lock(mutex_);
  return counterpart == world_.get() || others_.contains(counterpart);
}

// Local, and alike on all members.
void Communicators::examine(MPI_Comm comm, Counterpart& counterpart) const {
  int is_inter = 0;
  check(PMPI_Comm_test_inter(comm, &is_inter));
  std::vector<int> members = world_ranks(comm);
  if (is_inter != 0) {
    counterpart.obstacle_ = "an intercommunicator";
  } else if (std::ranges::count(members, MPI_UNDEFINED) > 0) {
    counterpart.obstacle_ = "members outside MPI_COMM_WORLD";
  } else {
    counterpart.team_ = std::make_shared<const coll::Team>(engine_, std::move(members));
    counterpart.logbook_.identify(counterpart.team_, {});
  }
}

// The first member names it, unless it may come from a session, which MPI gives no way to ask.
void Communicators::agree_on_context(MPI_Comm comm, Counterpart& counterpart) {
  constexpr std::uint64_t refusal = coll::Communicator::world_context;
  std::uint64_t context = mix(mix(digest("named"), engine_.rank()),
                              contexts_named_.fetch_add(1, std::memory_order_relaxed));
  if (Sessions::are_used()) context = refusal;
#ifdef OPEN_MPI
  // Its wait polls our requests. A nonblocking call could meet one of a pending MPI_Comm_idup's.
  check(PMPI_Bcast(&context, 1, MPI_UINT64_T, 0, comm));
#else
  // Its wait would spin, and keep our other calls from moving.
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Ibcast(&context, 1, MPI_UINT64_T, 0, comm, &request));
  engine_.wait_until([&] {
    int done = 0;
    check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  });
#endif
  if (context == refusal) {
    counterpart.obstacle_ = Sessions::obstacle;
  } else {
    counterpart.context_ = context;
    counterpart.logbook_.identify(counterpart.team_, context);
  }
}

Counterpart& Communicators::add(std::shared_ptr<const coll::Team> team,
                                std::optional<std::uint64_t> context) {
  auto owned = std::make_shared<Counterpart>(observer_, std::move(team), context);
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

// Duplicating is collective, so once they have agreed, all members count its duplicates alike.
int Communicators::on_duplicate(MPI_Comm, int, void*, void* parent, void* copy,
                                int* is_copied) try {
  *is_copied = instance_ != nullptr ? 1 : 0;
  if (instance_ == nullptr) return MPI_SUCCESS;
  Counterpart& original = *static_cast<Counterpart*>(parent);
  std::optional<std::uint64_t> context;
  if (original.context_) context = mix(*original.context_, original.duplicates_++);
  Counterpart& duplicate = instance_->add(original.team_, context);
  duplicate.obstacle_ = original.obstacle_;
  *static_cast<void**>(copy) = &duplicate;
  return MPI_SUCCESS;
} catch (...) {
  return Failure::current().code;
}

int Communicators::on_free(MPI_Comm comm, int, void* counterpart, void*) {
  if (instance_ != nullptr) instance_->remove(comm, static_cast<Counterpart*>(counterpart));
  return MPI_SUCCESS;
}

}  // namespace copse::pmpi
