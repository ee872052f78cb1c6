#pragma once

#include <functional>
#include <stop_token>
#include <thread>

#include "base/machine.hpp"

namespace copse {

// A thread of copse's own. It takes none of the program's signals.
std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> body);

// Whether start_thread has made the calling thread.
bool is_own_thread();

// False if the thread has ended, or may run on none of the cores.
bool bind_thread(std::jthread& thread, const CoreSet& cores);

}  // namespace copse
