// What the back end must know of the process that it is in.
#pragma once

#include <functional>

namespace copse::pytorch {

// From this call on, a forked child knows that it is one. It shares its parent's memory with the
// other ranks, and so must leave all of copse's objects alone.
void watch_for_forks();
bool is_forked();
void require_no_fork();

// Whether this thread is handling a Python exception, other than a request to exit with success.
bool is_handling_exception();

// Runs `action` without Python's lock, whether or not this thread has it.
void without_python_lock(const std::function<void()>& action);

}  // namespace copse::pytorch
