// What the ranks' watchdogs tell each other.
#pragma once

#include <list>
#include <optional>

#include "observe/job.hpp"
#include "observe/phrases.hpp"

namespace copse::observe {

// How a rank stands to a call that another is stuck in.
enum class Standing : std::uint8_t { arrived, missing, in_other_call, gone_on, will_tell };

struct WatchdogMessage {
  enum class Kind : std::uint8_t { question, answer, save, stop };

  Kind kind = Kind::question;
  int from = 0;
  int via = 0;  // it passes the note on, and may be either of the other two
  int to = 0;
  std::uint64_t inquiry = 0;  // an answer repeats it

  // Of a question.
  std::uint64_t context = 0;
  std::uint64_t call_number = 0;
  CallKind call_kind{};

  // Of an answer.
  Standing standing = Standing::arrived;
  FixedText<72> host{};
  FixedText<320> doing{};
};

// Nothing here waits, and a note is lost if the transport has failed. For one thread at a time.
class WatchdogMessages : Immovable {
 public:
  explicit WatchdogMessages(const Job& job) : placement_(job.placement), router_(*job.router) {}
  ~WatchdogMessages();

  // If not, a rank of another node answers only while its program is in a call of copse's.
  bool reach_any_rank() const { return router_.moves_in_background(); }

  int rank() const { return placement_.rank(); }

  // The way through a node's first rank spares a large job a connection to every other.
  int usual_way(int to) const {
    return placement_.is_local(to) ? to : placement_.leader_of(placement_.node_of(to));
  }

  void send(WatchdogMessage note, int via, int to);
  void send_to_all(WatchdogMessage::Kind kind);

  // The next one that has come, whoever it is for. It has been passed on if it is for another.
  std::optional<WatchdogMessage> receive();

 private:
  struct Parcel {
    WatchdogMessage note;
    p2p::Transfer transfer;
  };

  void post(const WatchdogMessage& note);
  static p2p::Transfer& add(std::list<Parcel>& parcels, const WatchdogMessage& note, int peer);

  const p2p::Placement& placement_;
  p2p::Router& router_;
  std::list<Parcel> outgoing_;
  std::list<Parcel> incoming_;
};

}  // namespace copse::observe
