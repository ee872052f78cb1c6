// scripts/sanitize runs this under ThreadSanitizer.
#include <thread>

#include "job.hpp"

namespace copse::test {
namespace {

constexpr int threads = 4;
constexpr int rounds = 60;
constexpr std::size_t slot_words = 3000;

// What the threads of a rank share. Callbacks run one at a time, so their counts need no lock.
struct Shared {
  explicit Shared(const Runtime& given) : runtime(given) {
    runtime.set_handler(0, [this](const ActiveMessage& message) {
      ++calls;
      if (message.payload_bytes > 0) runtime.send_active(message.source, 0, {});
    });
  }

  const Runtime& runtime;
  Offload offload{runtime};
  Communicator world = runtime.world();
  Words memory = Words(threads * slot_words);
  Segment segment = runtime.attach(memory);
  int calls = 0;
  int notices = 0;
};

// One thread's traffic with the threads of its number on the other ranks.
class Strand {
 public:
  Strand(Shared& shared, int number)
      : shared_(shared),
        number_(number),
        own_(shared.world.duplicate()),
        place_{keys_of(shared.runtime, shared.segment)[next_], 8 * slot_words * number} {}

  void run() const {
    for (int round = 0; round < rounds; ++round) {
      const std::size_t count = round % 3 == 0 ? slot_words : 1 + round;
      const Words data = words(count, round * threads + number_);
      pass_messages(data, round % 2 == 0);
      run_collectives(data, round);
      reach_memory(data);
    }
  }

 private:
  Notifier notifier() const {
    return [&notices = shared_.notices](const Status&) { ++notices; };
  }

  void pass_messages(const Words& data, bool is_offloaded) const {
    const Offload& offload = shared_.offload;
    Words got(data.size());
    std::array requests{is_offloaded ? offload.receive(world_, previous_, number_, got, notifier())
                                     : world_.start_receive(any_source, number_, got, notifier()),
                        is_offloaded ? offload.send(world_, next_, number_, data)
                                     : world_.multicast(one(next_), number_, data),
                        world_.start_receive(any_source, max_tag, {})};
    CHECK(requests[2].cancel());
    wait_all(requests);
    CHECK(got == data);
  }

  void run_collectives(const Words& data, int round) const {
    Words most(data.size());
    Words copy = own_.rank() == 0 ? data : Words(data.size());
    Request request = shared_.offload.start(own_, allreduce(data, most, Operator::max), notifier());
    if (round % 10 == 0) own_.split(0).prepare(barrier()).start().wait();
    own_.run(bcast(copy, 0));
    request.wait();
    CHECK(most == data);
    CHECK(copy == data);
  }

  void reach_memory(const Words& data) const {
    const Runtime& runtime = shared_.runtime;
    runtime.put(data, place_);
    world_.post(next_, number_);
    world_.wait(previous_, number_);
    const auto slot = std::span(shared_.memory).subspan(slot_words * number_, data.size());
    CHECK(std::ranges::equal(slot, data));
    Words back(data.size());
    runtime.get(back, place_).wait();
    CHECK(back == data);
    runtime.send_active(next_, 0, {}, data, {.remote = notifier()}).wait();
    runtime.attach(back).detach();
  }

  Shared& shared_;
  const Communicator& world_ = shared_.world;
  int number_;
  int next_ = (world_.rank() + 1) % world_.size();
  int previous_ = (world_.rank() + world_.size() - 1) % world_.size();
  Communicator own_;
  Remote place_;
};

void use_from_all_threads(Runtime& runtime) {
  Shared shared(runtime);
  {
    std::vector<Strand> strands;
    strands.reserve(threads);
    for (int number = 0; number < threads; ++number) strands.emplace_back(shared, number);
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (const Strand& strand : strands) running.emplace_back([&] { strand.run(); });
  }
  runtime.quiesce();
  CHECK(shared.calls == 2 * threads * rounds);
  CHECK(shared.notices == 3 * threads * rounds);
}

}  // namespace

TEST_CASE("four threads a rank use everything at once, beside the worker") {
  const Folder folder;
  on_each_transport(2, use_from_all_threads);
  on_runtimes(4, {{"COPSE_RANKS_PER_NODE", "2"}, {"COPSE_PROFILE", folder.path("run.json")}},
              use_from_all_threads);
}

}  // namespace copse::test
