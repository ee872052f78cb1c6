#include "profile/trace.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cmath>
#include <map>

#include "base/machine.hpp"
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

}  // namespace

void Timeline::add(Event event) {
  static thread_local const int thread = gettid() == getpid() ? 0 : gettid();
  event.thread = thread;
  const std::scoped_lock lock(mutex_);
  if (events_.size() < most_events_) {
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
      const Site site = locate(event.site);
      sites.push_back(Json::array({site.module, site.build_id, site.offset}));
    }
    const std::string call = name(event.label.op, event.label.form);
    events.push_back({{"name", event.is_wait ? "wait for " + call : call},
                      {"ph", "X"},
                      {"ts", microseconds(first.job + rate * (event.began - first.own))},
                      {"dur", microseconds(rate * (event.ended - event.began))},
                      {"tid", event.thread},
                      {"args",
                       {{"algorithm", event.label.algorithm},
                        {"communicator", event.communicator},
                        {"bytes", event.bytes},
                        {"site", number->second}}}});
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
  std::vector<std::string> sites;
  for (const Json& site : given["sites"])
    sites.push_back(describe(symbols_.look_up({site[0], site[1], site[2]})));
  for (Json& event : given["events"]) {
    Json& site = event["args"]["site"];
    site = sites.at(site);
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
