#include "profile/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"

namespace copse::profile {
namespace {

std::string_view last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A function's name without the arguments of its templates, which would crowd out the rest.
std::string short_name(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    if (letter == '<' && (depth > 0 || !name.empty())) ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  const bool has_templates = depth == 0 && function.find("::") != std::string_view::npos;
  return fmt::format("{:.48}", has_templates ? std::string_view(name) : function);
}

}  // namespace

std::string printable(std::string_view name) {
  std::string text(name);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return text;
}

std::string describe(const Site& site) {
  if (site.module.empty()) return "an unknown place";
  const std::string place = site.line > 0
                                ? fmt::format("{}:{}", last_component(site.file), site.line)
                                : fmt::format("{}+{:#x}", last_component(site.module), site.offset);
  return printable(
      site.function.empty() ? place : fmt::format("{} ({})", short_name(site.function), place));
}

std::string describe(std::span<const Site> callers) {
  std::string text;
  for (const Site& caller : callers) {
    const bool has_only_name = caller.line == 0 && !caller.function.empty();
    text += text.empty() ? "" : ", ";
    text += has_only_name ? printable(short_name(caller.function)) : describe(caller);
  }
  return text;
}

std::string describe_place(const Key& call) {
  return describe(call.site) + (call.callers.empty() ? "" : " from " + describe(call.callers));
}

std::string describe_communicator(const Key& key, const Block& block) {
  const double ranks = block.mean_participants();
  return fmt::format("{:.20}{}", key.communicator,
                     ranks > 0 && !key.communicator.empty() ? fmt::format(" ({:.0f})", ranks) : "");
}

std::string describe_call(const Key& call) {
  return printable(fmt::format("{}{} at {}", call.op,
                               call.communicator.empty() ? "" : " on " + call.communicator,
                               describe(call.site)));
}

std::string describe(const Network& network) {
  if (network.transport.empty()) return {};
  std::string text = "transport: " + network.transport;
  if (!network.provider.empty())
    text += fmt::format(", provider {}, interface {}", network.provider,
                        fmt::join(network.interfaces, ", "));
  return printable(text);
}

std::string describe_size_class(std::uint64_t size_class) {
  if (size_class == 0) return "0";
  return fmt::format("{}-{}", format_bytes(size_class), format_bytes(4 * size_class));
}

std::string describe_ranks(std::vector<int> ranks) {
  constexpr std::size_t most_runs = 8;
  std::ranges::sort(ranks);
  std::vector<std::string> runs;
  auto first = ranks.begin();
  while (first != ranks.end() && runs.size() < most_runs) {
    auto last = first;
    while (last + 1 != ranks.end() && last[1] == *last + 1) ++last;
    runs.push_back(last == first ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = last + 1;
  }
  return fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ", "),
                     first == ranks.end() ? "" : fmt::format(" and {} more", ranks.end() - first));
}

std::string percent(double part, double whole) {
  const double share = whole > 0 ? 100 * part / whole : 0;
  return fmt::format("{:.{}f}%", share, share < 9.95 ? 1 : 0);
}

std::string describe_waiting(const Block& block) {
  return is_split(block) ? percent(block.wait_seconds, block.compared_seconds) : "-";
}

std::string describe_waiting(const Report& report) {
  if (report.has_all_mpi_time()) return percent(waiting_seconds(report), rank_seconds(report));
  const Block sum = total(report.operations);
  if (sum.compared_seconds <= 0.1 * sum.seconds) return {};
  return fmt::format("{}{}", sum.compared_seconds < 0.8 * sum.seconds ? "at least " : "",
                     percent(sum.wait_seconds, rank_seconds(report)));
}

std::string describe_bandwidth(const Block& block) {
  const double seconds = transfer_seconds(block);
  if (block.bytes == 0 || seconds <= 0) return {};
  return rounded_bytes(static_cast<double>(block.bytes) / seconds) + "/s";
}

std::string tabulate(const std::vector<Line>& lines, std::size_t words) {
  std::vector<std::size_t> widths;
  for (const Line& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const Line& line : lines) {
    text += '\n';
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string cell = printable(line[i]);
      text += i < words ? fmt::format("  {:<{}}", cell, widths[i])
                        : fmt::format("  {:>{}}", cell, widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return text;
}

}  // namespace copse::profile
