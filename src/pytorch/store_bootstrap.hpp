#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "copse/bootstrap.hpp"

namespace copse::pytorch {

// The allgathers of copse's start-up and shutdown, through PyTorch's key-value store. A wait of
// more than the timeout throws an error that names the missing ranks.
class StoreBootstrap {
 public:
  // Waits for all ranks.
  StoreBootstrap(c10::intrusive_ptr<c10d::Store> store, int rank, int ranks,
                 std::chrono::milliseconds timeout);

  // It points to this object.
  Bootstrap bootstrap();

  // After the last allgather. Rank 0 may be the store's server, so it stays until all have read.
  void part();

 private:
  using Clock = std::chrono::steady_clock;

  void meet();
  void start(std::span<const std::byte> mine, std::span<std::byte> all);
  bool test();
  bool have_all_arrived();
  std::vector<std::string> keys_under(const std::string& prefix) const;
  void pause(const std::string& awaited_prefix) const;

  c10::intrusive_ptr<c10d::Store> store_;
  int rank_;
  int ranks_;
  std::chrono::milliseconds timeout_;
  std::string job_prefix_;
  int rounds_ = 0;
  // Of the current allgather.
  std::string round_prefix_;
  std::span<std::byte> all_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace copse::pytorch
