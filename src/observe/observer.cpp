#include "observe/observer.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/log.hpp"
#include "observe/clocks.hpp"
#include "observe/logbook.hpp"
#include "profile/summary.hpp"

namespace copse::observe {
namespace {

// Once all ranks have met, only ranks that have made different calls need any time.
constexpr std::chrono::seconds patience_for_exchanges(10);

void open(std::optional<OutputFile>& file, const char* variable, const std::string& path) try {
  if (!path.empty()) file.emplace(path);
} catch (...) {
  fail(Fault::setting, "{}={}: {}", variable, path, Error::current().what());
}

bool can_have_parts(const std::string& path) {
  std::error_code absent;
  return !path.empty() && !path.starts_with("/dev/") && !std::filesystem::is_other(path, absent);
}

profile::Network network_of(const coll::Engine& engine) {
  const coll::Engine::Runtime* const runtime = engine.runtime();
  if (runtime == nullptr || engine.leaves_network_to_mpi()) return {"mpi"};
  const p2p::Transport& transport = runtime->transport;
  if (transport.provider().empty()) return {"shm"};
  return {"ofi", transport.provider(), {transport.interface()}};
}

}  // namespace

Observer::Observer(const coll::Engine& engine)
    : engine_(engine),
      is_observing_(engine.settings().is_observing()),
      profile_(engine.rank(), engine.ranks(), network_of(engine)) {
  const Settings& settings = engine.settings();
  if (is_observing_) open_files();
  if (settings.profiling) profile_.make_current();
  if (settings.trace_path.empty()) {
    if (settings.profiling) QuickClock::calibrate();  // a trace needs the clock that ranks share
  } else {
    timeline_.emplace(divide_up(settings.trace_calls, engine.ranks()));
    first_reading_ = read_clocks(engine, epoch_);
  }
  // A provider may have to be polled after a call has ended, as EFA's is for its last packet.
  const bool watches =
      is_observing_ || settings.stall_limit.count() > 0 || engine.placement().node_count() > 1;
  if (watches && engine.runtime() != nullptr && engine.ranks() > 1) exchanges_.emplace(engine);
  if (exchanges_ || part_) start_watchdog();
}

// A job that has asked for nothing goes on if the system has no thread to spare.
void Observer::start_watchdog() try {
  watchdog_.emplace(engine_, roster_, exchanges_ ? &*exchanges_ : nullptr,
                    part_ ? [this] { save_part(); } : std::function<void()>());
} catch (const std::system_error& error) {
  if (is_observing_) fail(Fault::resource, "no thread for the watchdog: {}", error.what());
}

void Observer::open_files() {
  const Settings& settings = engine_.settings();
  engine_.bootstrap().together([&] {
    if (engine_.rank() != 0) return;
    open(profile_file_, "COPSE_PROFILE", settings.profile_path);
    open(trace_file_, "COPSE_TRACE", settings.trace_path);
  });
  const std::uint64_t now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::uint64_t job = engine_.bootstrap().allgather(now).front();
  if (can_have_parts(settings.profile_path))
    part_.emplace(settings.profile_path, job, engine_.rank());
}

void Observer::save_part() try {
  profile::Report report = profile_.report();
  report.is_complete = false;
  if (const std::optional<Sighting> latest = roster_.latest()) {
    profile::Rank& own = report.by_rank.front();
    own.last_call = key_of(*latest);
    own.is_in_last_call = latest->stay.state != Stay::State::over;
    const std::array call{latest->serial, latest->stay.number, latest->waits};
    if (std::exchange(saved_call_, call) != call) saved_call_since_ = Clock::now();
    own.last_call_seconds = Seconds(Clock::now() - saved_call_since_).count();
  }
  if (part_) part_->save(report);
} catch (...) {
  const bool leads_node =
      engine_.placement().leader_of(engine_.placement().node_of(engine_.rank())) == engine_.rank();
  if (std::exchange(has_failed_to_save_, true) || !leads_node) return;
  notice(fmt::format("{}. If the job is cut short, its profile will lack this node",
                     Error::current().what()));
}

void Observer::save() {
  if (watchdog_) watchdog_->save();
}

void Observer::save_before_abort() {
  if (watchdog_) watchdog_->save_before_abort();
}

// The watchdog stays until all ranks are here, since one that is stuck will ask after this one.
void Observer::finish() {
  profile_.pause(true);
  roster_.note_finishing();
  for (Logbook* const logbook : logbooks_) logbook->close();
  if (exchanges_) {
    engine_.bootstrap().allgather(char{}, [&] { exchanges_->poll(); });
    const Clock::time_point deadline = Clock::now() + patience_for_exchanges;
    exchanges_->wait_until([&] { return exchanges_->are_finished() || Clock::now() > deadline; });
  }
  try {
    if (timeline_) last_reading_ = read_clocks(engine_, epoch_);
  } catch (const Error&) {
    const Clock::time_point now = Clock::now();
    last_reading_ = {now, first_reading_.job + (now - first_reading_.own)};
  }
  watchdog_.reset();
}

std::string Observer::own_timeline() const {
  return timeline_ ? timeline_->serialise(first_reading_, last_reading_) : "";
}

bool Observer::publish(profile::Report report) const {
  return profile::publish(std::move(report), profile_file_);
}

void Observer::publish(const profile::TraceFile& trace) const try {
  if (trace_file_) trace_file_->write(trace.text());
  if (trace.dropped() == 0) return;
  notice(
      fmt::format("the trace lacks the last {} calls. COPSE_TRACE_CALLS raises its limit, and "
                  "MPI_Pcontrol leaves out other parts of the run",
                  trace.dropped()));
} catch (...) {
  notice(Error::current().what());
}

void Observer::remove_part() const {
  if (part_) part_->remove();
}

}  // namespace copse::observe
