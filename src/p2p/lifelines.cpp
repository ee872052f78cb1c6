#include "p2p/lifelines.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <numeric>
#include <set>
#include <system_error>
#include <tuple>

#include "base/log.hpp"
#include "base/thread.hpp"
#include "copse/ring.hpp"
#include "p2p/keepalive.hpp"

namespace copse::p2p {
namespace {

// Calls that need nothing more of a lost rank may still end well, and a launcher that is ending the
// job gets to do so without a message from every rank.
constexpr std::chrono::milliseconds respite(500);

// The previous and the next.
std::array<int, 2> ring_neighbors(const Placement& placement, bool spans_nodes) {
  std::vector<int> order(placement.ranks());
  std::iota(order.begin(), order.end(), 0);
  if (!spans_nodes) std::erase_if(order, [&](int rank) { return !placement.is_neighbour(rank); });
  std::ranges::stable_sort(order, {}, [&](int rank) { return placement.node_of(rank); });
  const Ring ring{static_cast<int>(order.size()),
                  static_cast<int>(std::ranges::find(order, placement.rank()) - order.begin())};
  return {order[ring.previous()], order[ring.next()]};
}

Descriptor open_pipe(int rank, pid_t process, int number, int access) {
  Descriptor end(open(descriptor_path(process, number).c_str(), access | O_CLOEXEC | O_NONBLOCK));
  if (!end.is_open()) fail_with_errno(fmt::format("cannot open a pipe of rank {}", rank));
  return end;
}

// It counts as a reader too, so a write raises no SIGPIPE when the true one has gone.
Descriptor writing_end_of_new_pipe(int rank) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  return open_pipe(rank, getpid(), writing.number(), O_RDWR);
}

}  // namespace

struct Lifelines::Card {
  Host host{};
  int process = getpid();
  std::array<int, 2> pipes{};
  keepalive::Address address{};  // for the previous rank to call
};

// A forked child lets go of the lines, or it would hide its parent's end.
class Lifelines::Forks {
 public:
  static void add(Lifelines& lifelines) {
    [[maybe_unused]] static const int once =
        pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); }, in_child);
    const std::scoped_lock lock(state().mutex);
    state().all.insert(&lifelines);
  }

  static void remove(Lifelines& lifelines) {
    const std::scoped_lock lock(state().mutex);
    state().all.erase(&lifelines);
  }

 private:
  struct State {
    std::mutex mutex;
    std::set<Lifelines*> all;
  };

  // Never destroyed, since an exit handler may fork.
  static State& state() {
    static State& only = *new State;
    return only;
  }

  static void in_child() {
    for (Lifelines* const lifelines : state().all) {
      for (Line& line : lifelines->lines_) line.out = Descriptor();
    }
    state().mutex.unlock();
  }
};

Lifelines::Lifelines(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings, std::string_view interface, Listener listener)
    : rank_(placement.rank()),
      ranks_(placement.ranks()),
      silence_limit_(settings.link_limit),
      listener_(std::move(listener)) {
  connect(bootstrap, placement, settings, interface);
  Forks::add(*this);
  try {
    thread_ = start_thread("copse-lifelines", [this](const std::stop_token& stop) { watch(stop); });
  } catch (const std::system_error& error) {
    notice(fmt::format("rank {} will not notice if another dies: no thread: {}", placement.rank(),
                       error.what()));
  }
}

void Lifelines::connect(const Bootstrap& bootstrap, const Placement& placement,
                        const Settings& settings, std::string_view interface) {
  Card own;
  host_name().copy(own.host.data(), own.host.size() - 1);
  const bool spans_nodes = !interface.empty();
  if (spans_nodes) own.address = keepalive::choose_address(bootstrap, placement, interface);
  const std::array peers = ring_neighbors(placement, spans_nodes);
  Descriptor listener;
  bootstrap.together([&] {
    alarm_ = Descriptor(eventfd(0, EFD_CLOEXEC));
    if (!alarm_.is_open()) fail_with_errno("cannot make an eventfd");
    for (std::size_t side = 0; side < lines_.size(); ++side) {
      Line& line =
          lines_[side] = {.peer = peers[side], .is_in_node = placement.is_neighbour(peers[side])};
      if (line.is_in_node) line.out = writing_end_of_new_pipe(placement.rank());
      own.pipes[side] = line.out.number();
    }
    if (!lines_.front().is_in_node) listener = keepalive::listen_on(own.address);
  });
  const std::vector<Card> cards = bootstrap.allgather(own);
  bootstrap.together([&] {
    for (std::size_t side = 0; side < lines_.size(); ++side) {
      Line& line = lines_[side];
      const Card& card = cards[line.peer];
      line.host = card.host;
      if (line.is_in_node)
        line.in = open_pipe(line.peer, card.process, card.pipes[1 - side], O_RDONLY);
    }
    if (!lines_.back().is_in_node)
      lines_.back().out = keepalive::call(cards[peers.back()].address, settings.connect_limit);
    if (!lines_.front().is_in_node)
      lines_.front().out = keepalive::answer(listener, own.address.key, settings.connect_limit);
    for (const Line& line : lines_) {
      if (!line.is_in_node && silence_limit_.count() > 0)
        keepalive::limit_silence(line.out, silence_limit_);
    }
  });
}

