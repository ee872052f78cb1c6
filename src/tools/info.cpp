#include <fmt/format.h>

#include "base/units.hpp"
#include "coll/selector.hpp"
#include "datav/reduction.hpp"
#include "p2p/network.hpp"
#include "tools/commands.hpp"

namespace copse::tools {
namespace {

void print_row(std::string_view label, std::string_view text) {
  fmt::print("{:<14}{}\n", label, text);
}

void print_library(std::string_view label, const std::string& name) {
  const std::filesystem::path path = library_path(name);
  print_row(label, exists(path) ? path.string() : "not built");
}

void print_network(const Settings& settings) {
  try {
    const p2p::NetworkSurvey survey = p2p::survey_network(settings);
    print_row("libfabric", survey.version);
    for (const auto& [name, interfaces] : survey.providers) {
      const coll::Link link = coll::CostModel::of(settings, name).network;
      print_row(
          "provider",
          fmt::format("{} on {}, taken as {} and {}", name, fmt::join(interfaces, ", "),
                      format_seconds(link.latency_seconds), format_rate(link.bytes_per_second)));
    }
    if (survey.providers.empty()) print_row("provider", "none that copse can use");
  } catch (const Error& error) {
    print_row("libfabric", fmt::format("{}. Jobs on one node do not need it", error.what()));
  }
}

void print_settings(const Settings& settings) {
  fmt::print("\n{:<27} {:<9} {:<12} {}\n", "setting", "value", "origin", "meaning");
  for (const auto& [given, help] : settings.entries) {
    fmt::print("{:<27} {:<9} {:<12} {}\n", given.name, given.value.empty() ? "-" : given.value,
               given.origin, help);
  }
}

void print_rules(const coll::Selector& selector) {
  fmt::print("\nrules in force: yours, then the defaults\n");
  for (const OpTraits& op : all_ops) {
    fmt::print("{:<27} {}\n", op.name, format_rules(selector.rules(op.op)));
  }
}

}  // namespace

void info() {
  const Settings settings = load_settings();
  const coll::Selector selector(settings);
  print_row("copse", COPSE_VERSION);
  print_library("preload", preload_name);
  print_library("for MPICH", "libcopse-mpich.so");
  print_library("for Open MPI", "libcopse-openmpi.so");
  print_library("for MPI 5 ABI", "libcopse-standard.so");
  print_row("kernels", name(datav::usable_isas().back()));
  print_network(settings);
  print_settings(settings);
  print_rules(selector);
}

}  // namespace copse::tools
