#include "base/thread.hpp"

#include <pthread.h>

#include <csignal>
#include <utility>

#include "base/immovable.hpp"

namespace copse {
namespace {

constinit thread_local bool is_started_by_copse = false;

class BlockedSignals : Immovable {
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
  std::jthread thread([body = std::move(body)](const std::stop_token& stop) {
    is_started_by_copse = true;
    body(stop);
  });
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

bool is_own_thread() { return is_started_by_copse; }

bool bind_thread(std::jthread& thread, const CoreSet& cores) {
  cpu_set_t mask{};
  for (std::size_t core = 0; core < cores.size(); ++core) {
    if (cores.test(core)) CPU_SET(core, &mask);
  }
  return thread.joinable() &&
         pthread_setaffinity_np(thread.native_handle(), sizeof mask, &mask) == 0;
}

}  // namespace copse
