#include "pytorch/store_bootstrap.hpp"

#include <c10/util/StringUtil.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "copse/arithmetic.hpp"
#include "copse/error.hpp"

namespace copse::pytorch {

StoreBootstrap::StoreBootstrap(c10::intrusive_ptr<c10d::Store> store, int rank, int ranks,
                               std::chrono::milliseconds timeout)
    : store_(std::move(store)), rank_(rank), ranks_(ranks), timeout_(timeout) {
  meet();
}

// The store may hold the keys of an earlier start, even of one that some ranks had no part in. So
// the job's keys lie under a hash of a random number from each rank. A rank that has written under
// that hash has seen this rank's new number, and so is alive and in the same start.
void StoreBootstrap::meet() {
  const std::string nonces = "copse/nonce/";
  std::random_device random;
  store_->set(nonces + std::to_string(rank_), c10::str(random(), "-", random()));
  while (!store_->check(keys_under(nonces))) pause(nonces);
  for (;; pause(job_prefix_)) {
    std::uint64_t hash = 0;
    for (const std::vector<std::uint8_t>& nonce : store_->multiGet(keys_under(nonces)))
      hash = mix(hash, digest(std::string(nonce.begin(), nonce.end())));
    if (const std::string prefix = c10::str("copse/", hash, "/"); prefix != job_prefix_) {
      job_prefix_ = prefix;
      store_->set(prefix + std::to_string(rank_), "here");
    }
    if (store_->check(keys_under(job_prefix_))) return;
  }
}

Bootstrap StoreBootstrap::bootstrap() {
  return {.rank = rank_,
          .ranks = ranks_,
          .start_allgather =
              [this](std::span<const std::byte> mine, std::span<std::byte> all) {
                start(mine, all);
                return static_cast<void*>(this);
              },
          .test_allgather = [this](void*) { return test(); },
          .free_allgather = [](void*) {}};
}

void StoreBootstrap::start(std::span<const std::byte> mine, std::span<std::byte> all) {
  round_prefix_ = c10::str(job_prefix_, "round ", ++rounds_, "/");
  all_ = all;
  began_ = Clock::now();
  const auto* const first = reinterpret_cast<const std::uint8_t*>(mine.data());
  store_->set(round_prefix_ + std::to_string(rank_), std::vector(first, first + mine.size()));
  // The last to come sets one key, so that the others need not poll a key of each rank's.
  if (store_->add(round_prefix_ + "count", 1) == ranks_) store_->set(round_prefix_ + "all", "here");
}

bool StoreBootstrap::have_all_arrived() {
  if (store_->check({round_prefix_ + "all"})) return true;
  pause(round_prefix_);
  return false;
}

bool StoreBootstrap::test() {
  if (!have_all_arrived()) return false;
  const std::size_t bytes = all_.size() / ranks_;
  for (std::size_t rank = 0; const auto& value : store_->multiGet(keys_under(round_prefix_))) {
    if (value.size() != bytes)
      throw Error(Fault::mismatch, c10::str("rank ", rank, " has another version of copse"));
    std::ranges::copy(std::as_bytes(std::span(value)), all_.subspan(bytes * rank++).begin());
  }
  return true;
}

void StoreBootstrap::part() {
  const std::array last{std::byte{0}};
  start(last, {});
  while (rank_ == 0 && !have_all_arrived()) {
  }
}

std::vector<std::string> StoreBootstrap::keys_under(const std::string& prefix) const {
  std::vector<std::string> keys(ranks_);
  for (int rank = 0; rank < ranks_; ++rank) keys[rank] = prefix + std::to_string(rank);
  return keys;
}

// One server answers all ranks, so the pauses grow with the wait.
void StoreBootstrap::pause(const std::string& awaited_prefix) const {
  constexpr std::chrono::milliseconds longest_pause(50);
  const Clock::duration waited = Clock::now() - began_;
  if (timeout_.count() == 0 || waited < timeout_)
    return std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, longest_pause));
  std::vector<int> missing;
  for (int rank = 0; const std::string& key : keys_under(awaited_prefix)) {
    if (!store_->check({key})) missing.push_back(rank);
    ++rank;
  }
  if (missing.empty()) return;
  throw Error(Fault::timeout,
              c10::str("timed out after ", timeout_.count(), " ms at the store. Not arrived: rank ",
                       c10::Join(", rank ", missing)));
}

}  // namespace copse::pytorch
