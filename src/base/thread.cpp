#include "base/thread.hpp"

#include <pthread.h>

#include <csignal>
#include <utility>

#include "base/pinned.hpp"

namespace copse {
namespace {

class BlockedSignals : Pinned {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> body) {
  const BlockedSignals inherited;
  std::jthread thread(std::move(body));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

bool bind_thread(std::jthread& thread, const CoreSet& cores) {
  cpu_set_t mask{};
  for (std::size_t core = 0; core < cores.size(); ++core) {
    if (cores.test(core)) CPU_SET(core, &mask);
  }
  return thread.joinable() &&
         pthread_setaffinity_np(thread.native_handle(), sizeof mask, &mask) == 0;
}

}  // namespace copse
