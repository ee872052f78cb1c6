#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "coll/executor.hpp"
#include "coll/group.hpp"
#include "observe/job.hpp"

namespace copse::observe {

// The collectives in which ranks compare their observations. They go as messages beside the
// program's calls, whatever its rules, and move only in poll(). Thread-safe.
class SideCollectives : Immovable {
 public:
  // Identifies one side collective. All members give the same address, and use each number once.
  struct Address {
    std::shared_ptr<const coll::Group> group;
    std::uint64_t context = 0;
    std::uint64_t number = 0;
  };
  // The completion callback, whose captures must keep the data alive. It runs on whichever thread
  // polls, and never if the transport fails.
  using OnDone = std::function<void()>;

  // `job` must have a router.
  explicit SideCollectives(const Job& job) : job_(job) {}
  ~SideCollectives();

  // In place. `Fold` is commutative.
  template <auto Fold, class T>
  void allreduce(Address address, std::span<T> data, OnDone on_done) {
    static constexpr datav::Reduction reduction{
        .kernel = kernel<Fold, T>, .element_bytes = sizeof(T), .exact = true};
    const datav::View view(data.data(), data.size_bytes());
    start(std::move(address), {Op::allreduce, true, 0, view.bytes(), view, view, &reduction},
          std::move(on_done));
  }

  // `sent` has one item for each member, and `received` has room for one from each.
  template <class T>
  void alltoall(Address address, const std::vector<T>& sent, std::vector<T>& received,
                OnDone on_done) {
    const std::size_t bytes = sent.size() * sizeof(T);
    start(std::move(address),
          {Op::alltoall, false, 0, sizeof(T), {sent.data(), bytes}, {received.data(), bytes}},
          std::move(on_done));
  }

  // Polls the router, and advances each collective that is under way. It never throws for the
  // transport's failure.
  void poll();

  // Polls until `is_done`, or until the transport fails. The program's requests and the host keep
  // moving meanwhile.
  void wait_until(const std::function<bool()>& is_done);

  // Once this is true, all that the collectives and their callbacks have written is visible.
  bool are_finished() const { return unfinished_.load(std::memory_order_acquire) == 0; }

 private:
  struct Operation;

  template <auto Fold, class T>
  static void kernel(const std::byte* left, const std::byte* right, std::byte* out,
                     std::size_t bytes, const void*) {
    for (std::size_t at = 0; at < bytes; at += sizeof(T)) {
      T a;
      T b;
      std::memcpy(&a, left + at, sizeof a);
      std::memcpy(&b, right + at, sizeof b);
      const T folded = Fold(a, b);
      std::memcpy(out + at, &folded, sizeof folded);
    }
  }

  void start(Address address, const coll::Collective& call, OnDone on_done);

  const Job& job_;
  coll::WorkspacePool workspaces_;       // so that the program's calls keep their large ones
  std::atomic<int> unfinished_{0};       // released after each OnDone
  std::atomic<bool> has_failed_{false};  // orders nothing
  std::mutex mutex_;  // never held while an operation advances, which may call the MPI
  std::list<std::shared_ptr<Operation>> active_;  // less those that some thread is advancing
};

}  // namespace copse::observe
