#include "pmpi/sessions.hpp"

#include <unistd.h>

#include <optional>

#include "base/log.hpp"
#include "base/output_file.hpp"
#include "base/settings.hpp"
#include "pmpi/entry_list.h"
#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

// It lasts until the process exits.
struct LoneProfile : Pinned {
  explicit LoneProfile(const Settings& settings) {
    if (is_due && !settings.profile_path.empty()) file.emplace(settings.profile_path);
  }
  ~LoneProfile() {
    if (!is_due || process != getpid()) return;
    guarded([&] {
      notice("the program has not called MPI_Init, so this profile has only rank 0's calls");
      publish(profile.report(), file);
    });
  }

  pid_t process = getpid();
  bool is_due = copse_speaks_for_job();
  std::optional<OutputFile> file;
  profile::Profile profile;
  profile::Ledger ledger{profile, std::string(profile::Profile::other_communicators)};
};

std::optional<LoneProfile> lone;

}  // namespace

void Sessions::note_use() noexcept {
  if (are_used_.exchange(true, std::memory_order_relaxed)) return;
  try {
    const Settings settings = Settings::load();
    if (settings.disabled || !settings.profiling) return;
    ledger_.store(&lone.emplace(settings).ledger, std::memory_order_release);
  } catch (...) {
    if (copse_speaks_for_job()) notice(Error::current().what());
  }
}

void Sessions::hand_over(profile::Report& report) {
  if (ledger() == nullptr || !lone) return;
  lone->is_due = false;
  profile::Report earlier = lone->profile.report();
  earlier.ranks = 0;
  report.merge(earlier);
}

}  // namespace copse::pmpi
