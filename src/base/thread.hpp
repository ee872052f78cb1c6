#pragma once

#include <functional>
#include <stop_token>
#include <thread>

#include "base/machine.hpp"

namespace copse {

// A thread of copse's own. It takes none of the program's signals.
std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> body);

// False if it has ended, or may run on none of them.
bool bind_thread(std::jthread& thread, const CoreSet& cores);

}  // namespace copse
