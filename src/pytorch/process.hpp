// What the back end must know of the process that it is in.
#pragma once

#include <pthread.h>

#include <functional>

namespace copse::pytorch {

// A child that is forked while a job runs shares its parent's memory with the other ranks, and so
// must leave all of copse's objects alone. Any other child may become a rank itself.
void set_job_running(bool is_running);
bool is_forked();
void require_no_fork();

// Whether this thread is handling a Python exception, other than a request to exit with success.
bool is_handling_exception();

bool has_python_lock();
// Runs `action` without Python's lock, whether or not this thread has it.
void without_python_lock(const std::function<void()>& action);

// The one T of this process, which is never destroyed. A forked child has none of its parent's
// threads, and so gets its own.
template <class T>
T& the_only() {
  static T* only = [] {
    pthread_atfork(nullptr, nullptr, [] { only = new T; });
    return new T;
  }();
  return *only;
}

}  // namespace copse::pytorch
