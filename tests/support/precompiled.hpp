// What most tests include, and takes longest to compile. A test still names what it uses.
#pragma once

#include <fmt/format.h>

#include <deque>
#include <random>
#include <set>
#include <thread>

#include "copse/copse.hpp"
#include "runtime/dispatcher.hpp"
#include "support/checks.hpp"
