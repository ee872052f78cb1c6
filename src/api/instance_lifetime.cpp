// How an instance of the C++ API starts and finishes.
#include <algorithm>
#include <atomic>
#include <utility>

#include "api/endpoint_collector.hpp"
#include "api/instance.hpp"
#include "api/quiescence.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "launch/shared_bootstrap.hpp"

namespace copse::api {
namespace {

constexpr std::chrono::seconds patience_when_abandoning(1);

struct RankInfo {
  std::uint64_t job;  // the key of the runtime that the shim shares, or 0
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

// Ensures that a process has only one instance at a time.
class Instance::SingletonGuard : copse::Immovable {
 public:
  SingletonGuard() {
    if (is_taken_.exchange(true))
      fail(Fault::argument, "a process can have only one runtime at a time");
  }
  ~SingletonGuard() { is_taken_.store(false); }

 private:
  static inline std::atomic<bool> is_taken_{false};  // orders instances' uses of a shared runtime
};

Instance::Instance(std::unique_ptr<SingletonGuard> guard, std::shared_ptr<runtime::Runtime> runtime,
                   bool is_runtime_shared, std::function<void()> poll_host,
                   std::shared_ptr<const coll::Group> world, std::uint64_t context)
    : guard_(std::move(guard)),
      runtime_(std::move(runtime)),
      is_runtime_shared_(is_runtime_shared),
      progress_(runtime_->progress()),
      endpoint_(runtime_->router()->endpoint()),
      poll_host_(std::move(poll_host)),
      world_(std::move(world)),
      context_(context),
      frames_at_start_(endpoint_.counters().frames_sent),
      remote_ops_({endpoint_, runtime_->rank(), runtime_->ranks(), world_->rank(),
                   mix(context, digest("remote"))},
                  callbacks_),
      quiescence_(std::make_unique<Quiescence>(*this, world_, mix(context, digest("quiescence")))) {
}

Instance::~Instance() = default;

std::shared_ptr<Instance> Instance::start(const Bootstrap& given, const Options& options) {
  require_whole(given);
  const p2p::Bootstrap bootstrap{given};
  std::unique_ptr<SingletonGuard> guard;
  Environment environment = copse_environment();
  bootstrap.together([&] {
    guard = std::make_unique<SingletonGuard>();
    for (const auto& [name, value] : options.settings) environment[variable_named(name)] = value;
  });

  std::shared_ptr<runtime::Runtime> used = runtime::Runtime::shared();
  const RankInfo own{used ? used->placement().job_key() : 0, used ? used->rank() : 0,
                     random_word()};
  const std::vector<RankInfo> all = bootstrap.allgather(own);
  const bool is_shared =
      used && std::ranges::count(all, own.job, &RankInfo::job) == bootstrap.ranks;
  if (!is_shared) {
    used = std::make_shared<runtime::Runtime>(bootstrap, Settings::try_load(environment));
    if (const std::optional<Error>& failure = used->connection_failure()) throw Error(*failure);
  } else if (!options.settings.empty() && bootstrap.rank == 0) {
    notice(
        "the runtime shares the engine that MPI_Init has started, and so ignores the settings in "
        "its options. Give them as variables");
  }
  std::vector<int> members(bootstrap.ranks);
  for (int rank = 0; rank < bootstrap.ranks; ++rank)
    members[rank] = is_shared ? static_cast<int>(all[rank].job_rank) : rank;

  std::shared_ptr<Instance> instance;
  bootstrap.together([&] {
    auto world = used->make_group(std::move(members), &used->selector_without_mpi());
    instance = std::make_shared<Instance>(std::move(guard), used, is_shared, bootstrap.idle,
                                          std::move(world), all[0].context);
  });
  used->progress().set_client(instance.get());
  instance->worker().alert();
  launch::SharedBootstrap::note_awaited(true);
  return instance;
}

void Instance::quiesce() {
  require_open();
  require_no_callback("quiesce");
  quiescence_->wait(promises);
  throw_deferred_error();
}

void Instance::close() {
  progress_.set_client(nullptr);
  remote_ops_.forget_handlers();
  callbacks_.discard();
  state_.store(State::closed, std::memory_order_release);
}

void Instance::finish() {
  if (!is_open()) return;
  require_no_callback("finish");
  try {
    quiescence_->wait(collectives);
    begin_closing();
    endpoint_.cancel_all();
    quiescence_->drain();
    close();
    if (!is_runtime_shared_) finish_runtime();
  } catch (...) {
    abandon(Error::current());
    throw;
  }
  guard_.reset();
  launch::SharedBootstrap::note_awaited(false);
  throw_deferred_error();
}

void Instance::finish_runtime() const {
  const observe::Observer& observer = runtime_->observer();
  const Settings& settings = runtime_->settings();
  runtime_->finish([&] {
    if (settings.is_observing())
      EndpointCollector(*runtime_).publish(observer, settings, observer.own_report());
  });
}

// The program's buffers may soon be gone, so no transfer may go on. The shim may still need the
// endpoint, which is therefore given up only if the transfers under way do not end by themselves.
void Instance::abandon(const Error& cause) noexcept {
  begin_closing();
  worker().flush();
  const Clock::time_point deadline = Clock::now() + patience_when_abandoning;
  bool is_still = false;
  try {
    const auto here = calling_without_callbacks();
    progress_.wait_until([&] {
      endpoint_.cancel_all();
      is_still =
          collectives.load(std::memory_order_acquire) == 0 &&
          remote_ops_.between_events([&](bool) { return endpoint_.counters().unfinished == 0; });
      return is_still || Clock::now() > deadline;
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has failed already
  }
  if (!is_still || !is_runtime_shared_) worker().stop();
  if (!is_still) endpoint_.abandon(cause);
  close();
  // Messages may be left in the shared runtime, so the next instance must start its own.
  runtime::Runtime::share(nullptr);
  guard_.reset();
  if (world_->size() == 1) launch::SharedBootstrap::note_awaited(false);
}

// The others would not otherwise hear of it while the program keeps a handle. A shared runtime goes
// on serving the MPI.
void Instance::leave(const std::string& reason) noexcept try {
  if (!is_open()) return;
  const Error cause(Fault::revoked, reason);
  if (!is_runtime_shared_) runtime_->router()->withdraw(cause);
  abandon(cause);
} catch (...) {
  notice(Error::current().what());
}

void Instance::end() noexcept {
  try {
    if (is_open() && std::uncaught_exceptions() > exceptions_at_start_)
      abandon({Fault::finished, "an exception has ended the runtime"});
    finish();
  } catch (...) {
    notice(Error::current().what());
  }
  print_deferred_errors();
}

}  // namespace copse::api
