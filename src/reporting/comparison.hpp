#pragma once

#include <string>

#include "copse/profile.hpp"

namespace copse::reporting {

struct Run {
  std::string name;
  profile::Report report;
};

// The operations and sizes whose time differs most between two runs, and what that adds up to.
std::string compare(const Run& a, const Run& b);

}  // namespace copse::reporting
