#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "copse/bootstrap.hpp"
#include "copse/error.hpp"

namespace copse::p2p {

// The collectives of start-up and shutdown, which the launcher or the MPI runs out of band. Each
// calls `meanwhile`, if that is set, for as long as it waits.
struct Bootstrap : copse::Bootstrap {
  using Meanwhile = std::function<void()>;
  // Replaces the value of some higher ranks by its combination with that of lower ones.
  using Combine = void (*)(const std::byte* lower, std::byte* higher);

  // Optional: without this function, an allgather is used. Starts to combine all ranks' values in
  // place, in the order of the ranks. Its handle is tested and freed as an allgather's is.
  std::function<void*(std::span<std::byte> value, Combine combine)> start_allreduce{};

  void allgather_bytes(std::span<const std::byte> mine, std::span<std::byte> all,
                       const Meanwhile& meanwhile = {}) const;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> allgather(const T& mine, const Meanwhile& meanwhile = {}) const {
    std::vector<T> all(ranks);
    allgather_bytes(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)),
                    meanwhile);
    return all;
  }

  // T::combine(lower, higher) must be associative.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  T allreduce(T value, const Meanwhile& meanwhile = {}) const {
    const auto combine = [](const std::byte* lower, std::byte* higher) {
      T first;
      T second;
      std::memcpy(&first, lower, sizeof first);
      std::memcpy(&second, higher, sizeof second);
      const T combined = T::combine(first, second);
      std::memcpy(higher, &combined, sizeof combined);
    };
    allreduce_bytes(std::as_writable_bytes(std::span(&value, 1)), combine, meanwhile);
    return value;
  }

  // The logical OR of all ranks' values.
  bool any(bool own, const Meanwhile& meanwhile = {}) const;
  void barrier(const Meanwhile& meanwhile = {}) const { any(false, meanwhile); }

  // Collective. Returns the error of the lowest rank that has one. All ranks must already know that
  // some rank has.
  Error first_error(const std::optional<Error>& own) const;

  // Runs a step that may fail on some ranks only. If it throws on any, then all ranks throw the
  // first error, so that none is left waiting for the others.
  void together(const std::function<void()>& step) const;

 private:
  void allreduce_bytes(std::span<std::byte> value, Combine combine,
                       const Meanwhile& meanwhile) const;
  void wait(void* handle, const Meanwhile& meanwhile) const;
};

}  // namespace copse::p2p
