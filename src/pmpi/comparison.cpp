#include "pmpi/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/log.hpp"
#include "datav/tolerance.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/predefined.hpp"
#include "profile/words.hpp"

namespace copse::pmpi {
namespace {

using Bytes = std::vector<std::byte>;

constexpr int max_notices = 5;  // of one rank

// The figures are rows of a profile, with these in place of algorithms.
constexpr std::string_view by_copse = "copse";
constexpr std::string_view by_mpi = "mpi";
constexpr std::string_view different = "different";
constexpr std::string_view undecided = "undecided";

Bytes packed(const datav::View& view) {
  Bytes bytes(view.bytes());
  view.pack(bytes.data());
  return bytes;
}

// A root's bcast buffer and its own block of an in-place scatter may be constant.
bool only_reads(const coll::Collective& call, int rank) {
  return call.op == Op::bcast ? rank == call.root : family(call.op) == Op::scatter && call.in_place;
}

// The ranks meet first, so that neither run is charged for a late one.
Clock::duration timed(MPI_Comm comm, auto action) {
  check(PMPI_Barrier(comm));
  const Clock::time_point began = Clock::now();
  action();
  return Clock::now() - began;
}

// Collective. For each element, the sum of its magnitudes over all ranks.
std::vector<double> total_magnitudes(MPI_Comm comm, const datav::Tolerance& tolerance,
                                     const Bytes& input) {
  std::vector<double> totals = tolerance.magnitudes(input);
  constexpr std::size_t most = std::numeric_limits<int>::max();
  for (std::size_t at = 0; at < totals.size(); at += most) {
    const auto count = static_cast<int>(std::min(most, totals.size() - at));
    check(PMPI_Allreduce(MPI_IN_PLACE, &totals[at], count, MPI_DOUBLE, MPI_SUM, comm));
  }
  return totals;
}

struct Results {
  Bytes input;  // if it is needed again
  Bytes ours;
  Bytes theirs;
};

// Collective. Where the results first differ by more than rounding.
std::optional<std::size_t> find_difference(const runtime::Dispatcher& communicator,
                                           const coll::Collective& call, const Arguments& arguments,
                                           const Datatype* operand, const Results& results) {
  const auto& [input, ours, theirs] = results;
  const auto tolerance =
      operand != nullptr && operand->scalar
          ? datav::Tolerance::of(*operand->scalar, builtin_operator(arguments.op),
                                 communicator.size())
          : std::nullopt;
  if (!tolerance) {
    const auto first = std::ranges::mismatch(ours, theirs).in1;
    return first != ours.end() ? std::optional<std::size_t>(first - ours.begin()) : std::nullopt;
  }
  int any_differs = ours != theirs ? 1 : 0;
  check(PMPI_Allreduce(MPI_IN_PLACE, &any_differs, 1, MPI_INT, MPI_MAX, arguments.comm));
  if (any_differs == 0) return {};
  const std::vector<double> totals = total_magnitudes(arguments.comm, *tolerance, input);
  const int blocks_before = family(call.op) == Op::reduce_scatter ? communicator.rank() : 0;
  const std::size_t first_byte =
      call.input_starts != nullptr ? call.input_starts[blocks_before] : blocks_before * call.bytes;
  return tolerance->find_difference(ours, theirs,
                                    std::span(totals).subspan(first_byte / operand->bytes()));
}

}  // namespace

coll::Choice Comparison::run(runtime::Dispatcher& communicator, const coll::Collective& call,
                             const Arguments& arguments, const Datatype* operand,
                             MpiCall call_mpi) {
  if (call.is_empty_on_all_ranks()) return communicator.run(call);  // where some MPIs hang
  const bool has_result = !only_reads(call, communicator.rank());
  const bool spoils_input = call.in_place && has_result;
  const datav::View result = has_result ? call.output : datav::View();
  Results results;
  if (spoils_input || operand != nullptr) results.input = packed(call.input);

  coll::Choice choice;
  const Clock::duration our_time = timed(arguments.comm, [&] { choice = communicator.run(call); });
  if (choice.kind() == Algorithm::Kind::mpi) return choice;
  results.ours = packed(result);
  if (spoils_input) call.input.unpack(results.input.data());
  const Clock::duration their_time = timed(arguments.comm, [&] { check(call_mpi()); });
  results.theirs = packed(result);
  result.unpack(results.ours.data());

  const auto count = [&](std::string_view row, Clock::duration time) {
    ledger_.record({call.op, row}, nullptr, call.bytes, communicator.size(), time);
  };
  count(by_copse, our_time);
  count(by_mpi, their_time);
  const auto position = find_difference(communicator, call, arguments, operand, results);
  if (!position) return choice;
  const auto builtin = builtin_operator(arguments.op);
  const bool is_certain =
      operand == nullptr || (builtin && operand->reduction(*builtin) != nullptr);
  count(is_certain ? different : undecided, {});
  if (notices_.fetch_add(1, std::memory_order_relaxed) < max_notices) {
    notice(fmt::format(
        "{} by {} on rank {} of {}: the result differs from the MPI's at byte {} of {}{}",
        name(call.op), choice.label().algorithm, communicator.rank(), communicator.size(),
        *position, result.bytes(),
        is_certain ? "" : ", which may be the rounding of an operator that is not copse's"));
  }
  return choice;
}

std::string Comparison::summarise(const profile::Report& report) {
  profile::Table rows = report.operations;
  std::vector<profile::Line> lines{
      {"operation", "calls", "different", "undecided", "copse us/call", "MPI us/call"}};
  std::uint64_t differences = 0;
  for (const OpTraits& op : all_ops) {
    const auto row = [&](std::string_view name) {
      return rows[{std::string(op.name), std::string(name)}];
    };
    const std::uint64_t calls = row(by_copse).calls;
    if (calls == 0) continue;
    const auto microseconds = [&](std::string_view name) {
      return fmt::format("{:.2f}", 1e6 * row(name).seconds / static_cast<double>(calls));
    };
    lines.push_back({std::string(op.name), std::to_string(calls),
                     std::to_string(row(different).calls), std::to_string(row(undecided).calls),
                     microseconds(by_copse), microseconds(by_mpi)});
    differences += row(different).calls + row(undecided).calls;
  }
  if (lines.size() == 1) return "compared with the MPI: copse has run no blocking collective";
  return fmt::format(
      "compared with the MPI: {} (calls are sums over ranks){}",
      differences == 0 ? "all results agree" : fmt::format("{} of the results differ", differences),
      profile::tabulate(lines, 1));
}

}  // namespace copse::pmpi