Lifelines::~Lifelines() {
  stop();
  Forks::remove(*this);
}

void Lifelines::say_goodbye() {
  stop();
  tell({});
}

Lifelines::Word Lifelines::own_word(Word::Kind kind, const Error& cause) const {
  Word word{.kind = kind, .fault = cause.fault(), .rank = rank_};
  std::string_view(cause.what()).copy(word.cause.data(), word.cause.size() - 1);
  return word;
}

void Lifelines::tell_of_revocation(const Revocation& revocation) const {
  Word word = own_word(Word::Kind::revoked, revocation.cause);
  word.context = revocation.context;
  word.first_call = revocation.first_call;
  tell(word);
}

void Lifelines::tell_of_failure(const Error& cause) const {
  tell(own_word(Word::Kind::failed, cause));
}

void Lifelines::stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  eventfd_write(alarm_.number(), 1);
  thread_.join();
}

void Lifelines::watch(const std::stop_token& stop) {
  std::array<pollfd, 3> wishes{{{lines_[0].source().number(), POLLIN, 0},
                                {lines_[1].source().number(), POLLIN, 0},
                                {alarm_.number(), POLLIN, 0}}};
  while (!stop.stop_requested()) {
    if (poll(wishes.data(), wishes.size(), -1) <= 0) continue;
    for (std::size_t side = 0; side < lines_.size(); ++side) {
      if (wishes[side].revents == 0) continue;
      const auto [word, is_witness] = hear(lines_[side]);
      if (word.kind == Word::Kind::goodbye) {
        wishes[side].fd = -1;
      } else if (word.kind != Word::Kind::revoked) {
        return mourn(word, is_witness);
      } else if (listener_.on_revocation({word.context, word.first_call, explain(word)})) {
        tell(word);
      }
    }
  }
}

// A word is far shorter than what a pipe or a segment passes whole.
std::pair<Lifelines::Word, bool> Lifelines::hear(const Line& line) const {
  Word word;
  const ssize_t bytes = read(line.source().number(), &word, sizeof word);
  if (bytes == sizeof word && word.kind <= Word::Kind::revoked && word.rank >= 0 &&
      word.rank < ranks_) {
    word.host.back() = word.cause.back() = '\0';
    return {word, false};
  }
  const bool is_silent = bytes < 0 && errno != ECONNRESET;
  return {{.kind = is_silent ? Word::Kind::silent : Word::Kind::ended,
           .rank = line.peer,
           .host = line.host},
          true};
}

void Lifelines::tell(const Word& word) const {
  for (const Line& line : lines_) {
    const int out = line.out.number();
    std::ignore = line.is_in_node ? write(out, &word, sizeof word)
                                  : send(out, &word, sizeof word, MSG_NOSIGNAL);
  }
}

// Those next to the loss also print it, in case the job waits in its MPI and never calls copse
// again.
void Lifelines::mourn(const Word& word, bool is_witness) const {
  tell(word);
  pollfd alarm{alarm_.number(), POLLIN, 0};
  if (poll(&alarm, 1, respite.count()) > 0) return;
  const Error cause = explain(word);
  if (is_witness) notice(cause.what());
  listener_.on_loss(cause);
}

Error Lifelines::explain(const Word& word) const {
  if (word.kind == Word::Kind::failed || word.kind == Word::Kind::revoked)
    return {word.fault,
            fmt::format("a collective has failed on rank {}: {}", word.rank, word.cause.data())};
  const std::string fate = word.kind == Word::Kind::ended
                               ? "has died, or has ended without finishing"
                               : fmt::format(
                                     "has not answered for {} s (COPSE_LINK_SECONDS): its node is "
                                     "down, or a link is cut",
                                     silence_limit_.count());
  return {Fault::transport, fmt::format("rank {} on {} {}", word.rank, word.host.data(), fate)};
}

}  // namespace copse::p2p
