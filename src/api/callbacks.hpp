#pragma once

#include <string_view>

#include "base/function_queue.hpp"
#include "copse/error.hpp"

namespace copse::api {

// The queue of notifiers and handlers that are due. Only the program's threads run them, never the
// worker. Thread-safe.
class Callbacks : FunctionQueue {
 public:
  using FunctionQueue::add;
  using FunctionQueue::discard;
  using FunctionQueue::ever_added;
  using FunctionQueue::unfinished;

  // Runs the callbacks that are due, and returns whether there were any. Does nothing while a
  // callback is running, on any thread.
  bool run();

  static bool is_running_here() { return is_running_here_; }

 private:
  static inline constinit thread_local bool is_running_here_ = false;
};

// Wraps the exception that a program's callback has just thrown. Call it in a catch block.
Error thrown_by(std::string_view callback);

}  // namespace copse::api
