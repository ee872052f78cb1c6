// Runtime's life and progress. Its remote operations are in remote/calls.cpp.
#include "copse/runtime.hpp"

#include <algorithm>
#include <string_view>

#include "api/operation.hpp"
#include "api/session.hpp"
#include "p2p/seats.hpp"

namespace copse {
namespace {

// Only its promise ends it.
class Promised final : public api::Operation {
 public:
  using Operation::Operation;

  bool uses_programs_memory() const override { return false; }
};

}  // namespace

Options& Options::take_arguments(int& argc, char** argv) {
  constexpr std::string_view prefix = "--copse-";
  if (argc < 1) return *this;
  char** const end = argv + argc;
  char** const options_end = std::find(argv + 1, end, std::string_view("--"));
  char** kept = argv + 1;
  for (char** next = kept; next != options_end; ++next) {
    std::string_view word = *next;
    if (!word.starts_with(prefix)) {
      *kept++ = *next;
      continue;
    }
    word.remove_prefix(prefix.size());
    const std::size_t equals = word.find('=');
    settings.emplace_back(word.substr(0, equals),
                          equals == std::string_view::npos ? "1" : word.substr(equals + 1));
  }
  if (kept == options_end) return *this;
  kept = std::copy(options_end, end, kept);
  *kept = nullptr;
  argc = static_cast<int>(kept - argv);
  return *this;
}

Runtime::Runtime(const Options& options) : Runtime(p2p::Seats::own_bootstrap(), options) {}

Runtime::Runtime(int& argc, char** argv, Options options)
    : Runtime(options.take_arguments(argc, argv)) {}

Runtime::Runtime(const Bootstrap& bootstrap, const Options& options)
    : session_(api::Session::start(bootstrap, options)) {}

Runtime::~Runtime() { end(); }

void Runtime::finish() { session_->finish(); }
void Runtime::end() noexcept { session_->end(); }

int Runtime::rank() const { return session_->world()->team().rank(); }
int Runtime::size() const { return session_->world()->team().size(); }
Traffic Runtime::traffic() const { return session_->traffic(); }

Communicator Runtime::world() const {
  session_->core()->require_open();
  return Communicator(session_->world());
}

bool Runtime::poll() const {
  api::Core& core = *session_->core();
  core.require_open();
  const bool has_moved = core.poll();
  core.throw_stray();
  core.endpoint().throw_if_failed();
  return has_moved;
}

void Runtime::wait_until(const std::function<bool()>& is_done) const {
  api::Core& core = *session_->core();
  core.require_open();
  core.wait_for_peers([&] {
    core.throw_stray();
    const coll::Scheduler::Calling outside(nullptr);  // it may call the MPI
    return is_done();
  });
}

void Runtime::quiesce() const { session_->quiesce(); }

std::pair<Request, Promise> Runtime::user_request(Notifier notifier) const {
  api::Core& core = *session_->core();
  core.require_open();
  const auto operation = std::make_shared<Promised>(session_->core(), std::move(notifier));
  core.promises.fetch_add(1, std::memory_order_relaxed);
  return {Request(operation), Promise(operation)};
}

}  // namespace copse
