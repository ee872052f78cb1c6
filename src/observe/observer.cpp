#include "observe/observer.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/log.hpp"
#include "observe/call_log.hpp"
#include "observe/clocks.hpp"
#include "profile/job_info.hpp"
#include "profile/summary.hpp"

namespace copse::observe {
namespace {

// Once all ranks have met, only ranks that have made different calls need any time.
constexpr std::chrono::seconds side_collective_timeout(10);

void open_file(std::optional<OutputFile>& file, const char* variable, const std::string& path) try {
  if (!path.empty()) file.emplace(path);
} catch (...) {
  fail(Fault::setting, "{}={}: {}", variable, path, Error::current().what());
}

bool can_have_parts(const std::string& path) {
  std::error_code absent;
  return !path.empty() && !path.starts_with("/dev/") && !std::filesystem::is_other(path, absent);
}

profile::Network network_of(const p2p::Router* router) {
  if (router == nullptr || router->host() != nullptr) return {"mpi"};
  if (router->provider().empty()) return {"shm"};
  return {"ofi", router->provider(), {router->interface()}};
}

}  // namespace

Observer::Files Observer::Files::open(const Settings& settings) {
  Files files;
  open_file(files.profile, "COPSE_PROFILE", settings.profile_path);
  open_file(files.trace, "COPSE_TRACE", settings.trace_path);
  return files;
}

Observer::Observer(Job job, Files files)
    : job_(std::move(job)),
      is_observing_(job_.settings.is_observing()),
      files_(std::move(files)),
      profile_(job_.rank(), job_.ranks(), network_of(job_.router), std::string(job_.unseen),
               job_.settings.profiling ? profile::own_job_info(job_.settings, job_.mpi_version)
                                       : profile::JobInfo()) {
  const Settings& settings = job_.settings;
  if (can_have_parts(settings.profile_path))
    part_.emplace(settings.profile_path, job_.placement.job_number(), job_.rank());
  if (settings.profiling) profile_.make_current();
  if (settings.trace_path.empty()) {
    if (settings.profiling) QuickClock::calibrate();  // a trace needs the clock that ranks share
  } else {
    timeline_.emplace(divide_up(settings.trace_calls, job_.ranks()));
    first_reading_ = read_clocks(job_, epoch_);
  }
  if (is_observing_ && !job_.mpi_version.empty())
    thread_logs_ = std::make_unique<ThreadLogs>(profile_, settings.profiling,
                                                timeline_ ? &*timeline_ : nullptr);
  // A provider may have to be polled after a call has ended, as EFA's is for its last packet.
  const bool watches =
      is_observing_ || settings.stall_limit.count() > 0 || job_.placement.node_count() > 1;
  if (watches && job_.router != nullptr && job_.ranks() > 1) side_collectives_.emplace(job_);
  if (side_collectives_ || part_) start_watchdog();
}

// A job that has asked for nothing goes on if the system has no thread to spare.
void Observer::start_watchdog() try {
  watchdog_.emplace(job_, Activity{trackers_, thread_logs_.get()},
                    side_collectives_ ? &*side_collectives_ : nullptr,
                    part_ ? [this] { save_part(); } : std::function<void()>());
} catch (const std::system_error& error) {
  if (is_observing_) fail(Fault::resource, "no thread for the watchdog: {}", error.what());
}

// A collective that is under way comes before any other call, which may be a Wait for it.
void Observer::note_last_call(profile::Rank& own) {
  const std::optional<Snapshot> latest = trackers_.latest();
  const std::vector<ThreadCall> others = Activity{trackers_, thread_logs_.get()}.other_calls();
  std::array<std::uint64_t, 3> id{};
  own.is_in_last_call = latest && latest->call.state != CallRecord::State::over;
  if (!own.is_in_last_call && !others.empty()) {
    own.last_call = key_of(others.front());
    own.is_in_last_call = true;
    id = {0, others.front().id.second, 0};
  } else if (latest) {
    own.last_call = key_of(*latest);
    id = {latest->serial, latest->call.number, latest->waits};
  } else {
    return;
  }
  if (std::exchange(saved_call_, id) != id) saved_call_since_ = Clock::now();
  own.last_call_seconds = Seconds(Clock::now() - saved_call_since_).count();
}

void Observer::save_part() try {
  profile::Report report = profile_.report();
  report.is_complete = false;
  note_last_call(report.by_rank.front());
  if (part_) part_->save(report);
} catch (...) {
  const bool leads_node =
      job_.placement.leader_of(job_.placement.node_of(job_.rank())) == job_.rank();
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

// The watchdog keeps running until all ranks are here, since a rank that is stuck will query this
// one.
void Observer::finish() {
  profile_.pause(true);
  trackers_.note_finishing();
  for (CallLog* const log : logs_) log->close();
  if (side_collectives_) {
    job_.bootstrap.barrier([&] { side_collectives_->poll(); });
    const Clock::time_point deadline = Clock::now() + side_collective_timeout;
    side_collectives_->wait_until(
        [&] { return side_collectives_->are_finished() || Clock::now() > deadline; });
  }
  try {
    if (timeline_) last_reading_ = read_clocks(job_, epoch_);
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
  return profile::publish(std::move(report), files_.profile);
}

void Observer::publish(const profile::TraceFile& trace) const try {
  if (files_.trace) files_.trace->write(trace.text());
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
