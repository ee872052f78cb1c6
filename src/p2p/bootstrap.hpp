#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "copse/bootstrap.hpp"

namespace copse::p2p {

// What start-up does with the out-of-band allgather.
struct Bootstrap : copse::Bootstrap {
  // Runs a whole allgather, and calls `meanwhile`, if set, for as long as it waits.
  void exchange(std::span<const std::byte> mine, std::span<std::byte> all,
                const std::function<void()>& meanwhile = {}) const;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> allgather(const T& mine, const std::function<void()>& meanwhile = {}) const {
    std::vector<T> all(ranks);
    exchange(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)), meanwhile);
    return all;
  }

  // Runs a step that may fail on some ranks only. If it throws on any, then all ranks throw the
  // lowest one's Error, so that none is left waiting for the others.
  void together(const std::function<void()>& step) const;
};

}  // namespace copse::p2p
