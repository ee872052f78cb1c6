#include "api/session.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "api/farewell.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "p2p/seats.hpp"

namespace copse::api {
namespace {

constexpr std::chrono::seconds patience_when_abandoning(1);

std::atomic<bool> is_turn_taken{false};  // hands the engine from one session to the next

struct Introduction {
  std::uint64_t job;  // of the home that it can borrow, or 0
  std::int64_t job_rank;
  std::uint64_t context;
};

void require_whole(const Bootstrap& bootstrap) {
  if (bootstrap.rank < 0 || bootstrap.rank >= bootstrap.ranks)
    fail(Fault::rank, "a bootstrap cannot have rank {} of {}", bootstrap.rank, bootstrap.ranks);
  if (!bootstrap.start_allgather || !bootstrap.test_allgather || !bootstrap.free_allgather)
    fail(Fault::argument, "a bootstrap needs start_allgather, test_allgather and free_allgather");
}

void require_no_callback(const char* function) {
  if (Callbacks::is_running_here())
    fail(Fault::request, "a callback cannot call {}, which would wait for it to return", function);
}

}  // namespace

Session::Turn::Turn() {
  if (is_turn_taken.exchange(true))
    fail(Fault::argument, "a process can have only one runtime at a time");
}

Session::Turn::~Turn() { is_turn_taken.store(false); }

Session::Session(const p2p::Bootstrap& bootstrap, const Options& options)
    : is_alone_(bootstrap.ranks == 1) {
  Environment environment = copse_environment();
  bootstrap.together([&] {
    turn_.emplace();
    for (const auto& [name, value] : options.settings) environment[variable_named(name)] = value;
  });

  std::shared_ptr<Home> home = Home::lent();
  const std::vector<Introduction> all = bootstrap.allgather(
      Introduction{home ? home->job() : 0, home ? home->engine().rank() : 0, random_word()});
  is_borrowing_ =
      home && std::ranges::count(all, home->job(), &Introduction::job) == bootstrap.ranks;
  if (!is_borrowing_) {
    home = std::make_shared<Home>(bootstrap, environment);
    home->engine().require_runtime();
  } else if (!options.settings.empty() && bootstrap.rank == 0) {
    notice(
        "the runtime shares the engine that MPI_Init has started, and so ignores the settings in "
        "its options. Give them as variables");
  }
  std::vector<int> members(bootstrap.ranks);
  for (int rank = 0; rank < bootstrap.ranks; ++rank)
    members[rank] = is_borrowing_ ? static_cast<int>(all[rank].job_rank) : rank;

  bootstrap.together([&] {
    coll::Engine& engine = home->engine();
    const auto context = [&](const char* user) { return mix(all[0].context, digest(user)); };
    const auto team = std::make_shared<const coll::Team>(engine, std::move(members),
                                                         &engine.selector_without_mpi());
    core_ = std::make_shared<Core>(home, bootstrap.idle, bootstrap.rank, context("courier"));
    world_ = std::make_shared<Group>(core_, team, context("world"));
    world_->logbook().rename("runtime world");
    quiescence_ = std::make_unique<Quiescence>(*core_, team, context("quiescence"));
    frames_at_start_ = core_->endpoint().census().frames_sent;
  });
  core_->open();
}

std::shared_ptr<Session> Session::start(const Bootstrap& bootstrap, const Options& options) {
  require_whole(bootstrap);
  auto session = std::make_shared<Session>(p2p::Bootstrap{bootstrap}, options);
  if (session->is_borrowing_) {
    Home::on_recall([borrower = std::weak_ptr(session)] {
      if (const auto alive = borrower.lock()) alive->end();
    });
  }
  p2p::Seats::note_awaited(true);
  return session;
}

Traffic Session::traffic() const {
  return {core_->endpoint().census().frames_sent - frames_at_start_};
}

void Session::quiesce() {
  core_->require_open();
  require_no_callback("quiesce");
  quiescence_->wait(core_->promises);
  core_->throw_stray();
}

void Session::finish() {
  if (!core_->is_open()) return;
  require_no_callback("finish");
  try {
    quiescence_->wait(core_->collectives);
    core_->begin_closing();
    core_->endpoint().cancel_all();
    quiescence_->drain();
    core_->close();
    if (!is_borrowing_) say_farewell();
  } catch (...) {
    abandon(Error::current());
    throw;
  }
  turn_.reset();
  p2p::Seats::note_awaited(false);
  core_->throw_stray();
}

void Session::say_farewell() const {
  coll::Engine& engine = core_->home().engine();
  observe::Observer& observer = core_->home().observer();
  core_->worker().stop();  // it may still be letting go of a communicator
  observer.finish();
  if (engine.settings().is_observing())
    Farewell(engine).publish(observer, engine.settings(), observer.own_report());
  engine.finish();
}

// The program's memory may soon be gone, so nothing may go on moving. The shim may still need the
// endpoint, which is given up only if the transfers that have begun do not end by themselves.
void Session::abandon(const Error& cause) noexcept {
  p2p::Endpoint& endpoint = core_->endpoint();
  core_->begin_closing();
  core_->worker().flush();
  const Clock::time_point deadline = Clock::now() + patience_when_abandoning;
  bool is_still = false;
  try {
    const auto here = core_->calling_without_callbacks();
    core_->home().engine().wait_until([&] {
      endpoint.cancel_all();
      is_still =
          core_->collectives.load(std::memory_order_acquire) == 0 &&
          core_->courier().between_news([&](bool) { return endpoint.census().unfinished == 0; });
      return is_still || Clock::now() > deadline;
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has failed already
  }
  if (!is_still || !is_borrowing_) core_->worker().stop();
  if (!is_still) endpoint.abandon(cause);
  core_->close();
  Home::withdraw();
  turn_.reset();
  if (is_alone_) p2p::Seats::note_awaited(false);
}

void Session::end() noexcept {
  try {
    if (core_->is_open() && std::uncaught_exceptions() > exceptions_at_start_)
      abandon({Fault::finished, "an exception has ended the runtime"});
    finish();
  } catch (...) {
    notice(Error::current().what());
  }
  core_->print_strays();
}

}  // namespace copse::api
