#include <nlohmann/json.hpp>

#include "profile/report.hpp"

namespace copse::profile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, calls, bytes, participants, nanoseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowName, op, algorithm, reason)

namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json file_rows(const Rows& rows) {
  Json list = Json::array();
  for (const auto& [name, block] : rows) {
    Json& row = list.emplace_back(Json{{"op", name.op},
                                       {"algorithm", name.algorithm},
                                       {"calls", block.calls},
                                       {"bytes", block.bytes},
                                       {"seconds", block.seconds()},
                                       {"participants", block.mean_participants()}});
    if (!name.reason.empty()) row["reason"] = name.reason;
  }
  return list;
}

}  // namespace

std::string to_json(const Report& report) {
  Json communicators = Json::array();
  for (const auto& [name, rows] : report.communicators) {
    communicators.push_back({{"name", name}, {"collectives", file_rows(rows)}});
  }
  const Json file{{"format", format_version},
                  {"ranks", report.ranks},
                  {"collectives", file_rows(report.totals())},
                  {"communicators", communicators}};
  return file.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string serialise(const Report& report) {
  std::string bytes;
  nlohmann::json::to_cbor(nlohmann::json::array({report.ranks, report.communicators}), bytes);
  return bytes;
}

Report deserialise(std::string_view bytes) {
  const auto parts = nlohmann::json::from_cbor(bytes);
  Report report;
  parts.at(0).get_to(report.ranks);
  parts.at(1).get_to(report.communicators);
  return report;
}

}  // namespace copse::profile
