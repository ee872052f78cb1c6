#include "p2p/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.hpp"
#include "base/waiting.hpp"

namespace copse::p2p {
namespace {

struct AnyTrue {
  bool value = false;

  static AnyTrue combine(AnyTrue lower, AnyTrue higher) { return {lower.value || higher.value}; }
};

struct FirstReport {
  int failed_ranks = 0;
  int rank = 0;
  Fault fault{};
  std::array<char, 1023> text{};

  static FirstReport combine(const FirstReport& lower, const FirstReport& higher) {
    FirstReport first = lower.failed_ranks > 0 ? lower : higher;
    first.failed_ranks = lower.failed_ranks + higher.failed_ranks;
    return first;
  }
};

}  // namespace

void Bootstrap::wait(void* handle, const Meanwhile& meanwhile) const {
  Doorbell unrung;
  Backoff backoff({.spin = false, .sleep = true}, unrung);
  while (!test_allgather(handle)) {
    if (meanwhile) meanwhile();
    backoff.rest();
  }
  free_allgather(handle);
}

void Bootstrap::allgather_bytes(std::span<const std::byte> mine, std::span<std::byte> all,
                                const Meanwhile& meanwhile) const {
  wait(start_allgather(mine, all), meanwhile);
}

void Bootstrap::allreduce_bytes(std::span<std::byte> value, Combine combine,
                                const Meanwhile& meanwhile) const {
  if (start_allreduce) return wait(start_allreduce(value, combine), meanwhile);
  std::vector<std::byte> all(value.size() * ranks);
  allgather_bytes(value, all, meanwhile);
  for (std::size_t at = value.size(); at < all.size(); at += value.size())
    combine(&all[at - value.size()], &all[at]);
  std::ranges::copy(std::span(all).last(value.size()), value.begin());
}

bool Bootstrap::any(bool own, const Meanwhile& meanwhile) const {
  return allreduce(AnyTrue{own}, meanwhile).value;
}

Error Bootstrap::first_error(const std::optional<Error>& own) const {
  FirstReport report;
  if (own) {
    report = {1, rank, own->fault()};
    std::string_view(own->what()).copy(report.text.data(), report.text.size() - 1);
  }
  report = allreduce(report);
  if (report.failed_ranks == ranks) return {report.fault, report.text.data()};
  return {report.fault, fmt::format("rank {}: {}", report.rank, report.text.data())};
}

void Bootstrap::together(const std::function<void()>& step) const {
  const std::optional<Error> error = error_from(step);
  if (any(error.has_value())) throw first_error(error);
}

}  // namespace copse::p2p
