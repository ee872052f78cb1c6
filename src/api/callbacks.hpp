#pragma once

#include <string_view>

#include "base/function_queue.hpp"
#include "copse/error.hpp"

namespace copse::api {

// The notifiers and handlers that are due. Only the program's threads run them. Thread-safe.
class Callbacks : FunctionQueue {
 public:
  using FunctionQueue::add;
  using FunctionQueue::discard;
  using FunctionQueue::ever_added;
  using FunctionQueue::unfinished;

  // Those that are due now. It does nothing while one is running, on any thread.
  bool run();

  static bool is_running_here() { return is_running_here_; }

 private:
  static inline constinit thread_local bool is_running_here_ = false;
};

// Of the exception that a program's callback has just thrown.
Error thrown_by(std::string_view callback);

}  // namespace copse::api
