#include "observe/activity.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "observe/phrases.hpp"
#include "profile/words.hpp"

namespace copse::observe {
namespace {

constexpr std::size_t most_described_envelopes = 3;

std::string describe_envelope(const Envelope& envelope, const CallTrackers& trackers) {
  const bool is_known = envelope.peer != Envelope::unknown_rank;
  const char* const no_rank = is_known ? "any rank" : "an unknown rank";
  return fmt::format(
      "{} {} with {}{}", envelope.is_send ? "to" : "from",
      envelope.peer >= 0 ? fmt::format("rank {}", envelope.peer) : no_rank,
      envelope.tag != Envelope::any_tag ? fmt::format("tag {}", envelope.tag) : "any tag",
      is_known ? fmt::format(" on {:.20}", profile::printable(trackers.name_of(envelope.context)))
               : "");
}

}  // namespace

std::string Activity::describe(const ThreadCall& call) const {
  std::vector<std::string> messages;
  for (const Envelope& envelope : call.envelopes) {
    if (messages.size() < most_described_envelopes)
      messages.push_back(describe_envelope(envelope, trackers));
  }
  const std::size_t others = call.envelopes.size() - messages.size();
  const std::string op = profile::op_of(call.call.function);
  const char* link = messages.empty() ? "" : " ";
  if (op.starts_with("wait") && !messages.empty())
    link = messages.size() == 1 ? " for a message " : " for messages ";
  return fmt::format("{}{}{}{} at {}", op, link, fmt::join(messages, ", "),
                     others > 0 ? fmt::format(" and {} more", others) : "",
                     describe_site(call.call.site));
}

std::string Activity::describe() const {
  const std::optional<Snapshot> latest = trackers.latest();
  if (latest && latest->call.state != CallRecord::State::over)
    return (latest->call.state == CallRecord::State::inside ? "in " : "waiting for ") +
           observe::describe(*latest);
  if (const std::vector<ThreadCall> others = other_calls(); !others.empty())
    return "in " + describe(others.front());
  const char* const place = trackers.is_finishing() ? "in MPI_Finalize" : "in no collective";
  if (!latest) return fmt::format("{}, and there has been none before", place);
  return fmt::format("{}, after {}", place, observe::describe(*latest));
}

}  // namespace copse::observe
