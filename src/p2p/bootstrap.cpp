#include "p2p/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "base/waiting.hpp"

namespace copse::p2p {

void Bootstrap::exchange(std::span<const std::byte> mine, std::span<std::byte> all,
                         const std::function<void()>& meanwhile) const {
  void* const handle = start_allgather(mine, all);
  Doorbell unrung;
  Backoff backoff({.spin = false, .sleep = true}, unrung);
  while (!test_allgather(handle)) {
    if (meanwhile) meanwhile();
    backoff.rest();
  }
  free_allgather(handle);
}

void Bootstrap::together(const std::function<void()>& step) const {
  std::optional<Error> error;
  try {
    step();
  } catch (...) {
    error = Error::current();
  }
  const std::vector<char> failed = allgather<char>(error ? 1 : 0);
  const auto first = std::ranges::find(failed, 1);
  if (first == failed.end()) return;

  struct Report {
    Fault fault;
    std::array<char, 1023> text;
  };
  Report mine{};
  if (error) {
    mine.fault = error->fault();
    std::string_view(error->what()).copy(mine.text.data(), mine.text.size() - 1);
  }
  const auto culprit = first - failed.begin();
  const Report report = allgather(mine)[culprit];
  if (std::ranges::count(failed, 1) == ranks) throw Error(report.fault, report.text.data());
  fail(report.fault, "rank {}: {}", culprit, report.text.data());
}

}  // namespace copse::p2p
