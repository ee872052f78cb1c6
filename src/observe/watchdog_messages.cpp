#include "observe/watchdog_messages.hpp"

#include <algorithm>

namespace copse::observe {
namespace {

constexpr p2p::Tag tag = p2p::Tag::internal(digest("notes"));

constexpr auto is_done = [](const auto& entry) { return entry.transfer.is_done(); };

}  // namespace

WatchdogMessages::~WatchdogMessages() {
  if (std::ranges::all_of(outgoing_, is_done) && std::ranges::all_of(incoming_, is_done)) return;
  router_.abandon({Fault::transport, "the job has ended"});
}

p2p::Transfer& WatchdogMessages::add(std::list<InFlight>& entries, const WatchdogMessage& message,
                                     int peer) {
  InFlight& entry = entries.emplace_back();
  entry.message = message;
  entry.transfer.peer = peer;
  entry.transfer.tag = tag;
  entry.transfer.data.append({&entry.message, sizeof entry.message});
  return entry.transfer;
}

void WatchdogMessages::post(const WatchdogMessage& message) try {
  router_.send(add(outgoing_, message, message.via == rank() ? message.to : message.via));
} catch (const Error&) {
  outgoing_.clear();
}

void WatchdogMessages::send(WatchdogMessage message, int via, int to) {
  message.from = rank();
  message.via = via;
  message.to = to;
  post(message);
}

void WatchdogMessages::send_to_all(WatchdogMessage::Kind kind) {
  for (int to = 0; to < placement_.ranks(); ++to) {
    if (to != rank()) send({kind}, usual_way(to), to);
  }
}

std::optional<WatchdogMessage> WatchdogMessages::receive() try {
  while (!outgoing_.empty() && is_done(outgoing_.front())) outgoing_.pop_front();
  router_.poll();
  if (const auto sender = router_.find_sender(tag)) router_.receive(add(incoming_, {}, *sender));
  const auto whole = std::ranges::find_if(incoming_, is_done);
  if (whole == incoming_.end()) return {};
  const WatchdogMessage message = whole->message;
  incoming_.erase(whole);
  if (message.to != rank()) post(message);
  return message;
} catch (const Error&) {
  incoming_.clear();
  return {};
}

}  // namespace copse::observe
