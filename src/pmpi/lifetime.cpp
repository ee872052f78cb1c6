#include "pmpi/lifetime.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/log.hpp"
#include "pmpi/abi.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/finalization.hpp"
#include "pmpi/own_session.hpp"
#include "pmpi/settings.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi::lifetime {
namespace {

constexpr int bad_setting_status = 2;

// It outlives the shim, whose end makes the MPI progress, so that it can settle the MPI afterwards.
struct Hosting {
  Hosting(const JobFacts& facts, MPI_Comm world, MPI_Comm self) : host(facts, world, self) {}

  Host host;
  Finalization finalization{host};
};

struct State {
  std::mutex changing;  // held while the shim begins or ends. It guards the next three
  std::unique_ptr<Hosting> hosting;
  bool has_world_model = false;  // from MPI_Init to MPI_Finalize
  bool sees_finalize = false;    // which the program has not called through PMPI

  // All ranks have used a session, so the shim can outlast MPI_Finalize on all. It changes under
  // `changing`.
  std::atomic<bool> serves_sessions{false};

  // Taken after `changing`, and apart from it: a thread may open a session while another waits for
  // all ranks in MPI_Init.
  std::mutex counting;
  int open_sessions = 0;                    // of the program's
  std::unique_ptr<OwnSession> own_session;  // for as long as there are any, or the shim serves them
};

// Never destroyed, since an exit handler may call MPI_Finalize.
State& state() {
  static State& only = *new State;
  return only;
}

bool is_disabled() { return process_settings().disabled; }

// A spawned job inherits its parent's settings, but must not replace its files.
Settings with_own_files(Settings settings, const JobFacts& facts) {
  MPI_Comm parent = MPI_COMM_NULL;
  if (state().has_world_model) check(PMPI_Comm_get_parent(&parent));
  if (parent == MPI_COMM_NULL) return settings;
  for (std::string* const path : {&settings.profile_path, &settings.trace_path}) {
    if (!path->empty() && !path->starts_with("/dev/"))
      *path += fmt::format(".spawned-{}", facts.first_pid);
  }
  return settings;
}

// After a bad setting all ranks come here together, so they can leave without the noise of an
// abort. After any other error the others would wait for this one.
[[noreturn]] void give_up(const Error& cause, MPI_Comm world) {
  int rank = 0;
  PMPI_Comm_rank(world, &rank);
  if (cause.fault() != Fault::setting) {
    notice(fmt::format("cannot start: {}", cause.what()));
    PMPI_Abort(world, 1);
  }
  if (rank == 0) notice(cause.what());
  if (state().has_world_model) {
    PMPI_Finalize();
  } else {
    PMPI_Barrier(world);
  }
  std::fflush(nullptr);
  std::_Exit(bad_setting_status);  // the program's exit handlers may expect a running MPI
}

void begin(const JobFacts& facts, MPI_Comm world, MPI_Comm self) try {
  auto hosting = std::make_unique<Hosting>(facts, world, self);
  Shim::begin(hosting->host, with_own_files(process_settings(), facts));
  state().hosting = std::move(hosting);
} catch (...) {
  give_up(Error::current(), world);
}

// An error here is only printed, since the program's own results are not at stake.
void end() {
  const std::unique_ptr<Hosting> hosting = std::move(state().hosting);
  Shim::end(hosting->finalization);
  guarded([&] { hosting->finalization.settle(); });
}

bool is_running() { return Shim::current() != nullptr && !Shim::current()->is_in_forked_child(); }

// Once the program has let go of the MPI, copse does too. Its own session has kept the MPI running.
void end_if_unused() {
  std::unique_lock changing(state().changing, std::defer_lock);
  if (state().serves_sessions) changing.lock();
  const std::scoped_lock counting(state().counting);
  if (state().open_sessions > 0) return;
  if (changing && !state().has_world_model && is_running() &&
      state().serves_sessions.exchange(false))
    end();
  if (!state().serves_sessions) state().own_session.reset();
}

// The MPI deletes this attribute within MPI_Finalize, where no session can be closed.
int on_finalize(MPI_Comm, int, void*, void*) {
  if (!is_running()) return MPI_SUCCESS;
  const std::scoped_lock lock(state().changing);
  state().has_world_model = false;
  if (!state().serves_sessions) {
    end();
  } else if (!state().sees_finalize) {
    std::atexit([] { guarded(end_if_unused); });
  }
  return MPI_SUCCESS;
}

// The program must keep a session open while it uses the result, which is null if copse is off.
const OwnSession* own_session() {
  const std::scoped_lock lock(state().counting);
  return state().own_session.get();
}

// A rank without a session has got its group from the world model. False if copse is off.
bool has_only_own_ranks(MPI_Comm comm, const OwnSession* session) {
  if (session == nullptr && Shim::current() == nullptr) return false;
  const MPI_Group job =
      session != nullptr ? session->world() : Shim::current()->communicators().everyone();
  return std::ranges::count(ranks_in(job, comm), MPI_UNDEFINED) == 0;
}

// Once, and unless a shim has.
void tell_of(const ObstacleVote& obstacle, MPI_Comm comm) {
  static std::atomic<bool> has_told{false};  // orders nothing
  int rank = 0;
  check(PMPI_Comm_rank(comm, &rank));
  if (Shim::current() == nullptr && !has_told.exchange(true)) Obstacle::of(obstacle, rank);
}

// Collective. A session may have a higher thread level than MPI_Init has given.
void begin_serving(const OwnSession& session, const JobFacts& facts) {
  if (Shim::current() == nullptr) {
    MPI_Comm world = session.make_world();
    MPI_Comm self = session.make_self();
    begin(facts, world, self);
    check(PMPI_Comm_free(&self));
    check(PMPI_Comm_free(&world));
  }
  Shim::current()->requests().expect_threads();
  state().serves_sessions = true;
}

}  // namespace

