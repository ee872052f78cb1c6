#include "runtime/progress_engine.hpp"

#include <pthread.h>

#include <deque>

#include "support/checks.hpp"

namespace copse::test {
namespace {

// Work that waits for a transfer, until the test lets it end.
class WaitingWork final : public coll::Work {
 public:
  WaitingWork(const bool& may_end, long& visits) : may_end_(may_end), visits_(visits) {}

  Progress advance() override {
    ++visits_;
    return may_end_ ? Progress::done : Progress::none;
  }
  Doorbell& doorbell() const override { return doorbell_; }
  bool needs_polling() const override { return false; }

 private:
  const bool& may_end_;
  long& visits_;
  mutable Doorbell doorbell_;
};

}  // namespace

TEST_CASE("requests still complete if the worker's thread cannot be started") {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  bool may_end = false;
  long visits = 0;
  runtime::Request request;
  runtime::ProgressEngine engine(nullptr, {}, {});
  CHECK_NOTHROW(engine.start(&request, nullptr, [&](p2p::CompletionListener&) {
    return std::make_unique<WaitingWork>(may_end, visits);
  }));
  pthread_setattr_default_np(&usual);
  may_end = true;
  CHECK(engine.test(request));
}

TEST_CASE("a turn visits the tasks that can move, however many others wait") {
  constexpr int count = 1000;
  runtime::Lane lane;
  for (runtime::Lane* const shared : {static_cast<runtime::Lane*>(nullptr), &lane}) {
    bool may_end = false;
    long visits = 0;
    std::deque<runtime::Request> requests(count);
    std::vector<p2p::CompletionListener*> listeners;
    runtime::ProgressEngine engine(nullptr, {}, {});
    engine.worker().stop();  // its visits would be counted too
    for (runtime::Request& request : requests) {
      engine.start(&request, shared, [&](p2p::CompletionListener& listener) {
        listeners.push_back(&listener);
        return std::make_unique<WaitingWork>(may_end, visits);
      });
    }
    engine.advance();
    const long before = visits;
    for (int turn = 0; turn < 100; ++turn) engine.advance();
    CHECK(visits - before < count);

    may_end = true;
    p2p::Transfer transfer;
    listeners.front()->on_completion(transfer);
    engine.advance();
    CHECK(requests.front().is_complete());
    for (runtime::Request& request : requests) engine.wait(request);
    CHECK_FALSE(engine.has_tasks());
  }
}

}  // namespace copse::test
