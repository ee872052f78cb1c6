#include "observe/watchdog_messages.hpp"

#include <algorithm>

namespace copse::observe {
namespace {

constexpr p2p::Tag tag = p2p::Tag::internal(digest("notes"));

constexpr auto is_done = [](const auto& parcel) { return parcel.transfer.is_done(); };

}  // namespace

WatchdogMessages::~WatchdogMessages() {
  if (std::ranges::all_of(outgoing_, is_done) && std::ranges::all_of(incoming_, is_done)) return;
  router_.abandon({Fault::transport, "the job has ended"});
}

p2p::Transfer& WatchdogMessages::add(std::list<Parcel>& parcels, const WatchdogMessage& note,
                                     int peer) {
  Parcel& parcel = parcels.emplace_back();
  parcel.note = note;
  parcel.transfer.peer = peer;
  parcel.transfer.tag = tag;
  parcel.transfer.data.append({&parcel.note, sizeof parcel.note});
  return parcel.transfer;
}

void WatchdogMessages::post(const WatchdogMessage& note) try {
  router_.send(add(outgoing_, note, note.via == rank() ? note.to : note.via));
} catch (const Error&) {
  outgoing_.clear();
}

void WatchdogMessages::send(WatchdogMessage note, int via, int to) {
  note.from = rank();
  note.via = via;
  note.to = to;
  post(note);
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
  const WatchdogMessage note = whole->note;
  incoming_.erase(whole);
  if (note.to != rank()) post(note);
  return note;
} catch (const Error&) {
  incoming_.clear();
  return {};
}

}  // namespace copse::observe
