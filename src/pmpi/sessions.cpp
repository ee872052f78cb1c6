#include "pmpi/sessions.hpp"

#include <unistd.h>

#include <optional>

#include "base/log.hpp"
#include "base/output_file.hpp"
#include "pmpi/call_bytes.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/exports.h"
#include "pmpi/settings.hpp"
#include "profile/report.hpp"
#include "profile/summary.hpp"

namespace copse::pmpi {
namespace {

// It lasts until the process exits.
struct LoneProfile : Immovable {
  explicit LoneProfile(const Settings& settings) {
    if (is_due && !settings.profile_path.empty()) file.emplace(settings.profile_path);
  }
  ~LoneProfile() {
    if (!is_due || process != getpid()) return;
    guarded([&] {
      profile::Report report = profile.report();
      report.unseen = "copse has never started on all ranks, and only rank 0's calls are counted";
      profile::publish(std::move(report), file);
    });
  }

  pid_t process = getpid();
  bool is_due = copse_speaks_for_job();
  std::optional<OutputFile> file;
  std::optional<profile::Report> earlier;  // of the shims that have ended
  profile::Profile profile;
  profile::Ledger ledger{profile, profile::other_communicators};
};

std::optional<LoneProfile> lone;

}  // namespace

void Sessions::note_use() noexcept {
  if (are_used_.exchange(true, std::memory_order_relaxed)) return;
  try {
    const Settings& settings = process_settings();
    if (settings.error || settings.disabled || !settings.profiling) return;
    ledger_.store(&lone.emplace(settings).ledger, std::memory_order_release);
  } catch (...) {
    if (copse_speaks_for_job()) notice(Error::current().what());
  }
}

int Sessions::count(Op op, Form form, const Arguments& given, const void* site, MpiCall call_mpi) {
  int ranks = 0;
  if (const int code = PMPI_Comm_size(given.comm, &ranks); code != MPI_SUCCESS) return code;
  std::size_t bytes = 0;
  guarded([&] { bytes = bytes_of(op, given); });
  const Clock::time_point began = Clock::now();
  const int code = call_mpi();
  guarded([&] {
    ledger()->record({.op = op, .algorithm = "mpi", .reason = obstacle, .form = form}, site, bytes,
                     ranks, Clock::now() - began);
  });
  return code;
}

void Sessions::hand_over(profile::Report& report) {
  if (ledger() == nullptr || !lone) return;
  lone->is_due = false;
  if (lone->earlier) profile::add(report, *lone->earlier);
  lone->earlier = report;
  profile::add(report, lone->profile.report());
}

}  // namespace copse::pmpi
