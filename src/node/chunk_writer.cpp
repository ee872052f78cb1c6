#include "node/chunk_writer.hpp"

#include <algorithm>
#include <bit>

#include "datav/stream.hpp"

namespace copse::node {
namespace {

// With these, trials of stores that are ten times slower cost 2%.
constexpr int pieces_between_samples = 30;
constexpr int most_samples_between_trials = 32;
// The writer does not see that streamed data takes its readers longer too (bench/race).
constexpr double streaming_handicap = 1.5;

}  // namespace

// An interrupt may lengthen one piece of two, so the shorter counts.
void StoreChoice::record(double cost) {
  double& known = costs_[stores()];
  known = timed_ % 2 == 0 ? cost : std::min(known, cost);
  ++timed_;
  if (timed_ == (samples_to_trial_ == 0 ? 4 : 2)) end_sample();
}

void StoreChoice::end_sample() {
  const Stores best = streaming_handicap * costs_[streaming] < costs_[cached] ? streaming : cached;
  if (best != best_) {
    samples_between_trials_ = 1;
    samples_to_trial_ = 0;
  } else if (samples_to_trial_ == 0) {
    samples_between_trials_ = std::min(2 * samples_between_trials_, most_samples_between_trials);
    samples_to_trial_ = samples_between_trials_ - 1;
  } else {
    --samples_to_trial_;
  }
  best_ = best;
  timed_ = 0;
  untimed_ = pieces_between_samples;
}

void ChunkWriter::write_long(std::byte* chunk, const std::byte* from, std::size_t bytes) {
  const std::size_t size_class = std::bit_width(bytes / StoreChoice::least_bytes);
  StoreChoice& choice = choices_[std::min(size_class, choices_.size()) - 1];
  choice.write(bytes, [&](StoreChoice::Stores stores) {
    (stores == StoreChoice::streaming ? datav::stream_bytes : datav::copy_bytes)(chunk, from,
                                                                                 bytes);
  });
}

}  // namespace copse::node