void after_init() noexcept {
  int is_initialized = 0;
  PMPI_Initialized(&is_initialized);
  if (is_initialized == 0 || is_disabled()) return;
  const std::scoped_lock lock(state().changing);
  // A tool's MPI_Init may call MPI_Init_thread.
  if (std::exchange(state().has_world_model, true)) return;
  try {
    if (Shim::current() == nullptr) {
      begin(call_roll(MPI_COMM_WORLD, process_settings()), MPI_COMM_WORLD, MPI_COMM_SELF);
      Shim::current()->communicators().adopt_orphans();
    }
    Shim::current()->communicators().add_world_model();
    // MPI_Finalize deletes the newest attribute first, so this one goes after the program's own.
    int key = MPI_KEYVAL_INVALID;
    check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr));
    check(PMPI_Comm_set_attr(Abi::last_to_lose_attributes(), key, nullptr));
    check(PMPI_Comm_free_keyval(&key));
  } catch (...) {
    give_up(Error::current(), MPI_COMM_WORLD);
  }
}

void before_finalize() {
  if (!is_running()) return;
  const std::scoped_lock lock(state().changing);
  state().sees_finalize = true;
  if (!state().serves_sessions) Shim::current()->prepare_for_finalize();
}

// MPICH 4.0 deletes the attributes only once the last session is closed.
void after_finalize() {
  {
    const std::scoped_lock lock(state().changing);
    state().has_world_model = false;
  }
  end_if_unused();
}

void after_session_init() {
  if (is_disabled()) return;
  const std::scoped_lock lock(state().counting);
  ++state().open_sessions;
  if (!state().own_session) state().own_session = std::make_unique<OwnSession>();
}

void before_session_finalize() {
  {
    const std::scoped_lock lock(state().counting);
    if (state().open_sessions > 0) --state().open_sessions;
  }
  end_if_unused();
}

// Another thread may be beginning or ending the shim, so the members agree on what they find.
void after_create_from_group(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return;
  const OwnSession* const session = own_session();
  if (!has_only_own_ranks(comm, session)) return;
  std::unique_lock lock(state().changing, std::defer_lock);
  SessionVote vote = state().serves_sessions ? SessionVote::serve : SessionVote::nothing;
  const bool has_all_ranks = session != nullptr && session->has_size_of(comm);
  if (vote == SessionVote::nothing && has_all_ranks && lock.try_lock()) vote = SessionVote::begin;
  const JobFacts facts = call_roll(comm, process_settings(), vote);
  if (facts.sessions == SessionVote::nothing || session == nullptr) return;
  if (facts.obstacle.kind != ObstacleVote::Kind::none) return tell_of(facts.obstacle, comm);
  if (facts.sessions == SessionVote::begin) begin_serving(*session, facts);
  Shim::current()->communicators().note_birth_from_group(comm);
}

}  // namespace copse::pmpi::lifetime
