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

}  // namespace copse
