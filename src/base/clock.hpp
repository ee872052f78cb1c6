#pragma once

#include <chrono>

namespace copse {

using Clock = std::chrono::steady_clock;

}  // namespace copse
