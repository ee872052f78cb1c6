#include "coll/background.hpp"

#include <utility>

namespace copse::coll {

void Background::add(std::unique_ptr<Request::Work> work, std::size_t weight) {
  load_.fetch_add(weight, std::memory_order_relaxed);
  std::unique_lock lock(mutex_);
  const auto item = items_.emplace(items_.end(), *this, std::move(work), weight);
  lock.unlock();
  item->place = item;
  scheduler_.add(*item);
  worker_.alert();
}

// The work goes as soon as it is done, since the next call may be waiting for its turn.
Progress Background::Item::advance() noexcept {
  Progress progress = Progress::done;
  try {
    progress = work->advance();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the communicator's next call reports it
  }
  if (progress == Progress::done) work.reset();
  return progress;
}

void Background::Item::finish() noexcept {
  owner.load_.fetch_sub(weight, std::memory_order_relaxed);
  const std::scoped_lock lock(owner.mutex_);
  owner.items_.erase(place);
}

}  // namespace copse::coll
