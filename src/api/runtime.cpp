// Start-up, finalization and progress of copse::Runtime. Remote operations are in remote/calls.cpp.
#include "copse/runtime.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "api/api_request.hpp"
#include "api/comm.hpp"
#include "base/pool.hpp"
#include "launch/shared_bootstrap.hpp"
#include "profile/python_frames.hpp"
#include "profile/stacks.hpp"

namespace copse {
namespace {

// A request that the program completes through a Promise, like MPI's generalized request.
class UserRequest final : public api::ApiRequest {
 public:
  using ApiRequest::ApiRequest;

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

Runtime::Runtime(const Options& options)
    : Runtime(launch::SharedBootstrap::own_bootstrap(), options) {}

Runtime::Runtime(int& argc, char** argv, Options options)
    : Runtime(options.take_arguments(argc, argv)) {}

Runtime::Runtime(const Bootstrap& bootstrap, const Options& options)
    : instance_(api::Instance::start(bootstrap, options)),
      world_(std::make_shared<api::Comm>(instance_, instance_->world(), instance_->context())) {
  world_.set_name("runtime world");
}

Runtime::~Runtime() { end(); }

void Runtime::finish() { instance_->finish(); }
void Runtime::abandon(const std::string& reason) noexcept { instance_->leave(reason); }
void Runtime::end() noexcept { instance_->end(); }

int Runtime::rank() const { return instance_->world()->rank(); }
int Runtime::size() const { return instance_->world()->size(); }
Traffic Runtime::traffic() const { return instance_->traffic(); }

CallSite Runtime::python_site(std::string_view library) const {
  const Settings& settings = instance_->runtime().settings();
  if (!settings.is_observing()) return {};
  std::array<const void*, profile::most_stack_depth> room{};
  const std::span frames = std::span(room).first(settings.stack_depth);
  const std::size_t count = profile::find_python_frames(frames, library);
  return {count > 0 ? profile::site_of_stack(frames.first(count)) : nullptr};
}

Communicator Runtime::world() const {
  instance_->require_open();
  return world_;
}

bool Runtime::poll() const {
  api::Instance& instance = *instance_;
  instance.require_open();
  const bool has_moved = instance.poll();
  instance.throw_deferred_error();
  instance.endpoint().throw_if_failed();
  return has_moved;
}

void Runtime::wait_until(const std::function<bool()>& is_done) const {
  api::Instance& instance = *instance_;
  instance.require_open();
  instance.wait_for_peers([&] {
    instance.throw_deferred_error();
    const runtime::ClientCall outside(nullptr);  // the program's condition may call the MPI
    return is_done();
  });
}

void Runtime::serve_until(const std::function<bool()>& is_done) const {
  api::Instance& instance = *instance_;
  instance.wait_until([&] {
    const runtime::ClientCall outside(nullptr);
    return is_done() || (instance.require_unclosed(), false);
  });
}

void Runtime::quiesce() const { instance_->quiesce(); }

std::pair<Request, Promise> Runtime::user_request(Notifier notifier) const {
  api::Instance& instance = *instance_;
  instance.require_open();
  const auto operation = make_pooled<UserRequest>(instance_, std::move(notifier));
  instance.promises.fetch_add(1, std::memory_order_relaxed);
  return {Request(operation), Promise(operation)};
}

}  // namespace copse
