#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <thread>
#include <utility>

#include "base/pinned.hpp"
#include "base/posix.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/placement.hpp"
#include "p2p/revocations.hpp"

namespace copse::p2p {

// Learns from the kernels when a rank has ended or has been cut off. A heartbeat could not tell
// that from a debugger.
//
// The ranks form a ring, node after node, of pipes within a node and of TCP between nodes. A thread
// sleeps on this rank's two lines. Whoever finds one broken sends the news round the ring. News
// of a failed collective goes the same way, since it must arrive even if the endpoint has failed.
class Lifelines : Pinned {
 public:
  // Both functions run on that thread.
  struct Listener {
    std::function<void(const Error& cause)> on_loss;       // at most once
    std::function<bool(const Revocation&)> on_revocation;  // false if it was known already
  };

  // Collective over the job, whose neighbours can open each other's descriptors. It throws on all
  // ranks or on none. `interface` is the one that the network uses. If that is empty, each node has
  // a ring of its own.
  Lifelines(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings,
            std::string_view interface, Listener listener);
  // Without a goodbye, the others take this rank for lost.
  ~Lifelines();

  void say_goodbye();

  // Both are thread-safe. After a failure, all ranks take this one for lost.
  void tell_of_revocation(const Revocation& revocation) const;
  void tell_of_failure(const Error& cause) const;

 private:
  using Host = std::array<char, 64>;

  struct Word {
    enum class Kind : std::uint8_t { goodbye, ended, silent, failed, revoked };

    Kind kind = Kind::goodbye;
    Fault fault = Fault::transport;
    std::array<char, 2> padding{};
    std::int32_t rank = 0;
    Host host{};
    std::uint64_t context = 0;  // of a revocation, as is the call
    std::uint64_t first_call = 0;
    std::array<char, 232> cause{};  // of a failure or a revocation
  };

  struct Line {
    int peer = 0;
    Host host{};
    bool is_in_node = false;
    Descriptor out{};  // a pipe, or the socket
    Descriptor in{};   // the peer's pipe

    const Descriptor& source() const { return is_in_node ? in : out; }
  };

  struct Card;
  class Forks;

  void connect(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings,
               std::string_view interface);

  // These run on the thread.
  void watch(const std::stop_token& stop);
  // True if the word is this rank's own, because the line has broken.
  std::pair<Word, bool> hear(const Line& line) const;
  void mourn(const Word& word, bool is_witness) const;
  Error explain(const Word& word) const;

  Word own_word(Word::Kind kind, const Error& cause) const;
  void tell(const Word& word) const;
  void stop();

  int rank_;
  int ranks_;
  std::chrono::seconds silence_limit_;
  Listener listener_;
  std::array<Line, 2> lines_;  // to the previous rank, and to the next
  Descriptor alarm_;           // wakes the thread
  std::jthread thread_;
};

}  // namespace copse::p2p
