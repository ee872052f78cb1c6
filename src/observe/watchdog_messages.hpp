// What the ranks' watchdogs tell each other.
#pragma once

#include <array>
#include <list>
#include <optional>
#include <span>

#include "observe/job.hpp"
#include "observe/phrases.hpp"

namespace copse::observe {

// Where a rank is, relative to a call that another is stuck in. With `will_report`, the rank is
// stuck too, and asks the other to leave the report to it.
enum class RankStatus : std::uint8_t { arrived, missing, in_other_call, gone_on, will_report };

// What a rank has long been waiting for, in calls that are no collectives.
struct LongWaits {
  std::span<const Envelope> envelopes() const { return std::span(room).first(envelope_count); }

  std::array<Envelope, ThreadLog::most_envelopes> room{};
  std::size_t envelope_count = 0;
  bool needs_more = false;  // than those messages
  bool is_blocked = false;  // it can do nothing unless one of them moves
};

struct WatchdogMessage {
  // A roll call is a question whose asker reports on its own, whoever else is stuck.
  enum class Kind : std::uint8_t { question, question_of_waits, roll_call, answer, save, stop };

  Kind kind = Kind::question;
  int from = 0;
  int via = 0;  // the rank that forwards the message, which may be `from` or `to`
  int to = 0;
  std::uint64_t query = 0;  // the number of a question, which its answer repeats

  // Set in a question.
  std::uint64_t context = 0;
  std::uint64_t call_number = 0;
  CallKind call_kind{};

  // Set in an answer.
  RankStatus status = RankStatus::arrived;
  FixedText<72> host{};
  FixedText<512> activity{};
  LongWaits waits{};  // set in the answer to a question of waits
};

// Sends and receives a watchdog's messages. No function waits, and a message is lost if the
// transport has failed. For one thread at a time.
class WatchdogMessages : Immovable {
 public:
  explicit WatchdogMessages(const Job& job) : placement_(job.placement), router_(*job.router) {}
  ~WatchdogMessages();

  // If this is false, a rank of another node answers only while its program is in a call of
  // copse's.
  bool reach_any_rank() const { return router_.moves_in_background(); }

  int rank() const { return placement_.rank(); }
  int ranks() const { return placement_.ranks(); }

  // The way through a node's first rank spares a large job a connection to every other.
  int usual_way(int to) const {
    return placement_.is_local(to) ? to : placement_.leader_of(placement_.node_of(to));
  }

  std::uint64_t number_query() { return ++queries_; }

  void send(WatchdogMessage message, int via, int to);
  void send_to_all(WatchdogMessage::Kind kind);

  // The next message that has arrived. One that is for another rank is forwarded, and returned too.
  std::optional<WatchdogMessage> receive();

 private:
  struct InFlight {
    WatchdogMessage message;
    p2p::Transfer transfer;
  };

  void post(const WatchdogMessage& message);
  static p2p::Transfer& add(std::list<InFlight>& entries, const WatchdogMessage& message, int peer);

  const p2p::Placement& placement_;
  p2p::Router& router_;
  std::uint64_t queries_ = 0;
  std::list<InFlight> outgoing_;
  std::list<InFlight> incoming_;
};

}  // namespace copse::observe
