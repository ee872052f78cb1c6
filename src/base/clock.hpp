#pragma once

#include <chrono>

namespace copse {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

}  // namespace copse
