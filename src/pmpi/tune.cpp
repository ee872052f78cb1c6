// The MPI program behind `copse tune`.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <span>
#include <string>

#include "base/log.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/exports.h"
#include "pmpi/finalization.hpp"
#include "pmpi/host.hpp"
#include "pmpi/mpi_teams.hpp"
#include "tuning/tuner.hpp"

namespace copse::pmpi {
namespace {

// It only ever adds to its line, because a launcher passes output on through a pipe.
class ProgressBar {
 public:
  ProgressBar() { fmt::print(stderr, "0% {:.<{}} 100%\n   ", "", width); }

  void advance(double share) {
    const int due = static_cast<int>(share * width);
    if (due <= drawn_) return;
    fmt::print(stderr, "{:#<{}}{}", "", due - drawn_, due == width ? "\n" : "");
    drawn_ = due;
  }

 private:
  static constexpr int width = 60;
  int drawn_ = 0;
};

// The user's own rules have no part in tuning.
Environment plain_environment() {
  Environment environment = copse_environment();
  for (const OpTraits& op : all_ops) environment["COPSE_" + upper_case(op.name)] = "";
  environment["COPSE_DEFAULT"] = "";
  return environment;
}

void require_replaceable(const std::string& path) {
  std::string line;
  if (std::filesystem::is_regular_file(path) && std::getline(std::ifstream(path), line) &&
      !line.starts_with(tuning::config_heading)) {
    fail(Fault::setting, "{} exists, and is not from `copse tune`. Name another with --output",
         path);
  }
}

void report(const OutputFile& file, const std::string& config) {
  fmt::print(stderr, "{}\n", config);  // on another stream it could overtake the bar
  file.write(config);
  notice(fmt::format("to use these rules: export COPSE_CONFIG={}", file.path().string()));
}

// Rank 0 makes it, so that only that one needs to see the profile.
std::vector<tuning::Target> make_plan(const p2p::Bootstrap& bootstrap, std::span<char*> words) {
  const std::size_t most_bytes = parse_bytes(words[2]);
  const std::string profile_path = words[3];
  std::vector<Op> ops;
  std::ranges::transform(words.subspan(4), std::back_inserter(ops), parse_op);
  std::vector<tuning::Target> plan;
  bootstrap.together([&] {
    if (bootstrap.rank != 0) return;
    plan = profile_path.empty()
               ? tuning::plan_all(ops, bootstrap.ranks, most_bytes)
               : tuning::plan_from(profile::read(profile_path), ops, bootstrap.ranks, most_bytes);
  });
  auto bytes = static_cast<int>(std::span(plan).size_bytes());
  check(PMPI_Bcast(&bytes, 1, MPI_INT, 0, MPI_COMM_WORLD));
  plan.resize(bytes / sizeof(tuning::Target));
  check(PMPI_Bcast(plan.data(), bytes, MPI_BYTE, 0, MPI_COMM_WORLD));
  return plan;
}

// The words are the file, the seconds, the most bytes, the profile or nothing, and the collectives.
void tune(Host& host, const Settings& settings, std::span<char*> words) {
  const p2p::Bootstrap& bootstrap = host.bootstrap();
  if (bootstrap.ranks < 2) {
    fail(Fault::setting,
         "tuning needs several ranks, as in `mpiexec -n 4 copse tune`. If you did start it so, "
         "the launcher is another MPI's: name that one's library with --mpi");
  }
  const std::vector<tuning::Target> plan = make_plan(bootstrap, words);
  std::optional<OutputFile> file;
  bootstrap.together([&] {
    if (bootstrap.rank != 0) return;
    require_replaceable(words[0]);
    file.emplace(words[0]);
  });
  runtime::Runtime runtime(bootstrap, settings,
                           runtime::HostOptions{.transport = host.make_transport(settings)});
  if (const auto& failure = runtime.connection_failure()) throw Error(*failure);
  runtime::Dispatcher world(runtime);

  std::optional<ProgressBar> bar;
  if (file) {
    notice(fmt::format("tuning {} ranks for up to {} s", world.size(), words[1]));
    bar.emplace();
  }
  MpiTeams teams(plan, bootstrap.rank);
  const tuning::Options options{
      .plan = plan,
      .seconds = std::stod(words[1]),
      .call_mpi = [&](const coll::Collective& call, int ranks) { check(teams.call(call, ranks)); },
      .on_progress = [&](double share) { bar ? bar->advance(share) : void(); }};
  tuning::Findings findings;
  try {
    findings = tuning::tune(runtime, world, options);
  } catch (...) {
    notice(Error::current().what());
    PMPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks would wait for this one
  }
  runtime.finish();
  bootstrap.together([&] {
    if (file) report(*file, to_config(findings));
  });
}

}  // namespace
}  // namespace copse::pmpi

int copse_tune(int count, char** words) {
  using namespace copse;
  PMPI_Init(nullptr, nullptr);
  int status = 0;
  {
    const Settings settings = Settings::try_load(pmpi::plain_environment());
    pmpi::Host host(pmpi::call_roll(MPI_COMM_WORLD, settings), MPI_COMM_WORLD, MPI_COMM_SELF);
    const pmpi::Finalization finalization(host);
    // All ranks have an error alike.
    if (const auto error = error_from(
            [&] { pmpi::tune(host, settings, {words, static_cast<std::size_t>(count)}); })) {
      if (host.bootstrap().rank == 0) notice(error->what());
      status = error->fault() == Fault::setting ? 2 : 1;
    }
    finalization.settle();
  }
  PMPI_Finalize();
  return status;
}
