#include "support/ranks.hpp"

#include <doctest/doctest.h>

#include <iostream>

#include "launch/local_job.hpp"
#include "p2p/network.hpp"
#include "p2p/rdma.hpp"
#include "support/listener.hpp"

namespace copse::test {

Environment with_provider(Environment environment) {
  for (const auto& [name, value] : copse_environment()) {
    if (name.starts_with("COPSE_OFI_")) environment.emplace(name, value);
  }
  // Loading libfabric here, before the fork, saves each rank from doing so. But what it opens of an
  // RDMA device is of no use to a child.
  if ((environment.contains("COPSE_TRANSPORT") || environment.contains("COPSE_RANKS_PER_NODE")) &&
      !p2p::has_active_rdma_device()) {
    p2p::survey_network(Settings::load(environment));
  }
  return environment;
}

void on_ranks(int ranks, const std::function<void(const p2p::Bootstrap&)>& body) {
  const auto rank_main = [&, failed_before = failed_checks()](const p2p::Bootstrap& bootstrap) {
    INFO("rank ", bootstrap.rank, " of ", ranks);
    std::cout << std::unitbuf;  // a rank is killed as soon as another fails
    body(bootstrap);
    return failed_checks() > failed_before ? 1 : 0;
  };
  std::cout.flush();
  CHECK_NOTHROW(launch::run_local_job(ranks, rank_main, std::chrono::minutes(2)));
}

void on_runtimes(int ranks, const Environment& environment,
                 const std::function<void(runtime::Runtime&, runtime::Dispatcher&)>& body) {
  on_ranks(ranks, [&, settings = with_provider(environment)](const p2p::Bootstrap& bootstrap) {
    runtime::Runtime runtime(bootstrap, Settings::load(settings));
    if (const auto& failure = runtime.connection_failure()) throw Error(*failure);
    runtime::Dispatcher world(runtime);
    body(runtime, world);
    runtime.finish();
  });
}

}  // namespace copse::test
