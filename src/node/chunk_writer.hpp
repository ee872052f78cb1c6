// Fills chunks with cached or with streaming stores. Either can be several times faster than the
// other, depending on how far away the readers' cores are, and on a virtual machine that changes
// from second to second. So the writer times some of its own copies.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/clock.hpp"
#include "copse/arithmetic.hpp"
#include "datav/view.hpp"

namespace copse::node {

// Which stores to use for pieces of about one length. At intervals it takes a *sample*: it times
// two pieces, and in some samples two more with the other stores. Those trials get rarer while they
// lose.
class StoreChoice {
 public:
  enum Stores : std::uint8_t { cached, streaming };

  Stores stores() const { return is_trial() ? other() : best_; }
  bool is_timed() const { return untimed_ == 0; }

  // After each piece, call record() if is_timed(), and otherwise count().
  void count() { --untimed_; }
  void record(double cost);

  // Writes one piece, and times or counts it. `copy` is given the stores to use.
  void write(std::size_t bytes, auto copy) {
    if (!is_timed()) {
      copy(stores());
      return count();
    }
    const Clock::time_point began = Clock::now();
    copy(stores());
    std::atomic_thread_fence(std::memory_order_seq_cst);  // or cached stores would still be queued
    record(static_cast<double>((Clock::now() - began).count()) / static_cast<double>(bytes));
  }

  // Below this the fence after streaming stores takes longer than they can save (bench/race).
  static constexpr std::size_t least_bytes = 2 * kib;

 private:
  bool is_trial() const { return timed_ >= 2; }
  Stores other() const { return best_ == cached ? streaming : cached; }
  void end_sample();

  std::array<double, 2> costs_{};
  Stores best_ = cached;
  int untimed_ = 0;  // pieces until the next sample
  int timed_ = 0;    // pieces in this sample
  int samples_to_trial_ = 0;
  int samples_between_trials_ = 1;
};

class ChunkWriter {
 public:
  void write(std::byte* chunk, const std::byte* from, std::size_t bytes) {
    bytes < StoreChoice::least_bytes ? datav::copy_bytes(chunk, from, bytes)
                                     : write_long(chunk, from, bytes);
  }
  void write(std::byte* chunk, const datav::View& from) {
    from.is_contiguous() ? write(chunk, from.data(), from.bytes()) : from.pack(chunk);
  }

 private:
  void write_long(std::byte* chunk, const std::byte* from, std::size_t bytes);

  std::array<StoreChoice, 4> choices_;  // for StoreChoice::least_bytes, twice that and so on
};

}  // namespace copse::node
