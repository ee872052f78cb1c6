#include "profile/file.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profile/report.hpp"

namespace copse::profile {
namespace {

using Json = nlohmann::ordered_json;
// Files are parsed as plain json: ordered_json copies its members recursively as it grows, and deep
// nesting would overflow the stack.
using Parsed = nlohmann::json;

constexpr int format_version = 1;

// Each *_fields function names a structure's fields once, for both reading and writing.

void site_fields(auto& site, auto field) {
  field("function", site.function);
  field("file", site.file);
  field("line", site.line);
  field("module", site.module);
  field("offset", site.offset);
  field("build_id", site.build_id);
}

void key_fields(auto& key, auto field) {
  field("op", key.op);
  field("class", key.call_class);
  field("algorithm", key.algorithm);
  field("reason", key.reason);
  field("communicator", key.communicator);
  field("size_class", key.size_class);
  site_fields(key.site, field);
}

void block_fields(auto& block, auto field) {
  field("calls", block.calls);
  field("bytes", block.bytes);
  field("seconds", block.seconds);
  field("ranks", block.ranks);
  field("min_seconds", block.min_seconds);
  field("max_seconds", block.max_seconds);
  field("compared_calls", block.compared_calls);
  field("compared_seconds", block.compared_seconds);
  field("wait_seconds", block.wait_seconds);
  field("last_rank", block.last_rank);
  field("last_calls", block.last_calls);
  field("last_delay_seconds", block.last_delay_seconds);
}

void times_fields(auto& times, auto field) {
  field("seconds", times.seconds);
  field("wait_seconds", times.wait_seconds);
  field("delay_seconds", times.delay_seconds);
}

void rank_fields(auto& rank, auto field) {
  field("rank", rank.rank);
  field("host", rank.host);
  field("run_seconds", rank.run_seconds);
  field("queued_share", rank.queued_share);
  field("imbalance_seconds", rank.imbalance_seconds);
  field("caused_seconds", rank.caused_seconds);
  field("is_late", rank.is_late);
}

void job_fields(auto& job, auto field) {
  field("date", job.date);
  field("copse", job.copse);
  field("mpi", job.mpi);
}

auto writer(Json& object) {
  return [&object](const char* name, const auto& value) { object[name] = value; };
}

// It leaves out what is empty or 0.
auto sparse_writer(Json& object) {
  return [&object]<class Value>(const char* name, const Value& value) {
    if (value != Value()) object[name] = value;
  };
}

Json write_key(const Key& key) {
  Json object = Json::object();
  key_fields(key, sparse_writer(object));
  for (const Site& caller : key.callers)
    site_fields(caller, sparse_writer(object["callers"].emplace_back(Json::object())));
  return object;
}

Json write_origin(const std::pair<const std::string, Key>& origin) {
  Json object = write_key(origin.second);
  object["communicator"] = origin.first;
  return object;
}

Json write_cell(const std::pair<const std::pair<int, int>, std::uint64_t>& cell) {
  return {{"from", cell.first.first}, {"to", cell.first.second}, {"bytes", cell.second}};
}

Json write_job(const JobInfo& job) {
  Json object{{"command", job.command}};
  job_fields(job, writer(object));
  object["settings"] = job.settings;
  return object;
}

Json write_rank(const Rank& rank) {
  Json object;
  rank_fields(rank, writer(object));
  Json& ops = object["ops"] = Json::object();
  for (const auto& [op, times] : rank.ops) times_fields(times, writer(ops[op]));
  object["classes"] = rank.classes;
  for (const auto& [peer, seconds] : rank.awaited)
    object["awaited"].push_back(
        {{"rank", peer == any_rank ? Json() : Json(peer)}, {"seconds", seconds}});
  if (rank.last_call) {
    object["last_call"] = write_key(*rank.last_call);
    object["is_in_last_call"] = rank.is_in_last_call;
    object["last_call_seconds"] = rank.last_call_seconds;
  }
  return object;
}

Json write_network(const Network& network) {
  return {{"transport", network.transport},
          {"provider", network.provider},
          {"interface", fmt::format("{}", fmt::join(network.interfaces, ","))}};
}

std::string one_line(const Json& item) {
  return item.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// One line for each item, which suits both grep and a large job.
void write_list(std::string& text, std::string_view name, const auto& items, auto write_item) {
  text += fmt::format(",\n \"{}\": [", name);
  for (const char* separator = "\n  "; const auto& item : items) {
    text += std::exchange(separator, ",\n  ");
    text += one_line(write_item(item));
  }
  text += ']';
}

template <class Value>
bool fits(const Parsed& given) {
  if constexpr (std::is_same_v<Value, std::string>) {
    return given.is_string();
  } else if constexpr (std::is_same_v<Value, bool>) {
    return given.is_boolean();
  } else if constexpr (std::is_same_v<Value, double>) {
    return given.is_number() && given.get<double>() >= 0 && given.get<double>() < 1e18;
  } else {
    return given.is_number_unsigned() &&
           std::cmp_less_equal(given.get<std::uint64_t>(), std::numeric_limits<Value>::max());
  }
}

[[noreturn]] void fail_on(std::string_view name) {
  fail(Fault::setting, "it is damaged: \"{}\" is missing or has a wrong value", name);
}

template <class Value>
Value value_of(const Parsed& given, std::string_view name) {
  if (!fits<Value>(given)) fail_on(name);
  return given.get<Value>();
}

// A field that is absent keeps its default, so that files with fewer fields still open.
auto reader(const Parsed& object) {
  return [&object]<class Value>(const char* name, Value& value) {
    if (const auto found = object.find(name); found != object.end())
      value = value_of<Value>(*found, name);
  };
}

int read_rank_number(const Parsed& object, const char* name, int ranks) {
  int rank = ranks;
  reader(object)(name, rank);
  if (rank >= ranks) fail_on(name);
  return rank;
}

// A member that is absent reads as empty.
template <Parsed::value_t Type>
const Parsed& member(const Parsed& object, const char* name) {
  static const Parsed empty(Type);
  const auto found = object.find(name);
  if (found == object.end()) return empty;
  if (found->type() != Type) fail_on(name);
  return *found;
}

Key read_key(const Parsed& object) {
  Key key;
  key_fields(key, reader(object));
  if (key.op.empty()) fail_on("op");
  for (const Parsed& caller : member<Parsed::value_t::array>(object, "callers")) {
    if (!caller.is_object()) fail_on("callers");
    site_fields(key.callers.emplace_back(), reader(caller));
  }
  return key;
}

Table read_table(const Parsed& file, const char* name) {
  Table table;
  for (const Parsed& row : member<Parsed::value_t::array>(file, name)) {
    Block block;
    block_fields(block, reader(row));
    double participants = 0;
    reader(row)("participants", participants);
    block.participants = std::llround(participants * static_cast<double>(block.calls));
    Block& sum = table[read_key(row)];
    merge(sum, block);
    if (row.contains("late_rank") && !row["late_rank"].is_null()) {
      reader(row)("late_rank", sum.late_rank.emplace());
      if (sum.last_calls == 0 || sum.mean_participants() <= 1) fail_on("late_rank");
    }
  }
  return table;
}

Rank read_rank(const Parsed& object, int ranks) {
  Rank rank{read_rank_number(object, "rank", ranks)};
  rank_fields(rank, reader(object));
  for (const auto& [name, seconds] : member<Parsed::value_t::object>(object, "classes").items())
    rank.classes[name] = value_of<double>(seconds, name);
  for (const Parsed& peer : member<Parsed::value_t::array>(object, "awaited")) {
    const bool is_any = peer.contains("rank") && peer["rank"].is_null();
    reader(peer)("seconds",
                 rank.awaited[is_any ? any_rank : read_rank_number(peer, "rank", ranks)]);
  }
  for (const auto& [op, times] : member<Parsed::value_t::object>(object, "ops").items())
    times_fields(rank.ops[op], reader(times));
  if (object.contains("last_call")) rank.last_call = read_key(object["last_call"]);
  reader(object)("is_in_last_call", rank.is_in_last_call);
  reader(object)("last_call_seconds", rank.last_call_seconds);
  return rank;
}

Network read_network(const Parsed& object) {
  Network network;
  std::string interfaces;
  reader(object)("transport", network.transport);
  reader(object)("provider", network.provider);
  reader(object)("interface", interfaces);
  for (const std::string_view name : split(interfaces, ',')) {
    if (!name.empty()) network.interfaces.emplace(name);
  }
  return network;
}

JobInfo read_job(const Parsed& object) {
  JobInfo job;
  job_fields(job, reader(object));
  for (const Parsed& word : member<Parsed::value_t::array>(object, "command"))
    job.command.push_back(value_of<std::string>(word, "command"));
  for (const auto& [name, value] : member<Parsed::value_t::object>(object, "settings").items())
    job.settings[name] = value_of<std::string>(value, "settings");
  return job;
}

Parsed parse(std::string_view text) {
  try {
    return Parsed::parse(text);
  } catch (const Parsed::parse_error& error) {
    if (text.find_first_not_of(" \t\r\n") == std::string_view::npos)
      fail(Fault::setting, "it is empty");
    if (error.byte > text.size()) fail(Fault::setting, "it is cut off after {} bytes", text.size());
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      fail(Fault::setting, "it is in UTF-16. Save it as UTF-8");
    fail(Fault::setting, "it is not a copse profile: no valid JSON at byte {}", error.byte);
  } catch (const Parsed::out_of_range&) {
    fail(Fault::setting, "it is not a copse profile: a number is too large");
  }
}

}  // namespace

std::string to_json(const Report& report) {
  const auto write_row = [](const Table::value_type& row) {
    const auto& [key, block] = row;
    Json object = write_key(key);
    block_fields(block, writer(object));
    object["participants"] = block.mean_participants();
    object["late_rank"] = block.late_rank ? Json(*block.late_rank) : Json();
    return object;
  };
  std::string text = fmt::format(R"({{"format": {}, "ranks": {}, "is_complete": {})",
                                 format_version, report.ranks, report.is_complete);
  text += ",\n \"network\": " + one_line(write_network(report.network));
  if (!report.unseen.empty()) text += ",\n \"unseen\": " + one_line(Json(report.unseen));
  text += ",\n \"job\": " + one_line(write_job(report.job));
  write_list(text, "collectives", report.operations, write_row);
  write_list(text, "blocks", report.blocks, write_row);
  write_list(text, "sites", report.sites, write_row);
  write_list(text, "stacks", report.stacks, write_row);
  write_list(text, "origins", report.origins, write_origin);
  write_list(text, "traffic", report.traffic, write_cell);
  write_list(text, "by_rank", report.by_rank, write_rank);
  return text + "}\n";
}

Report from_json(std::string_view text) {
  const Parsed file = parse(text);
  const bool has_format = file.contains("format") && file["format"].is_number_unsigned();
  if (has_format && file["format"] > format_version) {
    fail(Fault::setting, "it has format {}, and this copse reads up to {}. Use a newer copse",
         file["format"].dump(), format_version);
  }
  if (!has_format || !file.contains("collectives"))
    fail(Fault::setting,
         R"(it is not a copse profile: it lacks "collectives", or a whole number as "format")");
  Report report{.operations = read_table(file, "collectives"),
                .blocks = read_table(file, "blocks"),
                .sites = read_table(file, "sites"),
                .network = read_network(member<Parsed::value_t::object>(file, "network")),
                .stacks = read_table(file, "stacks"),
                .job = read_job(member<Parsed::value_t::object>(file, "job"))};
  reader(file)("ranks", report.ranks);
  reader(file)("is_complete", report.is_complete);
  reader(file)("unseen", report.unseen);
  if (report.ranks < 1) fail_on("ranks");
  for (const Parsed& rank : member<Parsed::value_t::array>(file, "by_rank"))
    report.by_rank.push_back(read_rank(rank, report.ranks));
  for (const Parsed& row : member<Parsed::value_t::array>(file, "origins")) {
    Key origin = read_key(row);
    const std::string name = std::exchange(origin.communicator, {});
    report.origins[name] = std::move(origin);
  }
  for (const Parsed& cell : member<Parsed::value_t::array>(file, "traffic")) {
    reader(cell)("bytes", report.traffic[{read_rank_number(cell, "from", report.ranks),
                                          read_rank_number(cell, "to", report.ranks)}]);
  }
  return report;
}

}  // namespace copse::profile
