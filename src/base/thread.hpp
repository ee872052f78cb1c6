#pragma once

#include <functional>
#include <stop_token>
#include <thread>

namespace copse {

// A thread of copse's own. It takes none of the program's signals.
std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> body);

}  // namespace copse
