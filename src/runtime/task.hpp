#pragma once

#include <cstdint>
#include <memory>

#include "base/arithmetic.hpp"
#include "base/intrusive_list.hpp"
#include "base/pool.hpp"
#include "coll/work.hpp"
#include "p2p/transfer.hpp"
#include "runtime/request.hpp"

namespace copse::runtime {

class ProgressEngine;

// Tasks that can only run one after another, as do the collectives that share a channel.
struct Lane {
  Task* last = nullptr;  // under the progress engine's lock
};

// The progress engine's record of work that is under way. All but the work is under its lock.
// NOLINTNEXTLINE(misc-multiple-inheritance): a list's hook, an interface and an allocator
class Task final : public ListNode, public p2p::CompletionListener, public Pooled {
 public:
  explicit Task(ProgressEngine& engine) : engine_(engine) {}

  void on_completion(p2p::Transfer& transfer) noexcept override;

 private:
  friend ProgressEngine;

  enum class State : std::uint8_t {
    running,  // a thread is advancing it
    ready,    // it may be able to move
    blocked,  // it waits for a transfer, or for the task before it in its lane
  };

  ProgressEngine& engine_;
  std::unique_ptr<coll::Work> work_;
  Request* request_ = nullptr;  // null for work in the background
  Arithmetic arithmetic_;       // of the thread that started it
  State state_ = State::running;
  bool is_woken_ = false;  // while it was running
  bool is_in_lane_ = false;
  Lane* lane_ = nullptr;  // while it is that lane's last
  Task* before_ = nullptr;
  Task* after_ = nullptr;
};

}  // namespace copse::runtime
