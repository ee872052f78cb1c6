#include "profile/trace.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cmath>
#include <map>

#include "base/machine.hpp"
#include "profile/stacks.hpp"
#include "profile/words.hpp"

namespace copse::profile {
namespace {

using Json = nlohmann::ordered_json;

// Rounded to the nanosecond, to keep the numbers in the file short.
double microseconds(std::chrono::duration<double, std::nano> time) {
  return std::round(time.count()) / 1000;
}

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool continues_loop(const Timeline::Event& last, const Timeline::Event& next) {
  constexpr std::chrono::microseconds longest_gap(20);
  return last.polls > 0 && next.polls > 0 && last.site == next.site && last.thread == next.thread &&
         next.began - last.ended < longest_gap;
}

// All but its times and its site.
Json describe_event(const Timeline::Event& event) {
  if (event.function != nullptr) {
    const Json amount =
        event.polls > 0 ? Json{{"calls", event.polls}} : Json{{"bytes", event.bytes}};
    return {{"name", op_of(event.function)}, {"cat", key_of(event.call_class)}, {"args", amount}};
  }
  const std::string call = name(event.label.op, event.label.form);
  return {{"name", event.is_wait ? "wait for " + call : call},
          {"cat", "collectives"},
          {"args",
           {{"algorithm", event.label.algorithm},
            {"communicator", event.communicator},
            {"bytes", event.bytes}}}};
}

}  // namespace

void Timeline::add(Event event) {
  static thread_local const int thread = gettid() == getpid() ? 0 : gettid();
  event.thread = thread;
  const std::scoped_lock lock(mutex_);
  if (!events_.empty() && continues_loop(events_.back(), event)) {
    events_.back().ended = event.ended;
    ++events_.back().polls;
  } else if (events_.size() < most_events_) {
    events_.push_back(std::move(event));
  } else {
    ++dropped_;
  }
}

std::string Timeline::serialise(ClockReading first, ClockReading last) const {
  const double rate = std::chrono::duration<double>(last.job - first.job) / (last.own - first.own);
  const std::scoped_lock lock(mutex_);
  std::map<const void*, std::size_t> numbers;
  Json sites = Json::array();
  Json events = Json::array();
  for (const Event& event : events_) {
    const auto [number, is_new] = numbers.try_emplace(event.site, numbers.size());
    if (is_new) {
      Json& frames = sites.emplace_back();
      for (const void* const frame : frames_of(event.site)) {
        const Site site = locate(frame);
        frames.push_back(Json::array(
            {site.module, site.build_id, site.offset, site.function, site.file, site.line}));
      }
    }
    Json& described = events.emplace_back(describe_event(event));
    described["args"]["site"] = number->second;
    described.update({{"ph", "X"},
                      {"ts", microseconds(first.job + rate * (event.began - first.own))},
                      {"dur", microseconds(rate * (event.ended - event.began))},
                      {"tid", event.thread}});
  }
  return dump({{"host", host_name()}, {"dropped", dropped_}, {"sites", sites}, {"events", events}});
}

void TraceFile::add(int rank, std::string_view timeline) {
  Json given = Json::parse(timeline);
  const auto append = [&](Json event) {
    event["pid"] = rank;
    events_ += (events_.empty() ? "\n" : ",\n") + dump(event);
  };
  const std::string title = fmt::format("rank {} on {}", rank, given["host"].get<std::string>());
  append({{"name", "process_name"}, {"ph", "M"}, {"args", {{"name", title}}}});
  append({{"name", "process_sort_index"}, {"ph", "M"}, {"args", {{"sort_index", rank}}}});
  std::vector<Json> places;
  for (const Json& frames : given["sites"]) {
    std::vector<Site> stack;
    for (const Json& frame : frames)
      stack.push_back(
          symbols_.look_up(Site{frame[0], frame[1], frame[2], frame[3], frame[4], frame[5]}));
    Json& place = places.emplace_back(Json{{"site", describe(stack.front())}});
    if (stack.size() > 1) place["callers"] = describe(std::span(stack).subspan(1));
  }
  for (Json& event : given["events"]) {
    event["args"].update(places.at(event["args"]["site"]));
    append(std::move(event));
  }
  dropped_ += given["dropped"].get<std::size_t>();
}

std::string TraceFile::text() const {
  return fmt::format(R"({{"displayTimeUnit":"ns","droppedCalls":{},"traceEvents":[{}]}})"
                     "\n",
                     dropped_, events_);
}

}  // namespace copse::profile
