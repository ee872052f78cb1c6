// Random traffic to rank 0, against a matcher that searches two lists. All ranks draw one script.
// Senders take turns, so that the order of arrival is known.
#include <deque>
#include <list>
#include <random>

#include "job.hpp"

namespace copse::test {
namespace {

constexpr std::size_t most_words = 2100;

struct Sent {
  int source;
  int tag;
  Words data;
};

struct Wanted {
  int source;
  Tags tags;
  const Sent* expected = nullptr;
  Words data = Words(most_words);
  Request request{};

  bool takes(const Sent& sent) const {
    return (source == any_source || source == sent.source) &&
           ((tags.tag ^ sent.tag) & tags.mask) == 0;
  }
};

class Play {
 public:
  Play(const Runtime& runtime, unsigned seed)
      : world_(runtime.world().duplicate()), cues_(world_.duplicate()), random_(seed) {}

  // Sends outweigh receives or the other way round, so that both lists grow and shrink.
  void step(bool favours_sends) {
    const int action = below(10);
    if (action == 0) return probe();
    if (action == 1) return cancel();
    action < (favours_sends ? 6 : 3) ? burst() : receive();
  }

  void finish() {
    while (!posted_.empty()) cancel();
    while (!unexpected_.empty()) post({any_source, any_tag});
    wait_all(sends_);
    if (world_.rank() != 0) return;
    for (Wanted& wanted : receives_) {
      const Status status = wanted.request.wait();
      REQUIRE(status.is_cancelled == (wanted.expected == nullptr));
      if (status.is_cancelled) continue;
      check(status, *wanted.expected);
      wanted.data.resize(status.bytes / 8);
      REQUIRE(wanted.data == wanted.expected->data);
    }
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  int some_tag() { return below(4) | (below(2) << 8) | (below(2) << 30); }

  Wanted random_receive() {
    constexpr std::array<std::uint32_t, 6> masks{max_tag, max_tag, 0, 3, 0x101, 1 << 30};
    const int source = below(3) == 0 ? any_source : below(world_.size());
    return {source, {some_tag(), masks.at(below(masks.size()))}};
  }

  static void check(const Status& status, const Sent& sent) {
    REQUIRE(status.source == sent.source);
    REQUIRE(status.tag == sent.tag);
    REQUIRE(status.bytes == 8 * sent.data.size());
  }

  void burst() {
    const int source = below(world_.size());
    if (world_.rank() == 0) cues_.send(source, 0, {});
    if (world_.rank() == source) cues_.receive(0, 0, {});
    for (int left = 1 + below(3); left > 0; --left) {
      const std::size_t count = below(below(8) == 0 ? most_words : 20);
      const Sent& sent =
          messages_.emplace_back(Sent{source, some_tag(), words(count, std::ssize(messages_))});
      const SendMode mode{.synchronous = below(5) == 0};
      if (world_.rank() == source)
        sends_.push_back(world_.start_send(0, sent.tag, sent.data, mode));
      const auto taker = std::ranges::find_if(posted_, [&](Wanted* w) { return w->takes(sent); });
      if (taker == posted_.end()) {
        unexpected_.push_back(&sent);
      } else {
        (*taker)->expected = &sent;
        posted_.erase(taker);
      }
    }
    if (world_.rank() == source) cues_.send(0, 1, {});
    if (world_.rank() == 0) cues_.receive(source, 1, {});
  }

  auto first_for(const Wanted& wanted) {
    return std::ranges::find_if(unexpected_, [&](const Sent* sent) { return wanted.takes(*sent); });
  }

  void receive() { post(random_receive()); }

  void post(Wanted given) {
    Wanted& wanted = receives_.emplace_back(std::move(given));
    if (world_.rank() == 0)
      wanted.request = world_.start_receive(wanted.source, wanted.tags, wanted.data);
    const auto found = first_for(wanted);
    if (found == unexpected_.end()) return posted_.push_back(&wanted);
    wanted.expected = *found;
    unexpected_.erase(found);
  }

  void probe() {
    const Wanted wanted = random_receive();
    if (world_.rank() != 0) return;
    const std::optional<Status> status = world_.try_probe(wanted.source, wanted.tags);
    const auto found = first_for(wanted);
    REQUIRE(status.has_value() == (found != unexpected_.end()));
    if (status) check(*status, **found);
  }

  void cancel() {
    if (posted_.empty()) return;
    const auto victim = std::next(posted_.begin(), below(posted_.size()));
    if (world_.rank() == 0) REQUIRE((*victim)->request.cancel());
    posted_.erase(victim);
  }

  Communicator world_;
  Communicator cues_;
  std::mt19937 random_;
  std::deque<Sent> messages_;
  std::deque<Wanted> receives_;
  std::vector<Request> sends_;
  std::list<const Sent*> unexpected_;
  std::list<Wanted*> posted_;
};

}  // namespace

TEST_CASE("random traffic with wildcards agrees with a reference matcher") {
  const unsigned seed = std::random_device()();
  INFO("seed ", seed);
  on_each_transport(4, [&](Runtime& runtime) {
    Play play(runtime, seed);
    for (int step = 0; step < 6000; ++step) play.step(step / 500 % 3 == 0);
    play.finish();
  });
}

}  // namespace copse::test
